// Builds one tree of merges over an image's pixels, and cuts it.
//
// In the first round every pixel joins its cheapest neighbour, over implicit edges; these first regions are
// called cells. In each later round the borders are summed and their costs updated, and two regions merge if
// each is the other's cheapest neighbour. A region goes by the number of one of its cells.
#include "forest/grid_scan.cuh"
#include "superpixels/borders.cuh"
#include "superpixels/merge_cost.cuh"
#include "superpixels/neighbour_lists.cuh"
#include "superpixels/regions.cuh"

constexpr int THREADS = 512;
constexpr u32 NEVER = 0x7f800000u;  // the bits of an infinite cost

struct Image {
  const u16* values;  // (depth, height, width, channels)
  i32 shape[3];
  i32 channels;

  __device__ i32 size() const { return shape[0] * shape[1] * shape[2]; }
  __device__ i32 stride(int axis) const { return axis == 2 ? 1 : axis == 1 ? shape[2] : shape[1] * shape[2]; }
  __device__ const u16* colour(i32 pixel) const { return values + i64(pixel) * channels; }
  __device__ i32 place(i32 pixel, int axis) const { return pixel / stride(axis) % shape[axis]; }
};

// The host reads this as 32-bit words. It starts as zeros.
struct Tally {
  i32 regions;
  u32 round, slots, is_eager, barrier;
  i32 borders[2], merges[2];  // of the latest even and odd rounds
};

struct PixelView {
  const u16* values;
  float size = 1, perimeter;

  __device__ PixelView(const Image& image, const MergeCost& cost, i32 pixel)
      : values(image.colour(pixel)), perimeter(cost.pixel_perimeter()) {}
  __device__ float mean(int channel) const { return values[channel]; }
};

// Of two that chose each other, the lower stays. Following choices from anywhere ends at such a one.
template <class Choice>
__device__ inline i32 end_of_choices(i32 from, Choice choice) {
  i32 next = choice(from);
  for (i32 beyond; (beyond = choice(next)) != from; next = beyond) from = next;
  return min(from, next);
}

__device__ inline u64 cheapest_edge(const Image& image, const MergeCost& cost, i32 pixel) {
  const PixelView own(image, cost, pixel);
  u64 cheapest = NO_EDGE;
#pragma unroll
  for (int side = 0; side < 6; ++side) {
    const int axis = side / 2, step = side % 2 ? 1 : -1;
    if (image.place(pixel, axis) == (step < 0 ? 0 : image.shape[axis] - 1)) continue;
    const i32 beside = pixel + step * image.stride(axis);
    const u32 bits = cost.bits(own, PixelView(image, cost, beside), image.channels, cost.side_areas[axis]);
    cheapest = min(cheapest, pack_edge(bits, pixel, beside));
  }
  return cheapest;
}

// The first round. Gives each pixel its cell's number, and leaves their count in the tally.
extern "C" __global__ void __launch_bounds__(THREADS)
    form_cells(Image image, MergeCost cost, Tree tree, i32* cells, i32* block_totals, Tally* tally) {
  FOR_EACH_INDEX(pixel, image.size()) {
    const u64 edge = cheapest_edge(image, cost, pixel);
    tree.record(pixel, edge_partner(edge, pixel), edge_cost(edge));
  }
  grid_barrier(&tally->barrier);
  const auto choice = [&](i32 pixel) { return tree.partners[pixel]; };
  const i32 count = grid_scan(
      image.size(), block_totals, &tally->barrier,
      [&](i32 pixel) { return i32(pixel < choice(pixel) && choice(choice(pixel)) == pixel); },
      [&](i32 pixel, i32 number) { cells[pixel] = number; });
  if (thread_index() == 0) tally->regions = count;
  FOR_EACH_INDEX(pixel, image.size()) {
    const i32 end = end_of_choices(pixel, choice);
    if (end == pixel)
      tree.keys[pixel] = u64(NEVER) << 32 | pixel;
    else
      cells[pixel] = cells[end];
  }
}

// Sums each cell's pixels and its borders. The sums and heights start as zeros.
extern "C" __global__ void measure_cells(Image image, MergeCost cost, Tree tree, const i32* cells,
                                         Regions regions, BorderTable table) {
  FOR_EACH_INDEX(pixel, image.size()) {
    const i32 cell = cells[pixel];
    if (tree.height(pixel) == NEVER) {
      regions.pixels[cell] = pixel;
      regions.roots[cell] = cell;
      regions.edges[cell] = NO_EDGE;
    } else {
      atomicMax(regions.heights + cell, tree.height(pixel));
    }
    u64* sums = regions.sums_of(cell);
    atomicAdd(sums + SIZE, 1ull);
    for (int channel = 0; channel < image.channels; ++channel)
      atomicAdd(sums + FIRST_CHANNEL + channel, u64(image.colour(pixel)[channel]));
    u64 perimeter = cost.pixel_perimeter();
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      if (image.place(pixel, axis) == 0) continue;
      const Border border = {cell, cells[pixel - image.stride(axis)], cost.side_areas[axis]};
      if (border.first == border.second)
        perimeter -= 2 * border.length;
      else
        table.add(border, regions.count);
    }
    atomicAdd(sums + PERIMETER, perimeter);
  }
}

// A grid-stride loop over the slots in use. Left alone, blocks drift so far apart in a large table that they
// no longer share what is in the cache, so they wait for each other every few strides.
template <class Visit>
__device__ inline void for_each_border(const BorderTable& table, u32* barrier, Visit visit) {
  constexpr int STRIDES_PER_WAIT = 4;
  int strides = 0;
  for (i64 first = 0; first < table.slots; first += thread_count()) {
    const i64 slot = first + thread_index();
    if (slot < table.slots && table.holds(slot)) visit(u32(slot));
    if (++strides % STRIDES_PER_WAIT == 0) grid_barrier(barrier);
  }
}

