// A block searches a batch. Every task that it takes ends up searched, in the backlog or parked.
// All threads of the block call these functions.
#pragma once
#include "search/round.cuh"

enum class Verdict { GO_ON, SHARE_WORK, OUT_OF_TIME };

// Thread 0 decides for its block: stop at the deadline, and share work once the batch has been empty a while
// and enough of the device is idle.
struct Timekeeper {
  u64 deadline, last_check, patience_ends = ~0ull;

  __device__ Verdict check(const Round& round, const Batch& batch) {
    const u64 now = device_nanoseconds();
    if (now > deadline) return Verdict::OUT_OF_TIME;
    if (load_volatile(&batch.claims->taken) >= batch.tasks.count)
      patience_ends = min(patience_ends, last_check + round.patience_nanoseconds);
    last_check = now;
    if (now <= patience_ends) return Verdict::GO_ON;
    const i64 busy_warps = i64(gridDim.x) * WARPS - i64(load_volatile(&round.counters->idle_warps));
    return busy_warps <= round.too_few_warps ? Verdict::SHARE_WORK : Verdict::GO_ON;
  }
};

// Returns GO_ON if the batch ran out and all the block's subtrees are finished.
__device__ inline Verdict walk_until_stopped(const Round& round, const Batch& batch, Walker& walker,
                                             Findings& findings) {
  Timekeeper timekeeper{};
  if (threadIdx.x == 0) timekeeper = {round.deadline(), device_nanoseconds()};
  Verdict verdict = Verdict::GO_ON;
  for (bool batch_is_empty = batch.tasks.count == 0, warp_is_idle = false;;) {
    if (!walker.busy() && !batch_is_empty) {
      const u64 index = atomicAdd(&batch.claims->taken, 1ull);
      batch_is_empty = index >= batch.tasks.count;
      if (!batch_is_empty) walker.start(batch.tasks[index]);
    }
    if (__any_sync(ALL_LANES, batch_is_empty)) walker.share_within_warp();
    findings.refresh();
    walker.walk(round.steps_per_check, findings);
    const bool has_work = __any_sync(ALL_LANES, walker.busy() || !batch_is_empty);
    if (!has_work && !warp_is_idle && lane_index() == 0) atomicAdd(&round.counters->idle_warps, 1ull);
    warp_is_idle = !has_work;
    if (!__syncthreads_or(has_work)) return Verdict::GO_ON;
    if (threadIdx.x == 0) verdict = timekeeper.check(round, batch);
    if (__syncthreads_or(verdict != Verdict::GO_ON)) return once_per_block([&] { return verdict; });
  }
}

// Puts the walkers' open nodes in the backlog. False if the backlog may take no more.
__device__ inline bool share_open_nodes(const Round& round, const Walker& walker) {
  Share share = share_out(walker.open_tasks());
  // Without this limit, a tree too large to finish would fill the memory with open nodes.
  const u64 earlier =
      once_per_block([&] { return atomicAdd(&round.counters->split_tasks, u64(share.total)); });
  if (earlier + share.total > round.most_split_tasks) {
    if (threadIdx.x == 0 && round.generations > 1) atomicAdd(&round.counters->failed_allocations, 1ull);
    return false;
  }
  const Tasks tasks = once_per_block([&] { return round.extend_backlog(share.total); });
  walker.for_each_open_task([&](const Task& task) { tasks[share.offset++] = task; });
  return true;
}

// For a block with a slot in `parked`, where its threads can save their stacks. Returns whether they did.
// Tasks that nobody took stay in the batch.
__device__ inline bool search_batch(const Round& round, const Batch& batch, Walker& walker) {
  Findings findings(round.incumbent);
  const Verdict verdict = walk_until_stopped(round, batch, walker, findings);
  add_findings(round.counters, findings);
  if (verdict == Verdict::GO_ON) return false;
  if (verdict == Verdict::SHARE_WORK && share_open_nodes(round, walker)) return false;
  if (walker.busy()) walker.park(round.parked[atomicAdd(&round.counters->parked_walkers, 1ull)]);
  return true;
}

// Whether all other blocks of the grid are done with its batch.
__device__ inline bool is_last_to_leave(const Batch& batch) {
  return once_per_block([&] {
    __threadfence();
    return atomicAdd(&batch.claims->finished_blocks, 1ull) + 1 == gridDim.x;
  });
}
