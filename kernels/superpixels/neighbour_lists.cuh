// The first rounds of a large picture, on a list of neighbours for each region.
//
// Moving all borders from one hash table to another is most of such a round's time. Here a thread takes a
// region and gathers from its neighbours instead. That suits only short lists and merges of pairs, so the
// table takes over for the other rounds. Each kernel is launched with a thread for each item.
#pragma once
#include "forest/grid_scan.cuh"
#include "superpixels/borders.cuh"
#include "superpixels/merge_cost.cuh"
#include "superpixels/regions.cuh"

constexpr int MOST_NEIGHBOURS = 64;  // Joining two lists takes up to the square of their length.

struct __align__(8) Neighbour {
  i32 region;
  u32 length;
};

struct __align__(8) Span {
  u32 start, count;
};

// The host reads this as 32-bit words. It starts as zeros.
struct ListTally {
  u32 regions, neighbours, has_long_list;
};

// One round's lists. `live` holds the `count` regions that are left, roughly in the image's order.
struct Lists {
  i32* live;
  Neighbour* neighbours;
  i32 count;

  // Adds `region` if `is_live`, and returns where its `room` starts. The whole block must call.
  __device__ u32 append(bool is_live, i32 region, u32 room, ListTally* tally) const {
    __shared__ u32 first_place, first_start;
    const Prefix places = block_prefix(is_live), starts = block_prefix(room);
    if (threadIdx.x == 0) {
      first_place = atomicAdd(&tally->regions, u32(places.total));
      first_start = atomicAdd(&tally->neighbours, u32(starts.total));
    }
    __syncthreads();
    if (is_live) live[first_place + places.before] = region;
    return first_start + starts.before;
  }
};

// The next three kernels turn the table into lists. `spans` has an entry for each cell, and starts as zeros.
extern "C" __global__ void count_neighbours(BorderTable table, Span* spans) {
  const i64 slot = thread_index();
  if (slot >= table.slots || !table.holds(slot)) return;
  atomicAdd(&spans[table.at(slot).first].count, 1u);
  atomicAdd(&spans[table.at(slot).second].count, 1u);
}

extern "C" __global__ void place_lists(Lists lists, Span* spans, ListTally* tally) {
  const i64 region = thread_index();
  const u32 count = region < lists.count ? spans[region].count : 0;
  const u32 start = lists.append(region < lists.count, region, count, tally);
  if (region < lists.count) spans[region] = {start, 0};
  if (count > MOST_NEIGHBOURS) tally->has_long_list = true;
}

extern "C" __global__ void fill_lists(BorderTable table, Lists lists, Span* spans) {
  const i64 slot = thread_index();
  if (slot >= table.slots || !table.holds(slot)) return;
  const Border border = table.at(slot);
  Span *first = spans + border.first, *second = spans + border.second;
  const u32 in_first = first->start + atomicAdd(&first->count, 1u);
  const u32 in_second = second->start + atomicAdd(&second->count, 1u);
  lists.neighbours[in_first] = {border.second, border.length};
  lists.neighbours[in_second] = {border.first, border.length};
}

// A round is the next three kernels.
extern "C" __global__ void choose_neighbours(MergeCost cost, Regions regions, Lists lists,
                                             const Span* spans) {
  if (thread_index() >= lists.count) return;
  const i32 region = lists.live[thread_index()];
  const Span span = spans[region];
  const RegionView own(regions, region);
  u64 cheapest = NO_EDGE;
  for (u32 index = 0; index < span.count; ++index) {
    const Neighbour other = lists.neighbours[span.start + index];
    const u32 bits = cost.bits(own, RegionView(regions, other.region), regions.channels, other.length);
    cheapest = min(cheapest, pack_edge(bits, region, other.region));
  }
  regions.edges[region] = cheapest;
}

// The lower of two regions that chose each other takes the other's sums.
extern "C" __global__ void merge_pairs(Tree tree, Regions regions, Lists lists) {
  if (thread_index() >= lists.count) return;
  const i32 region = lists.live[thread_index()];
  const u64 edge = regions.edges[region];
  const i32 partner = edge_partner(edge, region);
  if (partner < region || regions.edges[partner] != edge) return;
  const u32 height = max(edge_cost(edge), max(regions.heights[region], regions.heights[partner]) + 1);
  tree.record(regions.pixels[partner], regions.pixels[region], height);
  regions.heights[region] = height;
  regions.roots[partner] = region;
  for (int sum = 0; sum < regions.sum_count(); ++sum)
    regions.sums_of(region)[sum] += regions.sums_of(partner)[sum];
}

// Each region that is left lists its parts' neighbours, once each. All edges are cleared.
extern "C" __global__ void join_lists(Regions regions, Lists from, Lists to, Span* spans, ListTally* tally) {
  i32 region = 0;
  bool is_live = false;
  Span own = {}, joined = {};
  if (thread_index() < from.count) {
    region = from.live[thread_index()];
    const i32 partner = edge_partner(regions.edges[region], region);
    regions.edges[region] = NO_EDGE;
    is_live = regions.roots[region] == region;
    if (is_live) own = spans[region];
    if (is_live && regions.roots[partner] == region) joined = spans[partner];
  }
  const u32 start = to.append(is_live, region, own.count + joined.count, tally);
  if (!is_live) return;

  Neighbour* list = to.neighbours + start;
  u32 count = 0;
  u64 inner_length = 0, seen = 0;  // `seen` is a Bloom filter, which spares most searches.
  for (u32 index = 0; index < own.count + joined.count; ++index) {
    const Neighbour old =
        from.neighbours[index < own.count ? own.start + index : joined.start + index - own.count];
    const i32 other = regions.roots[old.region];
    const u64 bit = 1ull << (u32(other) * 0x9e3779b9u >> 26);
    u32 place = seen & bit ? 0 : count;
    while (place < count && list[place].region != other) ++place;
    seen |= bit;
    if (other == region)
      inner_length += old.length;
    else if (place < count)
      list[place].length += old.length;
    else
      list[count++] = {other, old.length};
  }
  spans[region] = {start, count};
  if (inner_length > 0) regions.sums_of(region)[PERIMETER] -= inner_length;
  if (count > MOST_NEIGHBOURS) tally->has_long_list = true;
}

extern "C" __global__ void lists_to_table(Lists lists, const Span* spans, i32 cells, BorderTable table) {
  if (thread_index() >= lists.count) return;
  const i32 region = lists.live[thread_index()];
  const Span span = spans[region];
  for (u32 index = 0; index < span.count; ++index) {
    const Neighbour other = lists.neighbours[span.start + index];
    if (region < other.region) table.add({region, other.region, other.length}, cells);
  }
}
