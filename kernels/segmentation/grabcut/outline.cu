// Sums up a box's coarse cut, for gpucore/segmentation/grabcut/_outline.py to judge.
#include "segmentation/features/coarse_image.cuh"

struct CutCounts {
  Bounds bounds;
  i32 found, inner, overruled, borders, softness, edges;
};

__device__ inline void add_by_warp(i32* total, i32 value) {
  value = warp_sum(value);
  if (lane_index() == 0 && value) atomicAdd(total, value);
}

// `mask` is the cut of `unary`. Only its LIKELY cells count, which leaves its islands out.
extern "C" __global__ void measure_cut(CoarseImages all, const bool* mask, const i32* unary,
                                       float softness_units, CutCounts* totals) {
  const OwnCells coarse = all.own();
  mask += coarse.start, unary += coarse.start, totals += all.table.index();
  const Region cells = coarse.grid.cells;
  const float inverse_mean = float(cells.edges()) / coarse.total();
  const auto is_found = [&](Place p) {
    return cells.contains(p) && mask[cells.index(p)] && coarse.marks[cells.index(p)] & LIKELY;
  };
  CutCounts own{};
  FOR_EACH_CELL(cell) {
    const Place p = cells.place(cell);
    const bool found = is_found(p);
    if (found) own.bounds.include(p);
    own.found += found, own.overruled += found != (unary[cell] > 0);
    own.inner += found && is_found(p + Place{-1, 0, 0}) && is_found(p + Place{1, 0, 0}) &&
                 is_found(p + Place{0, -1, 0}) && is_found(p + Place{0, 1, 0});
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const Place q = p + Place{axis == 0, axis == 1, axis == 2};
      if (!cells.contains(q)) continue;
      const i32 step = coarse.steps[axis * coarse.count() + cell];
      own.edges += step > 0 && !(coarse.marks[cell] & coarse.marks[cells.index(q)] & OUTSIDE);
      if (found == is_found(q)) continue;
      const float ratio = float(step) * inverse_mean;
      own.borders += 1, own.softness += i32(2 * softness_units / (2 + ratio * ratio));
    }
  }
  own.bounds.offer_by_warp(&totals->bounds);
  add_by_warp(&totals->found, own.found), add_by_warp(&totals->inner, own.inner);
  add_by_warp(&totals->overruled, own.overruled), add_by_warp(&totals->borders, own.borders);
  add_by_warp(&totals->softness, own.softness), add_by_warp(&totals->edges, own.edges);
}
