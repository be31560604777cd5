// A volume's tile in shared memory: how it is loaded, and written back.
//
// Neighbouring tiles run at the same time. They only ever add to this tile's rim, so what was loaded is a
// safe lower bound, and whatever they can touch is written back as a difference.
#pragma once
#include "grid/padded_tile.cuh"

constexpr int CELLS_PER_THREAD = (TILE_CELLS + SOLVER_THREADS - 1) / SOLVER_THREADS;
constexpr int RING_LENGTH =
    TILE_CELLS + SOLVER_THREADS;  // each cell once, and those that a sweep has yet to read

// Flow that leaves the tile collects in the halo, on top of this. So a halo cell never turns active.
constexpr Capacity HALO_EXCESS = 1;

struct SharedTile {
  Capacity residuals[NEIGHBOURS][PADDED_CELLS];
  Capacity excess[PADDED_CELLS];
  i32 heights[PADDED_CELLS];
  u16 ring[RING_LENGTH];
  u32 listed[3];  // by three sweeps in turn, so that one count can be reset with no barrier of its own
  u32 tiles_fed;
};

// A small tile leaves whole warps without cells.
__device__ inline bool owns_cells() { return TILE_CELLS >= SOLVER_THREADS || threadIdx.x < TILE_CELLS; }
__device__ inline Point own_cell(int which) {
  return tile_cell((threadIdx.x / WARP * CELLS_PER_THREAD + which) * WARP + lane_index());
}

// Returns the cell's excess. A halo cell needs only its height.
__device__ inline Capacity load_cell(SharedTile& tile, const Network& network, Point origin, Point local,
                                     bool own) {
  const bool exists = network.contains(origin + local);
  const int cell = network.cell(origin + local), slot = slot_of(local);
#pragma unroll
  for (int k = 0; k < NEIGHBOURS; ++k)
    tile.residuals[k][slot] = own && exists ? load_fresh(network.plane(k) + cell) : 0;
  tile.heights[slot] = exists ? load_fresh(&network.heights[cell]) : UNREACHABLE;
  return tile.excess[slot] = !own ? HALO_EXCESS : exists ? load_fresh(&network.excess[cell]) : 0;
}

__device__ inline void store_cell(const SharedTile& tile, const Network& network, Point origin, Point local,
                                  Capacity excess_loaded) {
  if (!network.contains(origin + local)) return;
  const int cell = network.cell(origin + local), slot = slot_of(local);
  network.heights[cell] = tile.heights[slot];
  if (tile.excess[slot] != excess_loaded)
    atomic_add(&network.excess[cell], tile.excess[slot] - excess_loaded);
#pragma unroll
  for (int k = 0; k < NEIGHBOURS; ++k)
    if (in_tile(local + offset(k))) network.plane(k)[cell] = tile.residuals[k][slot];
}

// Passes on what a halo cell received, and books it on both directions of the arcs that brought it.
__device__ inline void deliver_outflow(SharedTile& tile, const Network& network, Point origin, Point local) {
  const int cell = network.cell(origin + local), slot = slot_of(local);
  if (tile.excess[slot] == HALO_EXCESS) return;
  atomic_add(&network.excess[cell], tile.excess[slot] - HALO_EXCESS);
#pragma unroll
  for (int k = 0; k < NEIGHBOURS; ++k) {
    const Capacity amount = tile.residuals[k][slot];
    if (amount == 0) continue;
    atomic_add(network.plane(k) + cell, amount);
    atomic_add(network.plane(opposite(k)) + network.cell(origin + local + offset(k)), -amount);
  }
  atomicOr(&tile.tiles_fed, tile_holding(local));
}
