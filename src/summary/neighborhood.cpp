#include "summary/neighborhood.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>

#include "image/pixel_type.hpp"

namespace isopleth {
namespace {

// Enough for a few flat windows in a thin class that covers 2% of the image.
constexpr std::size_t most_neighborhoods = 40'000;
constexpr std::size_t fewest_neighborhoods = 2'500;
constexpr std::size_t most_sampled_values = 4 * most_neighborhoods;
constexpr double unmeasured = std::numeric_limits<double>::infinity();

template <class T>
double bounded_value(T value) {
  if constexpr (std::is_same_v<T, double>) {
    return std::clamp(value, -Neighborhood::greatest_value, Neighborhood::greatest_value);
  }
  return static_cast<double>(value);
}

bool holds_window(const Tile& tile, const SampledPixel& pixel) {
  const Box& box = tile.box;
  if (pixel.x == box.x || pixel.x + 1 == box.x + box.width) return false;
  if (pixel.y == box.y || pixel.y + 1 == box.y + box.height) return false;
  if (tile.valid == nullptr) return true;
  const std::uint8_t* middle = tile.valid + pixel.index;
  return std::ranges::all_of(std::array{middle - box.width, middle, middle + box.width},
                             [](const std::uint8_t* at) { return at[-1] && at[0] && at[1]; });
}

template <class T>
double measure_far_variance(const Tile& tile, const SampledPixel& pixel) {
  double sum = 0;
  int pairs = 0;
  const auto add_pair = [&](std::int64_t place, std::int64_t length, std::int64_t stride) {
    if (place < neighborhood_radius || place + neighborhood_radius >= length) return;
    const std::size_t before = pixel.index - neighborhood_radius * stride;
    const std::size_t after = pixel.index + neighborhood_radius * stride;
    if (tile.valid != nullptr && (tile.valid[before] == 0 || tile.valid[after] == 0)) return;
    for (int c = 0; c < tile.channels; ++c) {
      const double change = bounded_value(tile.values<T>()[after * tile.channels + c]) -
                            bounded_value(tile.values<T>()[before * tile.channels + c]);
      sum += change * change;
    }
    ++pairs;
  };
  add_pair(pixel.x - tile.box.x, tile.box.width, 1);
  add_pair(pixel.y - tile.box.y, tile.box.height, tile.box.width);
  return pairs > 0 ? sum / (2 * pairs * tile.channels) : unmeasured;
}

template <class T>
void describe_neighborhood(const Tile& tile, const SampledPixel& pixel, double* row) {
  const std::ptrdiff_t channels = tile.channels;
  const std::ptrdiff_t down = tile.box.width * channels;
  const bool whole = holds_window(tile, pixel);
  double variance = 0;
  double slope = 0;
  double corner_variance = 0;
  for (std::ptrdiff_t c = 0; c < channels; ++c) {
    const T* middle = tile.values<T>() + pixel.index * channels + c;
    const auto value = bounded_value(*middle);
    double* out = row + Neighborhood::measures + c;
    out[0] = out[channels] = out[2 * channels] = value;
    if (!whole) continue;

    // Differences from the middle keep their digits under a large offset.
    const auto at = [&](int y, int x) {
      return bounded_value(middle[y * down + x * channels]) - value;
    };
    const double nw = at(-1, -1), n = at(-1, 0), ne = at(-1, 1), w = at(0, -1);
    const double sw = at(1, -1), s = at(1, 0), se = at(1, 1), e = at(0, 1);
    const double corner_sum = nw + n + w;
    const double corner_squares = nw * nw + n * n + w * w;
    const double sum = corner_sum + (ne + e) + (sw + s + se);
    const double squares = corner_squares + (ne * ne + e * e) + (sw * sw + s * s + se * se);
    const double rise_x = (ne + e + se) - (nw + w + sw);
    const double rise_y = (sw + s + se) - (nw + n + ne);
    const double shift = sum * (1.0 / 9);
    out[channels] += shift;
    out[2 * channels] += corner_sum / 4;
    variance += squares - sum * shift;
    slope += rise_x * rise_x + rise_y * rise_y;
    corner_variance += corner_squares - corner_sum * corner_sum / 4;
  }
  const double per_channel = 1.0 / channels;
  row[0] = whole ? variance * per_channel * (1.0 / 8) : unmeasured;
  row[1] = whole ? slope * per_channel * (1.0 / 12) : unmeasured;
  row[2] = whole ? corner_variance * per_channel * (1.0 / 3) : unmeasured;
  row[3] = measure_far_variance<T>(tile, pixel);
}

}  // namespace

PixelSample empty_neighborhoods(int channels) {
  PixelSample sample;
  sample.row_size = Neighborhood::measures + Neighborhood::values_per_channel * channels;
  sample.capacity =
      std::clamp(most_sampled_values / channels, fewest_neighborhoods, most_neighborhoods);
  return sample;
}

void add_neighborhoods(PixelSample& sample, const Box& box, const Tile& tile) {
  // Growing by steps would touch twice the memory, which costs more than filling the rows.
  sample.rows.reserve(sample.capacity * sample.row_size);
  const std::size_t first = sample.rows.size();
  const std::vector<SampledPixel> picked = pick_pixels(sample, box, tile);
  double* row = sample.rows.data() + first;
  visit_type(tile.type, [&]<class T>(T) {
    for (const SampledPixel& pixel : picked) {
      describe_neighborhood<T>(tile, pixel, row);
      row += sample.row_size;
    }
  });
}

void add_lone_pixel(PixelSample& sample, std::span<const double> value) {
  sample.ranks.push_back(0);
  sample.rows.insert(sample.rows.end(), Neighborhood::measures, unmeasured);
  for (std::size_t copy = 0; copy < Neighborhood::values_per_channel; ++copy) {
    for (const double channel : value) sample.rows.push_back(bounded_value(channel));
  }
}

}  // namespace isopleth
