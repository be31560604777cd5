// Before and after the cut of an expansion move, which gpucore/segmentation/expansion/_move.py explains.
#include "segmentation/features/labeling.cuh"
#include "segmentation/features/table.cuh"

// `unary` and `bias` cover the atlas, and `terminals` an area of it.
extern "C" __global__ void write_terminals(Table<Piece> pieces, Labeling labeling, Patch<const i32> unary,
                                           const i32* bias, Patch<i32> terminals) {
  const Piece piece = pieces.row();
  const Region area = piece.within(terminals.region);
  FOR_EACH_IN_ROW(i, pieces, area.cells()) {
    const Place p = area.place(i);
    const int cell = labeling.frame.index(p), own = unary.region.index(p + piece.shift);
    i32 value = unary.values[own];
    // A tie leaves a pixel with the object that has it, or two could trade it for ever.
    if (-HARD < value && value < HARD && labeling.fallback(cell, piece.number) && labeling.held[cell] > -HARD)
      value -= labeling.held[cell] + 1;
    terminals.at(p + piece.shift) = value + bias[own];
  }
}

struct Change {
  Bounds bounds;
  u32 took_from_others, was_refused;
};

// `is_valid` says whether the solve that wrote `mask` has finished, and `earlier` is of the move before, on
// whose labels this one was built. Each is null if the host knows already.
extern "C" __global__ void apply_cut(Table<Piece> pieces, Labeling labeling, Patch<const i32> unary,
                                     const bool* mask, const i64* is_valid, const Change* earlier,
                                     Change* changes) {
  const Piece piece = pieces.row();
  Change& change = changes[pieces.index()];
  if ((is_valid && !*is_valid) || (earlier && earlier->was_refused)) {
    change.was_refused = 1;
    return;
  }
  Bounds changed{};
  FOR_EACH_IN_ROW(i, pieces, piece.window.cells()) {
    const Place p = piece.window.place(i);
    const int cell = labeling.frame.index(p), label = labeling.labels[cell];
    const int own = unary.region.index(p + piece.shift);
    if (mask[own] == (label == piece.number)) continue;
    if (mask[own] && label != 0) change.took_from_others = 1;
    labeling.labels[cell] = mask[own] ? piece.number : 0;
    if (labeling.held) labeling.held[cell] = unary.values[own];
    changed.include(p);
  }
  changed.offer_by_warp(&change.bounds);
}

// gpucore/segmentation/expansion/_cpu says what a speck is.
// It works in place: a speck touches only a solid pixel, which stays solid without it. `prior` may be null.
extern "C" __global__ void drop_specks(Table<Piece> extents, Labeling labeling, const i32* prior) {
  const Region extent = extents.row().window;
  const i32 number = extents.row().number;
  const auto is_own = [&](Place p) {
    return extent.contains(p) && labeling.labels[labeling.frame.index(p)] == number;
  };
  const auto is_solid = [&](Place p) {
    return is_own(p + Place{-1, 0, 0}) || is_own(p + Place{1, 0, 0}) || is_own(p + Place{0, -1, 0}) ||
           is_own(p + Place{0, 1, 0}) || is_own(p + Place{0, 0, -1}) || is_own(p + Place{0, 0, 1});
  };
  FOR_EACH_IN_ROW(i, extents, extent.cells()) {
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
