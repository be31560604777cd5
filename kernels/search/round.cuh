// What the grids of one round share: a round is one launch by the host, with all its descendants.
#pragma once
#include "common/warp.cuh"
#include "search/walker.cuh"

#ifdef __CUDACC__
__device__ inline u64 device_nanoseconds() {
  u64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}
#endif

// How far the blocks of a grid have come with its batch.
struct Claims {
  u64 taken;  // may pass the batch's count
  u64 finished_blocks;
};

// The host sets these before a round and reads them after it. _device_tree.py has the same fields.
struct Counters {
  Claims claims;  // on the backlog
  u64 nodes, solutions;
  u64 child_launches, failed_launches, failed_allocations, deepest_generation;
  u64 deadline;
  u64 heap_bytes;                   // asked for, and so may pass the round's limit
  u64 split_tasks;                  // likewise
  u64 taken_tasks, returned_tasks;  // from the front of the backlog, and to its end
  u64 parked_walkers;
  u64 idle_warps;
  u64 block_slots;  // blocks of the heap's grids that are searching or have parked
};

// Tasks in a ring.
struct Tasks {
  Task* ring;
  u32 capacity, first, count;

  __device__ Task& operator[](u32 index) const { return ring[(first + index) % capacity]; }
  __device__ Tasks slice(u32 start, u32 most = ~0u) const {
    return {ring, capacity, first + start, min(most, count - start)};
  }
};

struct Batch {
  Tasks tasks;
  Claims* claims;
};

struct Round {
  Problem problem;
  Incumbent* incumbent;
  Counters* counters;
  Tasks backlog;  // Work for later rounds goes after its end, where the host has left room.
  ParkedWalker* parked;
  u64 heap_bytes;
  u64 nanoseconds;
  u64 patience_nanoseconds;  // how long a block goes on alone once its batch is empty
  u32 block_slots;           // blocks that `parked` has room for
  u32 too_few_warps;         // With no more busy than this, a grid shares out its work anew.
  u32 most_split_tasks;
  u32 steps_per_check;
  u32 steps_per_expansion;
  u32 tasks_per_thread;
  u32 shared_bytes;
  u32 parent_generations, generations;
  u32 levels_per_generation;  // a byte each, the first lowest

  // The first to ask starts the clock.
  __device__ u64 deadline() const {
    const u64 set = load_volatile(&counters->deadline);
    if (set) return set;
    const u64 proposed = device_nanoseconds() + nanoseconds;
    const u64 earlier = atomicCAS(&counters->deadline, 0ull, proposed);
    return earlier ? earlier : proposed;
  }

  __device__ bool is_over() const { return device_nanoseconds() > deadline(); }

  // Room for `count` tasks at the end of the backlog.
  __device__ Tasks extend_backlog(u32 count) const {
    const u32 earlier = atomicAdd(&counters->returned_tasks, u64(count));
    return {backlog.ring, backlog.capacity, backlog.first + backlog.count + earlier, count};
  }
};

// Thread 0 calls `compute`, and every thread of the block gets its result.
template <class Compute>
__device__ inline auto once_per_block(Compute compute) {
  __shared__ decltype(compute()) result;
  __syncthreads();
  if (threadIdx.x == 0) result = compute();
  __syncthreads();
  return result;
}

// A thread's place in a list to which each thread of the block adds some tasks.
struct Share {
  u32 offset, total;
};

__device__ inline Share share_out(u32 count) {
  __shared__ u32 total;
  once_per_block([&] { return total = 0; });
  const u32 offset = atomicAdd(&total, count);
  __syncthreads();
  return {offset, total};
}

// This thread's item, when `count` are dealt to as few lanes of each of the grid's warps as will do: lanes
// that search different subtrees mostly wait for each other. It is `count` or more for a thread with none.
__device__ inline u32 dealt_index(u32 count) {
  const u32 warps = gridDim.x * WARPS, lanes = min((count + warps - 1) / warps, u32(WARP));
  return lane_index() < lanes ? u32(thread_index() / WARP) * lanes + lane_index() : count;
}

__device__ inline void count_launch(Counters* counters, bool launched, u32 generation) {
  atomicAdd(launched ? &counters->child_launches : &counters->failed_launches, 1ull);
  if (launched) atomicMax(&counters->deepest_generation, u64(generation));
}

// Every lane of the warp must call.
__device__ inline void add_findings(Counters* counters, const Findings& findings) {
  const u64 nodes = warp_sum(findings.nodes), solutions = warp_sum(findings.solutions);
  if (lane_index() == 0) atomicAdd(&counters->nodes, nodes), atomicAdd(&counters->solutions, solutions);
}
