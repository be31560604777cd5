// Merges two masks into strokes. CuPy would take seconds to compile the same steps, and wait after several.
#include "common/warp.cuh"

// Integers of that many bytes. A null one is empty.
struct Mask {
  const void* values;
  i32 bytes;

  // A negative value comes out large.
  __device__ u64 at(i64 index) const {
    if (!values) return 0;
    if (bytes == 1) return static_cast<const u8*>(values)[index];
    if (bytes == 2) return static_cast<const u16*>(values)[index];
    return bytes == 4 ? static_cast<const u32*>(values)[index] : static_cast<const u64*>(values)[index];
  }
};

struct Findings {
  i32 highest_object, highest_background;  // each up to `cap`
  i32 overlap;                             // the pixels that are in both masks
};

extern "C" __global__ void merge_masks(Mask foreground, Mask background, i64 count, i32 cap, i32* strokes,
                                       Findings* total) {
  Findings own{};
  FOR_EACH_INDEX(i, count) {
    const i32 inside = min(foreground.at(i), u64(cap)), outside = min(background.at(i), u64(cap));
    strokes[i] = inside - (outside > 0);
    own = {max(own.highest_object, inside), max(own.highest_background, outside),
           own.overlap + (inside && outside)};
  }
  own = {warp_max(own.highest_object), warp_max(own.highest_background), warp_sum(own.overlap)};
  if (lane_index() > 0) return;
  if (own.highest_object) atomicMax(&total->highest_object, own.highest_object);
  if (own.highest_background) atomicMax(&total->highest_background, own.highest_background);
  if (own.overlap) atomic_add(&total->overlap, own.overlap);
}
