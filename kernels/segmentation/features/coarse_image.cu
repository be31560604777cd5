// Reduces the image and the strokes to a coarse grid, and finds geodesic distances and components on it.
#include "forest/union_find.cuh"
#include "pixels/features.cuh"
#include "segmentation/features/coarse_image.cuh"
#include "segmentation/features/one_block.cuh"

// Gives each cell the mean of its pixels, its middle pixel, and its first marks. With `with_texture`, the
// last channel of the mean gets the pixels' root mean square distance from it.
extern "C" __global__ void reduce_image(Features features, CoarseImage coarse, Region inside,
                                        i32 with_texture, Pixel* means, Pixel* middles) {
  const Region cells = coarse.grid.cells;
  FOR_EACH_INDEX(cell, coarse.count()) {
    const Place p = cells.place(cell);
    const Region block = coarse.grid.pixels_of(p);
    i64 squares = 0;
    for (int group = 0; group < features.groups; ++group) {
      i64 sums[CHANNELS] = {};
      for_each_pixel(block, features.frame, [&](int pixel) {
        const Pixel color = features.at(group, pixel);
#pragma unroll
        for (int i = 0; i < CHANNELS; ++i) {
          sums[i] += color.channel[i];
          squares += u32(color.channel[i]) * color.channel[i];
        }
      });
      Pixel mean;
#pragma unroll
      for (int i = 0; i < CHANNELS; ++i) {
        const i64 level = mean.channel[i] = sums[i] / block.cells();
        squares -= level * (2 * sums[i] - block.cells() * level);
      }
      if (with_texture && group == features.groups - 1)
        mean.channel[CHANNELS - 1] = min(i32(sqrt(double(squares / block.cells()))), 0xffff);
      means[group * coarse.count() + cell] = mean;
      middles[group * coarse.count() + cell] = features.at(group, middle_of(block, features.frame));
    }
    const bool is_rim = p.x == 0 || p.y == 0 || p.x == cells.x1 - 1 || p.y == cells.y1 - 1;
    coarse.marks[cell] = (inside.contains(p) ? 0 : OUTSIDE) | (is_rim ? RIM : 0);
  }
}

extern "C" __global__ void mark_strokes(Patch<const i32> strokes, i32 number, CoarseImage coarse,
                                        Region area) {
  FOR_EACH_INDEX(i, area.cells()) {
    const Place p = area.place(i);
    int marks = coarse.marks[coarse.grid.cells.index(p)] & ~(OWN | OTHER);
    for_each_pixel(coarse.grid.pixels_of(p), strokes.region, [&](int pixel) {
      const int stroke = strokes.values[pixel];
      marks |= stroke == number ? OWN : stroke ? OTHER : 0;
    });
    coarse.marks[coarse.grid.cells.index(p)] = marks;
  }
}

// The distance in colour from each cell to the next along x, y and z, in a plane for each.
extern "C" __global__ void measure_steps(Features means, i32* steps, i64* total) {
  const Region cells = means.frame;
  i64 sum = 0;
  FOR_EACH_INDEX(cell, cells.cells()) {
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const Place q = cells.place(cell) + Place{axis == 0, axis == 1, axis == 2};
      const i32 step = cells.contains(q) ? i32(sqrt(double(means.contrast(cell, cells.index(q))))) : 0;
      steps[axis * cells.cells() + cell] = step, sum += step;
    }
  }
  sum = warp_sum(sum);
  if (lane_index() == 0) atomic_add(total, sum);
}

struct Geodesic {
  i32 seeds;       // the marks of the cells at distance 0
  i32 lengths[3];  // added to the colour difference of a step along x, y and z
  i32 rim_start;   // the distance of the cells on the rim
  i32 color_weight, least_step;
};

struct Geodesics {
  Geodesic by_plane[DISTANCE_PLANES];
  i32 sweeps;
  float units_per_total;  // divided by the total of all steps, this scales the mean step to STEP_UNITS
  float least_scale;
};

