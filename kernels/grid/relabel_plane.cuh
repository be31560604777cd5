// The steps of a global relabelling in a plane: see search.cuh.
#pragma once
#include "grid/panel_window.cuh"

__device__ inline Extent all_patches(const Network& network) {
  const Extent panels = Panel::all(network);
  return {(panels.columns + 1) / PATCH_PANELS, (panels.rows + 1) / PATCH_PANELS};
}

// Four windows hold a panel. Number 0 is that of its own patch.
__device__ inline void wake_window(const SearchStep& now, const Panel& panel, int window) {
  const auto toward = [](int place, bool leaves) {
    return place / PATCH_PANELS + (!leaves ? 0 : place % 2 ? 1 : -1);
  };
  now.wake(all_patches(now.network), {toward(panel.place.x, window & 1), toward(panel.place.y, window & 2)});
}

__device__ inline void restart_panel(const SearchStep& now, const Panel& panel) {
  const bool changed = panel.has_changed();
  u32 sinks = load_fresh(&panel.word(SINK_BITS));
  if (changed) {
    const Signs signs = panel.signs(now.network.excess);
    panel.word(EXCESS_BITS) = signs.positive, panel.word(SINK_BITS) = sinks = signs.negative;
  }
  panel.reset(sinks);
  now.search.searched[panel.index()] = false;
  // An edit may have put a sink beside a panel that was cut off.
  if (lane_index() < (changed ? 4 : 1)) wake_window(now, panel, lane_index());
}

// Renews the summary where the network has changed, a warp for each plane, and starts the search at the
// sinks.
__device__ inline void summarise(const SearchStep& now) {
  constexpr int PARTS = SINK_BITS + 1;
  const Extent panels = Panel::all(now.network);
  const auto panel_of = [&](int item) {
    return Panel{now.network, now.search.summary, panels.point(item % panels.count())};
  };
  const auto wanted = [&](int item) {
    return panel_of(item).has_changed() | (item < panels.count() && load_fresh(&now.search.searched[item]));
  };
  for_each_by_warp(panels.count() * PARTS, wanted, [&](int item) {
    const Panel panel = panel_of(item);
    if (const int part = item / panels.count() - 1; part >= 0)
      panel.word(part) = panel.signs(now.network.plane(part)).positive;
    else
      restart_panel(now, panel);
  });
}

// `parity` differs between the patches that a block searches one after the other.
__device__ inline void search_patch(const SearchStep& now, SearchScratch& scratch, Point patch, int parity) {
  constexpr int PANELS = PATCH_PANELS * PATCH_PANELS;
  const Point corner{PATCH_PANELS * patch.x, PATCH_PANELS * patch.y};
  const int warp = threadIdx.x / WARP;
  // Each of the jobs after the search waits for memory, so each has a warp of its own.
  const int which = warp < PANELS ? warp : lane_index() % PANELS, part = lane_index() / PANELS;
  const Panel panel{now.network, now.search.summary,
                    corner + Point{which % PATCH_PANELS, which / PATCH_PANELS}};
  const int tile = warp == PANELS + 1 ? panel.tile(part) : -1;
  const bool is_idle = tile >= 0 && !now.active.is_raised(tile);
  Discovery* const discoveries = scratch.discoveries[parity];
  if (threadIdx.x < WINDOW_COLUMNS)
    PanelWindow().search(now, scratch, discoveries,
                         {now.network, now.search.summary, corner + Point{warp - 1, -1}});
  __syncthreads();

  const Discovery& found = discoveries[which];
  if (warp < PANELS && found.has_grown) {
    now.search.searched[panel.index()] = true;
    found.write_heights(panel, now.levels_done + 1);
  } else if (warp == PANELS) {
    if (found.has_frontier) now.note_frontier();
    if (part < (found.has_frontier ? 4 : found.has_grown)) wake_window(now, panel, part);
  } else if (tile >= 0 && found.rows_with_excess >> part * TILE_ROWS << (PANEL_SIDE - TILE_ROWS)) {
    now.note_excess();
    if (is_idle) now.active.raise_alone(tile);
  }
}
