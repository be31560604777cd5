// A plane's tile in shared memory, and how it trades with its neighbours while it stays there.
//
// Neighbouring tiles only ever add to the rim's excess and to the arcs that leave the tile. So the holder
// takes in what those have gained, and at the end writes back the difference from all that it took.
#pragma once
#include "common/warp.cuh"
#include "grid/padded_tile.cuh"

constexpr int CELLS_PER_THREAD = TILE_CELLS / SOLVER_THREADS;
constexpr int RIM_ARCS = NEIGHBOURS == 8 ? 3 : 1;  // that leave one side of the tile from one cell

struct SharedTile {
  Capacity residuals[NEIGHBOURS][PADDED_CELLS];  // flow that leaves collects on the halo's arcs back
  Capacity excess[PADDED_CELLS + WARP];          // and a spare zero for each bank
  i32 heights[PADDED_CELLS];
  u32 is_busy, must_leave;
};

__device__ inline Point own_cell(int which) {
  return {lane_index(), int(threadIdx.x % SOLVER_THREADS / WARP) * CELLS_PER_THREAD + which};
}

__device__ inline bool is_on_rim(Point local) {
  return !in_tile(local + Point{1, 1}) || !in_tile(local + Point{-1, -1});
}

// The whole block calls. A cell beyond the grid copies cell 0, but is cut off from the sink.
__device__ inline void load_tile(SharedTile& tile, const Network& network, Point origin) {
  const Point beyond = halo_cell(min(threadIdx.x, HALO_CELLS - 1));
  const bool has_halo = network.contains(origin + beyond);
  const i32 halo_height = load_fresh(&network.heights[has_halo ? network.cell(origin + beyond) : 0]);
#pragma unroll
  for (int i = 0; i < CELLS_PER_THREAD; ++i) {
    const bool exists = network.contains(origin + own_cell(i));
    const u32 cell = exists ? network.cell(origin + own_cell(i)) : 0, slot = slot_of(own_cell(i));
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) tile.residuals[k][slot] = load_fresh(network.arc(k, cell));
    tile.heights[slot] = max(load_fresh(&network.heights[cell]), exists ? 0 : UNREACHABLE);
    tile.excess[slot] = load_fresh(&network.excess[cell]);
  }
  if (threadIdx.x < HALO_CELLS) {
    tile.heights[slot_of(beyond)] = has_halo ? halo_height : UNREACHABLE;
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) tile.residuals[k][slot_of(beyond)] = 0;
  }
  if (threadIdx.x < WARP) tile.excess[PADDED_CELLS + threadIdx.x] = tile.is_busy = tile.must_leave = 0;
}

// Writes back all that only this tile changes. Returns whether the thread's cells hold moving excess.
__device__ inline bool store_tile(const SharedTile& tile, const Network& network, Point origin) {
  bool is_active = false;
#pragma unroll
  for (int i = 0; i < CELLS_PER_THREAD; ++i) {
    const Point local = own_cell(i);
    const bool exists = network.contains(origin + local);
    const u32 cell = network.cell(origin + local), slot = slot_of(local);
    const i32 height = tile.heights[slot];
    const Capacity excess = tile.excess[slot];
    Capacity room[NEIGHBOURS];
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) room[k] = tile.residuals[k][slot];
    store_if(exists, network.heights + cell, height);
    store_if(exists && !is_on_rim(local), network.excess + cell, excess);
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k)
      store_if(exists && in_tile(local + offset(k)), network.arc(k, cell), room[k]);
    is_active |= excess > 0 && height != UNREACHABLE;
  }
  return is_active;
}

// One thread's cell of the rim, with the arcs that leave by its side. A warp has a side: the top, the bottom,
// the left or the right. The corners' excess and slanting arcs belong to the first two.
struct RimCell {
  struct Arc {
    int direction, head, head_slot;
    u32 head_tile;  // as a mask; 0 if there is no such arc
    Capacity taken;
  };
  SharedTile& tile;
  const Network& network;
  int cell, slot;
  bool has_excess;
  Capacity excess_taken;
  Arc arcs[RIM_ARCS];

