// A barrier for all blocks of a cooperative launch. It stands in for cooperative_groups.h, which takes
// seconds to compile.
#pragma once
#include "common/basics.cuh"

#ifdef __CUDACC__  // Lighter than a __threadfence on each side, which orders more than a barrier needs.
__device__ inline u32 add_and_release(u32* address, u32 amount) {
  u32 before;
  asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(address), "r"(amount)
               : "memory");
  return before;
}

__device__ inline u32 poll_and_acquire(const u32* address) {
  u32 value;
  asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

__device__ inline u32 exchange_and_acquire(u32* address, u32 value) {
  u32 before;
  asm volatile("atom.exch.acquire.gpu.b32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(address), "r"(value)
               : "memory");
  return before;
}
#endif

// `arrivals` starts at zero and serves one launch at a time, of any size. Block 0 adds the rest of 2^31,
// so the top bit flips exactly when the last block arrives, and nothing needs resetting.
__device__ inline void grid_barrier(u32* arrivals) {
  constexpr u32 PHASE_BIT = 0x80000000u;
  __syncthreads();
  if (threadIdx.x == 0) {
    const u32 before = add_and_release(arrivals, blockIdx.x == 0 ? PHASE_BIT - (gridDim.x - 1) : 1u);
    while (((poll_and_acquire(arrivals) ^ before) & PHASE_BIT) == 0) {
    }
  }
  __syncthreads();
}
