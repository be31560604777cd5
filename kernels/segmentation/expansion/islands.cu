// Finds objects' islands among their coarse cells, and turns the spatial prior against them.
// `keep_supported` runs between the two kernels.
#include "segmentation/features/coarse_image.cuh"
#include "segmentation/features/labeling.cuh"

// `mask` gets the cells that hold a pixel of the object. A cell is marked OWN if a stroke or the labels
// `prior`, which may be null, agree with such a pixel, or if its spatial prior is positive.
extern "C" __global__ void reduce_object(CoarseImages all, Labeling labeling, const i32* prior,
                                         const i16* spatial_prior, bool* mask) {
  const OwnCells coarse = all.own();
  const i32 number = coarse.number;
  spatial_prior += coarse.start, mask += coarse.start;
  FOR_EACH_CELL(cell) {
    bool has_object = false, is_marked = false;
    for_each_pixel(coarse.grid.pixels_of(coarse.grid.cells.place(cell)), labeling.frame, [&](int pixel) {
      if (labeling.labels[pixel] != number) return;
      has_object = true;
      is_marked |= labeling.strokes[pixel] == number || (prior && prior[pixel] == number);
    });
    mask[cell] = has_object, coarse.marks[cell] = is_marked || spatial_prior[cell] > 0 ? OWN : 0;
  }
}

// Lowers the spatial prior to `veto` on the UNLIKELY part of `mask`, and on the cells that its pixels are
// interpolated from. `log_odds` falls by as much.
extern "C" __global__ void veto_islands(CoarseImages all, const bool* mask, i32 veto, i16* spatial_prior,
                                        i16* log_odds, Bounds* bounds) {
  const OwnCells coarse = all.own();
  mask += coarse.start, spatial_prior += coarse.start, log_odds += coarse.start;
  Bounds changed{};
  FOR_EACH_CELL(cell) {
    const Place p = coarse.grid.cells.place(cell);
    const int excess = spatial_prior[cell] - veto;
    bool is_near = false;
    for_each_near(p, coarse.grid.cells,
                  [&](int one) { is_near |= mask[one] && coarse.marks[one] & UNLIKELY; });
    if (!is_near || excess <= 0) continue;
    spatial_prior[cell] -= excess, log_odds[cell] -= excess;
    changed.include(p);
  }
  changed.offer_by_warp(&bounds[all.table.index()]);
}
