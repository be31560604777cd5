// Thirty-two levels of the search on a patch of 2x2 panels, in a window of 4x4, by one block.
#pragma once
#include "common/warp.cuh"
#include "grid/panels.cuh"

constexpr int LEVEL_BITS = 5, LEVELS_PER_STEP = 1 << LEVEL_BITS, LEVELS_PER_VOTE = 4;
constexpr int PATCH_PANELS = 2, WINDOW_PANELS = 4, WINDOW_COLUMNS = WINDOW_PANELS * PANEL_SIDE;
static_assert(LEVELS_PER_STEP == PANEL_SIDE && SOLVER_THREADS >= WINDOW_COLUMNS);

// A column of the window, as bits from the top.
struct alignas(16) Column {
  u32 words[WINDOW_PANELS];

  __device__ u32 moved(int word, int rows) const {
    if (rows < 0) return __funnelshift_r(words[word], word + 1 < WINDOW_PANELS ? words[word + 1] : 0, 1);
    return rows > 0 ? __funnelshift_l(word > 0 ? words[word - 1] : 0, words[word], 1) : words[word];
  }
};

// What a step found in one panel of its patch.
struct Discovery {
  u32 cells[WARP], levels[LEVEL_BITS][WARP];  // bit j of a cell's level is in levels[j]
  u32 rows_with_excess;
  bool has_grown, has_frontier;

  // The whole warp calls. Each cell gets `base` plus its level.
  __device__ void write_heights(const Panel& panel, i32 base) const {
    const i64 row_length = panel.network.cells.columns;
    i32* heights = panel.network.heights + panel.network.cell(panel.top_cell());
    u32 found = cells[lane_index()], bits[LEVEL_BITS];
#pragma unroll
    for (int j = 0; j < LEVEL_BITS; ++j) bits[j] = levels[j][lane_index()];
#pragma unroll 2
    for (int y = 0; y < 8; ++y, heights += row_length, found >>= 1) {
      u32 bytes = 0;  // the levels of rows y, y + 8, y + 16 and y + 24
#pragma unroll
      for (int j = 0; j < LEVEL_BITS; ++j) bytes |= (bits[j] >> y & 0x01010101u) << j;
#pragma unroll
      for (int row = 0; row < PANEL_SIDE; row += 8)
        store_if(found >> row & 1, heights + row * row_length, base + (bytes >> row & 0xff));
    }
  }
};

struct SearchScratch {
  Column reached[2][WINDOW_COLUMNS + 2];                  // at even and odd levels, between two empty columns
  Discovery discoveries[2][PATCH_PANELS * PATCH_PANELS];  // of two patches in turn: warps may lag by one
};

// Each of the block's first threads holds a column.
struct PanelWindow {
  Column open[NEIGHBOURS];  // at the arcs' heads, so that those from one row can be moved together
  Column reached;
  u32 at_first[PATCH_PANELS], at_last_level[PATCH_PANELS], excess[PATCH_PANELS];
  u32 levels[PATCH_PANELS][LEVEL_BITS] = {};

  __device__ static bool is_in_patch() { return threadIdx.x / PANEL_SIDE - 1 < PATCH_PANELS; }

  // `top` is the first panel of the thread's column.
  __device__ void load(const Panel& top, int reached_bits) {
#pragma unroll
    for (int i = 0; i < WINDOW_PANELS; ++i) {
      const u32* const words = top.below(i).words();
      const auto read = [&](int bits) { return load_fresh(words + bits * WARP); };
      reached.words[i] = read(reached_bits);
#pragma unroll
      for (int k = 0; k < NEIGHBOURS; ++k) open[k].words[i] = read(k);
      if (u32(i - 1) < PATCH_PANELS) at_first[i - 1] = reached.words[i], excess[i - 1] = read(EXCESS_BITS);
    }
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) {
      const Column at_tails = open[k];
#pragma unroll
      for (int i = 0; i < WINDOW_PANELS; ++i) open[k].words[i] = at_tails.moved(i, offset(k).y);
    }
  }

  __device__ void advance(const Column& west, const Column& east) {
    Column by_row[3] = {};  // the heads above, beside and below this column's cells that lead to the sink
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) {
      const Column& heads = offset(k).x < 0 ? west : offset(k).x > 0 ? east : reached;
#pragma unroll
      for (int i = 0; i < WINDOW_PANELS; ++i)
        by_row[offset(k).y + 1].words[i] |= open[k].words[i] & heads.words[i];
    }
