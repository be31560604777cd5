// Draws a sketch from the image and the prompts, and measures distances and borders on it.
#include "segmentation/arcs.cuh"
#include "pixels/features.cuh"
#include "segmentation/sketch.cuh"

__device__ inline int middle_of(const Region& block, const Region& frame) {
  return frame.index({(block.x0 + block.x1) / 2, (block.y0 + block.y1) / 2, (block.z0 + block.z1) / 2});
}

// Gives each cell the mean of its pixels, its middle pixel, and its first marks. `with_texture`, the last
// slot of the mean gets the pixels' root mean square distance from it.
extern "C" __global__ void reduce_image(Features features, Sketch sketch, Region inside, i32 with_texture,
                                        Pixel* means, Pixel* middles) {
  const Region cells = sketch.layout.cells;
  FOR_EACH_INDEX(cell, sketch.count()) {
    const Place p = cells.place(cell);
    const Region block = sketch.layout.pixels_of(p);
    i64 squares = 0;
    for (int group = 0; group < features.groups; ++group) {
      i64 sums[CHANNELS] = {};
      for_each_pixel(block, features.frame, [&](int pixel) {
        const Pixel color = features.at(group, pixel);
#pragma unroll
        for (int i = 0; i < CHANNELS; ++i) {
          sums[i] += color.channel[i];
          squares += u32(color.channel[i]) * color.channel[i];
        }
      });
      Pixel mean;
#pragma unroll
      for (int i = 0; i < CHANNELS; ++i) {
        const i64 level = mean.channel[i] = sums[i] / block.cells();
        squares -= level * (2 * sums[i] - block.cells() * level);
      }
      if (with_texture && group == features.groups - 1)
        mean.channel[CHANNELS - 1] = min(i32(sqrt(double(squares / block.cells()))), 0xffff);
      means[group * sketch.count() + cell] = mean;
      middles[group * sketch.count() + cell] = features.at(group, middle_of(block, features.frame));
    }
    const bool is_rim = p.x == 0 || p.y == 0 || p.x == cells.x1 - 1 || p.y == cells.y1 - 1;
    sketch.marks[cell] = (inside.contains(p) ? 0 : OUTSIDE) | (is_rim ? RIM : 0);
  }
}

extern "C" __global__ void mark_strokes(Patch<const i32> strokes, i32 number, Sketch sketch, Region area) {
  FOR_EACH_INDEX(i, area.cells()) {
    const Place p = area.place(i);
    int marks = sketch.marks[sketch.layout.cells.index(p)] & ~(OWN | OTHER);
    for_each_pixel(sketch.layout.pixels_of(p), strokes.region, [&](int pixel) {
      const int stroke = strokes.values[pixel];
      marks |= stroke == number ? OWN : stroke ? OTHER : 0;
    });
    sketch.marks[sketch.layout.cells.index(p)] = marks;
  }
}

// `certainty` is from 0 to 255. `chances` may be null.
extern "C" __global__ void mark_prior(Patch<const i32> labels, const u8* chances, i32 number, Sketch sketch,
                                      i16* certainty) {
  FOR_EACH_INDEX(cell, sketch.count()) {
    const Region block = sketch.layout.pixels_of(sketch.layout.cells.place(cell));
    const int middle = middle_of(block, labels.region);
    int marks = labels.values[middle] == number ? LIKELY : UNLIKELY;
    for_each_pixel(block, labels.region,
                   [&](int pixel) { marks |= labels.values[pixel] == number ? CLAIMED : UNCLAIMED; });
    sketch.marks[cell] |= marks;
    certainty[cell] = chances ? abs(2 * chances[middle] - 255) : 255;
  }
}

// The distance in colour from each cell to the next along x, y and z, in a plane for each.
extern "C" __global__ void measure_steps(Features means, i32* steps, i64* total) {
  const Region cells = means.frame;
  i64 sum = 0;
  FOR_EACH_INDEX(cell, cells.cells()) {
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const Place q = cells.place(cell) + Place{axis == 0, axis == 1, axis == 2};
      const i32 step = cells.contains(q) ? i32(sqrt(double(means.contrast(cell, cells.index(q))))) : 0;
      steps[axis * cells.cells() + cell] = step, sum += step;
    }
  }
  sum = warp_sum(sum);
  if (lane_index() == 0) atomic_add(total, sum);
}

