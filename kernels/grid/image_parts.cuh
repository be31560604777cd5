// Sums over each image of a batch. Every block covers part of one image, and the host adds up the parts.
#pragma once
#include "common/basics.cuh"

constexpr int PART_THREADS = 256;

struct ImageParts {
  i32 cells_per_image, blocks_per_image;

  __device__ int first_cell() const { return blockIdx.x / blocks_per_image * cells_per_image; }

  template <class Visit>
  __device__ void for_each_cell(Visit visit) const {
    const int part = blockIdx.x % blocks_per_image;
    for (int i = part * PART_THREADS + threadIdx.x; i < cells_per_image; i += blocks_per_image * PART_THREADS)
      visit(first_cell() + i);
  }
};

// The high and low 32 bits are summed apart, so nothing can wrap.
struct WideSum {
  i64 high, low;

  __device__ static WideSum of(i64 value) { return {value >> 32, value & 0xffffffff}; }
  __device__ WideSum operator+(WideSum other) const { return {high + other.high, low + other.low}; }
};

// A solve's report to the host has a WideSum for each block, after a head of this many.
constexpr int REPORT_HEAD = 2;

// The whole block calls, and its first thread gets the sum. The order is fixed, so floats round alike each
// time.
template <class T>
__device__ T block_sum(T value) {
  __shared__ T values[PART_THREADS];
  for (int half = PART_THREADS / 2; half > 0; half /= 2) {
    if (threadIdx.x < 2 * half) values[threadIdx.x] = value;
    __syncthreads();
    if (threadIdx.x < half) value = value + values[threadIdx.x + half];
  }
  return value;
}
