// A cut that only adds pixels to an object, or only removes them: see
// gpucore/segmentation/corrections/_cpu.py.
#include "segmentation/features/coarse_image.cuh"
#include "segmentation/features/labeling.cuh"

constexpr u8 SETTLED = 16;

struct Way {
  Labeling labeling;  // with the committed labels
  i32 number, adds;

  __device__ bool has(int pixel) const { return labeling.labels[pixel] == number; }
  __device__ bool may_change(int pixel) const { return has(pixel) != bool(adds); }
  __device__ bool is_painted(int pixel) const { return labeling.strokes[pixel] == (adds ? number : -1); }
};

extern "C" __global__ void mark_settled(Way way, CoarseImage coarse, i32* steps) {
  const Region cells = coarse.grid.cells, frame = way.labeling.frame;
  FOR_EACH_INDEX(cell, coarse.count()) {
    const Place p = cells.place(cell);
    const Region block = coarse.grid.pixels_of(p);
    if (way.may_change(middle_of(block, frame))) continue;
    coarse.marks[cell] |= SETTLED;
    bool is_open = false;
    for_each_pixel(block, frame, [&](int pixel) { is_open |= way.may_change(pixel); });
    if (is_open) continue;
    for (int axis = 0; axis < 3; ++axis) {
      const Place before = p + Place{-(axis == 0), -(axis == 1), -(axis == 2)};
      steps[axis * coarse.count() + cell] = WALL;
      if (cells.contains(before)) steps[axis * coarse.count() + cells.index(before)] = WALL;
    }
  }
}

extern "C" __global__ void mark_strokes(Way way, CoarseImage coarse, Region area) {
  FOR_EACH_INDEX(i, area.cells()) {
    const Place p = area.place(i);
    int marks = coarse.marks[coarse.grid.cells.index(p)] & ~(OWN | OTHER);
    for_each_pixel(coarse.grid.pixels_of(p), way.labeling.frame, [&](int pixel) {
      if (way.labeling.strokes[pixel] && way.may_change(pixel)) marks |= way.is_painted(pixel) ? OWN : OTHER;
    });
    coarse.marks[coarse.grid.cells.index(p)] = marks;
  }
}

struct Falloff {
  i32 near_stroke, inertia, range, reach;
};

// `bounds` gets those of the cells that changed, then of those in reach.
extern "C" __global__ void write_prior(Way way, CoarseImage coarse, Falloff falloff, i16* spatial_prior,
                                       bool* reach, Bounds* bounds) {
  Bounds changed{}, reached{};
  FOR_EACH_INDEX(cell, coarse.count()) {
    const auto near = [&](int to) { return max(falloff.range - coarse.distance(to)[cell], 0); };
    const int own = near(TO_OWN), other = near(TO_OTHER);
    const int favour = own * falloff.near_stroke / falloff.range -
                       other * other / falloff.range * falloff.near_stroke / falloff.range;
    const i16 value = (way.adds ? 1 : -1) * (favour - falloff.inertia);
    const bool is_near = coarse.distance(TO_OWN)[cell] < falloff.reach;
    if (is_near != reach[cell] || value != spatial_prior[cell])
      changed.include(coarse.grid.cells.place(cell));
    if (is_near) reached.include(coarse.grid.cells.place(cell));
    spatial_prior[cell] = value, reach[cell] = is_near;
  }
  changed.offer_by_warp(&bounds[0]), reached.offer_by_warp(&bounds[1]);
}

extern "C" __global__ void write_terminals(Way way, CoarseGrid grid, const bool* reach,
                                           Patch<const i32> unary, const i32* bias, Patch<i32> terminals) {
  FOR_EACH_INDEX(i, terminals.region.cells()) {
    const Place p = terminals.region.place(i);
    const int pixel = way.labeling.frame.index(p), own = unary.region.index(p);
    const Place cell{(p.x - grid.window.x0) / grid.factor.x, (p.y - grid.window.y0) / grid.factor.y,
                     (p.z - grid.window.z0) / grid.factor.z};
    const bool is_free = way.is_painted(pixel) || (grid.window.contains(p) && reach[grid.cells.index(cell)]);
    const i32 held = way.has(pixel) ? HARD : -HARD;
    terminals.values[i] = (is_free && way.may_change(pixel) ? unary.values[own] : held) + bias[own];
  }
}

extern "C" __global__ void apply_changes(Way way, Patch<const bool> mask, i32* labels) {
  FOR_EACH_INDEX(i, mask.region.cells()) {
    const int pixel = way.labeling.frame.index(mask.region.place(i));
    if (mask.values[i] != way.has(pixel)) labels[pixel] = way.adds ? way.number : 0;
  }
}
