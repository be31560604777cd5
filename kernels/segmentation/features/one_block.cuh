// Loops and sums for a kernel that gives each task one block, and so needs only `__syncthreads` between
// steps.
#pragma once
#include "common/warp.cuh"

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
