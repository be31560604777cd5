// The image, its marks, and the way between its own values and the colours that matting works on.
#pragma once
#include "common/warp.cuh"
#include "matting/planes.cuh"

#ifndef VALUE
#define VALUE u8
#endif
using Value = VALUE;

constexpr double FARTHEST = 4, LARGEST = 1.7976931348623157e308;

// Any byte but 0 is true. All but the mask may be null.
struct Marks {
  const u8 *mask, *foreground, *background, *hair;

  __device__ bool has_hair(i64 pixel) const { return hair && hair[pixel]; }
  __device__ bool is_stroked(i64 pixel) const {
    const u8* agreeing = mask[pixel] ? foreground : background;
    return agreeing && agreeing[pixel] && !has_hair(pixel);
  }
};

// Rows and columns count from the corner of `area`, which holds the band.
struct Image {
  const Value* values;
  Marks marks;
  Area area;
  i32 pitch;

  __device__ i64 at(i32 y, i32 x) const { return i64(area.top + y) * pitch + area.left + x; }
  __device__ bool is_inside(i32 y, i32 x) const { return marks.mask[at(y, x)]; }
  __device__ const Value* values_at(i32 y, i32 x) const { return values + at(y, x) * CHANNELS; }
};

struct Sample {
  Color color;
  bool is_usable;
};

struct Levels {
  double middle, span, least, greatest;

  __device__ Sample read(const Value* values) const {
    Sample sample = {{}, true};
    FOR_EACH_CHANNEL(c) {
      const double level = (double(values[c]) - middle) / span;
      sample.color[c] = float(level);
      sample.is_usable &= fabs(level) <= FARTHEST;
    }
    return sample.is_usable ? sample : Sample{};
  }

  __device__ void write(Color color, Value* values) const {
    constexpr bool IS_FLOAT = Value(0.5) != 0;
    FOR_EACH_CHANNEL(c) {
      const double value = clip(color[c] * span + middle, least, greatest);
      values[c] = Value(IS_FLOAT ? value : rint(value));
    }
  }
};

// The host reads this as 32-bit words. It starts as zeros, so the first row and column count from the far
// end.
struct Survey {
  i32 rows_from_top, columns_from_left, bottom, right;  // of the mask and the hair
  i32 has_inside, has_outside;
};

// Also starts the opacity as the mask. A warp takes a row.
extern "C" __global__ void survey_mask(Marks marks, Shape shape, float* alpha, Survey* survey) {
  for (i64 y = thread_index() / WARP; y < shape.rows; y += thread_count() / WARP) {
    i32 left = shape.columns, right = 0, inside = 0;
#pragma unroll 4
    for (i32 x = lane_index(); x < shape.columns; x += WARP) {
      const i64 pixel = y * shape.columns + x;
      const bool is_inside = __ldg(marks.mask + pixel);
      alpha[pixel] = is_inside;
      inside += is_inside;
      if (is_inside || marks.has_hair(pixel)) left = min(left, x), right = x + 1;
    }
    left = warp_min(left), right = warp_max(right), inside = warp_sum(inside);
    if (lane_index() > 0) continue;
    if (inside > 0) survey->has_inside = true;
    if (inside < shape.columns) survey->has_outside = true;
    if (right == 0) continue;
    atomicMax(&survey->rows_from_top, i32(shape.rows - y));
    atomicMax(&survey->columns_from_left, shape.columns - left);
    atomicMax(&survey->bottom, i32(y + 1));
    atomicMax(&survey->right, right);
  }
}

// Each warp leaves the least and the greatest finite value that it saw, or infinities.
extern "C" __global__ void find_extremes(Image image, double* extremes) {
  const double infinity = __longlong_as_double(0x7ffll << 52);
  const i64 warp = thread_index() / WARP;
  double least = infinity, greatest = -infinity;
  for (i64 y = warp; y < image.area.shape.rows; y += thread_count() / WARP) {
    for (i32 index = lane_index(); index < image.area.shape.columns * CHANNELS; index += WARP) {
      const double value = image.values_at(y, 0)[index];
      if (fabs(value) <= LARGEST) least = min(least, value), greatest = max(greatest, value);
    }
  }
  least = warp_min(least), greatest = warp_max(greatest);
  if (lane_index() == 0) extremes[2 * warp] = least, extremes[2 * warp + 1] = greatest;
}
