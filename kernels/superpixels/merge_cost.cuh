// What it costs to merge two touching regions. The CPU repeats this operation for operation, so that
// both round alike.
#pragma once
#include "common/basics.cuh"

__device__ inline float fourth_power(float value) { return (value * value) * (value * value); }

// The settings, as gpucore/superpixel/_merge_cost.py derives and explains them.
struct MergeCost {
  float contrast_weight, brightness_discount, contrast_floor;
  float outline_weight, neck_weight;
  float elongation_weight, large_size, most_elongation;
  float width_weight, full_contrast, least_share;
  u32 side_areas[3];
  i32 is_volume;

  __device__ u32 pixel_perimeter() const { return 2 * (side_areas[0] + side_areas[1] + side_areas[2]); }

  // A `Region` has `size`, `perimeter` and `mean(channel)`. The cost is positive, so its bits order as it.
  template <class Region>
  __device__ u32 bits(const Region& first, const Region& second, i32 channels, u32 border) const {
    const float contrast = contrast_of(first, second, channels);

    const float salience = contrast / full_contrast;
    const float first_weight = effective_size(first, salience),
                second_weight = effective_size(second, salience);
    const float weight = first_weight * second_weight / (first_weight + second_weight);

    const float size = first.size + second.size;
    const float perimeter = first.perimeter + second.perimeter - 2.0f * float(border);
    const float outline = perimeter * (is_volume ? sqrtf(perimeter) : perimeter) / size;
    const float elongation = min(elongation_weight * outline * min(size, large_size), most_elongation);
    const float penalty = is_volume ? neck_weight * perimeter / float(border) : fourth_power(elongation);

    const float misfit = contrast + contrast_floor + outline_weight * outline;
    return __float_as_uint(weight * sqrtf(sqrtf(weight)) * misfit * (1.0f + penalty));
  }

  template <class Region>
  __device__ float contrast_of(const Region& first, const Region& second, i32 channels) const {
    float squares = 0, sum = 0;
    for (int channel = 0; channel < channels; ++channel) {
      const float difference = first.mean(channel) - second.mean(channel);
      squares += difference * difference;
      sum += difference;
    }
    return sqrtf(contrast_weight * (squares - brightness_discount * (sum * sum)));
  }

  template <class Region>
  __device__ float effective_size(const Region& region, float salience) const {
    const float share = width_weight * region.size / region.perimeter + salience * salience;
    const float clipped = min(max(share, least_share), 1.0f);
    return region.size * fourth_power(clipped * clipped);
  }
};

// An edge, packed as its cost above the exclusive-or of its two regions. That breaks ties alike from both
// sides, so choices form no cycle longer than two, and it tells either region who the other is.
constexpr u64 NO_EDGE = ~0ull;
__device__ inline u64 pack_edge(u32 cost, i32 first, i32 second) {
  return u64(cost) << 32 | (first ^ second);
}
__device__ inline u32 edge_cost(u64 edge) { return edge >> 32; }
__device__ inline i32 edge_partner(u64 edge, i32 region) { return region ^ i32(edge); }
