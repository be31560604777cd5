// One object's surroundings on a coarse grid: see gpucore/segmentation/_sketch.py.
#pragma once
#include "pixels/region.cuh"

enum Mark : u8 {
  OWN = 1,
  OTHER = 2,
  OUTSIDE = 4,
  RIM = 8,
  CLAIMED = 16,
  UNCLAIMED = 32,
  LIKELY = 64,
  UNLIKELY = 128,
};

// The planes of distances.
enum Field { TO_OWN, TO_OTHER, TO_BACKGROUND, TO_CLAIMED, FIELDS };

constexpr i32 FAR = 1 << 28;
constexpr float STEP_UNITS = 64, LEANING_UNITS = 256;  // in a mean step of colour, and in a nat

struct Layout {
  Region window;
  Place factor;  // pixels in a cell
  Region cells;

  __device__ Region pixels_of(Place cell) const {
    const Place first{window.x0 + cell.x * factor.x, window.y0 + cell.y * factor.y,
                      window.z0 + cell.z * factor.z};
    const Place end = first + factor;
    return {first.x, first.y, first.z, min(end.x, window.x1), min(end.y, window.y1), min(end.z, window.z1)};
  }
};

struct Sketch {
  Layout layout;
  u8* marks;
  i32* distances;

  __device__ int count() const { return layout.cells.cells(); }
  __device__ i32* field(int field) const { return distances + field * count(); }
};

template <class Visit>
__device__ inline void for_each_pixel(const Region& block, const Region& frame, Visit visit) {
  for (int z = block.z0; z < block.z1; ++z)
    for (int y = block.y0; y < block.y1; ++y)
      for (int x = block.x0, row = frame.index({0, y, z}); x < block.x1; ++x) visit(row + x);
}

// Visits the 27 cells round `p`. Beyond the sides, the nearest cell stands in.
template <class Visit>
__device__ inline void for_each_near(Place p, const Region& cells, Visit visit) {
  const auto near = [](int at, int step, int size) { return max(0, min(at + step - 1, size - 1)); };
  for (int k = 0; k < 27; ++k)
    visit(cells.index(
        {near(p.x, k % 3, cells.x1), near(p.y, k / 3 % 3, cells.y1), near(p.z, k / 9, cells.z1)}));
}

__device__ inline u8 sided(u8 marks, bool is_likely, bool is_unlikely) {
  return marks & ~(LIKELY | UNLIKELY) | (is_likely ? LIKELY : 0) | (is_unlikely ? UNLIKELY : 0);
}

// For a kernel of one block, whose steps need only `__syncthreads` between them.
constexpr int BLOCK = 512;
#define FOR_EACH_IN_BLOCK(index, count) for (int index = threadIdx.x; index < (count); index += BLOCK)

// Every thread must call, and gets the result.
template <class Combine>
__device__ inline i64 block_reduce(i64 value, Combine combine) {
  __shared__ i64 parts[BLOCK / WARP];
  value = warp_reduce(value, combine);
  __syncthreads();
  if (lane_index() == 0) parts[threadIdx.x / WARP] = value;
  __syncthreads();
  value = parts[0];
  for (int warp = 1; warp < BLOCK / WARP; ++warp) value = combine(value, parts[warp]);
  return value;
}
__device__ inline i64 block_sum(i64 value) {
  return block_reduce(value, [](i64 a, i64 b) { return a + b; });
}
__device__ inline i64 block_max(i64 value) {
  return block_reduce(value, [](i64 a, i64 b) { return max(a, b); });
}
