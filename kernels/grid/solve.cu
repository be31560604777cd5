// Push-relabel on a grid, as one persistent cooperative kernel.
//
// The kernel is a sequence of steps with a grid barrier after each. It alternates a global relabelling with
// a spell of discharging, and ends only when exact distances show that no excess can reach the sink. All of
// its state is in device memory after any step, so a launch stops when its time is up and the next goes on.
#include "common/grid_barrier.cuh"
#include "grid/editing.cuh"
#include "grid/image_parts.cuh"
#if IS_VOLUME
#include "grid/discharge_volume.cuh"
#include "grid/relabel_volume.cuh"
#else
#include "grid/discharge_plane.cuh"
#include "grid/relabel_plane.cuh"
#endif

// More would fit in shared memory, but would spill registers and slow each other's sweeps.
constexpr int BLOCKS_PER_MULTIPROCESSOR = 2;
constexpr int SEARCH_SLACK = 64;  // levels. Fewer end a search sooner, but leave more excess unfound.
constexpr int HEAD_START_NANOSECONDS = 500;  // for a multiprocessor's first block to take a tile

enum Phase : u32 { SUMMARISE, SEARCH, DISCHARGE, SOLVED };

struct Progress {
  Phase phase;
  u32 step;
  i32 levels_done, levels_to_excess;  // of this search: in all, and up to the last step that found excess
};

struct Control {
  u32 is_void;  // the loader met numbers that the network cannot hold
  Progress progress;
  u32 relabellings;
  i64 relabel_cycles;  // so far, if a launch ends within a relabelling
  i32 longest_path;
  u32 must_stop[2];  // written for the next step while this one's is read
  u32 arrivals, queued[3];
  SearchFindings findings;
  alignas(128) ActiveTiles::Counts tiles;  // in a cache line of their own, as many blocks poll them
};

static_assert(sizeof(Control) <= 64 * sizeof(u32), "the driver reserves 64 words");

struct Schedule {
  i64 launch_cycles;
  i32 turn;
  i32 discharge_percent;  // time spent discharging, against that of the relabelling before it
};

// What the block's first thread finds out for the others before each step.
struct Orders {
  Progress progress;
  bool stop;
  u32 patch_count;
  int first_patch;
  i64 launched, relabelling_began;  // by this multiprocessor's clock, which agrees with no other

  // Every step waits for this, so it loads all that it may need at once, and does not branch.
  __device__ void decide(const Control& control, const Search& search, bool may_stop) {
    Progress now = progress;
    const bool must_stop = load_volatile(&control.must_stop[now.step % 2]);
    const bool found_excess = load_volatile(&control.findings.excess_step[now.step % 2]) == now.step;
    const bool has_frontier = load_volatile(&control.findings.frontier_step[now.step % 2]) == now.step;
    const u32 queued = search.patches.count(now.step);
    const int first = search.patches.item(now.step, blockIdx.x);
    if (now.phase == SUMMARISE) relabelling_began = clock64();
    // A search may be abandoned, but not before its first step, which alone visits what has changed.
    const bool is_searching = now.phase == SEARCH, is_first_of_search = is_searching && now.levels_done == 0;
    if (is_searching && found_excess) now.levels_to_excess = now.levels_done;
    // Only the last search must be complete. Far beyond all the excess so far, there is seldom more.
    const bool has_gone_far =
        now.levels_done - now.levels_to_excess >= now.levels_to_excess / 2 + SEARCH_SLACK;
    const bool has_excess = now.levels_to_excess > 0, ends = !has_frontier || (has_excess && has_gone_far);
    if (is_searching && !is_first_of_search && ends) now.phase = has_excess ? DISCHARGE : SOLVED;
    stop = now.phase == SOLVED || (may_stop && must_stop && !is_first_of_search);
    progress = now, patch_count = queued, first_patch = first;
  }

  __device__ void advance() {
    progress.levels_done = progress.phase == SEARCH ? progress.levels_done + LEVELS_PER_STEP : 0;
    if (progress.phase != SEARCH) progress.levels_to_excess = 0;
    progress.phase = progress.phase == DISCHARGE ? SUMMARISE : SEARCH;
    ++progress.step;
  }
};

__device__ inline void search_patches(const SearchStep& now, SearchScratch& scratch, const Orders& orders) {
  if (now.levels_done == 0)
    FOR_EACH_INDEX(tile, now.network.tile_count()) now.network.summarised[tile] = true;
  const Extent patches = all_patches(now.network);
  const u32 count = now.search.visits_all ? patches.count() : orders.patch_count;
  int patch = now.search.visits_all ? blockIdx.x : orders.first_patch;
  for (u32 position = blockIdx.x, parity = 0; position < count; parity ^= 1) {
    const Point place = patches.point(patch);
    if ((position += gridDim.x) < count) patch = now.search.patches.item(now.step, position);
    search_patch(now, scratch, place, parity);
  }
}

