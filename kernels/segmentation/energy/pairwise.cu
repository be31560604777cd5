// The pairwise term, between pixels and between coarse cells: see gpucore/segmentation/energy/_pairwise.py.
#include "pixels/features.cuh"
#include "segmentation/features/coarse_image.cuh"
#include "segmentation/features/labeling.cuh"

constexpr int MOST_DIRECTIONS = 26;

struct Direction {
  Place step;
  i32 half_capacity;  // between equal pixels
};

struct PairwiseTerm {
  Direction directions[MOST_DIRECTIONS];  // in opposite pairs
  i32 count;
  float least_share;

  // It falls nearly as exp(-exponent), by operations that round alike everywhere.
  __device__ i32 half_capacity(int direction, float exponent) const {
    float power = max(1 - exponent / 32, 0.5f);
#pragma unroll
    for (int squaring = 0; squaring < 5; ++squaring) power *= power;
    return i32(float(directions[direction].half_capacity) * (least_share + power));
  }
};

constexpr int CONTRAST_SHIFT = 4;  // low bits dropped from each term, so that the sum cannot wrap

// Adds up the contrast from each cell to the next along each axis.
extern "C" __global__ void sum_contrast(Features features, i64* total) {
  const Region frame = features.frame;
  i64 sum = 0;
  FOR_EACH_INDEX(cell, frame.cells()) {
    const Place p = frame.place(cell);
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const Place q = p + Place{axis == 0, axis == 1, axis == 2};
      if (frame.contains(q)) sum += features.contrast(cell, frame.index(q)) >> CONTRAST_SHIFT;
    }
  }
  sum = warp_sum(sum);
  if (lane_index() == 0) atomic_add(total, sum);
}

// GrabCut's beta: the inverse of the mean contrast, or `least` if that is more.
struct Beta {
  const i64* total_contrast;
  double edges;
  float least;
};

// Fills the residual capacities of an expansion move, keeping the flow that `earlier` ones held. `bias` gets
// what must be added to each terminal capacity. gpucore/segmentation/expansion/_move.py explains the halves.
extern "C" __global__ void write_pairwise(Features features, Labeling labeling, i32 number, PairwiseTerm term,
                                          Beta given, Patch<const i32> earlier, Patch<i32> residuals,
                                          i32* bias) {
  const Region frame = labeling.frame, window = residuals.region;
  const double total = double(max(*given.total_contrast, 1ll) << CONTRAST_SHIFT);
  const float beta = max(float(given.edges / total), given.least);
  FOR_EACH_INDEX(i, window.cells()) {
    const Place p = window.place(i);
    const int cell = frame.index(p), fallback = labeling.fallback(cell, number);
    i32 sum = 0;
    for (int k = 0; k < term.count; ++k) {
      const Place q = p + term.directions[k].step;
      if (!frame.contains(q)) continue;
      const i32 half = term.half_capacity(k, float(features.contrast(cell, frame.index(q))) * beta);
      const bool is_same = fallback == labeling.fallback(frame.index(q), number);
      if (!window.contains(q)) {
        sum -= is_same ? 2 * half : 0;
        continue;
      }
      const i32 capacity = is_same ? 2 * half : half;
      i32 flow = 0;
      if (earlier.region.contains(p) && earlier.region.contains(q))
        flow = max(-capacity, min((earlier.at(q, k ^ 1) - earlier.at(p, k)) / 2, capacity));
      residuals.at(p, k) = capacity - flow;
      sum += (is_same ? 0 : half) - flow;
    }
    bias[i] = sum;
  }
}

// Beta comes from the mean step near an arc's first cell and that of the whole grid, in equal parts. So an
// edge amid texture counts less.
extern "C" __global__ void write_coarse_pairwise(Features means, const i32* steps, const i64* total,
                                                 PairwiseTerm term, i32 radius, float edges, float most_step,
                                                 i32* residuals) {
  const Region cells = means.frame;
  const int count = cells.cells();
  FOR_EACH_INDEX(cell, count) {
    const Place p = cells.place(cell);
    const Region near{max(p.x - radius, 0),
                      max(p.y - radius, 0),
                      max(p.z - radius, 0),
                      min(p.x + radius + 1, cells.x1),
                      min(p.y + radius + 1, cells.y1),
                      min(p.z + radius + 1, cells.z1)};
    i64 sum = 0;
    for_each_pixel(near, cells,
                   [&](int one) { sum += steps[one] + steps[count + one] + steps[2 * count + one]; });
    const float near_step = float(sum) / float(near.cells()) * (float(count) / edges);
    const float usual_step = (near_step + min(float(max(*total, 1ll)) / edges, most_step)) / 2;
    const float beta = 1 / (2 * usual_step * usual_step);
    for (int k = 0; k < term.count; k += 2) {
      const Place q = p + term.directions[k].step;
      if (!cells.contains(q)) continue;
      residuals[k * count + cell] = residuals[(k + 1) * count + cells.index(q)] =
          2 * term.half_capacity(k, float(means.contrast(cell, cells.index(q))) * beta);
    }
  }
}
