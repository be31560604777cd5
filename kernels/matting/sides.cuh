// A Gaussian of colours for the object and one for its background, on cells of `blocks` blocks.
#pragma once
#include "matting/band.cuh"

constexpr int THREADS = 1024;
constexpr float NOISE = 0.008 * 0.008, FAR_WEIGHT = 0.15, LEAST_CONTRAST = 1e-6, TINY = 1.17549435e-38f;

struct Discriminant {
  Color direction;
  float contrast;

  __device__ Discriminant(const Matrix& precision, Color difference) : direction(precision * difference) {
    contrast = max(dot(direction, difference), LEAST_CONTRAST);
    direction = direction / contrast;
  }
};

struct Position {
  float along, misfit;
};

struct Sides {
  Color background, foreground;
  Matrix precision;
  float variances[2];

  // Calls `visit(field, plane)` with each field and the number of its plane in a `SideModel`.
  template <class Visit>
  __device__ void for_each_field(Visit visit) {
    FOR_EACH_CHANNEL(c) {
      visit(background[c], c), visit(foreground[c], CHANNELS + c);
      FOR_EACH_CHANNEL(k) visit(precision.rows[c][k], (2 + c) * CHANNELS + k);
    }
    visit(variances[0], (2 + CHANNELS) * CHANNELS), visit(variances[1], (2 + CHANNELS) * CHANNELS + 1);
  }

  __device__ Position position_of(Color color) const {
    const Color difference = foreground - background, offset = color - background;
    const float along = dot(Discriminant(precision, difference).direction, offset);
    const Color misfit = offset - along * difference;
    return {along, fabsf(dot(precision * misfit, misfit))};
  }
};

struct SideModel {
  float* fields;
  Shape shape;
  i32 blocks;

  __device__ float* plane(int index) const { return fields + i64(index) * shape.size(); }

  __device__ Sides of_cell(i32 cell) const {
    Sides sides;
    sides.for_each_field([&](float& field, int index) { field = plane(index)[cell]; });
    return sides;
  }

  __device__ Sides at_pixel(i32 step, i32 y, i32 x) const {
    const Enlarged enlarged(shape, blocks * step, y, x);
    Sides sides;
    sides.for_each_field([&](float& field, int index) { field = enlarged(plane(index)); });
    return sides;
  }

  __device__ Area blocks_of(i32 cell, Shape grid) const {
    const i32 top = cell / shape.columns * blocks, left = cell % shape.columns * blocks;
    return {top, left, {min(blocks, grid.rows - top), min(blocks, grid.columns - left)}};
  }
};

// A side's moments are its weight, its weighted colour, and the lower triangle of the colour's products.
constexpr int MOMENTS = (CHANNELS + 1) * (CHANNELS + 2) / 2;
__device__ inline int product_moment(int c, int k) {
  return 1 + CHANNELS + max(c, k) * (max(c, k) + 1) / 2 + min(c, k);
}

// Fills the base of each moment's pyramid, whose levels have `pyramid` cells in all.
extern "C" __global__ void sum_moments(Image image, Levels levels, Band band, SideModel model, float* sums,
                                       i32 pyramid) {
  FOR_EACH_INDEX(index, 2ll * model.shape.size()) {
    const i32 side = index / model.shape.size(), cell = index % model.shape.size();
    const Area area = model.blocks_of(cell, band.shape);
    float total[MOMENTS] = {};
    for (i32 x = area.left; x < area.left + area.shape.columns; ++x) {
      float column[MOMENTS] = {};
      for (i32 y = area.top; y < area.top + area.shape.rows; ++y) {
        const i32 block = band.shape.at(y, x);
        const float weight = band.inside[block] == side ? band.purity(block) : 0;
        if (weight == 0) continue;
        const auto [color, is_usable] = levels.read(image.values_at(y * band.step, x * band.step));
        if (!is_usable) continue;
        column[0] += weight;
        FOR_EACH_CHANNEL(c) {
          column[1 + c] += color[c] * weight;
          FOR_EACH_CHANNEL(k) if (k <= c) column[product_moment(c, k)] += color[c] * color[k] * weight;
        }
      }
      for (int moment = 0; moment < MOMENTS; ++moment) total[moment] += column[moment];
    }
    for (int moment = 0; moment < MOMENTS; ++moment)
      sums[i64(side * MOMENTS + moment) * pyramid + cell] = total[moment];
  }
}

