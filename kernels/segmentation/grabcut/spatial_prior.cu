// The log-odds of coarse cells from strokes, a box or a prior, and the choice of the cells that the mixtures
// learn from. gpucore/segmentation/grabcut/_cpu/__init__.py documents each kernel.
#include "segmentation/features/coarse_image.cuh"
#include "segmentation/features/one_block.cuh"

extern "C" __global__ void start_from_strokes(CoarseImages all, float nearer_stroke, Table<float> growths,
                                              i16* log_odds) {
  const OwnCells coarse = all.own();
  log_odds += coarse.start;
  const float growth = growths.row();
  FOR_EACH_CELL(cell) {
    const i32 own = coarse.distance(TO_OWN)[cell], other = coarse.distance(TO_BACKGROUND)[cell];
    const float lead = float(other - own) / float(other + own + 1);
    // Being only a little nearer counts for little: most of what is far from every stroke is background.
    log_odds[cell] = i16(((lead > 0 ? lead * lead : lead) * nearer_stroke + growth) * LOG_ODDS_UNITS);
    coarse.marks[cell] =
        with_likely(coarse.marks[cell], coarse.marks[cell] & OWN, !(coarse.marks[cell] & OWN));
  }
}

constexpr int CORE = IN_PRIOR;  // as in gpucore/segmentation/grabcut/_outline.py

struct Ellipse {
  float centre[3], inverse_radius[3];

  // From 1 at the centre, through 0 on the outline.
  __device__ float centrality(Place p) const {
    const float u = (float(p.x) - centre[0]) * inverse_radius[0],
                v = (float(p.y) - centre[1]) * inverse_radius[1],
                w = (float(p.z) - centre[2]) * inverse_radius[2];
    return max(1 - sqrtf(u * u + v * v + w * w), -1.f);
  }
};

struct Ellipses {
  Ellipse box, core;
};

extern "C" __global__ void start_from_box(CoarseImages all, Table<Ellipses> ellipses, Table<i32> outsides,
                                          float at_centre, float near_outside_penalty, i16* log_odds) {
  const OwnCells coarse = all.own();
  log_odds += coarse.start;
  const auto [box, core] = ellipses.row();
  const i32 outside = outsides.row();
  FOR_EACH_CELL(cell) {
    const float near = max(1 - float(coarse.distance(TO_BACKGROUND)[cell]) / STEP_UNITS, 0.f);
    const Place p = coarse.grid.cells.place(cell);
    const float central = box.centrality(p);
    log_odds[cell] = i16((at_centre * central - near_outside_penalty * (near * near)) * LOG_ODDS_UNITS);
    const bool is_known = coarse.marks[cell] & outside && !(coarse.marks[cell] & OWN);
    coarse.marks[cell] =
        with_likely(coarse.marks[cell], !is_known, is_known) | (core.centrality(p) > 0 ? CORE : 0);
  }
}

template <class IsMember, class Value>
__device__ inline i32 mean_of(const CoarseImage& coarse, IsMember is_member, Value value) {
  i64 sum = 0, count = 0;
  FOR_EACH_IN_BLOCK(cell, coarse.count()) {
    if (is_member(cell)) sum += value(cell), ++count;
  }
  sum = block_sum(sum), count = block_sum(count);
  return i32(sum / max(count, 1ll));
}

// Keeps LIKELY only the cells a mean deviation above their mean term, or above `sure_unary`. Those as far
// below the mean turn UNLIKELY.
extern "C" __global__ void __launch_bounds__(BLOCK)
    keep_clearest(CoarseImages all, const i32* unary, i32 sure_unary) {
  const OwnCells coarse = all.own();
  unary += coarse.start;
  const auto is_open = [&](int cell) { return (coarse.marks[cell] & (LIKELY | OWN)) == LIKELY; };
  const i32 mean = mean_of(coarse, is_open, [&](int cell) { return unary[cell]; });
  const i32 deviation = mean_of(coarse, is_open, [&](int cell) { return abs(unary[cell] - mean); });
  FOR_EACH_IN_BLOCK(cell, coarse.count()) {
    const i32 offset = unary[cell] - mean;
    if (is_open(cell) && unary[cell] <= sure_unary)
      coarse.marks[cell] = with_likely(coarse.marks[cell], offset >= deviation, offset < -deviation);
  }
}

// `certainty` is from 0 to 255. `probabilities` may be null.
extern "C" __global__ void mark_prior(CoarseImages all, Patch<const i32> labels, const u8* probabilities,
                                      i16* certainty) {
  const OwnCells coarse = all.own();
  certainty += coarse.start;
  FOR_EACH_CELL(cell) {
    const Region block = coarse.grid.pixels_of(coarse.grid.cells.place(cell));
    const int middle = middle_of(block, labels.region);
    int marks = labels.values[middle] == coarse.number ? LIKELY : UNLIKELY;
    for_each_pixel(block, labels.region, [&](int pixel) {
      marks |= labels.values[pixel] == coarse.number ? IN_PRIOR : NOT_IN_PRIOR;
    });
    coarse.marks[cell] |= marks;
    certainty[cell] = probabilities ? abs(2 * probabilities[middle] - 255) : 255;
  }
}

