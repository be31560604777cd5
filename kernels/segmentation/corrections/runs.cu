// Decodes a plane from its runs: see gpucore/segmentation/corrections/_runs.py.
#include "common/basics.cuh"

// `runs` has the starts of `count` runs, and then their values.
extern "C" __global__ void write_runs(const i32* runs, i32 count, i32 first, i32 end, i32* plane) {
  FOR_EACH_INDEX(i, end - first) {
    int low = 0, high = count - 1;
    while (low < high) {
      const int middle = (low + high + 1) / 2;
      if (runs[middle] <= first + i)
        low = middle;
      else
        high = middle - 1;
    }
    plane[first + i] = runs[count + low];
  }
}
