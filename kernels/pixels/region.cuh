// Regions of pixels, as in gpucore/pixels/_region.py. A picture is a volume of one slice.
#pragma once
#include "common/warp.cuh"

struct Place {
  i32 x, y, z;
  __device__ Place operator+(Place other) const { return {x + other.x, y + other.y, z + other.z}; }
};

// The far ends are excluded. Its cells are numbered row by row.
struct Region {
  i32 x0, y0, z0, x1, y1, z1;

  __device__ int cells() const { return (x1 - x0) * (y1 - y0) * (z1 - z0); }
  // The pairs of cells that are neighbours along an axis.
  __device__ i64 edges() const {
    const i64 columns = x1 - x0, rows = y1 - y0, slices = z1 - z0;
    return 3 * columns * rows * slices - columns * rows - rows * slices - slices * columns;
  }
  // The part inside `other`, which may have no cells.
  __device__ Region clipped(const Region& other) const {
    const Place near{max(x0, other.x0), max(y0, other.y0), max(z0, other.z0)};
    return {near.x,
            near.y,
            near.z,
            max(min(x1, other.x1), near.x),
            max(min(y1, other.y1), near.y),
            max(min(z1, other.z1), near.z)};
  }
  __device__ bool contains(Place p) const {
    return x0 <= p.x && p.x < x1 && y0 <= p.y && p.y < y1 && z0 <= p.z && p.z < z1;
  }
  __device__ int index(Place p) const { return ((p.z - z0) * (y1 - y0) + p.y - y0) * (x1 - x0) + p.x - x0; }
  __device__ Place place(u32 index) const {
    const u32 columns = x1 - x0, rows = y1 - y0, row = index / columns;
    return {x0 + i32(index % columns), y0 + i32(row % rows), z0 + i32(row / rows)};
  }
};

// An array that covers a region, or a plane of that size for each direction.
template <class T>
struct Patch {
  T* values;
  Region region;

  __device__ T& at(Place p, int plane = 0) const {
    return values[i64(plane) * region.cells() + region.index(p)];
  }
};

// The bounds of some places. The near ends are complemented, so all six only rise, and zeros are no places.
struct Bounds {
  static constexpr int ENDS = 6;
  u32 ends[ENDS];

  __device__ static Bounds of(Place p) {
    return {{~u32(p.x), ~u32(p.y), ~u32(p.z), u32(p.x + 1), u32(p.y + 1), u32(p.z + 1)}};
  }
  __device__ void include(Place p) {
#pragma unroll
    for (int i = 0; i < ENDS; ++i) ends[i] = max(ends[i], of(p).ends[i]);
  }
  // Most offers change nothing, and a read is far cheaper than a contended atomic.
  __device__ void offer_to(Bounds* total) const {
#pragma unroll
    for (int i = 0; i < ENDS; ++i)
      if (ends[i] > load_fresh(&total->ends[i])) atomicMax(&total->ends[i], ends[i]);
  }
  // Every lane must call.
  __device__ void offer_by_warp(Bounds* total) {
    if (!__any_sync(ALL_LANES, ends[0])) return;
#pragma unroll
    for (int i = 0; i < ENDS; ++i) ends[i] = warp_max(ends[i]);
    if (lane_index() == 0) offer_to(total);
  }
};
