// Alpha matting round a mask's edge. The headers' kernels measure the band and fit the two sides' colours on
// coarse grids. Then each tile of the band is solved by one block of threads.
#include "matting/edge_width.cuh"
#include "matting/foreground.cuh"
#include "matting/opacity.cuh"

constexpr int TILE_MARGIN = LENS_BLUR;

// The pixels of an area of blocks and of a margin round it, as far as they lie in `shape`.
__device__ inline Area pixels_of(Area blocks, i32 step, i32 margin, Shape shape) {
  const i32 top = max(blocks.top * step - margin, 0), left = max(blocks.left * step - margin, 0);
  const i32 bottom = min((blocks.top + blocks.shape.rows) * step + margin, shape.rows);
  const i32 right = min((blocks.left + blocks.shape.columns) * step + margin, shape.columns);
  return {top, left, {bottom - top, right - left}};
}

// `scratch` has PLANES planes for each block. `alpha` starts as the mask, and `colors` as the image.
extern "C" __global__ void __launch_bounds__(THREADS)
    soften_tiles(Image image, Levels levels, Band band, SideModel model, const Area* tiles, float* scratch,
                 i32 plane_size, float* alpha, Value* colors) {
  const Area own = pixels_of(tiles[blockIdx.x], band.step, 0, image.area.shape);
  const Area area = pixels_of(tiles[blockIdx.x], band.step, TILE_MARGIN, image.area.shape);
  const Tile tile = {area, scratch + i64(blockIdx.x) * PLANES * plane_size, plane_size};
  const Scene scene = {image, levels, band, model, area.top, area.left};
  tile.clear_borders();
  estimate_opacity(tile, scene);
  sum_layers(tile, scene);
  tile.for_each([&](Pixel pixel) {
    if (!own.shape.holds(area.top + pixel.y - own.top, area.left + pixel.x - own.left)) return;
    const float opacity = alpha[scene.place(pixel)] = tile(ALPHA, pixel.at);
    if (opacity > 0 && opacity < 1)
      levels.write(foreground_at(tile, scene, pixel), colors + scene.place(pixel) * CHANNELS);
  });
}
