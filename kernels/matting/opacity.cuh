// Opacity in one tile: a guess from each pixel's colour, then made to follow the image's fine detail.
#pragma once
#include "matting/laplacian.cuh"

constexpr float MIXED_ODDS = 2, MIXED_VARIANCE = 0.08, USUAL_MISFIT = 1.5, MOST_RATIO = 22000;
constexpr float GUESS_WEIGHT = 0.02, LEAST_VARIANCE = 0.005, TWO_PI = 6.283185307179586;
constexpr double SNAP = 0.015;

// Blocks of more than half the narrowest band are too coarse for it, so pixels are measured near the cut.
__device__ inline bool needs_exact_distances(const Band& band) { return 2 * band.step > LENS_BLUR; }

// The first pass of that distance transform, which leaves its steps in RESPONSE.
__device__ inline void measure_tile_columns(const Tile& tile, const Scene& scene) {
  const auto is_inside = [&](i32 y, i32 x) { return scene.image.is_inside(scene.top + y, scene.left + x); };
  tile.for_each([&](Pixel pixel) {
    tile(RESIDUAL, pixel.at) = is_beside_cut(tile.area.shape, pixel.y, pixel.x, is_inside);
  });
  tile.for_each([&](Pixel pixel) {
    const auto is_marked = [&](i32 y) {
      return tile(RESIDUAL, pixel.at + (y - pixel.y) * tile.pitch()) != 0;
    };
    tile(RESPONSE, pixel.at) = steps_in_column(pixel.y, tile.area.shape.rows, LENS_BLUR, is_marked);
  });
}

__device__ inline float depth_at(const Tile& tile, const Scene& scene, Pixel pixel, bool is_inside) {
  const Band& band = scene.band;
  const Enlarged enlarged(band.shape, band.step, scene.top + pixel.y, scene.left + pixel.x);
  float depth = enlarged(band.depths);
  if (band.step > 1) {
    float distance = enlarged(band.distances);
    if (needs_exact_distances(band)) {
      const auto steps = [&](i32 x) { return tile(RESPONSE, pixel.at + x - pixel.x); };
      const float exact = sqrtf(squared_distance(pixel.x, tile.area.shape.columns, LENS_BLUR, steps)) + 0.5f;
      distance = exact < LENS_BLUR ? exact : max(distance, float(LENS_BLUR));
    }
    depth = clip(distance / enlarged(is_inside ? band.inwards : band.outwards), depth, 1.f);
  }
  return min(depth, enlarged(band.from_hair) / band.feather());
}

__device__ inline float capped_exp(float power) {
  const float small = min(power, 40.f) / 256;
  float result = 1 + small * (1 + small / 2);
  for (int doubling = 0; doubling < 8; ++doubling) result *= result;
  return result;
}

struct Guess {
  float mean, variance;
};

__device__ inline Guess guess_opacity(Color color, bool is_inside, float depth, const Sides& sides) {
  const auto [along, misfit] = sides.position_of(color);
  const float position = clip(along, 0.f, 1.f), doubt = 1 + misfit / USUAL_MISFIT, mask = is_inside;
  const float of_background = sides.variances[0] * doubt, of_object = sides.variances[1] * doubt;
  const float as_masked = is_inside ? of_object : of_background;
  const float as_mixed = square(position) * of_object + square(1 - position) * of_background;

  const float ratio =
      capped_exp(square(position - mask) / (2 * as_masked)) / sqrtf(1 + 1 / (TWO_PI * as_masked));
  const float odds = MIXED_ODDS * square(square(1 - depth)) * min(ratio, MOST_RATIO),
              chance = odds / (1 + odds);

  const float trust = MIXED_VARIANCE / (MIXED_VARIANCE + as_mixed), shift = (position - mask) * trust;
  return {mask + chance * shift, chance * (trust * as_mixed + (1 - chance) * square(shift))};
}

// Leaves it in ALPHA.
__device__ inline void estimate_opacity(const Tile& tile, const Scene& scene) {
  if (needs_exact_distances(scene.band)) measure_tile_columns(tile, scene);
  tile.for_each([&](Pixel pixel) {
    const auto [color, is_usable] = scene.sample(pixel);
    const Marks& marks = scene.image.marks;
    const bool is_inside = marks.mask[scene.place(pixel)];
    const bool is_fixed = !is_usable || marks.is_stroked(scene.place(pixel));
    const float depth = is_fixed ? 1 : depth_at(tile, scene, pixel, is_inside);
    const Guess guess = guess_opacity(color, is_inside, depth, scene.sides(pixel));
    const float weight = GUESS_WEIGHT / (guess.variance + LEAST_VARIANCE);
    tile.set_color(COLOR, pixel.at, color);
    tile(ALPHA, pixel.at) = guess.mean;
    tile(WEIGHT, pixel.at) = weight;
    tile(SCALE, pixel.at) = depth < 1 ? 1 / (weight + HALF_WINDOW) : 0;
  });
  smooth(tile);
  tile.for_each([&](Pixel pixel) {
    float& alpha = tile(ALPHA, pixel.at);
    alpha = alpha < float(SNAP) ? 0 : alpha > float(1 - SNAP) ? 1 : alpha;
  });
}
