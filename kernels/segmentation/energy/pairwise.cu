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
  __device__ i32 falling(i32 half_capacity, float exponent) const {
    float power = max(1 - exponent / 32, 0.5f);
#pragma unroll
    for (int squaring = 0; squaring < 5; ++squaring) power *= power;
    return i32(float(half_capacity) * (least_share + power));
  }
};

constexpr int CONTRAST_SHIFT = 4;  // low bits dropped from each term, so that the sum cannot wrap

// Adds up the contrast from each cell to the next along each axis, within each of `areas`.
extern "C" __global__ void sum_contrast(Table<Region> areas, Features features, i64* totals) {
  const Region frame = features.frame, area = areas.row();
  i64 sum = 0;
  FOR_EACH_IN_ROW(i, areas, area.cells()) {
    const Place p = area.place(i);
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const Place q = p + Place{axis == 0, axis == 1, axis == 2};
      if (area.contains(q)) sum += features.contrast(frame.index(p), frame.index(q)) >> CONTRAST_SHIFT;
    }
  }
  sum = warp_sum(sum);
  if (lane_index() == 0) atomic_add(&totals[areas.index()], sum);
}

// GrabCut's beta: the inverse of the mean contrast, or `least` if that is more.
struct Beta {
  const i64* total_contrast;  // null if `least` alone counts
  double edges;

  __device__ float value(float least) const {
    if (!total_contrast) return least;
    return max(float(edges / double(max(*total_contrast, 1ll) << CONTRAST_SHIFT)), least);
  }
};

// Fills the residual capacities of an expansion move, keeping the flow that `earlier` ones held at the pieces
// `before`. `bias` gets what must be added to each terminal capacity. gpucore/segmentation/expansion/_move.py
// explains the halves.
extern "C" __global__ void write_pairwise(Table<Piece> pieces, Features features, Labeling labeling,
                                          PairwiseTerm term, Beta given, Table<float> least_betas,
                                          Table<Piece> before, Patch<const i32> earlier, Patch<i32> residuals,
                                          i32* bias) {
  const Piece piece = pieces.row(), old = before.row();
  const Region frame = labeling.frame, window = piece.window;
  const float beta = given.value(least_betas.row());
  FOR_EACH_IN_ROW(i, pieces, window.cells()) {
    const Place p = window.place(i);
    const int cell = frame.index(p), fallback = labeling.fallback(cell, piece.number);
    i32 sum = 0;
    for (int k = 0; k < term.count; ++k) {
      const Place q = p + term.directions[k].step;
      if (!frame.contains(q)) continue;
      const float exponent = float(features.contrast(cell, frame.index(q))) * beta;
      const i32 half = term.falling(term.directions[k].half_capacity, exponent);
      const bool is_same = fallback == labeling.fallback(frame.index(q), piece.number);
      if (!window.contains(q)) {
        sum -= is_same ? 2 * half : 0;
        continue;
      }
      const i32 capacity = is_same ? 2 * half : half;
      i32 flow = 0;
      if (old.window.contains(p) && old.window.contains(q)) {
        flow = (earlier.at(q + old.shift, k ^ 1) - earlier.at(p + old.shift, k)) / 2;
        flow = max(-capacity, min(flow, capacity));
      }
      residuals.at(p + piece.shift, k) = capacity - flow;
      sum += (is_same ? 0 : half) - flow;
    }
    bias[residuals.region.index(p + piece.shift)] = sum;
  }
}

constexpr int MOST_COARSE_PAIRS = 4;

struct CoarseArcs {
  i32 half_capacities[MOST_COARSE_PAIRS];  // for each pair of opposite directions
  float most_step;
};

// Beta comes from the mean step near an arc's first cell and that of the whole grid, in equal parts. So an
// edge amid texture counts less. `places` gets each cell's index in the atlas.
extern "C" __global__ void write_coarse_pairwise(CoarseImages all, Table<Piece> pieces,
                                                 Table<CoarseArcs> table, PairwiseTerm term, i32 radius,
                                                 Patch<i32> residuals, i64* places) {
  const OwnCells coarse = all.own();
  const CoarseArcs arcs = table.row();
  const Place shift = pieces.row().shift;
  const Region cells = coarse.grid.cells;
  const int count = cells.cells();
  const i32* steps = coarse.steps;
  const float edges = float(max(cells.edges(), 1ll));
  FOR_EACH_CELL(cell) {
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
    const float usual_step = (near_step + min(coarse.total() / edges, arcs.most_step)) / 2;
    const float beta = 1 / (2 * usual_step * usual_step);
    places[coarse.start + cell] = residuals.region.index(p + shift);
#pragma unroll
    for (int k = 0; k < 2 * MOST_COARSE_PAIRS; k += 2) {
      const Place q = p + term.directions[k].step;
      if (k >= term.count || !cells.contains(q)) continue;
      const float exponent = float(coarse.means.contrast(cell, cells.index(q))) * beta;
      residuals.at(p + shift, k) = residuals.at(q + shift, k + 1) =
          2 * term.falling(arcs.half_capacities[k / 2], exponent);
    }
  }
}
