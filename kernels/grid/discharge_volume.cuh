// Lock-free pushes and relabels on one tile of a volume, by one block. Its rim is too large to trade while
// it is in shared memory, so it gets a few sweeps over a list of its active cells and is written back.
#pragma once
#include "grid/volume_tile.cuh"
#include "grid/worklists.cuh"

// A branch round an atomic costs more than a 32-bit atomic that adds nothing. Where there are too many arcs
// for that, or wide ones, a few active cells are quicker with a lane for each arc.
constexpr bool PUSHES_ON_EVERY_ARC = !IS_WIDE && NEIGHBOURS <= 8;
constexpr int ARC_LANES = NEIGHBOURS <= 8 ? 8 : WARP;  // that share one cell
constexpr int MOST_CELLS_BY_LANES = PUSHES_ON_EVERY_ARC ? 0 : SOLVER_THREADS / ARC_LANES;

// The slots of the cells whose excess may reach the sink, oldest first. Whoever makes an excess positive
// lists its cell, so no cell is listed twice. All threads keep equal copies of this.
struct ActiveCells {
  SharedTile& tile;
  u32 first = 0, count = 0, turn = 0;

  __device__ u16& operator[](u32 i) const { return tile.ring[min(first + i, first + i - RING_LENGTH)]; }
  __device__ u32 reserve(u32 cells) const { return count + atomicAdd(&tile.listed[turn], cells); }

  // The whole block calls.
  __device__ void end_sweep(u32 cells_done) {
    const u32 next_turn = turn == 2 ? 0 : turn + 1;
    if (threadIdx.x == 0) tile.listed[next_turn] = 0;
    __syncthreads();
    count += tile.listed[turn] - cells_done;
    turn = next_turn;
    first = min(first + cells_done, first + cells_done - RING_LENGTH);
  }

  // Lists `slot(i)` for each bit i of `which`.
  template <int BITS, class Slot>
  __device__ void add(u32 which, Slot slot) const {
    if (which == 0) return;
    u32 position = reserve(__popc(which));
#pragma unroll
    for (int i = 0; i < BITS; ++i)
      if (which >> i & 1) (*this)[position++] = slot(i);
  }
};

__device__ inline i32 above(i32 height) { return min(height + 1, UNREACHABLE); }

// Returns the neighbour's excess before the push, or 1 if the push was left out.
__device__ inline Capacity push(SharedTile& tile, int slot, int direction, int neighbour, Capacity amount) {
  if (!PUSHES_ON_EVERY_ARC && amount <= 0) return 1;
  const Capacity before = atomic_add(&tile.excess[neighbour], amount);
  atomic_add(&tile.residuals[direction][slot], -amount);
  atomic_add(&tile.residuals[opposite(direction)][neighbour], amount);
  return before;
}

__device__ inline bool turned_active(Capacity before, Capacity amount) {
  return before <= 0 && before + amount > 0;
}

// Returns whether the cell stays active, with what it kept or what has come since.
__device__ inline bool settle(SharedTile& tile, int slot, Capacity sent, i32 height) {
  tile.heights[slot] = height;
  return (atomic_add(&tile.excess[slot], -sent) > sent) & (height != UNREACHABLE);
}

// Lifts a cell above its lowest open neighbour if need be, and sends its excess to every lower one.
// Other threads only add to this cell's excess and arcs, so a stale value is merely too small.
__device__ inline void discharge_by_thread(SharedTile& tile, const ActiveCells& active, int slot) {
  const Capacity excess = load_volatile(&tile.excess[slot]);
  Capacity room[NEIGHBOURS], amounts[NEIGHBOURS], before[NEIGHBOURS], left = excess;
  i32 beside[NEIGHBOURS], lowest = UNREACHABLE;
#pragma unroll
  for (int k = 0; k < NEIGHBOURS; ++k) {
    room[k] = tile.residuals[k][slot];
    beside[k] = room[k] > 0 ? load_volatile(&tile.heights[slot + slot_step(k)]) : UNREACHABLE;
    lowest = min(lowest, beside[k]);
  }
  const i32 height = max(tile.heights[slot], above(lowest));
  lowest = UNREACHABLE;
#pragma unroll
  for (int k = 0; k < NEIGHBOURS; ++k) {
    amounts[k] = beside[k] < height ? min(left, room[k]) : 0;
    left -= amounts[k];
    before[k] = push(tile, slot, k, slot + slot_step(k), amounts[k]);
    if (beside[k] >= height) lowest = min(lowest, beside[k]);
  }
  u32 to_list = u32(settle(tile, slot, excess - left, left > 0 ? above(lowest) : height)) << NEIGHBOURS;
#pragma unroll
  for (int k = 0; k < NEIGHBOURS; ++k) to_list |= u32(turned_active(before[k], amounts[k])) << k;
  active.add<NEIGHBOURS + 1>(to_list, [&](int k) { return k < NEIGHBOURS ? slot + slot_step(k) : slot; });
}

