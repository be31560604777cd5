// The residual network of a grid, and how it is divided into tiles.
#pragma once
#include "common/basics.cuh"

#ifndef NEIGHBOURS
#define NEIGHBOURS 8
#endif
#ifndef CAPACITY
#define CAPACITY i32
#endif
#define IS_VOLUME (NEIGHBOURS == 6 || NEIGHBOURS == 26)
using Capacity = CAPACITY;

constexpr int SOLVER_THREADS = 256;      // in a block
constexpr i32 UNREACHABLE = 0x3fffffff;  // the height of a cell with no path to the sink

struct Point {
  int x, y, z = 0;
  __device__ Point operator+(Point other) const { return {x + other.x, y + other.y, z + other.z}; }
};

// The largest tiles that fit 48 KB of shared memory. In a plane, a warp spans the tile's width.
constexpr bool IS_WIDE = sizeof(Capacity) == 8;
constexpr int TILE_COLUMNS = !IS_VOLUME ? WARP : NEIGHBOURS == 26 && IS_WIDE ? 4 : 8;
constexpr int TILE_ROWS = !IS_VOLUME ? (IS_WIDE ? 16 : 32) : NEIGHBOURS == 26 ? 4 : 8;
constexpr int TILE_LAYERS = !IS_VOLUME ? 1 : NEIGHBOURS == 26 || IS_WIDE ? 4 : 8;
constexpr int TILE_CELLS = TILE_COLUMNS * TILE_ROWS * TILE_LAYERS;

// Directions come in opposite pairs, in the order of gpucore/graphs/_grid.py.
__device__ constexpr int opposite(int direction) { return direction ^ 1; }
__device__ constexpr Point offset(int direction) {
  const int pair = direction / 2, sign = direction % 2 ? -1 : 1;
  if (NEIGHBOURS == 6) return {sign * (pair == 0), sign * (pair == 1), sign * (pair == 2)};
  if (NEIGHBOURS == 26) {
    const int place = 14 + pair;  // in a 3x3x3 cube, past its centre
    return {sign * (place % 3 - 1), sign * (place / 3 % 3 - 1), sign * (place / 9 - 1)};
  }
  return {sign * (pair == 1 ? 0 : pair == 3 ? -1 : 1), sign * (pair != 0)};
}

__device__ inline int direction_of(Point step) {
  int direction = 0;
#pragma unroll
  for (int k = 1; k < NEIGHBOURS; ++k)
    if (offset(k).x == step.x && offset(k).y == step.y && offset(k).z == step.z) direction = k;
  return direction;
}

__device__ inline bool in_tile(Point local) {
  return u32(local.x) < TILE_COLUMNS && u32(local.y) < TILE_ROWS &&
         (!IS_VOLUME || u32(local.z) < TILE_LAYERS);
}

// The cell with this index in a tile, row by row.
__device__ inline Point tile_cell(u32 index) {
  const u32 row = index / TILE_COLUMNS;
  return {int(index % TILE_COLUMNS), int(IS_VOLUME ? row % TILE_ROWS : row),
          int(IS_VOLUME ? row / TILE_ROWS : 0)};
}

// A tile and those around it are the bits of a mask, row by row.
constexpr int TILES_IN_MASK = IS_VOLUME ? 27 : 9;
constexpr u32 OWN_TILE = 1 << TILES_IN_MASK / 2, OWN_TILE_AND_ALL_AROUND = (1 << TILES_IN_MASK) - 1;
__device__ inline u32 tile_holding(Point local) {
  const auto third = [](int position, int size) { return (position >= 0) + (position >= size); };
  const int layer = IS_VOLUME ? third(local.z, TILE_LAYERS) : 0;
  return 1u << (9 * layer + 3 * third(local.y, TILE_ROWS) + third(local.x, TILE_COLUMNS));
}

// A block of cells or of tiles, numbered row by row. In a plane, z costs nothing.
struct Extent {
  i32 columns, rows, layers;

  __device__ int count() const { return columns * rows * (IS_VOLUME ? layers : 1); }
  __device__ bool contains(Point p) const {
    return u32(p.x) < u32(columns) && u32(p.y) < u32(rows) && (!IS_VOLUME || u32(p.z) < u32(layers));
  }
  __device__ int index(Point p) const { return ((IS_VOLUME ? p.z * rows : 0) + p.y) * columns + p.x; }
  __device__ Point point(int index) const {
    const int row = u32(index) / u32(columns);
    return {index - row * columns, IS_VOLUME ? row % rows : row, IS_VOLUME ? row / rows : 0};
  }
};

struct Network {
  Capacity* residuals;  // a plane for each direction; zero where an arc would leave the grid
  Capacity* excess;     // negative where the cell can still send that much to the sink
  i32* heights;
  u8* summarised;  // for each tile: its residuals and excess are as the last relabelling saw them
  Extent cells, tiles;

  __device__ int tile_count() const { return tiles.count(); }
  __device__ bool contains(Point p) const { return cells.contains(p); }
  __device__ int cell(Point p) const { return cells.index(p); }
  __device__ int tile_at(Point p) const {
    return tiles.index({p.x / TILE_COLUMNS, p.y / TILE_ROWS, p.z / TILE_LAYERS});
  }
  __device__ Point origin(int tile) const {
    const Point p = tiles.point(tile);
    return {p.x * TILE_COLUMNS, p.y * TILE_ROWS, p.z * TILE_LAYERS};
  }
  __device__ Capacity* plane(int direction) const { return residuals + i64(direction) * cells.count(); }
  // The same as an element of `plane`, in one instruction where the direction is a constant.
  __device__ Capacity* arc(int direction, u32 cell) const {
    return reinterpret_cast<Capacity*>(u64(residuals + cell) +
                                       u64(u32(cells.count())) * u32(direction * sizeof(Capacity)));
  }

  // The tile that bit `bit` of `mask` names around `tile`, or -1.
  __device__ int tile_around(int tile, u32 mask, int bit) const {
    if (bit >= TILES_IN_MASK || !(mask >> bit & 1)) return -1;
    const Point p = tiles.point(tile) + Point{bit % 3 - 1, bit / 3 % 3 - 1, bit / 9 - 1};
    return tiles.contains(p) ? tiles.index(p) : -1;
  }
};
