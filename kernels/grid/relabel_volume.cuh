// The steps of a global relabelling in a volume: see search.cuh. A patch is four cubes, one on another.
#pragma once
#include "common/warp.cuh"
#include "grid/cubes.cuh"

constexpr int LEVEL_BITS = 2, LEVELS_PER_STEP = 1 << LEVEL_BITS;
constexpr int WINDOW_SIDE = CUBE_SIDE + 2 * LEVELS_PER_STEP;
static_assert(SOLVER_THREADS == WINDOW_SIDE * WINDOW_SIDE && SOLVER_THREADS == PATCH_CUBES * CUBE_COLUMNS);

// What a step found in one column of its patch.
struct Discovery {
  u32 reached, cells, with_excess, levels[LEVEL_BITS];  // bit j of a cell's level is in levels[j]
};

struct SearchScratch {
  u64 reached[2][SOLVER_THREADS];  // at even and odd levels
  Discovery discoveries[CUBE_COLUMNS];
  u32 to_wake[SOLVER_THREADS / WARP];  // masks of the patches around, laid out as those of tiles are
};

// The patches whose windows hold a cell among `layers` of the column at `local`, as a mask.
__device__ inline u32 windows_holding(Point local, u32 layers) {
  const u32 row = local.x < LEVELS_PER_STEP ? 0b011 : 0b110;
  const u32 square = row << 3 | (local.y < LEVELS_PER_STEP ? row : row << 6);
  const bool low = layers << (PATCH_LAYERS - LEVELS_PER_STEP),
             high = layers >> (PATCH_LAYERS - LEVELS_PER_STEP);
  return (low ? square : 0) | (layers ? square << 9 : 0) | (high ? square << 18 : 0);
}

// The whole warp calls.
__device__ inline void wake_around(const SearchStep& now, Point patch, u32 mask) {
  const int bit = lane_index();
  if (mask >> bit & 1)
    now.wake(all_patches(now.network), patch + Point{bit % 3 - 1, bit / 3 % 3 - 1, bit / 9 - 1});
}

__device__ inline bool has_changed(const Network& network, Point corner) {
  bool changed = false;
  for (int z = 0; z < CUBE_SIDE; z += TILE_LAYERS)
    for (int y = 0; y < CUBE_SIDE; y += TILE_ROWS)
      for (int x = 0; x < CUBE_SIDE; x += TILE_COLUMNS)
        if (const Point p = corner + Point{x, y, z}; network.contains(p))
          changed |= !load_fresh(&network.summarised[network.tile_at(p)]);
  return changed;
}

__device__ inline void restart_column(const BitColumn& column, bool changed) {
  u32 sinks = load_fresh(&column.byte(SINK_BITS));
  if (changed) {
    const Signs signs = column.signs(column.network.excess);
    u8 open[NEIGHBOURS];
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) open[k] = column.signs(column.network.plane(k)).positive;
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) column.byte(k) = open[k];
    column.byte(EXCESS_BITS) = signs.positive, column.byte(SINK_BITS) = sinks = signs.negative;
  }
  column.byte(REACHED_BITS) = column.byte(REACHED_BITS + 1) = sinks;
  reset_heights<CUBE_SIDE>(column.heights(), column.layer_size(), column.layers_in_grid(), sinks);
}

// Renews the summary where the network has changed, a warp for each cube, and starts the search at the sinks.
__device__ inline void summarise(const SearchStep& now) {
  const Extent cubes = all_cubes(now.network);
  const auto corner_of = [&](int cube) {
    const Point p = cubes.point(cube);
    return Point{p.x * CUBE_SIDE, p.y * CUBE_SIDE, p.z * CUBE_SIDE};
  };
  const auto wanted = [&](int cube) {
    return has_changed(now.network, corner_of(cube)) | load_fresh(&now.search.searched[cube]);
  };
  for_each_by_warp(cubes.count(), wanted, [&](int cube) {
    const Point corner = corner_of(cube);
    const bool changed = has_changed(now.network, corner);
#pragma unroll 1
    for (int i = lane_index(); i < CUBE_COLUMNS; i += WARP) {
      const BitColumn column{now.network, now.search.summary, corner + Point{i % CUBE_SIDE, i / CUBE_SIDE}};
      if (column.exists()) restart_column(column, changed);
    }
    now.search.searched[cube] = false;
    // An edit may have put a sink beside a cube that was cut off.
    const Point patch{corner.x / CUBE_SIDE, corner.y / CUBE_SIDE, corner.z / PATCH_LAYERS};
    const Point edge{lane_index() % 2 * CUBE_SIDE, lane_index() / 2 % 2 * CUBE_SIDE};
    wake_around(now, patch,
                changed ? warp_or(windows_holding(edge, 0xffu << corner.z % PATCH_LAYERS)) : OWN_TILE);
  });
}

