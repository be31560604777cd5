// Before and after the cut of an expansion move, which gpucore/segmentation/expansion/_move.py explains.
#include "segmentation/features/labeling.cuh"

extern "C" __global__ void write_terminals(Labeling labeling, i32 number, Patch<const i32> unary,
                                           const i32* bias, Patch<i32> terminals) {
  FOR_EACH_INDEX(i, terminals.region.cells()) {
    const Place p = terminals.region.place(i);
    const int cell = labeling.frame.index(p), own = unary.region.index(p);
    i32 value = unary.values[own];
    // A tie leaves a pixel with the object that has it, or two could trade it for ever.
    if (-HARD < value && value < HARD && labeling.fallback(cell, number) && labeling.held[cell] > -HARD)
      value -= labeling.held[cell] + 1;
    terminals.values[i] = value + bias[own];
  }
}

struct Change {
  Bounds bounds;
  u32 took_from_others;
};

extern "C" __global__ void apply_cut(Labeling labeling, i32 number, Patch<const i32> unary, const bool* mask,
                                     Change* change) {
  Bounds changed{};
  FOR_EACH_INDEX(i, unary.region.cells()) {
    const Place p = unary.region.place(i);
    const int cell = labeling.frame.index(p), label = labeling.labels[cell];
    if (mask[i] == (label == number)) continue;
    if (mask[i] && label != 0) change->took_from_others = 1;
    labeling.labels[cell] = mask[i] ? number : 0;
    if (labeling.held) labeling.held[cell] = unary.values[i];
    changed.include(p);
  }
  changed.offer_by_warp(&change->bounds);
}
