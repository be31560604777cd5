// What a global relabelling keeps, in a plane or in a volume.
//
// It is a breadth-first search from the sink over a summary of the network, with a bit for each cell and
// arc. Each step takes it several levels on in every patch that its frontier may enter. A block searches a
// window that reaches as many cells beyond its patch as there are levels. Nothing further off can matter,
// so the distances in the patch are exact, and blocks need not talk within a step.
#pragma once
#include "grid/worklists.cuh"

// The summary has a plane of bits for each direction (the open arcs), then these. Even and odd steps each
// read their own plane of the cells reached, and write the other.
constexpr int SINK_BITS = NEIGHBOURS, EXCESS_BITS = NEIGHBOURS + 1, REACHED_BITS = NEIGHBOURS + 2;
constexpr int BIT_PLANES = NEIGHBOURS + 4;

struct SearchFindings {
  u32 frontier_step[2];  // of even and odd steps: the last that had a frontier to start from
  u32 excess_step[2];    // likewise, the last before which excess was found
};

struct Search {
  u32* summary;
  u8* searched;  // for each panel or cube: the last search gave heights to some of its cells
  StepQueue patches;
  SearchFindings* findings;
  bool visits_all;  // With a block for each patch, that is quicker than keeping the queue.
};

// One step of a search, which `levels_done` levels precede.
struct SearchStep {
  const Network& network;
  const Search& search;
  const ActiveTiles& active;
  u32 step;
  i32 levels_done;

  __device__ int reached_before() const { return REACHED_BITS + step % 2; }
  __device__ int reached_after() const { return REACHED_BITS + (step + 1) % 2; }

  // A patch that has grown must wake itself too, which brings its other plane of reached cells up to date.
  __device__ void wake(Extent patches, Point patch) const {
    if (!search.visits_all && patches.contains(patch)) search.patches.add(patches.index(patch), step + 1);
  }
  __device__ void note_frontier() const { search.findings->frontier_step[(step + 1) % 2] = step + 1; }
  __device__ void note_excess() const { search.findings->excess_step[(step + 1) % 2] = step + 1; }
};

// The cells of a column that hold more than 0, and less, as bits.
struct Signs {
  u32 positive = 0, negative = 0;
};

// `in_grid` of the column's cells exist. It may be more than LENGTH.
template <int LENGTH>
__device__ inline Signs column_signs(const Capacity* first, i64 stride, int in_grid) {
  Signs signs;
#pragma unroll
  for (int i = 0; i < LENGTH; ++i, first += stride) {
    const Capacity value = i < in_grid ? load_fresh(first) : 0;
    signs.positive |= u32(value > 0) << i, signs.negative |= u32(value < 0) << i;
  }
  return signs;
}

template <int LENGTH>
__device__ inline void reset_heights(i32* first, i64 stride, int in_grid, u32 sinks) {
#pragma unroll 8
  for (int i = 0; i < LENGTH; ++i, first += stride)
    store_if(i < in_grid, first, sinks >> i & 1 ? 0 : UNREACHABLE);
}
