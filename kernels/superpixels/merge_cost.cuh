// What it costs to merge two touching regions. The CPU twin repeats this operation for operation, so that
// both round alike.
#pragma once
#include "common/basics.cuh"

__device__ inline float fourth_power(float value) { return (value * value) * (value * value); }

// The settings, as gpucore/superpixel/_merge_cost.py derives and explains them.
struct MergeCost {
  float contrast_weight, brightness_relief, contrast_floor;
  float outline_weight, neck_weight;
  float sprawl_weight, large_size, most_sprawl;
  float width_weight, full_contrast, least_share;
  u32 side_areas[3];
  i32 is_volume;

  __device__ u32 pixel_perimeter() const { return 2 * (side_areas[0] + side_areas[1] + side_areas[2]); }

  // A `Region` has `size`, `perimeter` and `mean(channel)`. The cost is positive, so its bits order as it.
  template <class Region>
  __device__ u32 bits(const Region& first, const Region& second, i32 channels, u32 border) const {
    const float contrast = contrast_of(first, second, channels);

    const float salience = contrast / full_contrast;
    const float first_bulk = bulk_of(first, salience), second_bulk = bulk_of(second, salience);
    const float bulk = first_bulk * second_bulk / (first_bulk + second_bulk);

    const float size = first.size + second.size;
    const float perimeter = first.perimeter + second.perimeter - 2.0f * float(border);
    const float outline = perimeter * (is_volume ? sqrtf(perimeter) : perimeter) / size;
    const float sprawl = min(sprawl_weight * outline * min(size, large_size), most_sprawl);
    const float restraint = is_volume ? neck_weight * perimeter / float(border) : fourth_power(sprawl);

    const float misfit = contrast + contrast_floor + outline_weight * outline;
    return __float_as_uint(bulk * sqrtf(sqrtf(bulk)) * misfit * (1.0f + restraint));
  }

  template <class Region>
  __device__ float contrast_of(const Region& first, const Region& second, i32 channels) const {
    float squares = 0, sum = 0;
    for (int channel = 0; channel < channels; ++channel) {
      const float difference = first.mean(channel) - second.mean(channel);
      squares += difference * difference;
      sum += difference;
    }
    return sqrtf(contrast_weight * (squares - brightness_relief * (sum * sum)));
  }

  template <class Region>
  __device__ float bulk_of(const Region& region, float salience) const {
    const float share = width_weight * region.size / region.perimeter + salience * salience;
    const float clipped = min(max(share, least_share), 1.0f);
    return region.size * fourth_power(clipped * clipped);
  }
};

// A region's offer to merge. Equal costs are settled by the exclusive-or of the two ids: it is the same from
// both sides, so choices form no cycle longer than two, and it tells either region who the other is.
constexpr u64 NO_OFFER = ~0ull;
__device__ inline u64 make_offer(u32 cost, i32 first, i32 second) {
  return u64(cost) << 32 | (first ^ second);
}
__device__ inline u32 offered_cost(u64 offer) { return offer >> 32; }
__device__ inline i32 offered_partner(u64 offer, i32 region) { return region ^ i32(offer); }