__device__ inline i32 least_of_arcs(i32 value) {
#pragma unroll
  for (int step = 1; step < ARC_LANES; step *= 2) value = min(value, __shfl_xor_sync(ALL_LANES, value, step));
  return value;
}

// The same with a lane for each arc, which is quicker while few cells are active. The whole warp must call.
__device__ inline void discharge_by_lanes(SharedTile& tile, const ActiveCells& active, int slot,
                                          bool has_cell) {
  const int direction = threadIdx.x % ARC_LANES;
  const bool has_arc = direction < NEIGHBOURS;
  const int neighbour = has_arc ? slot + slot_step(direction) : slot;
  const Capacity room = has_arc ? tile.residuals[direction][slot] : 0;
  const i32 beside = tile.heights[neighbour];
  const Capacity excess = __shfl_sync(ALL_LANES, has_cell ? tile.excess[slot] : 0, 0, ARC_LANES);
  const i32 height = max(tile.heights[slot], above(least_of_arcs(room > 0 ? beside : UNREACHABLE)));
  const i32 lowest_left = least_of_arcs(room > 0 && beside >= height ? beside : UNREACHABLE);

  const Capacity offer = beside < height ? room : 0;
  Capacity offered = offer;  // by this arc and those before it
#pragma unroll
  for (int step = 1; step < ARC_LANES; step *= 2) {
    const Capacity earlier = __shfl_up_sync(ALL_LANES, offered, step, ARC_LANES);
    if (direction >= step) offered += earlier;
  }
  const Capacity amount = min(offer, excess - (offered - offer));
  const Capacity before = push(tile, slot, direction, neighbour, amount);
  const bool stays = direction == NEIGHBOURS - 1 && has_cell &&
                     settle(tile, slot, min(offered, excess), excess > offered ? above(lowest_left) : height);
  active.add<2>(turned_active(before, amount) | stays << 1, [&](int i) { return i ? slot : neighbour; });
}

__device__ inline void sweep_tile(SharedTile& tile, ActiveCells& active) {
  const u32 count = min(active.count, SOLVER_THREADS);
  if (MOST_CELLS_BY_LANES == 0 || count > MOST_CELLS_BY_LANES) {
    if (threadIdx.x < count) discharge_by_thread(tile, active, active[threadIdx.x]);
  } else if (threadIdx.x / WARP * (WARP / ARC_LANES) < count) {
    const u32 i = threadIdx.x / ARC_LANES;
    discharge_by_lanes(tile, active, active[min(i, count - 1)], i < count);
  }
  active.end_sweep(count);
}

// Returns whether the tile still holds moving excess.
__device__ inline bool discharge_tile(SharedTile& tile, const Visit& visit) {
  const Network& network = visit.network;
  const Point origin = network.origin(visit.tile);
  if (threadIdx.x == 0) visit.active.note_seen(visit.tile), tile.listed[0] = 0;
  __syncthreads();
  Capacity excess_loaded[CELLS_PER_THREAD];
#pragma unroll
  for (int i = 0; i < CELLS_PER_THREAD; ++i)
    if (owns_cells()) excess_loaded[i] = load_cell(tile, network, origin, own_cell(i), true);
  for (int i = threadIdx.x; i < HALO_CELLS; i += SOLVER_THREADS)
    load_cell(tile, network, origin, halo_cell(i), false);
  ActiveCells active{tile};
  u32 moving = 0;
#pragma unroll
  for (int i = 0; i < CELLS_PER_THREAD; ++i)
    moving |= u32(owns_cells() && excess_loaded[i] > 0 && tile.heights[slot_of(own_cell(i))] != UNREACHABLE)
              << i;
  active.add<CELLS_PER_THREAD>(moving, [](int i) { return slot_of(own_cell(i)); });
  if (threadIdx.x == 0) tile.tiles_fed = 0;
  active.end_sweep(0);
  for (int sweep = 0; sweep < visit.turn && active.count > 0; ++sweep) sweep_tile(tile, active);

  for (int i = threadIdx.x; i < HALO_CELLS; i += SOLVER_THREADS)
    deliver_outflow(tile, network, origin, halo_cell(i));
#pragma unroll
  for (int i = 0; i < CELLS_PER_THREAD; ++i)
    if (owns_cells()) store_cell(tile, network, origin, own_cell(i), excess_loaded[i]);
  __syncthreads();
  if (threadIdx.x / WARP == 2) visit.active.feed(visit.tile, tile.tiles_fed);
  return active.count > 0;
}
