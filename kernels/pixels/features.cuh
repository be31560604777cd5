// An image as 16-bit features, in groups of four channels: see gpucore/pixels/_features.py.
#pragma once
#include "pixels/region.cuh"

constexpr int CHANNELS = 4;

struct alignas(8) Pixel {
  u16 channel[CHANNELS];
};

struct Features {
  const Pixel* pixels;
  i32 groups;
  Region frame;

  __device__ Pixel at(int group, int cell) const { return pixels[i64(group) * frame.cells() + cell]; }

  // The squared distance between two cells' colours.
  __device__ i64 contrast(int first, int second) const {
    i64 squares = 0;
    for (int group = 0; group < groups; ++group) {
      const Pixel here = at(group, first), there = at(group, second);
#pragma unroll
      for (int i = 0; i < CHANNELS; ++i) {
        const i64 difference = int(here.channel[i]) - int(there.channel[i]);
        squares += difference * difference;
      }
    }
    return squares;
  }
};
