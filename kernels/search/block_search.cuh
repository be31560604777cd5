// A block searches a batch. Every task ends up searched, in a child grid, in the backlog or parked.
// All threads of the block call these functions.
#pragma once
#include "search/children.cuh"

enum class Verdict { GO_ON, SHARE_WORK, OUT_OF_TIME };

// Thread 0 decides for its block: stop at the deadline, and share work once the batch has been empty a while.
struct Timekeeper {
  u64 deadline, patience_ends = ~0ull;

  __device__ Verdict check(const Round& round, const Batch& batch) {
    const u64 now = device_nanoseconds();
    if (now > deadline) return Verdict::OUT_OF_TIME;
    if (now > patience_ends) return Verdict::SHARE_WORK;
    if (load_volatile(&batch.claims->taken) >= batch.tasks.count)
      patience_ends = min(patience_ends, now + round.patience_nanoseconds);
    return Verdict::GO_ON;
  }
};

// Returns GO_ON if the batch ran out and all the block's subtrees are finished.
__device__ inline Verdict walk_until_stopped(const Round& round, const Batch& batch, Walker& walker,
                                             Findings& findings) {
  Timekeeper timekeeper{threadIdx.x == 0 ? round.deadline() : 0};
  Verdict verdict = Verdict::GO_ON;
  for (bool batch_is_empty = false;;) {
    if (!walker.busy() && !batch_is_empty) {
      const u64 index = atomicAdd(&batch.claims->taken, 1ull);
      batch_is_empty = index >= batch.tasks.count;
      if (!batch_is_empty) walker.start(batch.tasks[index]);
    }
    if (__any_sync(ALL_LANES, batch_is_empty)) walker.share_within_warp();
    findings.refresh();
    walker.walk(round.steps_per_check, findings);
    if (!__syncthreads_or(walker.busy() || !batch_is_empty)) return Verdict::GO_ON;
    if (threadIdx.x == 0) verdict = timekeeper.check(round, batch);
    if (__syncthreads_or(verdict != Verdict::GO_ON)) return once_per_block([&] { return verdict; });
  }
}

__device__ inline void write_open_tasks(const Walker& walker, const Tasks& tasks, u32 offset) {
  walker.for_each_open_task([&](const Task& task) { tasks[offset++] = task; });
}

// Hands the walkers' open nodes to a child grid, a thread each. False if that failed.
__device__ inline bool split_to_child(const Round& round, const Walker& walker, Share share, u32 generation) {
  const Batch children = once_per_block([&] { return allocate_batch(round, share.total); });
  if (!children.claims) return false;
  write_open_tasks(walker, children.tasks, share.offset);
  return once_per_block([&] {
    const bool launched = launch_grid(round, children, generation, 1);
    if (!launched) release_batch(children);
    return launched;
  });
}

// Searches until the block has nothing left, or has handed it on. False if the walkers must be parked.
__device__ inline bool search_or_share(const Round& round, const Batch& batch, u32 generation, Walker& walker,
                                       Findings& findings) {
  u32 next_generation = max(generation, round.parent_generations) + 1;
  while (true) {
    const Verdict verdict = walk_until_stopped(round, batch, walker, findings);
    if (verdict != Verdict::SHARE_WORK) return verdict == Verdict::GO_ON;
    const Share share = share_out(walker.open_tasks());
    if (share.total == 0) return true;
    // Without this limit, a tree too large to finish would fill the memory with open nodes.
    const u64 earlier =
        once_per_block([&] { return atomicAdd(&round.counters->split_tasks, u64(share.total)); });
    if (earlier + share.total > round.most_split_tasks) return false;
    if (next_generation >= round.generations) {
      write_open_tasks(walker, once_per_block([&] { return round.extend_backlog(share.total); }),
                       share.offset);
      return true;
    }
    if (split_to_child(round, walker, share, next_generation)) return true;
    next_generation = round.generations;  // The block searches on in place, and does not try again.
  }
}

// A block may search only with a slot in `parked`, where its threads can save their stacks when the round
// is over.
__device__ inline bool reserve_slot(const Round& round) {
  return once_per_block([&] {
    if (round.is_over()) return false;
    if (atomicAdd(&round.counters->block_slots, 1ull) < round.block_slots) return true;
    atomicAdd(&round.counters->block_slots, ~0ull);
    return false;
  });
}

// For a block with a slot. Tasks that nobody took stay in the batch.
__device__ inline void search_batch(const Round& round, const Batch& batch, u32 generation, Walker& walker) {
  Findings findings(round.incumbent);
  if (search_or_share(round, batch, generation, walker, findings)) {
    if (threadIdx.x == 0) atomicAdd(&round.counters->block_slots, ~0ull);
  } else if (walker.busy()) {
    walker.park(round.parked[atomicAdd(&round.counters->parked_walkers, 1ull)]);
  }
  add_findings(round.counters, findings);
}

// Moves the tasks that nobody took to the backlog.
__device__ inline void return_untaken(const Round& round, const Batch& batch) {
  const u64 taken = once_per_block([&] { return load_volatile(&batch.claims->taken); });
  if (taken >= batch.tasks.count) return;
  const Tasks returned = once_per_block([&] { return round.extend_backlog(batch.tasks.count - taken); });
  for (u32 i = threadIdx.x; i < returned.count; i += THREADS) returned[i] = batch.tasks[taken + i];
  __syncthreads();
}

// Whether all other blocks of the grid are done with its batch.
__device__ inline bool is_last_to_leave(const Batch& batch) {
  return once_per_block([&] {
    __threadfence();
    return atomicAdd(&batch.claims->finished_blocks, 1ull) + 1 == gridDim.x;
  });
}
