// Arithmetic on planes and colours. All of this folder repeats gpucore/matting operation for operation, so
// that both round alike; the modules of the same names explain the method and its constants.
#pragma once
#include "common/basics.cuh"

#ifndef CHANNELS
#define CHANNELS 3
#endif

#define FOR_EACH_CHANNEL(channel) _Pragma("unroll") for (int channel = 0; channel < CHANNELS; ++channel)

template <class T>
__device__ inline T clip(T value, T low, T high) {
  return min(max(value, low), high);
}

template <class T>
__device__ inline T square(T value) {
  return value * value;
}

struct Shape {
  i32 rows, columns;

  __device__ i32 size() const { return rows * columns; }
  __device__ i32 at(i32 y, i32 x) const { return y * columns + x; }
  __device__ bool holds(i32 y, i32 x) const { return u32(y) < u32(rows) && u32(x) < u32(columns); }
  __device__ Shape halved() const { return {(rows + 1) / 2, (columns + 1) / 2}; }
};

struct Area {
  i32 top, left;
  Shape shape;
};

struct Color {
  float channel[CHANNELS];

  __device__ float& operator[](int index) { return channel[index]; }
  __device__ float operator[](int index) const { return channel[index]; }
};

// The colour whose channels are `value(channel)`.
template <class Value>
__device__ inline Color color_of(Value value) {
  Color color;
  FOR_EACH_CHANNEL(c) color[c] = value(c);
  return color;
}

__device__ inline Color operator+(Color a, Color b) {
  return color_of([&](int c) { return a[c] + b[c]; });
}
__device__ inline Color operator-(Color a, Color b) {
  return color_of([&](int c) { return a[c] - b[c]; });
}
__device__ inline Color operator*(float a, Color b) {
  return color_of([&](int c) { return a * b[c]; });
}
__device__ inline Color operator/(Color a, float b) {
  return color_of([&](int c) { return a[c] / b; });
}

__device__ inline float dot(Color a, Color b) {
  float sum = a[0] * b[0];
  FOR_EACH_CHANNEL(c) if (c > 0) sum += a[c] * b[c];
  return sum;
}

struct Matrix {
  Color rows[CHANNELS];

  __device__ Color operator*(Color vector) const {
    return color_of([&](int c) { return dot(rows[c], vector); });
  }

  // Of a covariance, with `ridge` added to its diagonal.
  __device__ Matrix inverse(float ridge) const {
    Matrix result = *this;
    FOR_EACH_CHANNEL(step) {
      const float pivot = max(result.rows[step][step], 0.f) + ridge;
      const Color column = color_of([&](int c) { return result.rows[c][step]; });
      FOR_EACH_CHANNEL(c) result.rows[c][step] = c == step;
      result.rows[step] = result.rows[step] / pivot;
      FOR_EACH_CHANNEL(c) if (c != step) result.rows[c] = result.rows[c] - column[c] * result.rows[step];
    }
    return result;
  }
};

// The sum of `value(down, across)` over a 3x3 window.
template <class Value>
__device__ inline auto window_sum(Value value) {
  const auto column = [&](int across) { return value(-1, across) + value(1, across) + value(0, across); };
  return column(-1) + column(1) + column(0);
}

// Reads planes of `shape` at one pixel of their bilinear enlargement.
class Enlarged {
  struct Place {
    i32 low, high;
    float share;

    __device__ Place(i32 index, i32 factor, i32 length) {
      const double place = clip((index + 0.5) / factor - 0.5, 0.0, length - 1.0);
      low = i32(place), high = min(low + 1, length - 1), share = float(place - low);
    }
    __device__ float between(float first, float second) const { return first + (second - first) * share; }
  };
  Place down, across;
  i32 columns;

 public:
  __device__ Enlarged(Shape shape, i32 factor, i32 y, i32 x)
      : down(y, factor, shape.rows), across(x, factor, shape.columns), columns(shape.columns) {}

  __device__ float operator()(const float* plane) const {
    const float *upper = plane + down.low * columns, *lower = plane + down.high * columns;
    return down.between(across.between(upper[across.low], upper[across.high]),
                        across.between(lower[across.low], lower[across.high]));
  }
};

// A Euclidean distance transform in two passes, which is exact up to `reach`.
// First, the steps to the nearest `is_marked(y)` of a column, or reach + 1.
template <class IsMarked>
__device__ inline i32 steps_in_column(i32 y, i32 rows, i32 reach, IsMarked is_marked) {
  i32 steps = 0;
  while (steps <= reach && !(y >= steps && is_marked(y - steps)) &&
         !(y + steps < rows && is_marked(y + steps)))
    ++steps;
  return steps;
}

// Then the squared distance, from the first pass's `steps(x)` along a row. It is above reach^2 if too far.
template <class Steps>
__device__ inline i32 squared_distance(i32 x, i32 columns, i32 reach, Steps steps) {
  i32 least = square(reach + 1);
  for (i32 other = max(x - reach, 0); other <= min(x + reach, columns - 1); ++other)
    least = min(least, square(other - x) + square(i32(steps(other))));
  return least;
}

// Whether a pixel has a neighbour on the other side of the cut.
template <class IsInside>
__device__ inline bool is_beside_cut(Shape shape, i32 y, i32 x, IsInside is_inside) {
  const bool own = is_inside(y, x);
  const auto differs = [&](i32 y, i32 x) { return shape.holds(y, x) && is_inside(y, x) != own; };
  return differs(y - 1, x) || differs(y + 1, x) || differs(y, x - 1) || differs(y, x + 1);
}
