// Narrows the band where the colours across the cut do not run as they do across a soft edge.
#pragma once
#include "matting/sides.cuh"

constexpr float NEAR_END = 0.3, FAR_START = 0.5, FAR_END = 0.8;
constexpr double LEAST_OUTWARDS = 0.3, LEAST_INWARDS = 0.1;

// A strip's planes are its count of blocks, their positions' sum and, for the last, the sum of the squares.
enum Strip { NEAR_OUTSIDE = 0, NEAR_INSIDE = 2, FAR_OUTSIDE = 4, STRIP_SUMS = 7 };

extern "C" __global__ void sum_strips(Image image, Levels levels, Band band, SideModel model, double* sums) {
  FOR_EACH_INDEX(cell, model.shape.size()) {
    const Area area = model.blocks_of(cell, band.shape);
    const Sides sides = model.of_cell(cell);
    double totals[STRIP_SUMS] = {};
    for (i32 y = area.top; y < area.top + area.shape.rows; ++y) {
      for (i32 x = area.left; x < area.left + area.shape.columns; ++x) {
        const float depth = band.depths[band.shape.at(y, x)];
        const bool is_inside = band.inside[band.shape.at(y, x)];
        if (depth >= FAR_END) continue;
        const auto [color, is_usable] = levels.read(image.values_at(y * band.step, x * band.step));
        if (!is_usable) continue;
        const float position = clip(sides.position_of(color).along, -1.f, 2.f);
        const auto add_to = [&](Strip strip) { totals[strip] += 1, totals[strip + 1] += position; };
        if (depth < NEAR_END) is_inside ? add_to(NEAR_INSIDE) : add_to(NEAR_OUTSIDE);
        if (depth >= FAR_START && !is_inside)
          add_to(FAR_OUTSIDE), totals[FAR_OUTSIDE + 2] += square(position);
      }
    }
    for (int sum = 0; sum < STRIP_SUMS; ++sum) sums[i64(sum) * model.shape.size() + cell] = totals[sum];
  }
}

// Along one axis, in the order of scipy.ndimage.correlate1d, and reflected at the ends as there.
extern "C" __global__ void blur_strips(Shape shape, const double* weights, i32 radius, i32 axis,
                                       const double* sums, double* blurred) {
  const i32 length = axis == 0 ? shape.rows : shape.columns, stride = axis == 0 ? shape.columns : 1;
  FOR_EACH_INDEX(index, i64(STRIP_SUMS) * shape.size()) {
    const i32 place = index / stride % length;
    const auto beside = [&](i32 other) {
      while (u32(other) >= u32(length)) other = other < 0 ? -1 - other : 2 * length - 1 - other;
      return sums[index + i64(other - place) * stride];
    };
    double sum = sums[index] * weights[radius];
    for (i32 away = radius; away > 0; --away)
      sum += (beside(place - away) + beside(place + away)) * weights[radius - away];
    blurred[index] = sum;
  }
}

template <class T>
__device__ inline T passes(T value, double starts, double fully) {
  return clip((value - T(starts)) / T(fully - starts), T(0), T(1));
}

// `widths` is two planes of cells: outwards, and inwards.
extern "C" __global__ void choose_widths(SideModel model, i32 width, const double* sums, float* widths) {
  const i64 cells = model.shape.size();
  FOR_EACH_INDEX(cell, cells) {
    const auto mean = [&](Strip strip, int power = 1) {
      return sums[(strip + power) * cells + cell] / max(sums[strip * cells + cell], 1e-9);
    };
    const auto widened = [&](double least_share, double share) {
      const double least = max(least_share * width, double(LENS_BLUR));
      return float(least + (width - least) * share);
    };
    const Sides sides = model.of_cell(cell);
    const float spread = sqrtf(max(sides.variances[0], sides.variances[1]));
    const double near = mean(NEAR_OUTSIDE), far = mean(FAR_OUTSIDE);
    const double haze = far - sqrt(max(mean(FAR_OUTSIDE, 2) - square(far), 0.0));
    const double outwards = passes(spread, 0.4, 0.28) * passes(haze, 0.07, 0.02);
    const double inwards =
        square(outwards) * outwards * passes(near, 0.12, 0.22) * passes(mean(NEAR_INSIDE) - near, 0.05, 0.2);
    widths[cell] = widened(LEAST_OUTWARDS, outwards);
    widths[cells + cell] = widened(LEAST_INWARDS, inwards);
  }
}

extern "C" __global__ void narrow_band(Band band, SideModel model, const float* widths) {
  FOR_EACH_INDEX(block, band.shape.size()) {
    const i32 y = i32(block) / band.shape.columns, x = i32(block) % band.shape.columns;
    const Enlarged enlarged(model.shape, model.blocks, y, x);
    band.outwards[block] = enlarged(widths);
    band.inwards[block] = enlarged(widths + model.shape.size());
  }
}
