// Minimum spanning forest by Borůvka rounds on an edge worklist, after ECL-MST (Fallin, Gonzalez, Seo and
// Burtscher, SC 2023). Here the rounds stay on the device, and each warp keeps a worklist of its own,
// which it compacts in place with no atomics.
#include "forest/edge_order.cuh"
#include "forest/grid_scan.cuh"
#include "forest/union_find.cuh"
#include "forest/weight_sums.cuh"

constexpr int THREADS = 1024;  // Few, large blocks make the grid barrier cheap.
constexpr int SAMPLES = 256;   // weights drawn to choose the pivot between light and heavy edges

// An edge that joined two trees when last seen, with their roots in place of its ends.
struct alignas(16) Crossing {
  i32 first, second;
  u32 edge;
  u32 weight;  // the key's upper half
};

enum Band : i32 { ALL_EDGES, LIGHT_EDGES, HEAVY_EDGES };

// The host reads this as 64-bit words.
struct Tally {
  i64 weight[2];
  i64 edge_count;
  i64 live_round[2];  // the latest even and odd rounds that found a crossing edge
  u32 pivot, barrier;
};

struct Forest {
  i32* parents;
  u64* lightest_keys;   // for each root
  u32* lightest_edges;  // for each root, where keys hold no id
  u32* chosen;          // a bit for each edge
  Crossing* crossings;
  i32* list_lengths;  // for each warp, between launches
  Tally* tally;
  // For a seeded forest, the vertices below this are anchors, one for each seed value. They choose no edge
  // and never join each other, so each one stays the root of the trees that join it.
  i32 anchors;

  __device__ bool crosses(const Crossing& crossing) const {
    return crossing.first != crossing.second && max(crossing.first, crossing.second) >= anchors;
  }

  __device__ void offer(i32 root, u64 key) const {
    if (root >= anchors && key < lightest_keys[root]) atomicMin(lightest_keys + root, key);
  }
};

// A warp's list lies in chunks of 32 that interleave with the other warps', as its share of the edges does.
struct Worklist {
  Crossing* crossings;
  i32 length;

  __device__ Crossing& operator[](i32 position) const {
    return crossings[position / WARP * thread_count() + (thread_index() - lane_index()) + position % WARP];
  }

  __device__ void append(bool wanted, const Crossing& crossing) {
    const u32 lanes = __ballot_sync(ALL_LANES, wanted);
    if (wanted) (*this)[length + __popc(lanes & ((1u << lane_index()) - 1))] = crossing;
    length += __popc(lanes);
  }
};

__device__ inline u64 key_of(const Crossing& crossing, const Edges& edges) {
  return KEY_HOLDS_ID ? u64(crossing.weight) << 32 | crossing.edge : edges.key(crossing.edge);
}

// Keeps the lanes' edges that cross, and offers each to both of its trees. Where a whole warp holds edges of
// one tree, as it does at a vertex of high degree, it makes a single offer; otherwise each thread does.
__device__ inline void keep_and_offer(const Crossing& crossing, const Edges& edges, const Forest& forest,
                                      Worklist& list) {
  const bool crosses = forest.crosses(crossing);
  list.append(crosses, crossing);
  const u64 key = crosses ? key_of(crossing, edges) : NO_KEY;
  if (crosses) forest.offer(crossing.second, key);
  const i32 leading = __shfl_sync(ALL_LANES, crossing.first, 0);
  if (__all_sync(ALL_LANES, crosses && crossing.first == leading)) {
    const u64 lightest = warp_min(key);
    if (lane_index() == 0) forest.offer(leading, lightest);
  } else if (crosses) {
    forest.offer(crossing.first, key);
  }
}

