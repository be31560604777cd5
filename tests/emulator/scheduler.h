// Runs a grid on one host thread. The blocks of a cooperative launch take turns in a seeded random order.
#pragma once
#include <link.h>
#include <sys/mman.h>

#include <cstring>
#include <deque>
#include <functional>
#include <vector>

#include "fiber.h"

struct dim3 {
  unsigned x = 1, y = 1, z = 1;
};
static dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

constexpr size_t STACK_BYTES = 128 * 1024;
constexpr size_t DYNAMIC_SHARED_BYTES = 64 * 1024;  // the most that every supported GPU gives a block
constexpr int UNWRITTEN = 0xcd;                     // fills shared memory, so that reading it early shows

struct Fiber {
  Context context;
  unsigned index;
  uint64_t offered, result;  // of the barrier or warp operation that it waits in
  int argument;
  unsigned lanes;  // the mask of that warp operation
};

struct Block {
  unsigned index, running;
  std::vector<Fiber> fibers;
  std::deque<Fiber*> ready;
  std::vector<Fiber*> at_barrier, at_partial_barrier;
  std::vector<unsigned> waiting_lanes, live_lanes;  // a word a warp
  std::vector<char> shared, dynamic_shared;
};

struct Grid {
  unsigned blocks, threads;
  size_t shared_bytes;
  bool cooperative;
  std::function<void()> body;
};

static Context scheduler_context;
static const Grid* current_grid;
static Block* current_block;
static Fiber* current_fiber;
static bool turn_is_over;
static const char* failure;
static long long clock_ticks;

static unsigned random_number() {
  static uint64_t state = 1;
  state = state * 6364136223846793005ull + 1442695040888963407ull;
  return state >> 33;
}

// `__shared__` variables are this library's only thread-local ones, so its TLS segment is shared memory.
static thread_local char shared_anchor;
struct Bytes {
  char* start;
  size_t size;
};
static Bytes static_shared() {
  static Bytes found{};
  static char* found_for;  // Each host thread has a segment of its own.
  if (found_for != &shared_anchor) {
    found_for = &shared_anchor;
    Bytes search{&shared_anchor, 0};
    dl_iterate_phdr(
        [](dl_phdr_info* library, size_t, void* data) {
          Bytes& search = *static_cast<Bytes*>(data);
          char* start = static_cast<char*>(library->dlpi_tls_data);
          for (int i = 0; start && i < library->dlpi_phnum; ++i) {
            const auto& segment = library->dlpi_phdr[i];
            if (segment.p_type == PT_TLS && start <= search.start && search.start < start + segment.p_memsz) {
              search = {start, segment.p_memsz};
              return 1;
            }
          }
          return 0;
        },
        &search);
    found = search;
  }
  return found;
}

static void suspend() { current_fiber->context.switch_to(scheduler_context); }

static void fail(const char* why) {
  failure = why;
  suspend();
}

// Lets the other threads and blocks run.
static void yield() {
  current_block->ready.push_back(current_fiber);
  turn_is_over = true;
  suspend();
}

static void release_barrier_if_full(Block& block) {
  if (block.running == 0 || block.at_barrier.size() < block.running) return;
  uint64_t count = 0;
  for (Fiber* fiber : block.at_barrier) count += fiber->offered;
  const bool reversed = random_number() % 2;  // A missing barrier then shows in either direction.
  for (Fiber* fiber : block.at_barrier) {
    fiber->result = count;
    reversed ? block.ready.push_front(fiber) : block.ready.push_back(fiber);
  }
  block.at_barrier.clear();
  turn_is_over = random_number() % 4 == 0;
}

// Returns how many threads passed true.
static int block_barrier(bool predicate) {
  current_fiber->offered = predicate;
  current_block->at_barrier.push_back(current_fiber);
  release_barrier_if_full(*current_block);
  suspend();
  return current_fiber->result;
}

// A barrier for this many of the block's threads. Returns whether any passed true.
static bool partial_barrier(unsigned threads, bool predicate) {
  Block& block = *current_block;
  current_fiber->offered = predicate;
  block.at_partial_barrier.push_back(current_fiber);
  if (block.at_partial_barrier.size() == threads) {
    bool any = false;
    for (Fiber* fiber : block.at_partial_barrier) any |= fiber->offered;
    const bool reversed = random_number() % 2;
    for (Fiber* fiber : block.at_partial_barrier) {
      fiber->result = any;
      reversed ? block.ready.push_front(fiber) : block.ready.push_back(fiber);
    }
    block.at_partial_barrier.clear();
  }
  suspend();
  return current_fiber->result;
}

