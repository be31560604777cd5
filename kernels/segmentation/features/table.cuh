// How many objects share one launch: see gpucore/segmentation/features/_tables.py.
#pragma once
#include "pixels/region.cuh"

constexpr u32 FEW_ROWS = 8;

// A row for each object. The rows divide the launch's blocks equally among them.
template <class Row>
struct Table {
  const Row* rows;  // null if they are few, and so need no copy to the device
  i64 count;
  Row few[FEW_ROWS];

  __device__ int parts() const { return gridDim.x / u32(count); }
  __device__ int part() const { return blockIdx.x % parts(); }
  __device__ int index() const { return blockIdx.x / parts(); }
  __device__ Row row() const {
    Row own = few[index() % FEW_ROWS];
    if (rows) own = rows[index()];
    return own;
  }
};

// The threads of a row's blocks share the indices below `count`.
#define FOR_EACH_IN_ROW(index, table, count)                                                          \
  for (int index = (table).part() * blockDim.x + threadIdx.x, stride_ = (table).parts() * blockDim.x; \
       index < (count); index += stride_)

// An object's window, and the step from a place in it to the same place in the atlas.
struct Piece {
  i32 number;
  Region window;
  Place shift;

  // The part of the window that lies in an area of the atlas.
  __device__ Region within(const Region& area) const {
    return window.clipped({area.x0 - shift.x, area.y0 - shift.y, area.z0 - shift.z, area.x1 - shift.x,
                           area.y1 - shift.y, area.z1 - shift.z});
  }
};
