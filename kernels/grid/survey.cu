// Checks a caller's capacities in one pass, and finds what the choice of a scale needs.
#include "grid/image_parts.cuh"

#ifndef TERMINAL
#define TERMINAL i32
#endif
#ifndef ARC
#define ARC i32
#endif

constexpr double LARGEST_FINITE = 1.7976931348623157e308;
constexpr double LARGEST_ORDINARY = 0x1p52;  // the difference of two such integers is still exact

enum Finding : u64 { HAS_INFINITE = 1, HAS_FRACTION = 2, IS_UNUSUAL = 4, HAS_NEGATIVE = 8 };

struct Survey {
  double largest;  // finite magnitude
  u64 findings;

  __device__ Survey operator+(Survey other) const {
    return {max(largest, other.largest), findings | other.findings};
  }

  __device__ static Survey of(double value, double least_allowed) {
    if (value > LARGEST_FINITE) return {0, HAS_INFINITE};
    const bool is_usual = value >= least_allowed && value < LARGEST_ORDINARY;  // NaN is not
    return {fabs(value), (rint(value) != value ? HAS_FRACTION : 0ull) | (is_usual ? 0ull : IS_UNUSUAL) |
                             (value < 0 ? HAS_NEGATIVE : 0ull)};
  }
};

struct Part {
  Survey arcs, terminals;
  double shared;  // what the cells pay on either side
  WideSum whole_shared;

  __device__ Part operator+(const Part& other) const {
    return {arcs + other.arcs, terminals + other.terminals, shared + other.shared,
            whole_shared + other.whole_shared};
  }
};

extern "C" __global__ void survey(ImageParts parts, const TERMINAL* source, const TERMINAL* sink,
                                  const ARC* capacities, i32 planes, i64 cells, Part* results) {
  Part part{};
  parts.for_each_cell([&](int cell) {
    const double from_source = source[cell], to_sink = sink[cell], shared = min(from_source, to_sink);
    Survey terminals = Survey::of(from_source, -LARGEST_ORDINARY) + Survey::of(to_sink, -LARGEST_ORDINARY),
           arcs{};
    if (shared > LARGEST_FINITE) terminals.findings |= IS_UNUSUAL;
#pragma unroll 4
    for (int k = 0; k < planes; ++k) arcs = arcs + Survey::of(capacities[k * cells + cell], 0);
    part =
        part + Part{arcs, terminals, shared, WideSum::of(terminals.findings & IS_UNUSUAL ? 0 : i64(shared))};
  });
  part = block_sum(part);
  if (threadIdx.x == 0) results[blockIdx.x] = part;
}