// Fills the worklist with the band's edges. Most heavy edges lie inside a tree by now, and never enter.
__device__ inline void fill_worklist(Band band, const Edges& edges, const Forest& forest, Worklist& list) {
  const u32 pivot = band == ALL_EDGES ? 0 : forest.tally->pivot;
  const u64 pivot_key = edges.key(pivot);
  list.length = 0;
  for (i64 edge = thread_index(); edge - lane_index() < edges.count; edge += thread_count()) {
    Crossing crossing = {};
    if (edge < edges.count) {
      const i32 tail = __ldg(edges.tails + edge), head = __ldg(edges.heads + edge);
      const u64 key = edges.key(edge);
      if (band == ALL_EDGES || precedes(key, edge, pivot_key, pivot) == (band == LIGHT_EDGES))
        crossing = {tail, head, u32(edge), u32(key >> 32)};
      if (band == HEAVY_EDGES || forest.anchors > 0) {
        crossing.first = forest.parents[crossing.first];
        crossing.second = forest.parents[crossing.second];
      }
    }
    keep_and_offer(crossing, edges, forest, list);
  }
}

// Drops the edges that the last round put inside a tree.
__device__ inline void filter_edges(const Edges& edges, const Forest& forest, Worklist& list) {
  const i32 length = list.length;
  list.length = 0;
  for (i32 position = lane_index(); position - lane_index() < length; position += WARP) {
    Crossing crossing = {};
    if (position < length) {
      crossing = list[position];
      crossing.first = find_root(forest.parents, crossing.first);
      crossing.second = find_root(forest.parents, crossing.second);
    }
    keep_and_offer(crossing, edges, forest, list);
  }
}

// For keys that hold no id: of a tree's lightest edges, finds the earliest.
__device__ inline void settle_ties(const Edges& edges, const Forest& forest, const Worklist& list) {
  const auto offer = [&](i32 root, u64 key, u32 edge) {
    if (root >= forest.anchors && key == forest.lightest_keys[root] && edge < forest.lightest_edges[root])
      atomicMin(forest.lightest_edges + root, edge);
  };
  for (i32 position = lane_index(); position < list.length; position += WARP) {
    const Crossing crossing = list[position];
    const u64 key = edges.key(crossing.edge);
    offer(crossing.first, key, crossing.edge);
    offer(crossing.second, key, crossing.edge);
  }
}

// Each tree takes its lightest edge, and clears its offers for the next round.
__device__ inline void join(const Edges& edges, const Forest& forest) {
  FOR_EACH_INDEX(root, edges.vertex_count) {
    const u32 edge = KEY_HOLDS_ID ? u32(forest.lightest_keys[root]) : forest.lightest_edges[root];
    if (edge == NO_EDGE) continue;
    forest.lightest_keys[root] = NO_KEY;
    if (!KEY_HOLDS_ID) forest.lightest_edges[root] = NO_EDGE;
    if (unite(forest.parents, __ldg(edges.tails + edge), __ldg(edges.heads + edge)))
      atomicOr(forest.chosen + edge / 32, 1u << edge % 32);
  }
}

// Takes as the pivot the sampled edge that `light_edges` of all edges are expected to precede.
__device__ inline void choose_pivot(const Edges& edges, i32 light_edges, Tally& tally) {
  __shared__ u64 keys[SAMPLES];
  const auto sample = [&](int index) { return u32(i64(edges.count) * index / SAMPLES); };
  const int own = threadIdx.x;
  if (own < SAMPLES) keys[own] = edges.key(sample(own));
  __syncthreads();
  if (own >= SAMPLES) return;
  int rank = 0;
  for (int other = 0; other < SAMPLES; ++other)
    rank += keys[other] < keys[own] || (keys[other] == keys[own] && other < own);
  if (rank == (i64(light_edges) * SAMPLES + edges.count - 1) / edges.count) tally.pivot = sample(own);
}

