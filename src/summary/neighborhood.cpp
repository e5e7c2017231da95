#include "summary/neighborhood.hpp"

#include "image/pixel_type.hpp"

namespace isopleth {

PixelSample empty_neighborhoods(int channels) {
  return {.row_size = static_cast<std::size_t>(channels), .capacity = 1 << 15};
}

void add_neighborhoods(PixelSample& sample, const Box& box, const Tile& tile) {
  const std::size_t first = sample.rows.size();
  const std::vector<SampledPixel> picked = pick_pixels(sample, box, tile);
  double* row = sample.rows.data() + first;
  visit_type(tile.type, [&]<class T>(T) {
    for (const SampledPixel& pixel : picked) {
      for (int c = 0; c < tile.channels; ++c) {
        *row++ = static_cast<double>(tile.values<T>()[pixel.index * tile.channels + c]);
      }
    }
  });
}

}  // namespace isopleth
