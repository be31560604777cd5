// One thread's depth-first search. `Problem` is defined before this header is included.
#pragma once
#include "search/problem.cuh"

using Node = Problem::Node;
using Path = Problem::Path;

constexpr int THREADS = 128;  // in every block of the engine
constexpr int WARPS = THREADS / WARP;

// A subtree that is still to be searched.
struct Task {
  Node node;
  Path path;
};

// A search that stopped half way, and goes on in the next round.
struct ParkedWalker {
  Task task;
  u32 height;
  Node stack[Problem::MAX_DEPTH];
};

// A small stack goes in shared memory, of which a block may have 48 KB without asking. A deep tree's nodes
// are slow enough that the cache is the better use of that memory.
constexpr bool STACK_IS_SHARED =
    Problem::MAX_DEPTH <= 32 && THREADS * Problem::MAX_DEPTH * sizeof(Node) <= 47 * 1024;

// Aligned so that a node moves in as few instructions as its size allows.
struct alignas(sizeof(Node) % 16 == 0 ? 16 : sizeof(Node) % 8 == 0 ? 8 : alignof(Node)) Slot {
  Node node;
};

// Shared stacks are interleaved, so that lanes have no bank conflicts, whatever their heights.
constexpr u32 LEVEL_BYTES = (STACK_IS_SHARED ? THREADS : 1) * sizeof(Slot);

// Kept apart from the walker, whose own fields then stay in registers.
struct StackMemory {
  Slot local[STACK_IS_SHARED ? 1 : Problem::MAX_DEPTH];

  // A load from shared memory takes an offset in bytes, so keeping those saves arithmetic at every step.
  __device__ static u32 bottom() { return STACK_IS_SHARED ? threadIdx.x * sizeof(Slot) : 0; }
  __device__ Slot& at(u32 offset) {
    DYNAMIC_SHARED(u8, shared);
    return *(Slot*)((STACK_IS_SHARED ? shared : (u8*)local) + offset);
  }
};

// Every lane of the warp must call.
template <class T>
__device__ inline void copy_from_lane(T& value, int lane) {
  for (u32 offset = 0; offset < sizeof(T); offset += sizeof(u32)) {
    const u32 bytes = sizeof(T) % sizeof(u32) ? min(u32(sizeof(u32)), u32(sizeof(T)) - offset) : sizeof(u32);
    u32 word = 0;
    memcpy(&word, (const u8*)&value + offset, bytes);
    word = __shfl_sync(ALL_LANES, word, lane);
    memcpy((u8*)&value + offset, &word, bytes);
  }
}

class Walker {
 public:
  __device__ Walker(const Problem& problem, StackMemory& memory, Path& path)
      : problem(problem), memory(memory), path(path) {}

  __device__ bool busy() const { return problem.has_branch(node); }

  __device__ void start(const Task& task) { node = task.node, path = task.path, top = memory.bottom(); }

  // A node stays on the stack only while it has branches, so every step visits a new node.
  __device__ void walk(int steps, Findings& findings) {
    int left = steps;
#pragma unroll 4
    for (; left > 0 && busy(); --left) {
      const Node child = problem.branch(node, path, findings);
      memory.at(top) = Slot{node};  // Storing it even when it is not kept is cheaper than a branch.
      if (busy()) top += LEVEL_BYTES;
      node = child;
      if (!busy() && top >= LEVEL_BYTES) node = pop();
    }
    findings.nodes += steps - left;
  }

  // Calls `visit` with each live node `levels` below the current one. Where that takes more than `steps`,
  // the nodes that are still open stand in for the rest.
  template <class Visit>
  __device__ void descend(int levels, int steps, Findings& findings, Visit visit) {
    for (; steps > 0 && busy(); --steps, ++findings.nodes) {
      const Node child = problem.branch(node, path, findings);
      if (problem.has_branch(child)) {
        if (height() + 1 == levels)
          visit(Task{child, path});
        else
          push(node), node = child;
      }
      while (!busy() && top >= LEVEL_BYTES) node = pop();
    }
    for_each_open_task(visit);
  }

  // Idle lanes each take the shallowest open node of a busy one. Every lane of the warp must call.
  __device__ void share_within_warp() {
    const bool can_give = busy() && height() > 0;
    const u32 takers = __ballot_sync(ALL_LANES, !busy()), givers = __ballot_sync(ALL_LANES, can_give);
    if (!takers || !givers) return;
    // The k-th taker pairs with the k-th giver.
    const u32 lanes_before = (1u << lane_index()) - 1;
    const int rank = __popc((can_give ? givers : takers) & lanes_before);
    u32 later_givers = givers;
    for (int skipped = 0; skipped < rank; ++skipped) later_givers &= later_givers - 1;
    const bool takes = !busy() && later_givers;
    const int source = takes ? __ffs(later_givers) - 1 : lane_index();

    Node handed{};
    if (can_give && rank < __popc(takers)) handed = take_bottom();
    copy_from_lane(handed, source);
    copy_from_lane(path, source);
    if (takes) node = handed;
  }

  // After `walk`, every node on the stack is open.
  __device__ u32 open_tasks() const { return busy() ? height() + 1 : 0; }

  template <class Visit>
  __device__ void for_each_open_task(Visit visit) const {
    if (busy()) visit(Task{node, path});
    for (int level = height() - 1; level >= 0; --level)
      if (problem.has_branch(at(level))) visit(Task{at(level), path});
  }

  __device__ void park(ParkedWalker& parked) const {
    parked.task = {node, path};
    parked.height = height();
    for (int level = 0; level < height(); ++level) parked.stack[level] = at(level);
  }

  __device__ void resume(const ParkedWalker& parked) {
    start(parked.task);
    for (u32 level = 0; level < parked.height; ++level) push(parked.stack[level]);
  }

 private:
  __device__ int height() const { return top / LEVEL_BYTES; }
  __device__ const Node& at(int level) const { return memory.at(memory.bottom() + level * LEVEL_BYTES).node; }
  __device__ void push(const Node& open) { memory.at(top) = Slot{open}, top += LEVEL_BYTES; }
  __device__ Node pop() {
    const Slot slot = memory.at(top -= LEVEL_BYTES);
    return slot.node;
  }

  __device__ Node take_bottom() {
    const Node bottom = at(0);
    top -= LEVEL_BYTES;
    for (u32 offset = memory.bottom(); offset < top; offset += LEVEL_BYTES)
      memory.at(offset) = memory.at(offset + LEVEL_BYTES);
    return bottom;
  }

  const Problem& problem;
  StackMemory& memory;
  Path& path;
  Node node{};
  u32 top = StackMemory::bottom();
};