__device__ inline float value_or_zero(const float* plane, Shape shape, i32 y, i32 x) {
  return shape.holds(y, x) ? plane[shape.at(y, x)] : 0;
}

// A blur with long tails. A block takes one moment up its pyramid and down again.
extern "C" __global__ void __launch_bounds__(THREADS)
    spread_moments(Shape base, float* sums, float* spread, i32 pyramid) {
  sums += i64(blockIdx.x) * pyramid, spread += i64(blockIdx.x) * pyramid;
  int level = 0;
  for (Shape shape = base; shape.size() > 1; shape = shape.halved(), ++level) {
    const Shape half = shape.halved();
    for (i32 cell = threadIdx.x; cell < half.size(); cell += THREADS) {
      const i32 y = cell / half.columns * 2, x = cell % half.columns * 2;
      const auto pair = [&](i32 x) {
        return value_or_zero(sums, shape, y, x) + value_or_zero(sums, shape, y + 1, x);
      };
      sums[shape.size() + cell] = pair(x) + pair(x + 1);
    }
    sums += shape.size(), spread += shape.size();
    __syncthreads();
  }
  if (threadIdx.x == 0) *spread = *sums;
  while (level-- > 0) {
    __syncthreads();
    const Shape shape = {((base.rows - 1) >> level) + 1, ((base.columns - 1) >> level) + 1};
    sums -= shape.size(), spread -= shape.size();
    for (i32 cell = threadIdx.x; cell < shape.size(); cell += THREADS) {
      const i32 y = cell / shape.columns, x = cell % shape.columns;
      const float near =
          window_sum([&](int down, int across) { return value_or_zero(sums, shape, y + down, x + across); });
      spread[cell] = near / 9 + Enlarged(shape.halved(), 2, y, x)(spread + shape.size()) * (FAR_WEIGHT / 4);
    }
  }
}

struct Gaussian {
  Color mean;
  Matrix covariance;

  __device__ Gaussian(const float* moments, i64 stride) {
    const float weight = max(moments[0], TINY);
    FOR_EACH_CHANNEL(c) mean[c] = moments[(1 + c) * stride] / weight;
    FOR_EACH_CHANNEL(c) {
      FOR_EACH_CHANNEL(k)
      covariance.rows[c][k] = moments[product_moment(c, k) * stride] / weight - mean[c] * mean[k];
    }
  }

  __device__ float variance_along(const Discriminant& line) const {
    const Color direction = line.direction;
    return dot(covariance * direction + NOISE * direction, direction) +
           LEAST_CONTRAST / square(line.contrast);
  }
};

extern "C" __global__ void fit_sides(SideModel model, const float* moments, i32 pyramid) {
  FOR_EACH_INDEX(cell, model.shape.size()) {
    const Gaussian back(moments + cell, pyramid), front(moments + i64(MOMENTS) * pyramid + cell, pyramid);
    Matrix pooled;
    FOR_EACH_CHANNEL(c) pooled.rows[c] = (back.covariance.rows[c] + front.covariance.rows[c]) / 2;
    const Matrix precision = pooled.inverse(NOISE);
    const Discriminant line(precision, front.mean - back.mean);
    Sides sides = {back.mean, front.mean, precision, {back.variance_along(line), front.variance_along(line)}};
    sides.for_each_field([&](float field, int index) { model.plane(index)[cell] = field; });
  }
}
