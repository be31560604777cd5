// gpucore/segmentation/expansion/_specks.py says what a speck is.
#include "segmentation/features/labeling.cuh"

// It works in place: a speck touches only a solid pixel, which stays solid without it. `prior` may be null.
extern "C" __global__ void drop_specks(Labeling labeling, const i32* prior, i32 number, Region extent) {
  const auto is_own = [&](Place p) {
    return extent.contains(p) && labeling.labels[labeling.frame.index(p)] == number;
  };
  const auto is_solid = [&](Place p) {
    return is_own(p + Place{-1, 0, 0}) || is_own(p + Place{1, 0, 0}) || is_own(p + Place{0, -1, 0}) ||
           is_own(p + Place{0, 1, 0}) || is_own(p + Place{0, 0, -1}) || is_own(p + Place{0, 0, 1});
  };
  FOR_EACH_INDEX(i, extent.cells()) {
    const Place p = extent.place(i);
    const int cell = labeling.frame.index(p);
    if (!is_own(p) || is_solid(p) || labeling.strokes[cell] || (prior && prior[cell] == number)) continue;
    int touched = 0, solid = 0;  // `touched` counts the pixel too.
    for (int k = 0; k < 27; ++k) {
      const Place q = p + Place{k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
      if (is_own(q)) ++touched, solid += is_solid(q);
    }
    if (touched <= 2 && touched == solid + 1) labeling.labels[cell] = 0;
  }
}
