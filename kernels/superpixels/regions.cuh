// The regions that are being merged, and the tree that records their merges.
#pragma once
#include "common/basics.cuh"

// Each pixel but one takes part in one merge of its own: the region that it stands for joins that of its
// partner. A key is the merge's height above the pixel's number, so keys are distinct. A merge is strictly
// higher than those that made its two regions, so the merges below any key leave connected regions.
struct Tree {
  i32* partners;
  u64* keys;

  __device__ void record(i32 pixel, i32 partner, u32 height) const {
    partners[pixel] = partner;
    keys[pixel] = u64(height) << 32 | pixel;
  }
  __device__ u32 height(i32 pixel) const { return keys[pixel] >> 32; }
};

// A region's sums. Those of its channels follow from FIRST_CHANNEL on.
enum Sum { SIZE, PERIMETER, FIRST_CHANNEL };

struct Regions {
  u64* sums;
  i32* pixels;  // the pixel that stands for it in the tree
  i32* roots;   // the region that it joined, or itself
  u32* heights;
  u64* edges;
  i32 count, channels;

  __device__ int sum_count() const { return FIRST_CHANNEL + channels; }
  __device__ u64* sums_of(i32 region) const { return sums + i64(region) * sum_count(); }
};

struct RegionView {
  const u64* sums;
  float size, perimeter, share;

  __device__ RegionView(const Regions& regions, i32 region)
      : sums(regions.sums_of(region)),
        size(i64(sums[SIZE])),
        perimeter(i64(sums[PERIMETER])),
        share(1.0f / size) {}
  __device__ float mean(int channel) const { return float(i64(sums[FIRST_CHANNEL + channel])) * share; }
};