// One block for each plane of distances. It sweeps every line forwards and backwards, axis by axis.
extern "C" __global__ void __launch_bounds__(BLOCK)
    measure_distances(CoarseImage coarse, const i32* steps, const i64* total, Geodesics geodesics) {
  const Geodesic geodesic = geodesics.by_plane[blockIdx.x];
  const int count = coarse.count(),
            sizes[] = {coarse.grid.cells.x1, coarse.grid.cells.y1, coarse.grid.cells.z1};
  const float scale = max(geodesics.units_per_total / float(max(*total, 1ll)), geodesics.least_scale) *
                      float(geodesic.color_weight);
  i32* distances = coarse.distance(blockIdx.x);
  bool has_start = false;
  FOR_EACH_IN_BLOCK(cell, count) {
    distances[cell] = coarse.marks[cell] & geodesic.seeds ? 0
                      : coarse.marks[cell] & RIM          ? geodesic.rim_start
                                                          : FAR;
    has_start |= distances[cell] < FAR;
  }
  if (!__syncthreads_or(has_start)) return;

  for (int sweep = 0; sweep < geodesics.sweeps; ++sweep) {
    int stride = 1;
#pragma unroll
    for (int axis = 0; axis < 3; stride *= sizes[axis++]) {
      const int size = sizes[axis];
      const auto cost = [&](int cell) {
        const i32 step = __ldg(&steps[axis * count + cell]);
        return step == WALL ? FAR
                            : max(i32(float(step) * scale) + geodesic.lengths[axis], geodesic.least_step);
      };
      FOR_EACH_IN_BLOCK(line, size > 1 ? count / size : 0) {
        const int first = line / stride * stride * size + line % stride, last = first + (size - 1) * stride;
        i32 distance = distances[first];
        for (int cell = first; cell < last; cell += stride)
          distances[cell + stride] = distance = min(distances[cell + stride], distance + cost(cell));
        for (int cell = last - stride; cell >= first; cell -= stride)
          distances[cell] = distance = min(distances[cell], distance + cost(cell));
      }
      __syncthreads();
    }
  }
}

// Makes LIKELY the components of `mask` that hold an OWN cell, or that exceed `least_share` of the largest.
extern "C" __global__ void __launch_bounds__(BLOCK)
    keep_supported(CoarseImage coarse, const bool* mask, float least_share, i32* scratch) {
  i32 *parents = scratch, *sizes = scratch + coarse.count();
  constexpr i32 HAS_STROKE = 1 << 30;
  const Region cells = coarse.grid.cells;
  const auto is_set = [&](Place p) { return cells.contains(p) && mask[cells.index(p)]; };
  const Place left{-1, 0, 0};
  bool any_set = false, any_clear = false;
  FOR_EACH_IN_BLOCK(cell, coarse.count()) {
    parents[cell] = mask[cell] && is_set(cells.place(cell) + left) ? cell - 1 : cell, sizes[cell] = 0;
    any_set |= mask[cell], any_clear |= !mask[cell];
  }
  // Nothing can be learned from a cut with one side.
  if (!__syncthreads_or(any_set) || !__syncthreads_or(any_clear)) return;

  FOR_EACH_IN_BLOCK(cell, coarse.count()) {
    const Place p = cells.place(cell);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const Place q = p + (k < 3 ? Place{k - 1, -1, 0} : Place{0, 0, -1});
      // The pair to the left joins the same two runs.
      if (mask[cell] && is_set(q) && !(is_set(p + left) && is_set(q + left)))
        unite(parents, cell, cells.index(q));
    }
  }
  __syncthreads();
  FOR_EACH_IN_BLOCK(cell, coarse.count()) {
    if (!mask[cell]) continue;
    i32* size = &sizes[find_root(parents, cell)];
    atomicAdd(size, 1);
    if (coarse.marks[cell] & OWN) atomicOr(size, HAS_STROKE);
  }
  __syncthreads();
  i32 largest = 0;
  FOR_EACH_IN_BLOCK(cell, coarse.count()) largest = max(largest, load_fresh(&sizes[cell]) & ~HAS_STROKE);
  const float least = least_share * float(block_max(largest));
  FOR_EACH_IN_BLOCK(cell, coarse.count()) {
    const bool is_kept = mask[cell] && float(load_fresh(&sizes[find_root(parents, cell)])) > least;
    coarse.marks[cell] = with_likely(coarse.marks[cell], is_kept, !is_kept);
  }
}
