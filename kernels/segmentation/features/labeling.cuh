// The state of every pixel during expansion moves.
#pragma once
#include "pixels/region.cuh"

constexpr i32 HARD = 1 << 28;  // the unary term under a stroke

struct Labeling {
  const i32* strokes;
  i32* labels;
  i32* held;  // the unary term of the object that has the pixel; null while there is only one
  Region frame;

  // The label that a pixel takes if a move does not give it to object `number`.
  __device__ int fallback(int cell, int number) const { return labels[cell] == number ? 0 : labels[cell]; }
};
