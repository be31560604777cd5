// What it costs to part two neighbours: see gpucore/segmentation/_arcs.py.
#pragma once
#include "pixels/region.cuh"

constexpr int MOST_DIRECTIONS = 26;

struct Direction {
  Place step;
  i32 half_capacity;  // between equal pixels
};

struct Arcs {
  Direction directions[MOST_DIRECTIONS];  // in opposite pairs
  i32 count;
  float least_share;

  // It falls nearly as exp(-exponent), by operations that round alike everywhere.
  __device__ i32 half_capacity(int direction, float exponent) const {
    float power = max(1 - exponent / 32, 0.5f);
#pragma unroll
    for (int squaring = 0; squaring < 5; ++squaring) power *= power;
    return i32(float(directions[direction].half_capacity) * (least_share + power));
  }
};
