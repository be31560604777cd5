// Fits a mixture to a sample of coarse cells. Each mixture has one block.
//
// It starts from one component, and three times splits every component across its widest channel. After each
// split the samples move to their likeliest component. Nothing is random.
#include "segmentation/energy/mixture.cuh"
#include "segmentation/features/coarse_image.cuh"
#include "segmentation/features/one_block.cuh"

constexpr int MEAN_SAMPLES = 2048, MEAN_EXTRAS = 512;
constexpr int MOST_SAMPLES = 4096;  // thirty standard deviations above the mean of both together
constexpr int MEMBERS_PER_EXTRA = 4;
constexpr int STEPS = 7;  // split, move, split, move, split, move, move
constexpr int MOMENT_WORDS = sizeof(Moments) / sizeof(i64);

// Sets of marks, as in gpucore/segmentation/features/_coarse_image.py.
struct Selection {
  i32 wanted, banned, extra;
};

struct Sides {
  Selection by_part[2];
};

// The members come first, then the extras.
struct Samples {
  i32 cells[MOST_SAMPLES];
  u8 owners[MOST_SAMPLES];
  i32 count, members;

  __device__ i64 weight(int sample) const {
    return max(sample < members ? MEMBERS_PER_EXTRA * (count - members) : members, 1);
  }
  __device__ i64 total_weight() const { return members * weight(0) + (count - members) * weight(count); }

  // Takes about `mean` of the cells that `is_member` accepts, by a hash of their numbers.
  template <class IsMember>
  __device__ void add(int cell_count, int mean, IsMember is_member) {
    i64 population = 0;
    FOR_EACH_IN_BLOCK(cell, cell_count) population += is_member(cell);
    const i64 threshold = (i64(mean) << 32) / max(block_sum(population), 1ll);
    FOR_EACH_IN_BLOCK(cell, cell_count) {
      const u32 mixed = cell * 0x9e3779b9u;
      if (!is_member(cell) || (mixed ^ mixed >> 15) * 0x9e3779b9u >= threshold) continue;
      const int sample = min(atomicAdd(&count, 1), MOST_SAMPLES - 1);
      cells[sample] = cell, owners[sample] = 0;
    }
    __syncthreads();
    if (threadIdx.x == 0) count = min(count, MOST_SAMPLES);
  }
};

struct Split {
  double variance, mean;
  int group, channel;
};

// The warps share the components and, within a component, the samples.
__device__ inline void add_moments(Moments* totals, const Features& features, const Samples& samples,
                                   int group) {
  constexpr int PARTS = BLOCK / WARP / COMPONENTS;
  const int warp = threadIdx.x / WARP, component = warp % COMPONENTS;
  Moments own{};
  for (int s = warp / COMPONENTS * WARP + lane_index(); s < samples.count; s += PARTS * WARP) {
    if (samples.owners[s] != component) continue;
    const Pixel pixel = features.at(group, samples.cells[s]);
    const i64 weight = samples.weight(s);
    own.samples += 1, own.count += weight;
#pragma unroll
    for (int i = 0; i < CHANNELS; ++i) {
      own.sums[i] += weight * pixel.channel[i];
#pragma unroll
      for (int j = 0; j <= i; ++j)
        own.products[pair(i, j)] += weight * (u32(pixel.channel[i]) * pixel.channel[j]);
    }
  }
#pragma unroll
  for (int word = 0; word < MOMENT_WORDS; ++word) {
    const i64 sum = warp_sum(reinterpret_cast<i64*>(&own)[word]);
    if (lane_index() == 0) atomic_add(reinterpret_cast<i64*>(&totals[component]) + word, sum);
  }
}

__device__ inline void keep_widest(Split& split, const Moments& moments, int group) {
  for (int i = 0; i < CHANNELS && moments.count > 0; ++i)
    if (moments.covariance(i, i) > split.variance)
      split = {moments.covariance(i, i), moments.mean(i), group, i};
}

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    fit_mixtures(CoarseImages all, i32 to_pixels, Sides sides, Table<double> variance_floors,
                 double few_samples, Gaussian* model) {
  __shared__ Samples samples;
  __shared__ Moments totals[COMPONENTS];
  __shared__ Split splits[COMPONENTS];
  const OwnCells coarse = all.own();
  const Features features{to_pixels ? coarse.middles.pixels : coarse.means.pixels, all.groups,
                          coarse.grid.cells};
  const u8* marks = coarse.marks;
  const double variance_floor = variance_floors.row();
  const Selection side = sides.by_part[all.table.part()];
  const int cells = features.frame.cells();
  if (threadIdx.x == 0) samples.count = 0;
  samples.add(cells, MEAN_SAMPLES,
              [&](int cell) { return marks[cell] & side.wanted && !(marks[cell] & side.banned); });
  if (threadIdx.x == 0) samples.members = samples.count;
  if (side.extra)
    samples.add(cells, MEAN_EXTRAS, [&](int cell) {
      return marks[cell] & side.extra && !(marks[cell] & (side.wanted | side.banned));
    });

  Gaussian* mixture = model + blockIdx.x * features.groups * COMPONENTS;
  const int own = threadIdx.x;  // the component that one of the first threads estimates
  for (int step = 0, components = 1;; ++step) {
    for (int group = 0; group < features.groups; ++group) {
      if (own < COMPONENTS) totals[own] = {};
      __syncthreads();
      add_moments(totals, features, samples, group);
      __syncthreads();
      if (own >= COMPONENTS) continue;
      const double share = group == 0 ? double(totals[own].count) / double(samples.total_weight()) : 1;
      mixture[group * COMPONENTS + own] = estimate(totals[own], share, variance_floor, few_samples);
      if (group == 0) splits[own] = {-1, 0, 0, 0};
      keep_widest(splits[own], totals[own], group);
    }
    if (step == STEPS) return;
    __syncthreads();

    const bool splitting = step % 2 == 0 && components < COMPONENTS;
    FOR_EACH_IN_BLOCK(s, samples.count) {
      const Split& split = splits[samples.owners[s]];
      const int cell = samples.cells[s];
      if (!splitting)
        samples.owners[s] = likeliest(mixture, components, features, cell).component;
      else if (features.pixels[i64(split.group) * cells + cell].channel[split.channel] > split.mean)
        samples.owners[s] += components;
    }
    if (splitting) components *= 2;
  }
}
