// Converts an image of any type to features. gpucore/pixels/_features.py does the same on the host.
#include "pixels/features.cuh"

#ifndef VALUE
#define VALUE u8
#endif
using Value = VALUE;

constexpr int THREADS = 256, MOST_PIECES = 3;
constexpr double LARGEST = 1.7976931348623157e308;

struct Image {
  const Value* values;
  i32 pixels, channels;

  __device__ double at(i64 pixel, int channel) const { return double(values[pixel * channels + channel]); }
};

// A channel's row of `survey` gets every `step`th value, then the least finite value that each of the
// channel's blocks saw, then the greatest.
extern "C" __global__ void __launch_bounds__(THREADS) survey_channels(Image image, i32 step, double* survey) {
  __shared__ double lows[THREADS / WARP], highs[THREADS / WARP];
  const int parts = gridDim.x / image.channels, samples = (image.pixels + step - 1) / step;
  const int channel = blockIdx.x % image.channels, part = blockIdx.x / image.channels;
  double* row = survey + i64(channel) * (samples + 2 * parts);
  for (int i = part * THREADS + threadIdx.x; i < samples; i += parts * THREADS)
    row[i] = image.at(i * step, channel);

  double least = LARGEST, greatest = -LARGEST;
  for (int i = part * THREADS + threadIdx.x; i < image.pixels; i += parts * THREADS) {
    const double value = image.at(i, channel);
    if (fabs(value) <= LARGEST) least = min(least, value), greatest = max(greatest, value);
  }
  least = warp_min(least), greatest = warp_max(greatest);
  if (lane_index() == 0) lows[threadIdx.x / WARP] = least, highs[threadIdx.x / WARP] = greatest;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int warp = 1; warp < THREADS / WARP; ++warp)
    least = min(least, lows[warp]), greatest = max(greatest, highs[warp]);
  row[samples + part] = least, row[samples + parts + part] = greatest;
}

// One linear piece of a channel's normalisation.
struct Piece {
  double low, high, half_step;

  // NaN fails the comparison, and counts as `low`. Halving keeps the widest range finite.
  __device__ int level(double value) const {
    return value > low && high > low ? int(rint((min(value, high) / 2 - low / 2) / half_step)) : 0;
  }
};

// Takes a share of a pixel's sum from each of its channels that varies.
struct Shading {
  float share, offset, scale;
};

extern "C" __global__ void write_features(Image image, const Piece* pieces, Shading shading,
                                          Pixel* features) {
  FOR_EACH_INDEX(i, image.pixels) {
    i32 sum = 0;
    for (int first = 0; first < image.channels; first += CHANNELS) {
      Pixel pixel{};
#pragma unroll
      for (int k = 0; k < CHANNELS; ++k) {
        if (first + k >= image.channels) continue;
        const double value = image.at(i, first + k);
        for (int r = 0; r < MOST_PIECES; ++r)
          pixel.channel[k] += pieces[(first + k) * MOST_PIECES + r].level(value);
        sum += pixel.channel[k];
      }
      features[i64(first / CHANNELS) * image.pixels + i] = pixel;
    }
    const float shift = shading.offset - float(sum) * shading.share;
    for (int first = 0; shading.share > 0 && first < image.channels; first += CHANNELS) {
      Pixel pixel = features[i64(first / CHANNELS) * image.pixels + i];
#pragma unroll
      for (int k = 0; k < CHANNELS; ++k) {
        const Piece* bulk = pieces + (first + k) * MOST_PIECES;
        if (first + k < image.channels && bulk->low < bulk->high)
          pixel.channel[k] = u16(max(0.f, min((float(pixel.channel[k]) + shift) * shading.scale, 65535.f)));
      }
      features[i64(first / CHANNELS) * image.pixels + i] = pixel;
    }
  }
}
