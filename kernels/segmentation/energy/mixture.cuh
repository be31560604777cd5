// Gaussian mixtures. The CPU backend does every operation here in the same order and precision, so that both
// round alike. That rules out library functions such as log.
#pragma once
#include "pixels/features.cuh"

constexpr int COMPONENTS = 8;
constexpr int PAIRS = CHANNELS * (CHANNELS + 1) / 2;
constexpr float UNUSED = 1e30f;  // the cost of a component with no samples

__device__ constexpr int pair(int row, int column) { return row * (row + 1) / 2 + column; }

// One component over one group of channels.
struct Gaussian {
  float mean[CHANNELS];
  float factor[PAIRS];  // of the covariance, by Cholesky, with the diagonal inverted
  float constant;

  __device__ float cost(Pixel pixel) const {
    float whitened[CHANNELS], squares = 0;
#pragma unroll
    for (int i = 0; i < CHANNELS; ++i) {
      float rest = float(pixel.channel[i]) - mean[i];
#pragma unroll
      for (int j = 0; j < i; ++j) rest -= factor[pair(i, j)] * whitened[j];
      whitened[i] = rest * factor[pair(i, i)];
      squares += whitened[i] * whitened[i];
    }
    return constant + 0.5f * squares;
  }
};

struct Likeliest {
  int component;
  float cost;
};

// `mixture` has a Gaussian for each group and component, in that order.
__device__ inline Likeliest likeliest(const Gaussian* mixture, int components, const Features& features,
                                      int cell) {
  Likeliest best{0, UNUSED};
  for (int component = 0; component < components; ++component) {
    float cost = 0;
    for (int group = 0; group < features.groups; ++group)
      cost += mixture[group * COMPONENTS + component].cost(features.at(group, cell));
    if (cost < best.cost) best = {component, cost};
  }
  return best;
}

// Integer sums, which do not depend on the order in which samples are added. All but the first are weighted.
struct Moments {
  i64 samples, count, sums[CHANNELS], products[PAIRS];

  __device__ double mean(int i) const { return double(sums[i]) / double(count); }
  __device__ double covariance(int i, int j) const {
    return double(products[pair(i, j)]) / double(count) - mean(i) * mean(j);
  }
};

__device__ inline double natural_log(double value) {
  int exponent;
  const double mantissa = frexp(value, &exponent), z = (mantissa - 1) / (mantissa + 1), z2 = z * z;
  return exponent * 0.6931471805599453 + 2 * z * (1 + z2 * (1.0 / 3 + z2 * (1.0 / 5 + z2 * (1.0 / 7))));
}

// `share` is the component's weight in the mixture.
__device__ inline Gaussian estimate(const Moments& moments, double share, double variance_floor,
                                    double few_samples) {
  Gaussian gaussian{};
  gaussian.constant = UNUSED;
  if (moments.count == 0) return gaussian;
  const double widening = 1 + few_samples / double(moments.samples);
  double lower[PAIRS], volume = 1;
#pragma unroll
  for (int i = 0; i < CHANNELS; ++i) {
    gaussian.mean[i] = float(moments.mean(i));
    // An unused slot is all zeros, and must cost the same in every component.
    const double floor = moments.sums[i] ? variance_floor * widening : variance_floor;
#pragma unroll
    for (int j = 0; j <= i; ++j) {
      double rest = moments.covariance(i, j);
#pragma unroll
      for (int k = 0; k < j; ++k) rest -= lower[pair(i, k)] * lower[pair(j, k)];
      lower[pair(i, j)] = j < i ? rest / lower[pair(j, j)] : sqrt(rest + floor);
      gaussian.factor[pair(i, j)] = float(j < i ? lower[pair(i, j)] : 1 / lower[pair(i, j)]);
    }
    volume *= lower[pair(i, i)];
  }
  gaussian.constant = float(natural_log(volume / share));
  return gaussian;
}
