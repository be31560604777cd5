// The "heap" strategy, after Carneiro and others (VECPAR 2018). Each block of a parent grid expands its nodes
// to the next cutoff, in memory that it allocates, and launches a child grid on them: another parent, or a
// leaf grid. If an allocation or a launch fails, that is counted, and the block searches the subtrees itself.
#pragma once
#include "common/child_launch.cuh"
#include "search/block_search.cuh"

extern "C" {
__global__ void parent_grid(Round round, Batch batch, u32 generation);
__global__ void leaf_grid(Round round, Batch batch);
}

// By one thread. The batch's `claims` are null if there is no memory. A round gets no more than the planned
// bytes in all, since the backlog has room for just so many tasks that nobody started.
__device__ inline Batch allocate_batch(const Round& round, u32 count) {
  const u64 bytes = (sizeof(Claims) + u64(count) * sizeof(Task) + 15) / 16 * 16;
  const bool is_planned = atomicAdd(&round.counters->heap_bytes, bytes) + bytes <= round.heap_bytes;
  Claims* claims = is_planned ? (Claims*)malloc(bytes) : nullptr;
  if (!claims) {
    atomicAdd(&round.counters->failed_allocations, 1ull);
    return {};
  }
  *claims = {};
  return {{(Task*)(claims + 1), count, 0, count}, claims};
}

// By one thread. Starts a grid of this generation on a batch that the block has filled.
__device__ inline bool launch_grid(const Round& round, const Batch& batch, u32 generation) {
  __threadfence();
  const bool is_parent = generation < round.parent_generations;
  const u32 tasks_per_block = THREADS * (is_parent ? 1 : round.tasks_per_thread);
  const u32 blocks = (batch.tasks.count + tasks_per_block - 1) / tasks_per_block;
  const bool launched =
      is_parent ? LAUNCH_CHILD(parent_grid, blocks, THREADS, round.shared_bytes, round, batch, generation)
                : LAUNCH_CHILD(leaf_grid, blocks, THREADS, round.shared_bytes, round, batch);
  count_launch(round.counters, launched, generation);
  return launched;
}

// Each thread visits the descendants of one parent, and is left with an idle walker.
template <class Visit>
__device__ inline Findings for_each_descendant(const Round& round, const Tasks& parents, int levels,
                                               Walker& walker, Findings findings, Visit visit) {
  if (threadIdx.x < parents.count) {
    walker.start(parents[threadIdx.x]);
    walker.descend(levels, round.steps_per_expansion, findings, visit);
    walker.start({});
  }
  return findings;
}

// Returns the descendants of `parents` in a new batch; or `parents` if there is no memory for one.
// The tree is walked twice, to count and to write, from the same best cost so that both walks agree.
__device__ inline Batch expand(const Round& round, const Batch& parents, int levels, Walker& walker) {
  const Findings start(round.incumbent);
  u32 count = 0;
  const Findings findings =
      for_each_descendant(round, parents.tasks, levels, walker, start, [&](const Task&) { ++count; });
  Share share = share_out(count);
  Batch children{};
  if (share.total > 0) {
    children = once_per_block([&] { return allocate_batch(round, share.total); });
    if (!children.claims) return parents;
    for_each_descendant(round, parents.tasks, levels, walker, start,
                        [&](const Task& task) { children.tasks[share.offset++] = task; });
  }
  add_findings(round.counters, findings);
  return children;
}

// Searches, unless the round is over or all the slots in `parked` are held by other blocks.
__device__ inline void search_if_room(const Round& round, const Batch& batch, Walker& walker) {
  if (once_per_block([&] { return round.is_over(); })) return;
  u64* slots = &round.counters->block_slots;
  const bool has_slot = once_per_block([&] { return atomicAdd(slots, 1ull) < round.block_slots; });
  const bool parked = has_slot && search_batch(round, batch, walker);
  if (!parked && threadIdx.x == 0) atomicAdd(slots, ~0ull);
}

// Moves the tasks that nobody took to the backlog.
__device__ inline void return_untaken(const Round& round, const Batch& batch) {
  const u64 taken = once_per_block([&] { return load_volatile(&batch.claims->taken); });
  if (taken >= batch.tasks.count) return;
  const Tasks returned = once_per_block([&] { return round.extend_backlog(batch.tasks.count - taken); });
  for (u32 i = threadIdx.x; i < returned.count; i += THREADS) returned[i] = batch.tasks[taken + i];
  __syncthreads();
}

// Generation 0 is the host's launch.
extern "C" __global__ void __launch_bounds__(THREADS) parent_grid(Round round, Batch batch, u32 generation) {
  __shared__ Claims own_claims;
  StackMemory memory;
  Path path;
  Walker walker(round.problem, memory, path);
  if (threadIdx.x == 0) own_claims = {};
  Batch work{batch.tasks.slice(blockIdx.x * THREADS, THREADS), &own_claims};
  if (!once_per_block([&] { return round.is_over(); }))
    work = expand(round, work, round.levels_per_generation >> 8 * generation & 0xff, walker);

  const bool allocated = work.claims && work.claims != &own_claims;
  const auto launch = [&] { return launch_grid(round, work, generation + 1); };
  if (work.claims && !(allocated && once_per_block(launch))) {
    search_if_room(round, work, walker);
    return_untaken(round, work);
    if (allocated && threadIdx.x == 0) free(work.claims);
  }
  if (generation > 0 && is_last_to_leave(batch) && threadIdx.x == 0) free(batch.claims);
}

extern "C" __global__ void __launch_bounds__(THREADS) leaf_grid(Round round, Batch batch) {
  StackMemory memory;
  Path path;
  Walker walker(round.problem, memory, path);
  search_if_room(round, batch, walker);
  if (is_last_to_leave(batch)) {
    return_untaken(round, batch);
    if (threadIdx.x == 0) free(batch.claims);
  }
}