// Waits for the lanes in `mask`. The last to arrive calls `finish(warp, mask)`, which sets their results.
template <class Finish>
static uint64_t warp_operation(unsigned mask, uint64_t offered, int argument, Finish finish) {
  Block& block = *current_block;
  Fiber& self = *current_fiber;
  const unsigned warp = self.index / 32, own_bit = 1u << self.index % 32;
  if (!(mask & own_bit)) fail("a lane called a warp operation with a mask that leaves it out");
  self.offered = offered, self.argument = argument, self.lanes = mask;
  block.waiting_lanes[warp] |= own_bit;
  mask &= block.live_lanes[warp];
  Fiber* lanes = &block.fibers[warp * 32];
  bool complete = (block.waiting_lanes[warp] & mask) == mask;
  for (int lane = 0; complete && lane < 32; ++lane)
    complete = !(mask >> lane & 1) || lanes[lane].lanes == self.lanes;
  if (!complete) {
    suspend();
    return self.result;
  }
  finish(lanes, mask);
  block.waiting_lanes[warp] &= ~mask;
  for (int lane = 0; lane < 32; ++lane)
    if ((mask & ~own_bit) >> lane & 1) block.ready.push_back(&lanes[lane]);
  if (random_number() % 64 == 0) yield();
  return self.result;
}

static void run_fiber() {
  current_grid->body();
  Block& block = *current_block;
  block.live_lanes[current_fiber->index / 32] &= ~(1u << current_fiber->index % 32);
  --block.running;
  release_barrier_if_full(block);
  suspend();
}

static char* stacks_for(size_t fibers) {
  static Bytes stacks{};
  if (stacks.size < fibers * STACK_BYTES) {
    if (stacks.start) munmap(stacks.start, stacks.size);
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    stacks.size = fibers * STACK_BYTES;
    stacks.start = static_cast<char*>(mmap(nullptr, stacks.size, PROT_READ | PROT_WRITE, flags, -1, 0));
  }
  return stacks.start;
}

static void start_block(Block& block, unsigned index, const Grid& grid, char* stacks) {
  block.index = index, block.running = grid.threads;
  block.fibers.resize(grid.threads);
  block.waiting_lanes.assign((grid.threads + 31) / 32, 0);
  block.live_lanes = block.waiting_lanes;
  block.shared.assign(static_shared().size, UNWRITTEN);
  block.dynamic_shared.assign(grid.shared_bytes, UNWRITTEN);
  for (unsigned thread = 0; thread < grid.threads; ++thread) {
    Fiber& fiber = block.fibers[thread];
    fiber.index = thread;
    // Staggered, or the tops of all stacks would fall in one cache set.
    fiber.context.start(stacks + thread * STACK_BYTES, STACK_BYTES - thread % 64 * 320, run_fiber);
    block.live_lanes[thread / 32] |= 1u << thread % 32;
    block.ready.push_back(&fiber);
  }
}

static void take_turn(Block& block) {
  const Bytes shared = static_shared();
  std::memcpy(shared.start, block.shared.data(), shared.size);
  current_block = &block;
  blockIdx = {block.index, 0, 0};
  for (turn_is_over = false; !turn_is_over && !failure && !block.ready.empty();) {
    current_fiber = block.ready.front();
    block.ready.pop_front();
    threadIdx = {current_fiber->index, 0, 0};
    ++clock_ticks;
    scheduler_context.switch_to(current_fiber->context);
  }
  if (!failure && block.running > 0 && block.ready.empty())
    failure = "deadlock: threads wait at a barrier or a warp operation that others never reach";
  std::memcpy(block.shared.data(), shared.start, shared.size);
}

static void run_grid(const Grid& grid) {
  if (grid.blocks == 0 || grid.threads == 0 || grid.threads > 1024 ||
      grid.shared_bytes > DYNAMIC_SHARED_BYTES)
    failure = "the launch has a size that a GPU refuses";
  current_grid = &grid;
  gridDim = {grid.blocks}, blockDim = {grid.threads};
  const unsigned together = grid.cooperative ? grid.blocks : 1;
  char* stacks = stacks_for(size_t(together) * grid.threads);
  std::vector<Block> blocks(together);
  for (unsigned first = 0; first < grid.blocks && !failure; first += together) {
    for (unsigned i = 0; i < together; ++i)
      start_block(blocks[i], first + i, grid, stacks + size_t(i) * grid.threads * STACK_BYTES);
    for (unsigned unfinished = together; unfinished > 0 && !failure;) {
      Block& block = blocks[random_number() % together];
      if (block.running == 0) continue;
      take_turn(block);
      unfinished -= block.running == 0;
    }
  }
}

}  // namespace emulator
