// The kernels of a backtracking search, for the `Problem` that was defined before this header is included.
//
// The host expands the tree to a cutoff, and launches a search grid on the subtrees there. Once much of the
// device is idle, that grid's blocks write out their open nodes, and a child grid spreads them over it again.
#pragma once
#include "common/child_launch.cuh"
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
  for (i64 index = dealt_index(sample); index < sample; index += thread_count()) {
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

extern "C" {
__global__ void search_grid(Round round, u32 generation, Tasks tasks, const ParkedWalker* resumed,
                            u32 resumed_count);
}

// By the last thread of a search grid to leave. One child grid takes the open nodes of all its blocks: the
// device runs only so many grids at once (128 on an H100), and each ends with a tail of its own.
__device__ inline void spread(const Round& round, u32 generation) {
  Counters* counters = round.counters;
  const u32 taken = load_volatile(&counters->taken_tasks);
  const u32 count = round.backlog.count + load_volatile(&counters->returned_tasks) - taken;
  if (count == 0 || generation >= round.generations) return;
  if (load_volatile(&counters->parked_walkers) > 0 || round.is_over()) return;
  const Tasks tasks{round.backlog.ring, round.backlog.capacity, round.backlog.first + taken, count};
  counters->claims = {}, counters->split_tasks = counters->idle_warps = 0;
  __threadfence();
  const u32 blocks = min((count + WARPS - 1) / WARPS, round.block_slots);
  const bool launched = LAUNCH_CHILD(search_grid, blocks, THREADS, round.shared_bytes, round, generation,
                                     tasks, (const ParkedWalker*)nullptr, 0u);
  count_launch(counters, launched, generation);
}

// Searches `tasks`, which are the backlog. Each thread is dealt a parked walker or a task, and then claims
// more. Generation 0 is the host's launch.
extern "C" __global__ void __launch_bounds__(THREADS)
    search_grid(Round round, u32 generation, Tasks tasks, const ParkedWalker* resumed, u32 resumed_count) {
  StackMemory memory;
  Path path;
  Walker walker(round.problem, memory, path);
  const u32 dealt = min(tasks.count, u32(thread_count()) - resumed_count);
  const u32 index = dealt_index(resumed_count + dealt);
  if (index < resumed_count) {
    walker.resume(resumed[index]);
  } else if (index < resumed_count + dealt) {
    walker.start(tasks[index - resumed_count]);
  }
  const Batch rest{tasks.slice(dealt), &round.counters->claims};
  search_batch(round, rest, walker);
  if (is_last_to_leave(rest) && threadIdx.x == 0) {
    const u64 claimed = min(load_volatile(&rest.claims->taken), u64(rest.tasks.count));
    atomicAdd(&round.counters->taken_tasks, dealt + claimed);
    spread(round, generation + 1);
  }
}

// A build without malloc leaves the heap's size free to change.
#if SEARCH_ON_HEAP
#include "search/heap_grids.cuh"
#endif
