#include "segment/memberships.hpp"

#include <algorithm>

#include "cluster/algorithms.hpp"
#include "filter/pointwise.hpp"
#include "image/tile_values.hpp"
#include "segment/preparation.hpp"

namespace isopleth {
namespace {

void compute_memberships(const Tile& tile, const Model& model, float* out) {
  const std::size_t channels = tile.channels;
  const std::size_t k = model.k();
  constexpr std::size_t chunk = 256;
  std::vector<double> buffer(chunk * channels);
  std::vector<double> shares(k);
  for (std::size_t first = 0; first < tile.box.pixels(); first += chunk) {
    const std::size_t count = std::min(chunk, tile.box.pixels() - first);
    const double* values = as_doubles(tile, first * channels, count * channels, buffer.data());
    for (std::size_t i = 0; i < count; ++i) {
      if (tile.valid != nullptr && tile.valid[first + i] == 0) continue;
      fuzzy_memberships({values + i * channels, channels}, model.classes.centers, *model.fuzziness,
                        shares);
      std::ranges::copy(shares, out + (first + i) * k);
    }
  }
}

// From a table of the memberships of each of the type's levels, by its bits.
template <class Level>
PixelFunction look_up_memberships(const Model& model, PixelType type) {
  std::vector<Level> levels(std::size_t{1} << 8 * sizeof(Level));
  for (std::size_t i = 0; i < levels.size(); ++i) levels[i] = static_cast<Level>(i);
  const std::size_t k = model.k();
  std::vector<float> table(levels.size() * k);
  compute_memberships({{.height = 1, .width = std::ssize(levels)}, type, 1, levels.data()}, model,
                      table.data());
  return [table = std::move(table), k](const Tile& tile, void* out) {
    for (std::size_t i = 0; i < tile.box.pixels(); ++i) {
      const float* shares = table.data() + tile.values<Level>()[i] * k;
      for (std::size_t j = 0; j < k; ++j) static_cast<float*>(out)[i * k + j] = shares[j];
    }
  };
}

}  // namespace

SourcePtr memberships_of(const SourcePtr& image, const Model& model) {
  const SourcePtr source = prepare(image, model.preparation);
  const Layout& layout = source->layout();
  PixelFunction compute = [model](const Tile& tile, void* out) {
    compute_memberships(tile, model, static_cast<float*>(out));
  };
  if (layout.channels == 1 && size_of(layout.type) == 1) {
    compute = look_up_memberships<std::uint8_t>(model, layout.type);
  } else if (layout.channels == 1 && size_of(layout.type) == 2 && layout.shape.pixels() > 1 << 17) {
    compute = look_up_memberships<std::uint16_t>(model, layout.type);
  }
  return map_pixels(source, PixelType::float32, model.k(),
                    [compute = std::move(compute), k = model.k()](const Tile& tile, void* out) {
                      compute(tile, out);
                      clear_left_out(tile.valid, tile.box.pixels(), out, k * sizeof(float));
                    });
}

}  // namespace isopleth