// Each thread searches a column of the window. Those in the patch leave their discoveries in `scratch`.
__device__ inline void search_window(const SearchStep& now, SearchScratch& scratch, Point corner) {
  const Point local{int(threadIdx.x % WINDOW_SIDE) - LEVELS_PER_STEP,
                    int(threadIdx.x / WINDOW_SIDE) - LEVELS_PER_STEP};
  const bool is_in_patch = u32(local.x) < CUBE_SIDE && u32(local.y) < CUBE_SIDE;
  const BitColumn column{now.network, now.search.summary, corner + local};
  u64 open[NEIGHBOURS], reached = column.read_with_margins(now.reached_before());
#pragma unroll
  for (int k = 0; k < NEIGHBOURS; ++k) open[k] = column.read_with_margins(k);
  const u32 excess = is_in_patch ? column.read_with_margins(EXCESS_BITS) >> MARGIN_LAYERS : 0;

  Discovery found{};
  u32 frontier;
#pragma unroll
  for (int level = 0; level < LEVELS_PER_STEP; ++level) {
    const u64 before = scratch.reached[level % 2][threadIdx.x] = reached;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) {
      // The window's rim wraps round. What that spoils is still too far off to touch the patch.
      const Point step = offset(k);
      const u64 heads =
          step.x || step.y
              ? scratch.reached[level % 2][(threadIdx.x + step.y * WINDOW_SIDE + step.x) % SOLVER_THREADS]
              : before;
      reached |= open[k] & (step.z > 0 ? heads >> 1 : step.z < 0 ? heads << 1 : heads);
    }
    found.cells |= frontier = (reached ^ before) >> MARGIN_LAYERS;
#pragma unroll
    for (int j = 0; j < LEVEL_BITS; ++j) found.levels[j] |= level >> j & 1 ? frontier : 0;
  }
  found.reached = reached >> MARGIN_LAYERS, found.with_excess = found.cells & excess;
  if (is_in_patch) scratch.discoveries[local.y * CUBE_SIDE + local.x] = found;
  if (is_in_patch && frontier) now.note_frontier();
  scratch.to_wake[threadIdx.x / WARP] =
      warp_or(is_in_patch && found.cells ? OWN_TILE | windows_holding(local, frontier) : 0);
  __syncthreads();
}

__device__ inline void search_patch(const SearchStep& now, SearchScratch& scratch, Point patch,
                                    int /* parity */) {
  const Point corner{patch.x * CUBE_SIDE, patch.y * CUBE_SIDE, patch.z * PATCH_LAYERS};
  search_window(now, scratch, corner);

  // Now each thread has a column of one cube.
  const int place = threadIdx.x % CUBE_COLUMNS, layer = threadIdx.x / CUBE_COLUMNS * CUBE_SIDE;
  const BitColumn column{now.network, now.search.summary,
                         corner + Point{place % CUBE_SIDE, place / CUBE_SIDE, layer}};
  const Discovery found = scratch.discoveries[place];
  if (column.exists()) column.byte(now.reached_after()) = found.reached >> layer;
  if (u8(found.cells >> layer)) {
    now.search.searched[all_cubes(now.network).index({patch.x, patch.y, column.cell.z / CUBE_SIDE})] = true;
#pragma unroll
    for (int i = 0; i < CUBE_SIDE; ++i) {
      const int level = (found.levels[0] >> (layer + i) & 1) + 2 * (found.levels[1] >> (layer + i) & 1);
      store_if(found.cells >> (layer + i) & 1, column.heights() + i * column.layer_size(),
               now.levels_done + 1 + level);
    }
  }
  // A warp has four rows of a cube, and no tile has fewer. So one lane can raise each tile for all of them.
  u32 tiles = 0;
  for (int z = 0; z < CUBE_SIDE; z += TILE_LAYERS)
    if (found.with_excess >> (layer + z) & ((1 << TILE_LAYERS) - 1))
      tiles |= 1 << (z + place % CUBE_SIDE / TILE_COLUMNS);
  if (warp_or(tiles) >> lane_index() & 1) {
    const int z = lane_index() / TILE_LAYERS * TILE_LAYERS, x = (lane_index() - z) * TILE_COLUMNS;
    now.note_excess();
    now.active.raise(now.network.tile_at(corner + Point{x, place / CUBE_SIDE, layer + z}));
  }
  if (threadIdx.x < WARP)
    wake_around(now, patch, warp_or(scratch.to_wake[lane_index() % (SOLVER_THREADS / WARP)]));
}
