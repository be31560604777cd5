// Integer names and index helpers that every kernel uses.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;

__device__ inline int lane_index() { return threadIdx.x % WARP; }
__device__ inline i64 thread_index() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline i64 thread_count() { return i64(gridDim.x) * blockDim.x; }

// A grid-stride loop: the threads of a launch share the indices below `count`.
#define FOR_EACH_INDEX(index, count) \
  for (i64 index = thread_index(); index < (count); index += thread_count())

// CUDA has no atomicAdd for signed 64-bit integers; the unsigned one gives the same bits.
__device__ inline i32 atomic_add(i32* address, i32 amount) { return atomicAdd(address, amount); }
__device__ inline i64 atomic_add(i64* address, i64 amount) { return atomicAdd((u64*)address, u64(amount)); }
__device__ inline i32 atomic_exchange(i32* address, i32 value) { return atomicExch(address, value); }
__device__ inline i64 atomic_exchange(i64* address, i64 value) {
  return atomicExch((u64*)address, u64(value));
}

// Reads past the multiprocessor's own cache, which does not see what other blocks of the launch write.
template <class T>
__device__ inline T load_fresh(const T* address) {
  return __ldcg(address);
}

// Reads anew each time, for a value that is polled or that other threads of the block change.
template <class T>
__device__ inline T load_volatile(const T* address) {
  return *(const volatile T*)address;
}

// A store under a predicate. For a plain `if` the compiler may branch, which costs many times the store.
__device__ inline void store_if(bool condition, i32* address, i32 value) {
#ifdef __CUDACC__
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.s32 [%1], %2; }" ::"r"(u32(condition)),
               "l"(address), "r"(value)
               : "memory");
#else
  if (condition) *address = value;
#endif
}

__device__ inline void store_if(bool condition, i64* address, i64 value) {
  if (condition) *address = value;
}

// A barrier for the block's first threads, while the others go their own way. The second form also
// returns whether any passed true.
#ifdef __CUDACC__
template <int FIRST_THREADS>
__device__ inline void sync_first_threads() {
  asm volatile("bar.sync 1, %0;" ::"n"(FIRST_THREADS) : "memory");
}

template <int FIRST_THREADS>
__device__ inline bool sync_first_threads_or(bool predicate) {
  u32 any;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.or.pred p, 1, %2, p; selp.u32 %0, 1, 0, p; }"
               : "=r"(any)
               : "r"(u32(predicate)), "n"(FIRST_THREADS)
               : "memory");
  return any;
}
#endif

// For a loop that waits on other warps of its block. A GPU runs those anyway; the tests' emulator must be
// told.
__device__ inline void let_others_run() {
#ifndef __CUDACC__
  if (lane_index() == 0) __nanosleep(0);
#endif
}

// The launch's dynamic shared memory, as an array.
#ifdef __CUDACC__
#define DYNAMIC_SHARED(Type, name)                     \
  extern __shared__ __align__(16) u8 dynamic_shared[]; \
  Type* name = reinterpret_cast<Type*>(dynamic_shared)
#endif