__device__ inline void add_to_tally(i32* total, i32 amount) {
  amount = block_prefix(amount).total;
  if (threadIdx.x == 0 && amount != 0) atomicAdd(total, amount);
}

// Leaves each region its cheapest edge. Returns how many borders this thread saw.
__device__ inline i32 find_cheapest_edges(const BorderTable& table, const MergeCost& cost,
                                          const Regions& regions, u32* barrier) {
  const auto lower = [&](i32 region, u64 edge) {
    if (edge < regions.edges[region]) atomicMin(regions.edges + region, edge);
  };
  i32 borders = 0;
  for_each_border(table, barrier, [&](u32 slot) {
    const Border border = table.at(slot);
    const RegionView first(regions, border.first), second(regions, border.second);
    const u32 bits = cost.bits(first, second, regions.channels, border.length);
    const u64 edge = pack_edge(bits, border.first, border.second);
    lower(border.first, edge);
    lower(border.second, edge);
    ++borders;
  });
  return borders;
}

// Merges the pairs that chose each other or, in an eager round, every region with its choice.
__device__ inline i32 merge_along_edges(const Regions& regions, const Tree& tree, bool is_eager) {
  const auto choice = [&](i32 region) { return edge_partner(regions.edges[region], region); };
  i32 merges = 0;
  FOR_EACH_INDEX(region, regions.count) {
    const u64 edge = regions.edges[region];
    if (edge == NO_EDGE) continue;
    const i32 partner = choice(region);
    if (choice(partner) == region ? region < partner : !is_eager) continue;
    const u32 above_parts = max(regions.heights[region], regions.heights[partner]) + 1;
    tree.record(regions.pixels[region], regions.pixels[partner], max(edge_cost(edge), above_parts));
    regions.roots[region] = end_of_choices(region, choice);
    ++merges;
  }
  return merges;
}

// Hands the sums of the regions that have just merged to their roots, and clears all edges.
__device__ inline void contract_sums(const Regions& regions, const Tree& tree) {
  FOR_EACH_INDEX(region, regions.count) {
    if (regions.edges[region] == NO_EDGE) continue;
    regions.edges[region] = NO_EDGE;
    const i32 root = regions.roots[region];
    if (root == region) continue;
    atomicMax(regions.heights + root, tree.height(regions.pixels[region]));
    for (int sum = 0; sum < regions.sum_count(); ++sum)
      atomicAdd(regions.sums_of(root) + sum, regions.sums_of(region)[sum]);
  }
}

// Moves the borders to the merged regions. One that now lies inside a region comes off its perimeter.
__device__ inline void contract_borders(const BorderTable& from, const BorderTable& to,
                                        const Regions& regions, u32* barrier) {
  for_each_border(from, barrier, [&](u32 slot) {
    const Border border = from.at(slot);
    from.clear(slot);
    const i32 first = regions.roots[border.first], second = regions.roots[border.second];
    if (first == second)
      atomicAdd(regions.sums_of(first) + PERIMETER, u64(-2 * i64(border.length)));
    else
      to.add({first, second, border.length}, regions.count);
  });
}

// Runs rounds until one region is left, or about `visits` slots have been visited. A round that merges less
// than one region in `stall` makes the next one eager, which at least halves them.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    merge_regions(MergeCost cost, Tree tree, Regions regions, BorderTable table, BorderTable spare, i32 stall,
                  i64 visits, Tally* tally) {
  const u32 capacity = table.slots;
  u32 round = tally->round;
  i32 left = tally->regions;
  bool is_eager = tally->is_eager;
  if (round > 0) table.slots = tally->slots;
  for (; left > 1 && visits > 0; ++round) {
    const int parity = round % 2;
    visits -= i64(table.slots) + regions.count;
    add_to_tally(tally->borders + parity, find_cheapest_edges(table, cost, regions, &tally->barrier));
    grid_barrier(&tally->barrier);
    if (thread_index() == 0) tally->borders[!parity] = tally->merges[!parity] = 0;
    add_to_tally(tally->merges + parity, merge_along_edges(regions, tree, is_eager));
    grid_barrier(&tally->barrier);
    const i32 merges = tally->merges[parity];
    is_eager = merges < left / stall;
    left -= merges;
    spare.slots = min(capacity, 2u * tally->borders[parity]);
    contract_sums(regions, tree);
    contract_borders(table, spare, regions, &tally->barrier);
    grid_barrier(&tally->barrier);
    const BorderTable emptied = table;
    table = spare;
    spare = emptied;
  }
  if (thread_index() != 0) return;
  tally->round = round;
  tally->regions = left;
  tally->is_eager = is_eager;
  tally->slots = table.slots;
}

// Labels the regions that are left after all merges whose keys are below `*limit`.
extern "C" __global__ void __launch_bounds__(THREADS)
    cut_tree(Tree tree, i32 pixels, const u64* limit, i32* labels, i32* block_totals, u32* barrier) {
  const u64 lowest_left = *limit;
  const auto has_merged = [&](i32 pixel) { return __ldg(tree.keys + pixel) < lowest_left; };
  grid_scan(
      pixels, block_totals, barrier, [&](i32 pixel) { return i32(!has_merged(pixel)); },
      [&](i32 pixel, i32 number) { labels[pixel] = number; });
  FOR_EACH_INDEX(pixel, pixels) {
    i32 root = pixel;
    while (has_merged(root)) root = __ldg(tree.partners + root);
    if (root != pixel) labels[pixel] = labels[root];
  }
}
