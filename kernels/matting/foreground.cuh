// Takes the background's share out of partly transparent pixels.
#pragma once
#include "matting/tile.cuh"

constexpr float MODEL_WEIGHT = 1.5;

struct Layers {
  Color front, back;

  // The least change to both after which they blend to `color`.
  __device__ Layers unmixed(Color color, float alpha) const {
    const float clear = 1 - alpha;
    const Color error = (color - alpha * front - clear * back) / (square(alpha) + square(clear));
    return {front + alpha * error, back + clear * error};
  }
};

// Unmixes the sides' means by ALPHA, and leaves the window sums of both weighted layers in LAYER_SUMS.
__device__ inline void sum_layers(const Tile& tile, const Scene& scene) {
  tile.for_each([&](Pixel pixel) {
    const float alpha = tile(ALPHA, pixel.at);
    const Sides sides = scene.sides(pixel);
    const Layers layers =
        Layers{sides.foreground, sides.background}.unmixed(scene.sample(pixel).color, alpha);
    const auto store = [&](int first, float weight, Color color) {
      tile(first, pixel.at) = weight;
      tile.set_color(first + 1, pixel.at, weight * color);
    };
    store(LAYERS, square(alpha), layers.front);
    store(LAYERS + LAYER_PLANES, square(1 - alpha), layers.back);
  });
  tile.for_each([&](Pixel pixel) {
    for (int plane = 0; plane < 2 * LAYER_PLANES; ++plane)
      tile(LAYER_SUMS + plane, pixel.at) = tile.plane_window(LAYERS + plane, pixel);
  });
}

// The object's own colour, after `sum_layers`.
__device__ inline Color foreground_at(const Tile& tile, const Scene& scene, Pixel pixel) {
  const auto local_average = [&](int first, Color mean) {
    return (tile.color_window(first + 1, pixel) + MODEL_WEIGHT * mean) /
           (tile.plane_window(first, pixel) + MODEL_WEIGHT);
  };
  const Sides sides = scene.sides(pixel);
  const Layers averages = {local_average(LAYER_SUMS, sides.foreground),
                           local_average(LAYER_SUMS + LAYER_PLANES, sides.background)};
  return averages.unmixed(scene.sample(pixel).color, tile(ALPHA, pixel.at)).front;
}
