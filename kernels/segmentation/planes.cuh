// What is known of each pixel of the frame: see gpucore/segmentation/_steps.py.
#pragma once
#include "pixels/region.cuh"

constexpr i32 HARD = 1 << 28;

struct Planes {
  const i32* strokes;
  i32* labels;
  i32* held;  // the gain of the object that has the pixel; null while there is only one
  Region frame;

  // What a cell is if it is not object `number`.
  __device__ int rival(int cell, int number) const { return labels[cell] == number ? 0 : labels[cell]; }
};
