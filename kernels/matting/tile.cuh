// The planes that one block of threads works in, for one tile and its margin.
#pragma once
#include "matting/sides.cuh"

// The opacity lasts. The Laplacian's planes are used again for the colours of the two layers.
enum Plane {
  ALPHA,
  WEIGHT,
  SCALE,
  RESIDUAL,
  DIRECTION,
  RESPONSE,
  OFFSET,
  SLOPE,
  COLOR = SLOPE + CHANNELS,
  MEAN = COLOR + CHANNELS,
  PRECISION = MEAN + CHANNELS,
  LAPLACIAN_END = PRECISION + CHANNELS * CHANNELS,

  LAYER_PLANES = CHANNELS + 1,  // a weight, and the colour times that
  LAYERS = ALPHA + 1,
  LAYER_SUMS = LAYERS + 2 * LAYER_PLANES,
  LAYERS_END = LAYER_SUMS + 2 * LAYER_PLANES,

  PLANES = LAPLACIAN_END > LAYERS_END ? LAPLACIAN_END : LAYERS_END,
};

struct Pixel {
  i32 y, x, at;  // its row and column in the tile, and its place in a plane
};

// Each plane has a border of zeros, so that windows need no checks. Rows share the zero between them.
struct Tile {
  Area area;
  float* planes;
  i32 plane_size;

  __device__ i32 pitch() const { return area.shape.columns + 1; }
  __device__ float& operator()(int plane, i32 at) const { return planes[i64(plane) * plane_size + at]; }

  __device__ Color color(int first, i32 at) const {
    return color_of([&](int c) { return (*this)(first + c, at); });
  }
  __device__ void set_color(int first, i32 at, Color color) const {
    FOR_EACH_CHANNEL(c) (*this)(first + c, at) = color[c];
  }

  // The sum of `value(at)` over the pixel's window.
  template <class Value>
  __device__ auto window(Pixel pixel, Value value) const {
    return window_sum([&](int down, int across) { return value(pixel.at + down * pitch() + across); });
  }
  __device__ float plane_window(int plane, Pixel pixel) const {
    return window(pixel, [&](i32 at) { return (*this)(plane, at); });
  }
  __device__ Color color_window(int first, Pixel pixel) const {
    return window(pixel, [&](i32 at) { return color(first, at); });
  }

  // One over the number of pixels in its window.
  __device__ float share(Pixel pixel) const {
    const i32 rows = 1 + (pixel.y > 0) + (pixel.y + 1 < area.shape.rows);
    return 1.f / float(rows * (1 + (pixel.x > 0) + (pixel.x + 1 < area.shape.columns)));
  }

  // A pixel always has the same thread. The block waits at the end, so that neighbours may be read next.
  template <class Visit>
  __device__ void for_each(Visit visit) const {
    for (u32 index = threadIdx.x; index < area.shape.size(); index += THREADS) {
      const i32 y = index / area.shape.columns, x = index - y * area.shape.columns;
      visit(Pixel{y, x, (y + 1) * pitch() + x + 1});
    }
    __syncthreads();
  }

  // The sum of `term(pixel)`, in a fixed order.
  template <class Term>
  __device__ float total(Term term) const {
    float sum = 0;
    for_each([&](Pixel pixel) { sum += term(pixel); });
    return block_total(sum);
  }

  __device__ static float block_total(float own) {
    __shared__ float of_threads[THREADS], of_lanes[WARP];
    const auto sum_of = [](const float* terms, int stride) {
      float sum = 0;
      for (int index = 0; index < WARP; ++index) sum += terms[index * stride];
      return sum;
    };
    of_threads[threadIdx.x] = own;
    __syncthreads();
    if (threadIdx.x < WARP) of_lanes[threadIdx.x] = sum_of(of_threads + threadIdx.x, WARP);
    __syncthreads();
    return sum_of(of_lanes, 1);
  }

  __device__ void clear_borders() const {
    const i32 below = (area.shape.rows + 1) * pitch();
    for (int plane = 0; plane < PLANES; ++plane) {
      for (i32 x = threadIdx.x; x <= pitch(); x += THREADS) (*this)(plane, x) = (*this)(plane, below + x) = 0;
      for (i32 y = threadIdx.x + 2; y <= area.shape.rows; y += THREADS) (*this)(plane, y* pitch()) = 0;
    }
  }
};

// All that is known before the tiles, at a tile's pixels.
struct Scene {
  const Image& image;
  const Levels& levels;
  const Band& band;
  const SideModel& model;
  i32 top, left;

  __device__ i64 place(Pixel pixel) const { return image.at(top + pixel.y, left + pixel.x); }
  __device__ Sample sample(Pixel pixel) const { return levels.read(image.values + place(pixel) * CHANNELS); }
  __device__ Sides sides(Pixel pixel) const {
    return model.at_pixel(band.step, top + pixel.y, left + pixel.x);
  }
};
