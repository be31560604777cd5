// Bounding boxes and copies in planes of object numbers. CuPy would compile a new copy kernel for each shape
// of region, in the middle of a stroke.
#include "pixels/region.cuh"

// The values that a plane may hold: those listed in rising order, or with no list, all from -1 on.
struct Values {
  const i32* listed;
  i32 count;

  __device__ int rank_of(int value) const {
    if (!listed) return value + 1;
    int low = 0, high = count - 1;
    while (low < high) {
      const int middle = (low + high) / 2;
      if (listed[middle] < value)
        low = middle + 1;
      else
        high = middle;
    }
    return low;
  }
};

// `bounds` has an entry for each of `values`.
extern "C" __global__ void find_bounds(Patch<const i32> plane, Region area, Values values, Bounds* bounds) {
  FOR_EACH_INDEX(i, area.cells()) {
    const Place p = area.place(i);
    const int value = plane.at(p);
    if (value == 0) continue;
    // Only the ends of a run along the row can extend its value's bounds.
    const Place before = p + Place{-1, 0, 0}, after = p + Place{1, 0, 0};
    if (!area.contains(before) || !area.contains(after) || plane.at(before) != value ||
        plane.at(after) != value)
      Bounds::of(p).offer_to(&bounds[values.rank_of(value)]);
  }
}

extern "C" __global__ void copy_changes(Patch<const i32> source, i32* plane, Region area, Bounds* bounds) {
  Bounds changed{};
  FOR_EACH_INDEX(i, area.cells()) {
    const Place p = area.place(i);
    const int cell = source.region.index(p);
    if (plane[cell] != source.values[cell]) plane[cell] = source.values[cell], changed.include(p);
  }
  changed.offer_by_warp(bounds);
}

// A null `source` is all zeros.
extern "C" __global__ void paste(Patch<const i32> source, Patch<i32> plane, Region area) {
  FOR_EACH_INDEX(i, area.cells()) {
    const Place p = area.place(i);
    plane.at(p) = source.values ? source.at(p) : 0;
  }
}

// `block` has unsigned integers of that many bytes.
extern "C" __global__ void crop(Patch<const i32> labels, Region area, void* block, i32 bytes) {
  FOR_EACH_INDEX(i, area.cells()) {
    const i32 label = labels.at(area.place(i));
    if (bytes == 1)
      static_cast<u8*>(block)[i] = label;
    else if (bytes == 2)
      static_cast<u16*>(block)[i] = label;
    else
      static_cast<u32*>(block)[i] = label;
  }
}