  __device__ RimCell(SharedTile& tile, const Network& network, Point origin, int side)
      : tile(tile), network(network) {
    const bool is_row = side < 2;
    const int along = is_row ? lane_index() : lane_index() % TILE_ROWS, outward = side % 2 ? 1 : -1;
    const Point local =
        is_row ? Point{along, side % 2 * (TILE_ROWS - 1)} : Point{side % 2 * (TILE_COLUMNS - 1), along};
    const bool exists = along == lane_index() && network.contains(origin + local);
    cell = network.cell(origin + local), slot = slot_of(local);
    has_excess = exists && (is_row || (along > 0 && along < TILE_ROWS - 1));
    excess_taken = tile.excess[slot];
#pragma unroll
    for (int i = 0; i < RIM_ARCS; ++i) {
      const Point step = is_row ? Point{i - RIM_ARCS / 2, outward} : Point{outward, i - RIM_ARCS / 2};
      const Point head = local + step;
      const bool is_own = exists && network.contains(origin + head) && (is_row || u32(head.y) < TILE_ROWS);
      const int direction = direction_of(step);
      arcs[i] = {direction, network.cell(origin + head), slot_of(head), is_own ? tile_holding(head) : 0,
                 tile.residuals[direction][slot]};
    }
  }

  // Passes on the flow that has left. The whole warp calls, and gets the mask of the tiles that it fed.
  __device__ u32 send() const {
    u32 fed = 0;
#pragma unroll
    for (const Arc& arc : arcs) {
      Capacity* const back = &tile.residuals[opposite(arc.direction)][arc.head_slot];
      const Capacity amount = arc.head_tile ? load_volatile(back) : 0;
      if (amount == 0) continue;
      atomic_add(back, -amount);
      atomic_add(network.plane(opposite(arc.direction)) + arc.head, amount);
      atomic_add(&network.excess[arc.head], amount);
      fed |= arc.head_tile;
    }
    return warp_or(fed);
  }

  // Sends and takes in flow, and swaps heights. `meanwhile` gets `send`'s mask while the loads are under way.
  template <class Meanwhile>
  __device__ void trade(Meanwhile meanwhile) {
    const Capacity excess = has_excess ? load_volatile(&network.excess[cell]) : excess_taken;
    Capacity room[RIM_ARCS];
    i32 heights[RIM_ARCS];
#pragma unroll
    for (int i = 0; i < RIM_ARCS; ++i) {
      room[i] = arcs[i].head_tile ? load_volatile(network.plane(arcs[i].direction) + cell) : arcs[i].taken;
      heights[i] = watches_head(i) ? load_volatile(&network.heights[arcs[i].head]) : 0;
    }
    if (has_excess) network.heights[cell] = load_volatile(&tile.heights[slot]);
    meanwhile(send());
#pragma unroll
    for (int i = 0; i < RIM_ARCS; ++i) {
      if (watches_head(i)) tile.heights[arcs[i].head_slot] = heights[i];
      take_in(&tile.residuals[arcs[i].direction][slot], arcs[i].taken, room[i]);
    }
    take_in(&tile.excess[slot], excess_taken, excess);
  }

  // Returns whether excess has come since the last trade.
  __device__ bool write_back() const {
#pragma unroll
    for (const Arc& arc : arcs)
      if (const Capacity change = tile.residuals[arc.direction][slot] - arc.taken;
          arc.head_tile && change != 0)
        atomic_add(network.plane(arc.direction) + cell, change);
    return has_excess && atomic_add(&network.excess[cell], tile.excess[slot] - excess_taken) != excess_taken;
  }

  // Each cell of the halo has one thread that reads its height: a slanting arc's only at a corner.
  __device__ bool watches_head(int i) const {
    constexpr u32 CORNER_TILES = 0b101'000'101;
    return i == RIM_ARCS / 2 ? arcs[i].head_tile : arcs[i].head_tile & CORNER_TILES;
  }

  __device__ static void take_in(Capacity* shared, Capacity& taken, Capacity now) {
    if (now != taken) atomic_add(shared, now - taken);
    taken = now;
  }
};