// The log-odds come in as the prior's certainty. They rise over `band`, or over less in a thin object.
// Afterwards ADDS and REMOVES mark the strokes that contradict the prior.
extern "C" __global__ void __launch_bounds__(BLOCK)
    start_from_prior(CoarseImages all, float nats, Table<i32> bands, i16* log_odds) {
  const OwnCells coarse = all.own();
  log_odds += coarse.start;
  const i32 band = bands.row();
  const i32 *depths = coarse.distance(TO_BACKGROUND), *gaps = coarse.distance(TO_OBJECT);
  i32 deepest = 1;
  FOR_EACH_IN_BLOCK(cell, coarse.count()) deepest = max(deepest, min(depths[cell], band));
  deepest = block_max(deepest);
  FOR_EACH_IN_BLOCK(cell, coarse.count()) {
    const float side =
        float(min(depths[cell], deepest)) / float(deepest) - float(min(gaps[cell], band)) / float(band);
    log_odds[cell] = i16(side * fabsf(side) * (float(log_odds[cell]) / 255) * (nats * LOG_ODDS_UNITS));
    const u8 marks = coarse.marks[cell] & ~(ADDS | REMOVES);
    coarse.marks[cell] =
        marks | (marks & OWN && side < -0.5f ? ADDS : 0) | (marks & OTHER && side > 0.5f ? REMOVES : 0);
  }
}

// Turns the prior round where a stroke that contradicts it arrives without crossing much of an edge.
extern "C" __global__ void overrule_prior(CoarseImages all, i32 units, i32 reach, i16* log_odds) {
  const OwnCells coarse = all.own();
  log_odds += coarse.start;
  FOR_EACH_CELL(cell) {
    const bool is_own = coarse.distance(TO_OWN)[cell] < coarse.distance(TO_OTHER)[cell];
    const int share = min(2 * (reach - coarse.distance(is_own ? TO_OBJECT : TO_BACKGROUND)[cell]), reach);
    if (share <= 0) continue;
    log_odds[cell] = (log_odds[cell] * (reach - share) + (is_own ? units : -units) * share) / reach;
    if (share == reach) coarse.marks[cell] = with_likely(coarse.marks[cell], is_own, !is_own);
  }
}

// Where a stroke arrives without crossing an edge, the unary term favours the stroke's side by `bias` at
// least.
extern "C" __global__ void spread_corrections(CoarseImages all, i32 reach, i32 bias, i32* unary) {
  const OwnCells coarse = all.own();
  unary += coarse.start;
  FOR_EACH_CELL(cell) {
    const i32 own = coarse.distance(TO_OBJECT)[cell], other = coarse.distance(TO_BACKGROUND)[cell];
    if (min(own, other) >= reach || coarse.marks[cell] & (OWN | OTHER | OUTSIDE)) continue;
    unary[cell] = own < other ? max(unary[cell], bias) : min(unary[cell], -bias);
  }
}

struct MaskUnits {
  i32 units, extra;
};

// Favours the LIKELY cells and opposes the rest, with a blur of one cell. They alone get `extra` too.
extern "C" __global__ void add_mask(CoarseImages all, Table<MaskUnits> table, i16* log_odds) {
  const OwnCells coarse = all.own();
  log_odds += coarse.start;
  const auto [units, extra] = table.row();
  const Region cells = coarse.grid.cells;
  FOR_EACH_CELL(cell) {
    int likely = 0;
    for_each_near(cells.place(cell), cells, [&](int one) { likely += (coarse.marks[one] & LIKELY) != 0; });
    log_odds[cell] += 2 * units * likely / 27 - units;
    if (coarse.marks[cell] & LIKELY) log_odds[cell] += extra * max(2 * likely - 27, 9) / 27;
  }
}

// Favours the cells that are geodesically nearer to the box's core than to its outside. Those that the sum
// favours become LIKELY.
extern "C" __global__ void add_centre_prior(CoarseImages all, float bias, float slope, Table<float> weights,
                                            i16* log_odds) {
  const OwnCells coarse = all.own();
  log_odds += coarse.start;
  const float nats = weights.row();
  if (nats == 0) return;
  FOR_EACH_CELL(cell) {
    const i32 core = coarse.distance(TO_OBJECT)[cell], outside = coarse.distance(TO_BACKGROUND)[cell];
    const float lead = float(outside - core) / float(outside + core + 1);
    log_odds[cell] += i16(max(-1.f, min((lead + bias) * slope, 1.f)) * (nats * LOG_ODDS_UNITS));
    coarse.marks[cell] = with_likely(coarse.marks[cell], log_odds[cell] > 0, log_odds[cell] <= 0);
  }
}
