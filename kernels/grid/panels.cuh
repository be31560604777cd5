// A plane's summary. A panel is 32x32 cells, and each of its columns is a word in every plane of bits.
#pragma once
#include "grid/search.cuh"

constexpr int PANEL_SIDE = 32, TILES_PER_PANEL = PANEL_SIDE / TILE_ROWS;

// The methods that take a word or a cell are for a whole warp, with a lane for each column.
struct Panel {
  const Network& network;
  u32* summary;
  Point place;  // among the panels

  __device__ static Extent all(const Network& network) {
    return {network.tiles.columns, (network.tiles.rows + TILES_PER_PANEL - 1) / TILES_PER_PANEL};
  }
  __device__ Panel below(int panels) const { return {network, summary, place + Point{0, panels}}; }
  __device__ bool exists() const { return all(network).contains(place); }
  __device__ int index() const { return all(network).index(place); }
  __device__ Point top_cell() const { return {place.x * PANEL_SIDE + lane_index(), place.y * PANEL_SIDE}; }
  __device__ int rows_in_grid() const {
    return network.contains(top_cell()) ? network.cells.rows - top_cell().y : 0;
  }
  __device__ u32& word(int bits) const {
    return (summary + i64(index()) * BIT_PLANES * WARP + lane_index())[bits * WARP];
  }
  // The lane's first word. Beyond the grid it is that of a spare panel, which stays empty.
  __device__ const u32* words() const {
    return summary + (u32(exists() ? index() : all(network).count()) * BIT_PLANES * WARP + lane_index());
  }

  // Its tiles from the top, or -1.
  __device__ int tile(int which) const {
    const Point p{place.x, place.y * TILES_PER_PANEL + which};
    return which < TILES_PER_PANEL && network.tiles.contains(p) ? network.tiles.index(p) : -1;
  }

  __device__ bool has_changed() const {
    bool changed = false;
#pragma unroll
    for (int i = 0; i < TILES_PER_PANEL; ++i)
      changed |= tile(i) >= 0 && !load_fresh(&network.summarised[tile(i)]);
    return changed;
  }

  __device__ Signs signs(const Capacity* plane) const {
    return column_signs<PANEL_SIDE>(plane + network.cell(top_cell()), network.cells.columns, rows_in_grid());
  }

  // Forgets all that the last search found.
  __device__ void reset(u32 sinks) const {
    word(REACHED_BITS) = word(REACHED_BITS + 1) = sinks;
    reset_heights<PANEL_SIDE>(network.heights + network.cell(top_cell()), network.cells.columns,
                              rows_in_grid(), sinks);
  }
};
