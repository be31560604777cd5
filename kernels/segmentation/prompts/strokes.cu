// Merges two masks into strokes. CuPy would take seconds to compile the same steps, before the first result.
#include "common/basics.cuh"

// The masks hold 0 and 1, and a null one is empty. `overlap` counts the pixels that are in both.
extern "C" __global__ void merge_masks(const u8* foreground, const u8* background, i64 count, i32* strokes,
                                       i64* overlap) {
  FOR_EACH_INDEX(i, count) {
    const int inside = foreground && foreground[i], outside = background && background[i];
    strokes[i] = inside - outside;
    if (inside && outside) atomic_add(overlap, i64(1));
  }
}