// Makes each vertex a tree. `light_edges` is zero, or at most half of the edges. If there are anchors,
// `seeds` names one, or none by 0, for each vertex after them.
extern "C" __global__ void __launch_bounds__(THREADS)
    start_trees(Edges edges, Forest forest, i32 light_edges, const u16* seeds) {
  if (thread_index() == 0) *forest.tally = {{0, 0}, 0, {-1, -1}, 0, 0};
  if (blockIdx.x == 0 && light_edges > 0) choose_pivot(edges, light_edges, *forest.tally);
  FOR_EACH_INDEX(vertex, edges.vertex_count) {
    const i32 seed = seeds && vertex >= forest.anchors ? seeds[vertex - forest.anchors] : 0;
    forest.parents[vertex] = seed != 0 ? seed : vertex;
    forest.lightest_keys[vertex] = NO_KEY;
    if (!KEY_HOLDS_ID) forest.lightest_edges[vertex] = NO_EDGE;
  }
  FOR_EACH_INDEX(word, (edges.count + 31ll) / 32) forest.chosen[word] = 0;
}

// Runs the rounds from `round` up to `end_round`, or until no edge of the band crosses. Round numbers rise
// from band to band; `is_first` says that this is the band's first launch.
extern "C" __global__ void __launch_bounds__(THREADS)
    run_rounds(Edges edges, Forest forest, Band band, bool is_first, i32 round, i32 end_round) {
  Tally& tally = *forest.tally;
  i32& kept_length = forest.list_lengths[thread_index() / WARP];
  Worklist list = {forest.crossings, is_first ? 0 : kept_length};
  for (; round < end_round; ++round, is_first = false) {
    if (is_first)
      fill_worklist(band, edges, forest, list);
    else
      filter_edges(edges, forest, list);
    if (__syncthreads_or(list.length) && threadIdx.x == 0) tally.live_round[round % 2] = round;
    grid_barrier(&tally.barrier);
    if (tally.live_round[round % 2] != round) return flatten(forest.parents, edges.vertex_count);
    if (!KEY_HOLDS_ID) {
      settle_ties(edges, forest, list);
      grid_barrier(&tally.barrier);
    }
    join(edges, forest);
    grid_barrier(&tally.barrier);
  }
  if (lane_index() == 0) kept_length = list.length;
}

// Lists the chosen edges in rising order, sums their weights, and numbers the trees. Integer weights
// are summed into the tally, and floats into `float_sums`.
extern "C" __global__ void __launch_bounds__(THREADS)
    collect_forest(Edges edges, Forest forest, i32* forest_edges, i32* labels, double* float_sums) {
  Tally& tally = *forest.tally;
  i32* block_totals = forest.list_lengths;
  const i32 count = grid_scan((edges.count + 31ll) / 32, block_totals, &tally.barrier,
                              [&](i64 word) { return __popc(forest.chosen[word]); },
                              [&](i64 word, i32 place) {
                                for (u32 bits = forest.chosen[word]; bits != 0; bits &= bits - 1)
                                  forest_edges[place++] = word * 32 + __ffs(bits) - 1;
                              });
  if (thread_index() == 0) tally.edge_count = count;
  if (float_sums)
    add_floats(edges.weights, forest_edges, count, float_sums);
  else
    add_integers(edges.weights, forest_edges, count, tally.weight);
  grid_scan(
      edges.vertex_count, block_totals, &tally.barrier,
      [&](i64 vertex) { return i32(forest.parents[vertex] == vertex); },
      [&](i64 root, i32 number) { labels[root] = number; });
  FOR_EACH_INDEX(vertex, edges.vertex_count) {
    const i32 root = forest.parents[vertex];
    if (root != vertex) labels[vertex] = labels[root];
  }
}

// Gives each vertex after the anchors the anchor of its tree, or 0 if that has none.
extern "C" __global__ void read_anchors(Edges edges, Forest forest, u16* claims) {
  FOR_EACH_INDEX(vertex, edges.vertex_count - forest.anchors) {
    const i32 root = forest.parents[forest.anchors + vertex];
    claims[vertex] = root < forest.anchors ? root : 0;
  }
}