#pragma unroll
    for (int i = 0; i < WINDOW_PANELS; ++i)
      reached.words[i] |= by_row[0].moved(i, 1) | by_row[1].words[i] | by_row[2].moved(i, -1);
  }

  // Runs a few levels, and returns whether the first of them found anything.
  __device__ bool run_levels(SearchScratch& scratch, int first) {
    const Column at_start = reached;
    u32 news = 0;
#pragma unroll
    for (int level = 0; level < LEVELS_PER_VOTE; ++level) {
      Column* published = scratch.reached[level % 2] + 1 + threadIdx.x;
      *published = reached;
      if (level != 1) sync_first_threads<WINDOW_COLUMNS>();
      if (level == 1 && !sync_first_threads_or<WINDOW_COLUMNS>(news)) return false;
      const Column before = reached;
      advance(Column(published[-1]), Column(published[1]));
#pragma unroll
      for (int i = 0; i < WINDOW_PANELS; ++i) news |= level == 0 ? reached.words[i] ^ before.words[i] : 0;
#pragma unroll
      for (int i = 0; i < PATCH_PANELS; ++i) {
        at_last_level[i] = reached.words[i + 1] ^ before.words[i + 1];
#pragma unroll
        for (int j = 0; 1 << j < LEVELS_PER_VOTE; ++j) levels[i][j] |= level >> j & 1 ? at_last_level[i] : 0;
      }
    }
#pragma unroll
    for (int j = 0; j < LEVEL_BITS; ++j)
#pragma unroll
      for (int i = 0; i < PATCH_PANELS; ++i)
        if (1 << j >= LEVELS_PER_VOTE && first >> j & 1)
          levels[i][j] |= reached.words[i + 1] ^ at_start.words[i + 1];
    return true;
  }

  // The threads with a column call. It leaves the patch's `discoveries`, row by row.
  __device__ void search(const SearchStep& now, SearchScratch& scratch, Discovery* discoveries,
                         const Panel& top) {
    load(top, now.reached_before());
    if (threadIdx.x < 4) scratch.reached[threadIdx.x / 2][threadIdx.x % 2 * (WINDOW_COLUMNS + 1)] = {};
    at_last_level[0] = at_last_level[1] = 0;
    bool goes_on = sync_first_threads_or<WINDOW_COLUMNS>(is_in_patch() && (at_first[0] & at_first[1]) != ~0u);
#pragma unroll 1
    for (int level = 0; level < LEVELS_PER_STEP && goes_on; level += LEVELS_PER_VOTE)
      goes_on = run_levels(scratch, level);
#pragma unroll
    for (int i = 0; i < PATCH_PANELS; ++i)
      if (is_in_patch())
        record(discoveries[PATCH_PANELS * i + threadIdx.x / PANEL_SIDE - 1], top.below(i + 1), i, now);
  }

  __device__ void record(Discovery& discovery, const Panel& panel, int i, const SearchStep& now) const {
    if (panel.exists()) panel.word(now.reached_after()) = reached.words[i + 1];
    const u32 found = discovery.cells[lane_index()] = reached.words[i + 1] ^ at_first[i];
#pragma unroll
    for (int j = 0; j < LEVEL_BITS; ++j) discovery.levels[j][lane_index()] = levels[i][j];
    discovery.rows_with_excess = warp_or(found & excess[i]);
    discovery.has_grown = __any_sync(ALL_LANES, found);
    discovery.has_frontier = __any_sync(ALL_LANES, at_last_level[i]);
  }
};
