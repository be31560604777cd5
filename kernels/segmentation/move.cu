// One object's move as a network: gpucore/segmentation/_object_cut.py explains it.
#include "segmentation/arcs.cuh"
#include "pixels/features.cuh"
#include "segmentation/planes.cuh"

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

// How fast capacities fall with contrast: the inverse of the mean contrast, or `least` if that is more.
struct Rate {
  const i64* total_contrast;
  double edges;
  float least;
};

// `bias` gets what the arcs add to each terminal capacity.
extern "C" __global__ void write_arcs(Features features, Planes planes, i32 number, Arcs arcs, Rate decay,
                                      Patch<const i32> earlier, Patch<i32> residuals, i32* bias) {
  const Region frame = planes.frame, window = residuals.region;
  const double total = double(max(*decay.total_contrast, 1ll) << CONTRAST_SHIFT);
  const float rate = max(float(decay.edges / total), decay.least);
  FOR_EACH_INDEX(i, window.cells()) {
    const Place p = window.place(i);
    const int cell = frame.index(p), rival = planes.rival(cell, number);
    i32 sum = 0;
    for (int k = 0; k < arcs.count; ++k) {
      const Place q = p + arcs.directions[k].step;
      if (!frame.contains(q)) continue;
      const i32 half = arcs.half_capacity(k, float(features.contrast(cell, frame.index(q))) * rate);
      const bool is_uncut = rival == planes.rival(frame.index(q), number);
      if (!window.contains(q)) {
        sum -= is_uncut ? 2 * half : 0;
        continue;
      }
      const i32 capacity = is_uncut ? 2 * half : half;
      i32 flow = 0;
      if (earlier.region.contains(p) && earlier.region.contains(q))
        flow = max(-capacity, min((earlier.at(q, k ^ 1) - earlier.at(p, k)) / 2, capacity));
      residuals.at(p, k) = capacity - flow;
      sum += (is_uncut ? 0 : half) - flow;
    }
    bias[i] = sum;
  }
}

extern "C" __global__ void write_terminals(Planes planes, i32 number, Patch<const i32> gains, const i32* bias,
                                           Patch<i32> terminals) {
  FOR_EACH_INDEX(i, terminals.region.cells()) {
    const Place p = terminals.region.place(i);
    const int cell = planes.frame.index(p), own = gains.region.index(p);
    i32 gain = gains.values[own];
    // A tie leaves a pixel with the object that has it, or two could trade it for ever.
    if (-HARD < gain && gain < HARD && planes.rival(cell, number) && planes.held[cell] > -HARD)
      gain -= planes.held[cell] + 1;
    terminals.values[i] = gain + bias[own];
  }
}

struct Change {
  Bounds bounds;
  u32 took_from_others;
};

extern "C" __global__ void apply_cut(Planes planes, i32 number, Patch<const i32> gains, const bool* mask,
                                     Change* change) {
  Bounds changed{};
  FOR_EACH_INDEX(i, gains.region.cells()) {
    const Place p = gains.region.place(i);
    const int cell = planes.frame.index(p), label = planes.labels[cell];
    if (mask[i] == (label == number)) continue;
    if (mask[i] && label != 0) change->took_from_others = 1;
    planes.labels[cell] = mask[i] ? number : 0;
    if (planes.held) planes.held[cell] = gains.values[i];
    changed.include(p);
  }
  changed.offer_by_warp(&change->bounds);
}
