// Reduces the image and the strokes to a coarse grid, and finds geodesic distances and components on it.
#include "forest/union_find.cuh"
#include "pixels/features.cuh"
#include "segmentation/features/coarse_image.cuh"
#include "segmentation/features/one_block.cuh"

// Gives each cell the mean of its pixels, its middle pixel, and its first marks. With `with_texture`, the
// last channel of the mean gets the pixels' root mean square distance from it.
extern "C" __global__ void reduce_image(CoarseImages all, Features features, Table<Region> insides,
                                        i32 with_texture) {
  const OwnCells coarse = all.own();
  const Region cells = coarse.grid.cells, inside = insides.row();
  Pixel *means = all.means + i64(all.groups) * coarse.start,
        *middles = all.middles + i64(all.groups) * coarse.start;
  FOR_EACH_CELL(cell) {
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

// Only the cells that hold a pixel of `area` are read.
extern "C" __global__ void mark_strokes(CoarseImages all, Patch<const i32> strokes, Region area) {
  const OwnCells coarse = all.own();
  FOR_EACH_CELL(cell) {
    const Region block = coarse.grid.pixels_of(coarse.grid.cells.place(cell));
    if (!block.clipped(area).cells()) continue;
    int marks = coarse.marks[cell] & ~(OWN | OTHER);
    for_each_pixel(block, strokes.region, [&](int pixel) {
      const int stroke = strokes.values[pixel];
      marks |= stroke == coarse.number ? OWN : stroke ? OTHER : 0;
    });
    coarse.marks[cell] = marks;
  }
}

// The distance in colour from each cell to the next along x, y and z.
extern "C" __global__ void measure_steps(CoarseImages all) {
  const OwnCells coarse = all.own();
  const Region cells = coarse.grid.cells;
  i64 sum = 0;
  FOR_EACH_CELL(cell) {
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const Place q = cells.place(cell) + Place{axis == 0, axis == 1, axis == 2};
      const i32 step = cells.contains(q) ? i32(sqrt(double(coarse.means.contrast(cell, cells.index(q))))) : 0;
      coarse.steps[axis * cells.cells() + cell] = step, sum += step;
    }
  }
  sum = warp_sum(sum);
  if (lane_index() == 0) atomic_add(coarse.total_step, sum);
}

// The 16-bit value of that rank, from a histogram of the high byte and then of the low one. `value_at` gives
// one for each index below `count`, or -1 to leave it out. Every thread must call.
template <class ValueAt>
__device__ inline i32 value_of_rank(i32 rank, int count, ValueAt value_at) {
  __shared__ i32 counts[256];
  i32 found = 0;
  for (int shift = 8; shift >= 0; shift -= 8) {
    __syncthreads();
    FOR_EACH_IN_BLOCK(bin, 256) counts[bin] = 0;
    __syncthreads();
    FOR_EACH_IN_BLOCK(i, count) {
      const int value = value_at(i);
      if (value >> shift >> 8 == found) atomicAdd(&counts[value >> shift & 255], 1);
    }
    __syncthreads();
    int bin = 0;
    while (rank >= counts[bin]) rank -= counts[bin++];
    found = found << 8 | bin;
  }
  return found;
}

struct Spread {
  i32 span, twice_noise;
};

// One block for each channel of each object: see gpucore/segmentation/features/_contrast_gain.py.
extern "C" __global__ void __launch_bounds__(BLOCK)
    measure_spread(CoarseImages all, Table<Region> areas, i32 tail_percent, i32 most_span, Spread* spreads) {
  const OwnCells coarse = all.own();
  const Region cells = coarse.grid.cells, area = areas.row();
  const int channel = all.table.part();
  const Pixel* plane = coarse.middles.pixels + channel / CHANNELS * coarse.count();
  const auto at = [&](int cell) { return int(plane[cell].channel[channel % CHANNELS]); };
  const auto in_area = [&](int i) { return at(cells.index(area.place(i))); };
  const i64 last = area.cells() - 1;
  i32 low = value_of_rank(last * tail_percent / 100, area.cells(), in_area);
  i32 high = value_of_rank(last * (100 - tail_percent) / 100, area.cells(), in_area), others = 0;
  FOR_EACH_IN_BLOCK(cell, coarse.count()) {
    if (coarse.marks[cell] & OWN) low = min(low, at(cell)), high = max(high, at(cell));
    others += (coarse.marks[cell] & OTHER) != 0;
  }
  low = -block_max(-low), high = block_max(high), others = block_sum(others);
  if (others) {
    const auto if_other = [&](int cell) { return coarse.marks[cell] & OTHER ? at(cell) : -1; };
    const i32 usual = value_of_rank((others - 1) / 2, coarse.count(), if_other);
    low = min(low, usual), high = max(high, usual);
  }
  Region lefts = area;
  lefts.x1 -= 1;
  const auto step_at = [&](int i) {
    const int cell = cells.index(lefts.place(i));
    return abs(at(cell + 1) - at(cell));
  };
  i32 twice_noise = 0;
  for (int middle = 0; middle < 2 && high - low <= most_span && lefts.cells(); ++middle)
    twice_noise += value_of_rank((lefts.cells() - middle) / 2, lefts.cells(), step_at);
  if (threadIdx.x == 0) spreads[blockIdx.x] = {high - low, twice_noise};
}

struct Geodesic {
  i32 seeds;       // the marks of the cells at distance 0
  i32 lengths[3];  // added to the colour difference of a step along x, y and z
  i32 rim_start;   // the distance of the cells on the rim
  i32 color_weight, least_step;
  float least_scale;
};

struct Geodesics {
  Geodesic by_plane[DISTANCE_PLANES];
};

// One block for each plane of each object. It sweeps every line forwards and backwards, axis by axis.
extern "C" __global__ void __launch_bounds__(BLOCK)
    measure_distances(CoarseImages all, Table<Geodesics> geodesics, i32 sweeps) {
  const OwnCells coarse = all.own();
  const Geodesic geodesic = geodesics.row().by_plane[all.table.part()];
  const int count = coarse.count(),
            sizes[] = {coarse.grid.cells.x1, coarse.grid.cells.y1, coarse.grid.cells.z1};
  // It makes the mean step STEP_UNITS.
  const float scale =
      max(STEP_UNITS * float(coarse.grid.cells.edges()) / coarse.total(), geodesic.least_scale) *
      float(geodesic.color_weight);
  const i32* steps = coarse.steps;
  i32* distances = coarse.distance(all.table.part());
  bool has_start = false;
  FOR_EACH_IN_BLOCK(cell, count) {
    distances[cell] = coarse.marks[cell] & geodesic.seeds ? 0
                      : coarse.marks[cell] & RIM          ? geodesic.rim_start
                                                          : FAR;
    has_start |= distances[cell] < FAR;
  }
  if (!__syncthreads_or(has_start)) return;

  // Without colours, no shortest path needs to turn back.
  for (int sweep = 0; sweep < (geodesic.color_weight ? sweeps : 1); ++sweep) {
    int stride = 1;
#pragma unroll
    for (int axis = 0; axis < 3; stride *= sizes[axis++]) {
      const int size = sizes[axis];
      const auto cost = [&](int cell) {
        const i32 step = __ldg(&steps[axis * count + cell]);
        return step == WALL ? FAR
                            : max(i32(float(step) * scale) + geodesic.lengths[axis], geodesic.least_step);
      };
      // Each step depends on the last, but its loads do not, so several are in flight at once.
      const auto relax = [&](int cell, int step) {
        constexpr int AHEAD = 8;
        i32 distance = distances[cell], known[AHEAD], costs[AHEAD];
        for (int left = size - 1; left > 0; left -= AHEAD, cell += AHEAD * step) {
#pragma unroll
          for (int k = 0; k < AHEAD; ++k) {
            const int from = cell + min(k, left - 1) * step;
            known[k] = distances[from + step], costs[k] = cost(from + min(step, 0));
          }
#pragma unroll
          for (int k = 0; k < AHEAD; ++k)
            if (k < left) distances[cell + (k + 1) * step] = distance = min(known[k], distance + costs[k]);
        }
      };
      FOR_EACH_IN_BLOCK(line, size > 1 ? count / size : 0) {
        const int first = line / stride * stride * size + line % stride;
        relax(first, stride), relax(first + (size - 1) * stride, -stride);
      }
      __syncthreads();
    }
  }
}

// Makes LIKELY the components of `mask` that hold an OWN cell, or that exceed a share of the largest.
extern "C" __global__ void __launch_bounds__(BLOCK)
    keep_supported(CoarseImages all, const bool* masks, Table<float> least_shares, i32* scratch) {
  const OwnCells coarse = all.own();
  const bool* mask = masks + coarse.start;
  i32 *parents = scratch + 2 * coarse.start, *sizes = parents + coarse.count();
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
  const float least = least_shares.row() * float(block_max(largest));
  FOR_EACH_IN_BLOCK(cell, coarse.count()) {
    const bool is_kept = mask[cell] && float(load_fresh(&sizes[find_root(parents, cell)])) > least;
    coarse.marks[cell] = with_likely(coarse.marks[cell], is_kept, !is_kept);
  }
}