// No grid barrier comes between visits. Excess that a visit misses is found by the next relabelling.
// Two blocks on a multiprocessor slow each other, so only its first takes a tile unless tiles wait.
__device__ inline void discharge_tiles(SharedTile& shared, const ActiveTiles& active, i32 turn, bool is_first,
                                       i64 cycles) {
  __shared__ int chosen;
  const i64 deadline = clock64() + cycles;
  const u32 owed = load_volatile(&active.counts->queued);
  if (threadIdx.x == 0 && !is_first) __nanosleep(HEAD_START_NANOSECONDS);
  for (;;) {
    if (threadIdx.x == 0)
      chosen = is_first || active.wait_until_needed(deadline) ? active.take(owed, deadline) : -1;
    __syncthreads();
    const int tile = chosen;
    if (tile < 0) return;
    const bool is_active = discharge_tile(shared, {active.network, active, tile, deadline, turn});
    if (threadIdx.x == WARP) active.release(tile, is_active);
  }
}

union SharedMemory {
  SharedTile tile;
  SearchScratch for_search;
};

// The solver's words are arrays of one a tile, and then the summary. The queue's items take two arrays.
enum WordArray { FLAGS, RING, SEARCHED, QUEUED_FOR, QUEUE_ITEMS, SUMMARY = QUEUE_ITEMS + 2 };

extern "C" __global__ void __launch_bounds__(SOLVER_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    solve(Network network, Control* control, u32* words, Schedule schedule, u32 multiprocessors,
          bool resumes) {
  __shared__ SharedMemory shared;
  __shared__ Orders orders;
  const auto array = [&](WordArray which) { return words + i64(which) * network.tile_count(); };
  const ActiveTiles active{network, array(FLAGS), array(RING), &control->tiles};
  const Search search{array(SUMMARY),
                      (u8*)array(SEARCHED),
                      {array(QUEUED_FOR), (i32*)array(QUEUE_ITEMS), control->queued},
                      &control->findings,
                      all_patches(network).count() <= gridDim.x};
  const bool leads = thread_index() == 0;
  if (threadIdx.x == 0) {
    orders.progress = resumes ? control->progress : Progress{SUMMARISE, control->progress.step, 0, 0};
    if (control->is_void) orders.progress.phase = SOLVED;
    orders.launched = clock64();
    orders.relabelling_began = orders.launched - control->relabel_cycles;
    if (leads && !resumes) control->relabellings = control->longest_path = 0;
  }

  for (bool may_stop = false;; may_stop = true) {
    if (threadIdx.x == 0) orders.decide(*control, search, may_stop);
    __syncthreads();
    if (orders.stop) break;
    const SearchStep now{network, search, active, orders.progress.step, orders.progress.levels_done};
    if (orders.progress.phase == SUMMARISE) {
      if (leads) ++control->relabellings, control->tiles = {};
      FOR_EACH_INDEX(tile, network.tile_count()) active.flags[tile] = active.ring[tile] = 0;
      summarise(now);
    } else if (orders.progress.phase == SEARCH) {
      search_patches(now, shared.for_search, orders);
    } else {
      const i64 earned = (clock64() - orders.relabelling_began) * schedule.discharge_percent / 100;
      discharge_tiles(shared.tile, active, schedule.turn, blockIdx.x < multiprocessors,
                      min(earned, schedule.launch_cycles));
    }
    if (leads) {
      atomicMax(&control->longest_path, now.levels_done);
      control->queued[(now.step + 2) % 3] = 0;
      control->must_stop[(now.step + 1) % 2] = clock64() - orders.launched > schedule.launch_cycles;
    }
    grid_barrier(&control->arrivals);
    if (threadIdx.x == 0) orders.advance();
  }
  if (!leads) return;
  control->progress = orders.progress;
  control->relabel_cycles = clock64() - orders.relabelling_began;
}

// A WideSum of flow for each block follows it.
struct Report {
  i64 solved, relabellings, longest_path, is_void;
};

static_assert(sizeof(Report) == REPORT_HEAD * sizeof(WideSum));

// Follows every launch of `solve`, so that the host waits only once for all that it needs. It `adds` the
// flows to sums that are there already, or replaces them.
extern "C" __global__ void read_cut(ImageParts parts, const Control* control, const i32* heights,
                                    const Capacity* excess, const Capacity* terminals, bool* source_side,
                                    Report* report, bool adds) {
  const bool solved = control->progress.phase == SOLVED;
  if (thread_index() == 0) *report = {solved, control->relabellings, control->longest_path, control->is_void};
  if (!solved || control->is_void) return;
  WideSum flow{};
  parts.for_each_cell([&](int cell) {
    source_side[cell] = heights[cell] == UNREACHABLE;
    if (terminals) flow = flow + WideSum::of(min(i64(excess[cell]), 0ll) - min(i64(terminals[cell]), 0ll));
  });
  flow = block_sum(flow);
  WideSum& sum = reinterpret_cast<WideSum*>(report + 1)[blockIdx.x];
  if (threadIdx.x == 0) sum = adds ? sum + flow : flow;
}
