// How work waits for a block: patches for the search, and tiles for discharging.
#pragma once
#include "common/grid_barrier.cuh"
#include "grid/network.cuh"

// Work for the next step, which the blocks share evenly after the grid barrier.
struct StepQueue {
  u32* queued_for;  // the step for which each item was last queued
  i32* items;       // those of even and of odd steps, in turn
  u32* counts;      // of three steps in turn, so that one can be reset with no barrier of its own

  __device__ u32 count(u32 step) const { return load_fresh(&counts[step % 3]); }
  __device__ int item(u32 step, int position) const { return load_fresh(&items[2 * position + step % 2]); }
  __device__ void add(int item, u32 step) const {
    if (atomicExch(&queued_for[item], step) != step)
      items[2 * atomicAdd(&counts[step % 3], 1u) + step % 2] = item;
  }
};

// Work within a step: the tiles that hold moving excess, oldest first. Any block may take any of them, and
// holds it alone. An entry that is lost to a race only delays its excess until the next relabelling.
struct ActiveTiles {
  static constexpr u32 CLAIMED = 1, FED = 2;  // queued or held; and given excess since its holder looked
  static constexpr int POLL_NANOSECONDS = 50;
  struct Counts {
    u32 queued, taken, finished;
  };
  const Network& network;
  u32* flags;
  u32* ring;  // of tiles plus one
  Counts* counts;

  __device__ u32* entry(u32 position) const { return &ring[position % network.tile_count()]; }
  __device__ void queue(int tile) const { atomicExch(entry(atomicAdd(&counts->queued, 1u)), tile + 1u); }
  __device__ int waiting() const { return load_volatile(&counts->queued) - load_volatile(&counts->taken); }
  __device__ void raise(int tile) const {
    if (atomicOr(&flags[tile], CLAIMED | FED) == 0) queue(tile);
  }
  // Quicker, for a tile that is not raised and that no other thread may raise.
  __device__ void raise_alone(int tile) const { flags[tile] = CLAIMED, queue(tile); }
  __device__ bool is_raised(int tile) const { return load_fresh(&flags[tile]); }
  __device__ void note_seen(int tile) const { atomicAnd(&flags[tile], ~FED); }

  // The whole warp calls, with a mask of the tiles round `tile` that it has sent excess to.
  __device__ void feed(int tile, u32 mask) const {
    if (const int fed = network.tile_around(tile, mask, lane_index()); fed >= 0)
      network.summarised[fed] = false, raise(fed);
  }

  // Whether this block should be one of those that answer `waiting` tiles. About as many should.
  __device__ static bool is_called_on(int waiting, u32 attempt) {
    return waiting > int(__umulhi((blockIdx.x + attempt) * 0x9e3779b9u, gridDim.x));
  }

  // For a block that would slow another on its multiprocessor. False if no tile waits before the end.
  __device__ bool wait_until_needed(i64 deadline) const {
    for (u32 attempt = 0;; ++attempt, __nanosleep(POLL_NANOSECONDS)) {
      const bool all_are_done = load_volatile(&counts->finished) == load_volatile(&counts->queued);
      if (is_called_on(2 * waiting(), attempt)) return true;
      if (all_are_done || clock64() > deadline) return false;
    }
  }

  // The next tile, or -1 once no block has work or the time is up. The first `owed` are taken in any case.
  __device__ int take(u32 owed, i64 deadline) const {
    const u32 ticket = atomicAdd(&counts->taken, 1u);
    if (ticket >= owed && clock64() > deadline) return -1;
    for (u32* const place = entry(ticket);; __nanosleep(POLL_NANOSECONDS)) {
      const bool all_are_done = load_volatile(&counts->finished) == load_volatile(&counts->queued);
      if (const u32 found = exchange_and_acquire(place, 0)) return found - 1;
      if (all_are_done || clock64() > deadline) return -1;
    }
  }

  // Follows a block barrier, so that the tile's next holder sees all that this one wrote.
  __device__ void release(int tile, bool is_active) const {
    network.summarised[tile] = false;
    const u32 before = add_and_release(&flags[tile], is_active ? 0 : -CLAIMED);
    if (is_active || before & FED) atomicOr(&flags[tile], CLAIMED), queue(tile);
    atomicAdd(&counts->finished, 1u);
  }
};

// One block's time on one tile.
struct Visit {
  const Network& network;
  const ActiveTiles& active;
  int tile;
  i64 deadline;
  i32 turn;  // before it makes way for another: sweeps in a volume, and trades in a plane
};

// Calls `visit(item)` with the whole warp, for each of its share of `count` items that `wanted` picks.
// Consecutive items fall on different multiprocessors, as neighbours tend to be wanted together.
template <class Wanted, class Job>
__device__ void for_each_by_warp(int count, Wanted wanted, Job visit) {
  const int warps = blockDim.x / WARP * gridDim.x;
  for (int first = threadIdx.x / WARP * gridDim.x + blockIdx.x; first < count; first += WARP * warps) {
    const int item = first + lane_index() * warps;
    for (u32 lanes = __ballot_sync(ALL_LANES, item < count && wanted(item)); lanes; lanes &= lanes - 1)
      visit(first + (__ffs(lanes) - 1) * warps);
  }
}
