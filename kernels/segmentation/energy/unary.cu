// The unary term, of pixels and of coarse cells: see gpucore/segmentation/energy/_unary.py.
#include "segmentation/energy/mixture.cuh"
#include "segmentation/features/coarse_image.cuh"
#include "segmentation/features/labeling.cuh"

// The two cells whose middles are on either side of a pixel, along one axis.
struct Between {
  int before, after;
  float share;

  __device__ Between(int pixel, int factor, int cells) {
    const float at = max(0.f, min((float(pixel) + 0.5f) / float(factor) - 0.5f, float(cells - 1)));
    before = int(at), after = min(before + 1, cells - 1), share = at - float(before);
  }
  template <class Value>
  __device__ float blend(Value value) const {
    const float first = value(before);
    return share == 0 ? first : first + (value(after) - first) * share;
  }
};

struct DataTerm {
  const Gaussian* mixtures;  // of the background, then of the object; null if there is no data term
  float most_costs[2], most_log_odds, weight;

  __device__ float nats(const Features& features, int cell) const {
    if (!mixtures) return 0;
    const auto cost = [&](int side) {
      return min(likeliest(mixtures + side * features.groups * COMPONENTS, COMPONENTS, features, cell).cost,
                 most_costs[side]);
    };
    return max(-most_log_odds, min(cost(0) - cost(1), most_log_odds)) * weight;
  }
};

struct UnaryTerm {
  Region region;  // where the object may be, besides under its strokes
  CoarseGrid grid;
  float units_per_nat;
  const i16* spatial_prior;
  DataTerm data;

  __device__ i32 value(const Features& features, int cell, float prior) const {
    return i32((data.nats(features, cell) + prior / LOG_ODDS_UNITS) * units_per_nat);
  }

  // Linear between the middles of the cells.
  __device__ float spatial_prior_at(Place p) const {
    const Between xs(p.x - grid.window.x0, grid.factor.x, grid.cells.x1),
        ys(p.y - grid.window.y0, grid.factor.y, grid.cells.y1),
        zs(p.z - grid.window.z0, grid.factor.z, grid.cells.z1);
    return xs.blend([&](int x) {
      return ys.blend([&](int y) {
        return zs.blend([&](int z) { return float(spatial_prior[grid.cells.index({x, y, z})]); });
      });
    });
  }
};

extern "C" __global__ void write_coarse_unary(CoarseImages all, Table<UnaryTerm> terms, i32* unary) {
  const OwnCells coarse = all.own();
  const UnaryTerm term = terms.row();
  FOR_EACH_CELL(cell) {
    if (coarse.marks[cell] & (OWN | OTHER | OUTSIDE))
      unary[coarse.start + cell] = coarse.marks[cell] & OWN ? HARD : -HARD;
    else
      unary[coarse.start + cell] = term.value(coarse.means, cell, term.spatial_prior[cell]);
  }
}

// `stale` is an area of the atlas, which `unary` covers.
extern "C" __global__ void write_unary(Table<Piece> pieces, Table<UnaryTerm> terms, Features features,
                                       Labeling labeling, Region stale, Patch<i32> unary) {
  const Piece piece = pieces.row();
  const UnaryTerm term = terms.row();
  const Region area = piece.within(stale);
  FOR_EACH_IN_ROW(i, pieces, area.cells()) {
    const Place p = area.place(i);
    const int cell = labeling.frame.index(p), stroke = labeling.strokes[cell];
    i32 value = stroke == piece.number ? HARD : -HARD;
    if (stroke == 0 && term.region.contains(p)) value = term.value(features, cell, term.spatial_prior_at(p));
    unary.at(p + piece.shift) = value;
    if (labeling.held && labeling.labels[cell] == piece.number) labeling.held[cell] = value;
  }
}

struct Influence {
  float nats;
  i32 range, has_fitted;
};

// `fitted` is each cell's nearness to the strokes that the coarse answer was fitted to. It is written here
// unless `has_fitted`. `bounds` gets those of the cells that changed, then of those that favour the object.
extern "C" __global__ void add_stroke_influence(CoarseImages all, Influence influence, const i16* log_odds,
                                                i16* fitted, i16* spatial_prior, Bounds* bounds) {
  const OwnCells coarse = all.own();
  log_odds += coarse.start, fitted += coarse.start, spatial_prior += coarse.start;
  bounds += 2 * all.table.index();
  Bounds changed{}, favoured{};
  FOR_EACH_CELL(cell) {
    const auto near = [&](int to) { return max(influence.range - coarse.distance(to)[cell], 0); };
    const int own = near(TO_OWN), other = near(TO_OTHER), nearness = own - other;
    if (!influence.has_fitted) fitted[cell] = nearness;
    // The clamp lets an erased stroke lose its influence without turning it round.
    const int fresh = max(min(nearness, 0), min(nearness - fitted[cell], max(nearness, 0)));
    const float share = float(own * own - other * other) / float(influence.range * influence.range) +
                        float(fresh) / float(influence.range);
    const i16 value = log_odds[cell] + i16(share * (influence.nats * LOG_ODDS_UNITS));
    if (value != spatial_prior[cell]) changed.include(coarse.grid.cells.place(cell));
    if (value > 0) favoured.include(coarse.grid.cells.place(cell));
    spatial_prior[cell] = value;
  }
  changed.offer_by_warp(&bounds[0]), favoured.offer_by_warp(&bounds[1]);
}
