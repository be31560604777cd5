// Alternates global relabelling with pushing, inside one cooperative launch that can stop after any step.
//
// A problem supplies:
//   start_search(frontier)  resets the heights, and adds the vertices at height 0
//   Search                  a visitor that lowers its neighbours' heights by `offer_height`
//   start_pushes(frontier)  adds the vertices that have something to push and that the search reached
//   Push                    a visitor that pushes
//
// Pushes race with relabels, so heights only guide. The answer rests on the last search alone: the solve
// ends when that reaches no vertex with anything to push.
#pragma once
#include "common/grid_barrier.cuh"
#include "flow/frontier.cuh"

constexpr i32 UNREACHED = 0x7ffffffe;  // one more still fits

enum Phase { START_SEARCH, SEARCH, START_PUSHES, PUSH, DONE, TOO_DEEP };

// Mirrored in _engine.py, as is Pace. Times are in ticks of the multiprocessors' clocks.
struct Schedule {
  i64 phase, steps, searches;
  i64 push_allowance;
  i64 search_ticks, push_ticks;
  i64 depth;  // the most levels that the search under way can have reached
};

struct Pace {
  i64 launch_ticks;
  i64 first_depth, later_depth;  // The solve is given up if its first search, or a later one, goes deeper.
  float push_share;              // time spent pushing, for each tick of the search before it
  Leash leash;
  i32 hub_rounds;  // about as many small rounds as the largest hub's visit lasts
};

struct Engine {
  Schedule* schedule;
  Tally* tallies;  // three, which take turns as the counts of LocalQueue do
  u32* arrivals;
  Queues queues;
  Pace pace;
};

// Blocks run ahead of each other between barriers, so a vertex may be met again by a shorter path.
template <class Degree>
__device__ void offer_height(i32* heights, const i32 (&vertices)[ARCS_PER_LANE], i32 height, Degree degree,
                             Frontier& frontier) {
  i32 old[ARCS_PER_LANE], degrees[ARCS_PER_LANE];
  FOR_EACH_HELD(k) {
    old[k] = vertices[k] == NONE ? 0 : atomicMin(&heights[vertices[k]], height);
    degrees[k] = vertices[k] == NONE ? 0 : degree(vertices[k]);
  }
  FOR_EACH_HELD(k) {
    if (old[k] == UNREACHED) {
      frontier.add(vertices[k], degrees[k]);
    } else if (old[k] > height) {
      frontier.add_if_room(vertices[k], degrees[k]);
    }
  }
}

constexpr int TICK_SHIFT = 4;          // lets a step of many seconds fit in Tally::duration
constexpr i64 BARRIER_TICKS = 3000;    // the part of a step that no block's clock sees
constexpr float SHARE_GROWTH = 0.01f;  // for each search so far, so that pushing is not cut short for ever

// Every block does this for itself, from the same tally, so all agree. Returns the step's ticks.
__device__ inline i64 advance(Schedule& schedule, const Tally& tally, const Pace& pace) {
  const i64 ticks = (i64(tally.duration) << TICK_SHIFT) + BARRIER_TICKS;
  const bool empty = tally.counts[BY_GROUP] == 0 && tally.counts[BY_WARP] == 0 && tally.counts[BY_BLOCK] == 0;
  ++schedule.steps;
  if (schedule.phase == PUSH) {
    schedule.push_ticks += ticks;
    schedule.push_allowance -= ticks;
    if (empty || schedule.push_allowance <= 0) schedule.phase = START_SEARCH, schedule.push_allowance = 0;
    return ticks;
  }
  schedule.search_ticks += ticks;
  schedule.push_allowance += i64(ticks * pace.push_share * (1 + SHARE_GROWTH * schedule.searches));
  if (schedule.phase == START_PUSHES) {
    ++schedule.searches;
    schedule.phase = empty ? DONE : PUSH;
  } else {
    schedule.phase = empty ? START_PUSHES : SEARCH;
  }
  return ticks;
}

__device__ inline Tally read_tally(const Tally* tally) {
  const int4 fields = load_fresh(reinterpret_cast<const int4*>(tally));
  return {{fields.x, fields.y, fields.z}, fields.w};
}

constexpr i32 SMALL_ROUND = 4 * THREADS / LANES;  // vertices: four to each team of a block
static_assert(SMALL_ROUND <= LOCAL_CAPACITY);

__device__ inline Leash choose_leash(const Pace& pace, i64 phase, const Tally& queued) {
  // Excess that trickles into a hub must gather between its visits, or each drop would cost a whole scan.
  if (phase == PUSH && queued.counts[BY_BLOCK] > 0) return {pace.hub_rounds, SMALL_ROUND};
  // Otherwise nothing runs ahead of the vertices that must wait for the barrier to get their teams.
  return queued.counts[BY_WARP] > 0 || queued.counts[BY_BLOCK] > 0 ? Leash{1, 0} : pace.leash;
}

template <class Problem>
__device__ void take_step(const Problem& problem, const Pace& pace, i64 phase, const Tally& queued,
                          Frontier& frontier) {
  if (phase == START_SEARCH) {
    problem.start_search(frontier);
  } else if (phase == SEARCH) {
    frontier.visit_all(typename Problem::Search{problem}, queued, choose_leash(pace, phase, queued));
  } else if (phase == START_PUSHES) {
    problem.start_pushes(frontier);
  } else {
    frontier.visit_all(typename Problem::Push{problem}, queued, choose_leash(pace, phase, queued));
  }
  frontier.spill();
}

template <class Problem>
__device__ void run(const Engine& engine, const Problem& problem) {
  __shared__ LocalQueue local;
  __shared__ Schedule schedule;
  __shared__ Tally queued;
  __shared__ i64 ticks_left;
  if (threadIdx.x == 0) {
    schedule = *engine.schedule;
    queued = read_tally(&engine.tallies[schedule.steps % 3]);
    ticks_left = engine.pace.launch_ticks;
  }
  __syncthreads();
  while (schedule.phase < DONE && ticks_left > 0) {
    const i64 started = threadIdx.x == 0 ? clock64() : 0;
    Tally* next = &engine.tallies[(schedule.steps + 1) % 3];
    if (thread_index() == 0) engine.tallies[(schedule.steps + 2) % 3] = {};
    Frontier frontier(engine.queues, local, schedule.steps % 2, next);
    take_step(problem, engine.pace, schedule.phase, queued, frontier);
    if (threadIdx.x == 0) atomicMax(&next->duration, i32((clock64() - started) >> TICK_SHIFT));
    grid_barrier(engine.arrivals);
    if (threadIdx.x == 0) {
      const i32 rounds = choose_leash(engine.pace, SEARCH, queued).rounds;
      schedule.depth = schedule.phase == SEARCH ? schedule.depth + rounds : 0;
      queued = read_tally(next);
      ticks_left -= advance(schedule, queued, engine.pace);
      if (schedule.depth > (schedule.searches == 0 ? engine.pace.first_depth : engine.pace.later_depth))
        schedule.phase = TOO_DEEP;
    }
    __syncthreads();
  }
  if (thread_index() == 0) *engine.schedule = schedule;
}
