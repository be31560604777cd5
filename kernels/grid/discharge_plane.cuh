// Lock-free pushes and relabels on one tile of a plane, by one block.
//
// Few cells are active at a time, so what counts is how soon flow gets from one cell to the next. Half of
// the block's warps discharge cells, with no list and no barrier. The other half trade with the tiles
// around, so the tile stays in shared memory for as long as it has work and no other tile waits.
#pragma once
#include "grid/plane_tile.cuh"
#include "grid/worklists.cuh"

constexpr int SIDES = 4, DISCHARGING_WARPS = SOLVER_THREADS / WARP - SIDES;
constexpr int CELLS_PER_LANE = TILE_ROWS / DISCHARGING_WARPS;
constexpr int IDLE_TRADES = 2;  // for which a tile without work is kept, in case more excess comes

// `slot_step` for a direction that is no constant, from a table in a register.
__device__ inline int look_up_slot_step(int direction) {
  constexpr int BIAS = 64;
  u64 table = 0;
#pragma unroll
  for (int k = 0; k < NEIGHBOURS; ++k) table |= u64(slot_step(k) + BIAS) << 8 * k;
  return u8(table >> 8 * direction) - BIAS;
}

// Lifts a cell above its lowest open neighbour if need be, and pushes to that one alone, which moves flow
// sooner than sharing it out would. Returns the cell's height. Other threads only add to this cell's excess
// and arcs, so a stale value is merely too small.
__device__ inline i32 discharge_cell(SharedTile& tile, int slot) {
  constexpr u32 CUT_OFF = u32(UNREACHABLE) * 8;
  const Capacity excess = load_volatile(&tile.excess[slot]);
  u32 lowest = ~0u;  // a height times 8, plus the direction
#pragma unroll
  for (int k = 0; k < NEIGHBOURS; ++k) {
    const Capacity room = load_volatile(&tile.residuals[k][slot]);
    const u32 key = load_volatile(&tile.heights[slot + slot_step(k)]) * 8u + k;
    if (room > 0) lowest = min(lowest, key);
  }
  const int direction = lowest % NEIGHBOURS, neighbour = slot + look_up_slot_step(direction);
  const Capacity room = load_volatile(&tile.residuals[direction][slot]);
  const i32 lifted = lowest >= CUT_OFF ? UNREACHABLE : lowest / 8 + 1;
  const i32 height = tile.heights[slot] = max(load_volatile(&tile.heights[slot]), lifted);
  const Capacity amount = lowest >= CUT_OFF ? 0 : min(excess, room);
  // The arc back opens before the excess arrives, or the neighbour could lift itself too far.
  atomic_add(&tile.residuals[direction][slot], -amount);
  atomic_add(&tile.residuals[opposite(direction)][neighbour], amount);
  atomic_add(&tile.excess[neighbour], amount);
  atomic_add(&tile.excess[slot], -amount);
  return height;
}

// The cells that one thread discharges. All lie in its lane's bank of shared memory, so a warp reads
// whichever it picks without conflicts.
struct OwnCells {
  SharedTile& tile;
  int slots[CELLS_PER_LANE];  // a spare one, which never has excess, for a cell that is cut off from the sink

  __device__ static int spare() {
    return PADDED_CELLS + (lane_index() + slot_of({0, 0}) - PADDED_CELLS) % u32(WARP);
  }

  __device__ OwnCells(SharedTile& tile) : tile(tile) {
#pragma unroll
    for (int i = 0; i < CELLS_PER_LANE; ++i) {
      const int y = i * DISCHARGING_WARPS + threadIdx.x / WARP;
      const int slot = slot_of({int((lane_index() - y * PADDED_COLUMNS) % u32(WARP)), y});
      slots[i] = tile.heights[slot] == UNREACHABLE ? spare() : slot;
    }
  }

  // Discharges the first or the last of those with excess.
  template <bool FIRST>
  __device__ void discharge_one() {
    int slot = -1;
#pragma unroll
    for (int i = 0; i < CELLS_PER_LANE; ++i) {
      const int candidate = slots[FIRST ? CELLS_PER_LANE - 1 - i : i];
      if (load_volatile(&tile.excess[candidate]) > 0) slot = candidate;
    }
    if (slot >= 0) {
      tile.is_busy = true;
      if (discharge_cell(tile, slot) == UNREACHABLE) {
#pragma unroll
        for (int& own : slots) own = own == slot ? spare() : own;
      }
    }
    __syncwarp();
  }

  // The whole warp calls. It goes round once at least, so every visit makes progress.
  __device__ void discharge_until_told() {
    for (bool goes_on = true; goes_on; let_others_run()) {
      goes_on = !load_volatile(&tile.must_leave);
      discharge_one<true>();
      discharge_one<false>();
      goes_on = __all_sync(ALL_LANES, goes_on);
    }
  }
};

// The whole warp calls. The first thread of the first side decides when the block leaves the tile.
__device__ inline void trade_until_done(RimCell& rim, const Visit& visit) {
  SharedTile& tile = rim.tile;
  const bool decides = threadIdx.x == DISCHARGING_WARPS * WARP;
  for (int trades = 1, idle = 0; !__any_sync(ALL_LANES, load_volatile(&tile.must_leave)); ++trades) {
    const int waiting = decides ? visit.active.waiting() : 0;
    rim.trade([&](u32 fed) {
      if (fed) visit.active.feed(visit.tile, fed);
    });
    let_others_run();
    if (!decides) continue;
    idle = atomicExch(&tile.is_busy, 0u) ? 0 : idle + 1;
    const bool is_done = idle > (waiting > 0 ? 0 : IDLE_TRADES), had_turn = trades >= visit.turn;
    const bool makes_way = had_turn && ActiveTiles::is_called_on(waiting, trades);
    const bool is_late = clock64() > visit.deadline && (had_turn || waiting <= 0);
    if (is_done || makes_way || is_late) {
      visit.active.note_seen(visit.tile);
      tile.must_leave = true;
    }
  }
}

// Returns whether the tile still holds moving excess.
__device__ inline bool discharge_tile(SharedTile& tile, const Visit& visit) {
  const Point origin = visit.network.origin(visit.tile);
  load_tile(tile, visit.network, origin);
  __syncthreads();
  const int side = int(threadIdx.x / WARP) - DISCHARGING_WARPS;
  RimCell rim(tile, visit.network, origin, side & (SIDES - 1));
  __syncthreads();  // The rim has noted what was loaded, so the tile may now change.
  if (side < 0)
    OwnCells(tile).discharge_until_told();
  else
    trade_until_done(rim, visit);
  __syncthreads();
  const bool was_fed = side >= 0 && rim.write_back();
  const u32 fed = side >= 0 ? rim.send() : 0;
  const bool is_active = store_tile(tile, visit.network, origin);
  if (fed) visit.active.feed(visit.tile, fed);
  return __syncthreads_or(is_active || was_fed);
}
