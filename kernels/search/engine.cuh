// The kernels of a backtracking search, for the `Problem` that was defined before this header is included.
//
// After Carneiro and others (VECPAR 2018). The host expands the tree to a first cutoff. Each block of a
// parent grid expands its nodes to the next cutoff, and launches a child grid on them: another parent, or a
// search grid. A search block that is left with large subtrees launches a further generation on them.
#pragma once
#include "search/block_search.cuh"

// The host packs tasks and sizes buffers from these.
// `StructSizes` in _struct_sizes.py has the same fields.
extern "C" __global__ void describe(u32* sizes) {
  const Task task{};
  const u32 path_offset = (const u8*)&task.path - (const u8*)&task;
  const u64 values[] = {sizeof(Problem), sizeof(Node),         sizeof(Path),       path_offset,
                        sizeof(Task),    sizeof(ParkedWalker), Problem::MAX_DEPTH, STACK_IS_SHARED};
  for (const u64 value : values) *sizes++ = value;
}

// Expands `sample` evenly spaced parents by one level. All live children are counted, as returned tasks,
// and those that fit are written.
extern "C" __global__ void expand_level(Problem problem, Incumbent* incumbent, Counters* counters,
                                        const Task* parents, u32 count, u32 sample, Task* children,
                                        u32 capacity) {
  Findings findings(incumbent);
  FOR_EACH_INDEX(index, sample) {
    Node node = parents[index * count / sample].node;
    Path path = parents[index * count / sample].path;
    for (; problem.has_branch(node); ++findings.nodes) {
      const Node child = problem.branch(node, path, findings);
      if (!problem.has_branch(child)) continue;
      const u64 place = atomicAdd(&counters->returned_tasks, 1ull);
      if (place < capacity) children[place] = {child, path};
    }
  }
  add_findings(counters, findings);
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
  const auto launch = [&] { return launch_grid(round, work, generation + 1, round.tasks_per_thread); };
  if (work.claims && !(allocated && once_per_block(launch))) {
    if (reserve_slot(round)) search_batch(round, work, generation, walker);
    return_untaken(round, work);
    if (allocated && threadIdx.x == 0) release_batch(work);
  }
  if (generation > 0 && is_last_to_leave(batch) && threadIdx.x == 0) release_batch(batch);
}

// Generation 0 is the host's launch: its blocks already have slots, and the host keeps what is left of
// its batch.
extern "C" __global__ void __launch_bounds__(THREADS)
    search_grid(Round round, Batch batch, u32 generation, const ParkedWalker* resumed, u32 resumed_count) {
  StackMemory memory;
  Path path;
  Walker walker(round.problem, memory, path);
  if (thread_index() < resumed_count) walker.resume(resumed[thread_index()]);
  if (generation == 0 || reserve_slot(round)) search_batch(round, batch, generation, walker);
  if (generation > 0 && is_last_to_leave(batch)) {
    return_untaken(round, batch);
    if (threadIdx.x == 0) release_batch(batch);
  }
}
