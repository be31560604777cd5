// Objects' surroundings on coarse grids. gpucore/segmentation/features/_coarse_image.py explains the
// marks and the distances.
#pragma once
#include "pixels/features.cuh"
#include "segmentation/features/table.cuh"

enum Mark : u8 {
  OWN = 1,
  OTHER = 2,
  OUTSIDE = 4,
  RIM = 8,
  IN_PRIOR = 16,
  NOT_IN_PRIOR = 32,
  ADDS = IN_PRIOR,
  REMOVES = NOT_IN_PRIOR,
  LIKELY = 64,
  UNLIKELY = 128,
};

enum To { TO_OWN, TO_OTHER, TO_BACKGROUND, TO_OBJECT, DISTANCE_PLANES };

constexpr i32 FAR = 1 << 28, WALL = -1;
constexpr float STEP_UNITS = 64, LOG_ODDS_UNITS = 256;  // in a mean colour step, and in a nat

struct CoarseGrid {
  Region window;
  Place factor;  // pixels in a cell
  Region cells;

  __device__ Region pixels_of(Place cell) const {
    const Place first{window.x0 + cell.x * factor.x, window.y0 + cell.y * factor.y,
                      window.z0 + cell.z * factor.z};
    const Place end = first + factor;
    return {first.x, first.y, first.z, min(end.x, window.x1), min(end.y, window.y1), min(end.z, window.z1)};
  }
};

struct CoarseImage {
  CoarseGrid grid;
  u8* marks;
  i32* distances;

  __device__ int count() const { return grid.cells.cells(); }
  __device__ i32* distance(int to) const { return distances + to * count(); }
};

// One object's part of the arrays of a batch.
struct OwnCells : CoarseImage {
  i32 number, start;  // An array with a value for every cell of the batch has this one's from `start` on.
  Features means, middles;
  i32* steps;  // a plane for each of x, y and z
  i64* total_step;

  __device__ float total() const { return float(max(*total_step, 1ll)); }
};

struct GridRow {
  CoarseGrid grid;
  i32 number, start;
};

// Each array holds all the planes of one object, then those of the next.
struct CoarseImages {
  Table<GridRow> table;
  u8* marks;
  i32 *distances, *steps;
  i64* total_steps;
  Pixel *means, *middles;
  i32 groups;

  __device__ OwnCells own() const {
    const GridRow row = table.row();
    const i64 start = row.start;
    return {{row.grid, marks + start, distances + DISTANCE_PLANES * start},
            row.number,
            row.start,
            {means + groups * start, groups, row.grid.cells},
            {middles + groups * start, groups, row.grid.cells},
            steps + 3 * start,
            total_steps + table.index()};
  }
};

// In a kernel whose `OwnCells` are `coarse`, of the `CoarseImages` `all`.
#define FOR_EACH_CELL(cell) FOR_EACH_IN_ROW(cell, all.table, coarse.count())

__device__ inline int middle_of(const Region& block, const Region& frame) {
  return frame.index({(block.x0 + block.x1) / 2, (block.y0 + block.y1) / 2, (block.z0 + block.z1) / 2});
}

template <class Visit>
__device__ inline void for_each_pixel(const Region& block, const Region& frame, Visit visit) {
  for (int z = block.z0; z < block.z1; ++z)
    for (int y = block.y0; y < block.y1; ++y)
      for (int x = block.x0, row = frame.index({0, y, z}); x < block.x1; ++x) visit(row + x);
}

// Visits the 27 cells round `p`. Beyond the sides, the nearest cell stands in.
template <class Visit>
__device__ inline void for_each_near(Place p, const Region& cells, Visit visit) {
  const auto near = [](int at, int step, int size) { return max(0, min(at + step - 1, size - 1)); };
  for (int k = 0; k < 27; ++k)
    visit(cells.index(
        {near(p.x, k % 3, cells.x1), near(p.y, k / 3 % 3, cells.y1), near(p.z, k / 9, cells.z1)}));
}

__device__ inline u8 with_likely(u8 marks, bool is_likely, bool is_unlikely) {
  return marks & ~(LIKELY | UNLIKELY) | (is_likely ? LIKELY : 0) | (is_unlikely ? UNLIKELY : 0);
}
