// The matting Laplacian of Levin, Lischinski and Weiss on one tile, applied by window sums.
#pragma once
#include "matting/tile.cuh"

constexpr float FLAT = 3e-5, TOLERANCE = 0.004, HALF_WINDOW = 4.5;
constexpr int MOST_STEPS = 40;

// Centres the COLOR planes, and finds each window's MEAN and PRECISION.
__device__ inline void measure_windows(const Tile& tile) {
  const Color centre = color_of([&](int c) {
    return tile.total([&](Pixel pixel) { return tile(COLOR + c, pixel.at); }) / float(tile.area.shape.size());
  });
  tile.for_each([&](Pixel pixel) { tile.set_color(COLOR, pixel.at, tile.color(COLOR, pixel.at) - centre); });
  tile.for_each([&](Pixel pixel) {
    const float share = tile.share(pixel);
    const Color mean = share * tile.color_window(COLOR, pixel);
    Matrix covariance;
    FOR_EACH_CHANNEL(c) {
      const auto products = [&](i32 at) { return tile(COLOR + c, at) * tile.color(COLOR, at); };
      covariance.rows[c] = share * tile.window(pixel, products) - mean[c] * mean;
    }
    const Matrix precision = covariance.inverse(FLAT);
    tile.set_color(MEAN, pixel.at, mean);
    FOR_EACH_CHANNEL(c) tile.set_color(PRECISION + c * CHANNELS, pixel.at, precision.rows[c]);
  });
}

// Each window's best linear fit of `plane` to the colours, as SLOPE and OFFSET.
__device__ inline void fit_windows(const Tile& tile, Plane plane) {
  tile.for_each([&](Pixel pixel) {
    const float share = tile.share(pixel), mean = tile.plane_window(plane, pixel) * share;
    const Color means = tile.color(MEAN, pixel.at);
    const auto products = [&](i32 at) { return tile(plane, at) * tile.color(COLOR, at); };
    const Color covariance = share * tile.window(pixel, products) - mean * means;
    const Color slopes =
        color_of([&](int c) { return dot(tile.color(PRECISION + c * CHANNELS, pixel.at), covariance); });
    tile.set_color(SLOPE, pixel.at, slopes);
    tile(OFFSET, pixel.at) = mean - dot(slopes, means);
  });
}

// How far `plane` lies above the fits of the pixel's windows, summed.
__device__ inline float excess(const Tile& tile, Plane plane, Pixel pixel) {
  return tile(plane, pixel.at) / tile.share(pixel) - tile.plane_window(OFFSET, pixel) -
         dot(tile.color_window(SLOPE, pixel), tile.color(COLOR, pixel.at));
}

// Conjugate gradients, from the guess in ALPHA and its WEIGHT. A pixel whose SCALE is 0 is fixed.
__device__ inline void smooth(const Tile& tile) {
  measure_windows(tile);
  fit_windows(tile, ALPHA);
  bool is_far = false;
  const auto set_residual = [&](Pixel pixel, float residual) {
    const float correction = tile(SCALE, pixel.at) * residual;
    tile(RESIDUAL, pixel.at) = residual;
    is_far |= !(fabsf(correction) < TOLERANCE);
    return correction * residual;
  };
  float last_size = 1, size = tile.total([&](Pixel pixel) {
    tile(DIRECTION, pixel.at) = tile(RESPONSE, pixel.at) = 0;
    return set_residual(pixel, -excess(tile, ALPHA, pixel));
  });
  for (int step = 0; step < MOST_STEPS && __syncthreads_or(is_far); ++step) {
    const float kept = size / last_size;
    tile.for_each([&](Pixel pixel) {
      float& direction = tile(DIRECTION, pixel.at);
      direction = tile(SCALE, pixel.at) * tile(RESIDUAL, pixel.at) + direction * kept;
    });
    fit_windows(tile, DIRECTION);
    const float length = size / tile.total([&](Pixel pixel) {
      if (tile(SCALE, pixel.at) == 0) return 0.f;
      const float direction = tile(DIRECTION, pixel.at);
      const float response = excess(tile, DIRECTION, pixel) + tile(WEIGHT, pixel.at) * direction;
      tile(RESPONSE, pixel.at) = response;
      return direction * response;
    });
    is_far = false, last_size = size;
    size = tile.total([&](Pixel pixel) {
      const float alpha = tile(ALPHA, pixel.at) + length * tile(DIRECTION, pixel.at);
      const float term = set_residual(pixel, tile(RESIDUAL, pixel.at) - length * tile(RESPONSE, pixel.at));
      tile(ALPHA, pixel.at) = alpha;
      return term;
    });
  }
}
