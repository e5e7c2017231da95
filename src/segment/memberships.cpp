#include <algorithm>
#include <numeric>

#include "cluster/algorithms.hpp"
#include "cluster/gaussians.hpp"
#include "filter/pointwise.hpp"
#include "filter/window.hpp"
#include "image/tile_values.hpp"
#include "segment/label.hpp"

namespace isopleth {
namespace {

// On a line, a wide class is the likeliest again beyond a narrow one, but the label stays. Such
// odds are inverted, so that the label's share is the greatest and shares change smoothly.
void favor_label(std::span<double> shares, std::size_t label) {
  const double own = shares[label];
  if (std::ranges::max(shares) <= own) return;
  for (double& share : shares) share = std::min(share / own, own / share);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
}

void mixture_memberships(const Tile& tile, const Model::Classes& classes, float* out) {
  const std::size_t channels = tile.channels;
  const std::size_t k = classes.centers.size();
  const MixtureCosts costs(*classes.mixture);
  const auto& thresholds = classes.thresholds;
  constexpr std::size_t chunk = 256;
  std::vector<double> buffer(chunk * channels);
  std::vector<double> shares(chunk * k);
  for (std::size_t first = 0; first < tile.box.pixels(); first += chunk) {
    const std::size_t count = std::min(chunk, tile.box.pixels() - first);
    const double* values = as_doubles(tile, first * channels, count * channels, buffer.data());
    costs.posteriors(values, count, shares.data());
    for (std::size_t i = 0; i < count && (channels == 1 || !classes.penalties.empty()); ++i) {
      favor_label({&shares[i * k], k},
                  channels == 1
                      ? std::ranges::lower_bound(thresholds, values[i]) - thresholds.begin()
                      : nearest_class(classes, {values + i * channels, channels}).index);
    }
    std::copy_n(shares.begin(), count * k, out + first * k);
  }
}

void compute_memberships(const Tile& tile, const Model& model, float* out) {
  if (model.classes.mixture) return mixture_memberships(tile, model.classes, out);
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
      const std::span pixel(values + i * channels, channels);
      const Centers& centers = model.classes.centers;
      if (model.kernel_width) {
        kernel_memberships(pixel, centers, *model.kernel_width, *model.fuzziness, shares);
      } else if (!model.radii.empty()) {
        typicalities(pixel, centers, model.radii, *model.fuzziness, shares);
      } else {
        fuzzy_memberships(pixel, centers, *model.fuzziness, shares);
      }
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

SourcePtr all_memberships(const SourcePtr& values, const Model& model) {
  const Layout& layout = values->layout();
  PixelFunction compute = [model](const Tile& tile, void* out) {
    compute_memberships(tile, model, static_cast<float*>(out));
  };
  if (layout.channels == 1 && size_of(layout.type) == 1) {
    compute = look_up_memberships<std::uint8_t>(model, layout.type);
  } else if (layout.channels == 1 && size_of(layout.type) == 2 && layout.shape.pixels() > 1 << 17) {
    compute = look_up_memberships<std::uint16_t>(model, layout.type);
  }
  const SourcePtr shares =
      map_pixels(values, PixelType::float32, model.k(),
                 [compute = std::move(compute), k = model.k()](const Tile& tile, void* out) {
                   compute(tile, out);
                   clear_left_out(tile.valid, tile.box.pixels(), out, k * sizeof(float));
                 });
  return model.membership_median ? median_of_shares(shares) : shares;
}

SourcePtr memberships_of(const LocalImage& image, const Fit& fit, const Execution& execution) {
  return image.core_of(
      all_memberships(image.prepared(fit.model.preparation, fit.correction, execution), fit.model));
}

}  // namespace isopleth
