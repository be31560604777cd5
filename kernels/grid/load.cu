// Fills a network from a caller's arrays in one pass, rounding as `quantize` does on the host.
#include "grid/image_parts.cuh"
#include "grid/network.cuh"

#ifndef TERMINAL
#define TERMINAL i32
#endif
#ifndef ARC
#define ARC i32
#endif

struct Encoding {
  double scale, arc_limit, terminal_limit;

  __device__ Capacity encode(double value, double limit) const {
    return Capacity(max(-limit, min(rint(value * scale), limit)));
  }
};

struct Given {
  const TERMINAL *source, *sink;
  const ARC* capacities;
  i8 plane_of[NEIGHBOURS];  // each direction, or -1
};

extern "C" __global__ void load(Given given, Encoding encoding, Extent image, i64 cells, Capacity* residuals,
                                Capacity* terminals, Capacity* excess) {
  FOR_EACH_INDEX(cell, cells) {
    const double net = double(given.source[cell]) - double(given.sink[cell]);
    Capacity arcs[NEIGHBOURS];
    const Point p = image.point(int(cell) % image.count());
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) {
      const bool exists = given.plane_of[k] >= 0 && image.contains(p + offset(k));
      arcs[k] = encoding.encode(exists ? given.capacities[given.plane_of[k] * cells + cell] : 0,
                                encoding.arc_limit);
    }
    terminals[cell] = excess[cell] = encoding.encode(net, encoding.terminal_limit);
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) residuals[k * cells + cell] = arcs[k];
  }
}

// Loads integers as they are, before anyone has checked them, so that the host need not wait. If one is out
// of range the network is void. Each block also sums what its cells pay on either side.
extern "C" __global__ void load_unchecked(ImageParts parts, Given given, Extent image, i64 cells,
                                          Capacity* planes, u32* is_void, WideSum* report) {
  constexpr i64 TERMINAL_LIMIT = 1 << 30, LARGEST_ARC = TERMINAL_LIMIT / NEIGHBOURS - 1;
  const auto fits = [](TERMINAL value) {
    return value > 0 ? u64(value) < 1ull << 32 : i64(value) > -(1ll << 32);
  };
  bool all_fit = true;
  WideSum paid{};
  parts.for_each_cell([&](int cell) {
    const TERMINAL source = given.source[cell], sink = given.sink[cell];
    ARC arcs[NEIGHBOURS];
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k)
      arcs[k] = given.plane_of[k] >= 0 ? given.capacities[given.plane_of[k] * cells + cell] : 0;
    const Point p = image.point(cell - parts.first_cell());
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) {
      all_fit &= u64(i64(arcs[k])) <= LARGEST_ARC;
      planes[k * cells + cell] = image.contains(p + offset(k)) ? arcs[k] : 0;
    }
    all_fit &= fits(source) && fits(sink);
    planes[NEIGHBOURS * cells + cell] = planes[(NEIGHBOURS + 1) * cells + cell] =
        max(-TERMINAL_LIMIT, min(i64(source) - i64(sink), TERMINAL_LIMIT));
    paid = paid + WideSum::of(min(i64(source), i64(sink)));
  });
  if (!all_fit) *is_void = true;
  paid = block_sum(paid);
  if (threadIdx.x == 0) report[REPORT_HEAD + blockIdx.x] = paid;
}
