// CUDA's keywords and built-in functions, for a host compiler. Fibers never run at once, so atomics are
// plain.
#pragma once
#include <math.h>

#include <type_traits>

#include "scheduler.h"

#define __global__ __attribute__((used))
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static thread_local
#define DYNAMIC_SHARED(Type, name) \
  Type* name = reinterpret_cast<Type*>(emulator::current_block->dynamic_shared.data())

#define VECTOR_TYPES(name, T)                                \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };         \
  struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };   \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTOR_TYPES(int, int)
VECTOR_TYPES(uint, unsigned)
VECTOR_TYPES(float, float)
VECTOR_TYPES(uchar, unsigned char)
VECTOR_TYPES(ushort, unsigned short)
VECTOR_TYPES(ulonglong, unsigned long long)

template <class To, class From>
inline To same_bits(From from) {
  To to{};
  std::memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// Arithmetic
template <class A, class B>
inline std::common_type_t<A, B> min(A a, B b) {
  return b < a ? b : a;
}
template <class A, class B>
inline std::common_type_t<A, B> max(A a, B b) {
  return a < b ? b : a;
}
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1) << (31 - bit);
  return reversed;
}
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return __uint128_t(a) * b >> 64;
}
inline int __float_as_int(float x) { return same_bits<int>(x); }
inline unsigned __float_as_uint(float x) { return same_bits<unsigned>(x); }
inline float __int_as_float(int x) { return same_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return same_bits<float>(x); }
inline long long __double_as_longlong(double x) { return same_bits<long long>(x); }
inline double __longlong_as_double(long long x) { return same_bits<double>(x); }

// Memory and time. A loop that polls must call __nanosleep, which is where other blocks get their turn.
template <class T>
inline T __ldg(const T* address) {
  return *address;
}
template <class T>
inline T __ldcg(const T* address) {
  return *address;
}
template <class T>
inline T __ldcs(const T* address) {
  return *address;
}
template <class T>
inline void __stcg(T* address, std::type_identity_t<T> value) {
  *address = value;
}
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __nanosleep(unsigned) { emulator::yield(); }
inline long long clock64() { return emulator::clock_ticks += 1000; }
inline void __trap() { emulator::fail("the kernel trapped"); }

#define ATOMIC(name, updated)                                \
  template <class T>                                         \
  inline T name(T* address, std::type_identity_t<T> value) { \
    const T old = *address;                                  \
    *address = updated;                                      \
    return old;                                              \
  }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicExch, value)
ATOMIC(atomicMin, min(old, value))
ATOMIC(atomicMax, max(old, value))
ATOMIC(atomicAnd, old& value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicXor, old ^ value)
template <class T>
inline T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  const T old = *address;
  if (old == expected) *address = value;
  return old;
}

// What kernels/common writes in PTX
inline unsigned add_and_release(unsigned* address, unsigned amount) { return atomicAdd(address, amount); }
inline unsigned poll_and_acquire(const unsigned* address) { return emulator::yield(), *address; }
inline unsigned exchange_and_acquire(unsigned* address, unsigned value) { return atomicExch(address, value); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, int by) {
  return (uint64_t(high) << 32 | low) << by >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, int by) {
  return (uint64_t(high) << 32 | low) >> by;
}

// Blocks
inline void __syncthreads() { emulator::block_barrier(false); }
inline int __syncthreads_count(int predicate) { return emulator::block_barrier(predicate); }
inline int __syncthreads_or(int predicate) { return emulator::block_barrier(predicate) > 0; }
inline int __syncthreads_and(int predicate) { return emulator::block_barrier(!predicate) == 0; }
template <int FIRST_THREADS>
inline bool sync_first_threads_or(bool predicate) {
  return emulator::partial_barrier(FIRST_THREADS, predicate);
}
template <int FIRST_THREADS>
inline void sync_first_threads() {
  emulator::partial_barrier(FIRST_THREADS, false);
}

// Warps
#define FOR_EACH_LANE(lane, mask)       \
  for (int lane = 0; lane < 32; ++lane) \
    if ((mask) >> lane & 1)

template <class T>
inline T read_lane(unsigned mask, T value, int source) {
  const auto finish = [](emulator::Fiber* lanes, unsigned mask) {
    FOR_EACH_LANE(lane, mask) {
      const int source = lanes[lane].argument;
      lanes[lane].result = mask >> source & 1 ? lanes[source].offered : 0xcdcdcdcdcdcdcdcdull;
    }
  };
  return same_bits<T>(emulator::warp_operation(mask, same_bits<uint64_t>(value), source, finish));
}
template <class T>
inline T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return read_lane(mask, value, (threadIdx.x % 32 & -width) + (source & (width - 1)));
}
template <class T>
inline T __shfl_up_sync(unsigned mask, T value, int step, int width = 32) {
  const int lane = threadIdx.x % 32;
  return read_lane(mask, value, lane % width >= step ? lane - step : lane);
}
template <class T>
inline T __shfl_down_sync(unsigned mask, T value, int step, int width = 32) {
  const int lane = threadIdx.x % 32;
  return read_lane(mask, value, lane % width + step < width ? lane + step : lane);
}
template <class T>
inline T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
  const int lane = threadIdx.x % 32;
  return read_lane(mask, value, (lane ^ flip) / width <= lane / width ? lane ^ flip : lane);
}
inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return emulator::warp_operation(mask, predicate != 0, 0, [](emulator::Fiber* lanes, unsigned mask) {
    unsigned votes = 0;
    FOR_EACH_LANE(lane, mask) votes |= lanes[lane].offered << lane;
    FOR_EACH_LANE(lane, mask) lanes[lane].result = votes;
  });
}
template <class T>
inline unsigned __match_any_sync(unsigned mask, T value) {
  return emulator::warp_operation(
      mask, same_bits<uint64_t>(value), 0, [](emulator::Fiber* lanes, unsigned mask) {
        FOR_EACH_LANE(lane, mask) {
          lanes[lane].result = 0;
          FOR_EACH_LANE(other, mask)
          lanes[lane].result |= uint64_t(lanes[lane].offered == lanes[other].offered) << other;
        }
      });
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }
inline void __syncwarp(unsigned mask = 0xffffffffu) { __ballot_sync(mask, 0); }
inline unsigned __activemask() { return 1u << threadIdx.x % 32; }  // A GPU may split a warp this far.
