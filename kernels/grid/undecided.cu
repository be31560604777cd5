// Writes the network in which one search finds the cells whose side is certain.
//
// A cell of the sink side is certain if it reaches a deficit, and one of the source side if an excess reaches
// it, counting only amounts above `margin`. With the source side's arcs reversed, both are paths to a sink.
#include "grid/network.cuh"

extern "C" __global__ void write_search(Network solved, const bool* source_side, i64 margin, i32* residuals,
                                        i32* terminals, i32* excess) {
  const i64 cells = solved.cells.count();
  FOR_EACH_INDEX(cell, cells) {
    const Point p = solved.cells.point(cell);
    const bool side = source_side[cell];
    const bool is_certain = solved.excess[cell] > margin || solved.excess[cell] < -margin;
    terminals[cell] = excess[cell] = -i32(is_certain);
    if (is_certain) continue;
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; ++k) {
      if (!solved.contains(p + offset(k))) continue;
      const int other = solved.cell(p + offset(k));
      const Capacity residual = side ? solved.plane(opposite(k))[other] : solved.plane(k)[cell];
      residuals[k * cells + cell] = source_side[other] == side && residual > margin;
    }
  }
}