// A contrast is judged against the mean step near its first cell and that of the whole sketch, in equal
// parts.
extern "C" __global__ void write_sketch_arcs(Features means, const i32* steps, const i64* total, Arcs arcs,
                                             i32 radius, float edges, float most_step, i32* residuals) {
  const Region cells = means.frame;
  const int count = cells.cells();
  FOR_EACH_INDEX(cell, count) {
    const Place p = cells.place(cell);
    const Region near{max(p.x - radius, 0),
                      max(p.y - radius, 0),
                      max(p.z - radius, 0),
                      min(p.x + radius + 1, cells.x1),
                      min(p.y + radius + 1, cells.y1),
                      min(p.z + radius + 1, cells.z1)};
    i64 sum = 0;
    for_each_pixel(near, cells,
                   [&](int one) { sum += steps[one] + steps[count + one] + steps[2 * count + one]; });
    const float near_step = float(sum) / float(near.cells()) * (float(count) / edges);
    const float usual_step = (near_step + min(float(max(*total, 1ll)) / edges, most_step)) / 2;
    const float rate = 1 / (2 * usual_step * usual_step);  // GrabCut's beta
    for (int k = 0; k < arcs.count; k += 2) {
      const Place q = p + arcs.directions[k].step;
      if (!cells.contains(q)) continue;
      residuals[k * count + cell] = residuals[(k + 1) * count + cells.index(q)] =
          2 * arcs.half_capacity(k, float(means.contrast(cell, cells.index(q))) * rate);
    }
  }
}

struct Route {
  i32 seeds;      // the marks where the distance is 0
  i32 rim_start;  // its value on the rim
  i32 sees_color, least_step;
  i32 lengths[3];  // of a step along x, y and z, besides its colour
};

struct Routes {
  Route by_field[FIELDS];
  i32 sweeps;
  float units_per_total;  // over the total of all steps, this turns a step into STEP_UNITS
  float least_scale;
};

// One block for each field. It sweeps every line there and back, axis by axis.
extern "C" __global__ void __launch_bounds__(BLOCK)
    measure_distances(Sketch sketch, const i32* steps, const i64* total, Routes routes) {
  const Route route = routes.by_field[blockIdx.x];
  const int count = sketch.count(),
            sizes[] = {sketch.layout.cells.x1, sketch.layout.cells.y1, sketch.layout.cells.z1};
  const float scale =
      route.sees_color ? max(routes.units_per_total / float(max(*total, 1ll)), routes.least_scale) : 0;
  i32* distances = sketch.field(blockIdx.x);
  bool has_start = false;
  FOR_EACH_IN_BLOCK(cell, count) {
    distances[cell] = sketch.marks[cell] & route.seeds ? 0 : sketch.marks[cell] & RIM ? route.rim_start : FAR;
    has_start |= distances[cell] < FAR;
  }
  if (!__syncthreads_or(has_start)) return;

  for (int sweep = 0; sweep < routes.sweeps; ++sweep) {
    int stride = 1;
#pragma unroll
    for (int axis = 0; axis < 3; stride *= sizes[axis++]) {
      const int size = sizes[axis];
      const auto cost = [&](int cell) {
        return max(i32(float(__ldg(&steps[axis * count + cell])) * scale) + route.lengths[axis],
                   route.least_step);
      };
      FOR_EACH_IN_BLOCK(line, size > 1 ? count / size : 0) {
        const int first = line / stride * stride * size + line % stride, last = first + (size - 1) * stride;
        i32 distance = distances[first];
        for (int cell = first; cell < last; cell += stride)
          distances[cell + stride] = distance = min(distances[cell + stride], distance + cost(cell));
        for (int cell = last - stride; cell >= first; cell -= stride)
          distances[cell] = distance = min(distances[cell], distance + cost(cell));
      }
      __syncthreads();
    }
  }
}
