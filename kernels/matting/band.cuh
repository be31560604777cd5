// The trimap, on blocks of `step` pixels.
#pragma once
#include "matting/levels.cuh"

constexpr int LENS_BLUR = 10;
constexpr float PURE_DEPTH = 0.9, HAIR_FEATHER = 6, UNDER_HAIR_WEIGHT = 1e-4;
// A band is under 16 blocks wide, and no distance beyond twice its width matters.
constexpr int REACH = 32;

struct Band {
  float *distances, *depths, *outwards, *inwards, *from_hair;
  bool* inside;
  Shape shape;
  i32 width, step;

  __device__ float feather() const { return max(HAIR_FEATHER, float(step)); }
  __device__ float own_width(i32 block) const { return inside[block] ? inwards[block] : outwards[block]; }

  __device__ float purity(i32 block) const {
    const float width = max(own_width(block), float(step)), share = distances[block] / width;
    const bool is_near = share < 2 || from_hair[block] < feather() + max(width, HAIR_FEATHER);
    if (!is_near || max(depths[block], share) < PURE_DEPTH) return 0;
    return square(min(share, 1.f)) * (from_hair[block] < feather() ? UNDER_HAIR_WEIGHT : 1.f);
  }

  __device__ bool is_open(i32 block) const {
    return (depths[block] < 1 && distances[block] < own_width(block) + step) || from_hair[block] <= feather();
  }
};

// `marks` is two planes: the blocks beside the cut, and those with hair.
extern "C" __global__ void mark_blocks(Image image, Band band, bool* marks) {
  const auto is_inside = [&](i32 y, i32 x) { return image.is_inside(y * band.step, x * band.step); };
  FOR_EACH_INDEX(block, band.shape.size()) {
    const i32 y = i32(block) / band.shape.columns, x = i32(block) % band.shape.columns;
    band.inside[block] = is_inside(y, x);
    band.outwards[block] = band.inwards[block] = band.width;
    marks[block] = is_beside_cut(band.shape, y, x, is_inside);
    const i32 bottom = min((y + 1) * band.step, image.area.shape.rows);
    const i32 right = min((x + 1) * band.step, image.area.shape.columns);
    bool has_hair = false;
    for (i32 row = y * band.step; image.marks.hair && row < bottom; ++row)
      for (i32 column = x * band.step; column < right; ++column)
        has_hair |= image.marks.has_hair(image.at(row, column));
    marks[band.shape.size() + block] = has_hair;
  }
}

extern "C" __global__ void measure_columns(Shape shape, const bool* marks, u8* steps) {
  FOR_EACH_INDEX(index, 2ll * shape.size()) {
    const i32 y = index % shape.size() / shape.columns;
    const bool* column = marks + index - y * shape.columns;
    steps[index] = steps_in_column(y, shape.rows, REACH, [&](i32 y) { return column[y * shape.columns]; });
  }
}

extern "C" __global__ void measure_rows(Band band, const u8* steps) {
  FOR_EACH_INDEX(block, band.shape.size()) {
    const i32 x = i32(block) % band.shape.columns;
    const auto distance = [&](const u8* row) {
      return sqrt(double(squared_distance(x, band.shape.columns, REACH, [&](i32 x) { return row[x]; })));
    };
    band.distances[block] = (float(distance(steps + block - x)) + 0.5f) * band.step;
    band.from_hair[block] = float(distance(steps + band.shape.size() + block - x) * band.step);
  }
}

// Also lists the values of the blocks that are samples, in any order.
extern "C" __global__ void measure_depths(Image image, Band band, Value* samples, i32* count) {
  const i32 radius = (band.width + band.step - 1) / band.step;
  FOR_EACH_INDEX(block, band.shape.size()) {
    const i32 y = i32(block) / band.shape.columns, x = i32(block) % band.shape.columns;
    float deepest = band.distances[block];
    for (i32 row = max(y - radius, 0); row <= min(y + radius, band.shape.rows - 1) && deepest < band.width;
         ++row)
      for (i32 column = max(x - radius, 0); column <= min(x + radius, band.shape.columns - 1); ++column) {
        const i32 other = band.shape.at(row, column);
        if (band.inside[other] == band.inside[block]) deepest = max(deepest, band.distances[other]);
      }
    band.depths[block] = min(band.distances[block] / min(deepest, float(band.width)), 1.f);
    if (band.purity(block) == 0) continue;
    Value* sample = samples + i64(atomicAdd(count, 1)) * CHANNELS;
    FOR_EACH_CHANNEL(c) sample[c] = image.values_at(y * band.step, x * band.step)[c];
  }
}

// Lists the bounds of the open blocks in each square of `side` blocks, in any order. A warp takes a square.
extern "C" __global__ void list_tiles(Band band, Shape squares, i32 side, Area* tiles, i32* count) {
  for (i32 index = thread_index() / WARP; index < squares.size(); index += thread_count() / WARP) {
    i32 top = band.shape.rows, left = band.shape.columns, bottom = 0, right = 0;
    for (i32 place = lane_index(); place < side * side; place += WARP) {
      const i32 y = index / squares.columns * side + place / side;
      const i32 x = index % squares.columns * side + place % side;
      if (band.shape.holds(y, x) && band.is_open(band.shape.at(y, x)))
        top = min(top, y), left = min(left, x), bottom = max(bottom, y + 1), right = max(right, x + 1);
    }
    top = warp_min(top), left = warp_min(left), bottom = warp_max(bottom), right = warp_max(right);
    if (lane_index() == 0 && bottom > 0)
      tiles[atomicAdd(count, 1)] = {top, left, {bottom - top, right - left}};
  }
}
