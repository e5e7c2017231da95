#include "summary/neighborhood.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "image/pixel_type.hpp"

namespace isopleth {
namespace {

// Enough for a few flat windows in a thin class that covers 2% of the image. Twice as many would
// take a small image longer than reading it.
constexpr std::size_t most_neighborhoods = 30'000;
constexpr std::size_t fewest_neighborhoods = 1'000;
// For a few channels, and for so many that memory is the limit.
constexpr std::size_t usual_sampled_values = 4 * most_neighborhoods;
constexpr std::size_t usual_neighborhoods = 10'000;
constexpr std::size_t most_sampled_values = 1 << 20;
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
    double squares = 0;
    for (int c = 0; c < tile.channels; ++c) {
      const double change = bounded_value(tile.values<T>()[after * tile.channels + c]) -
                            bounded_value(tile.values<T>()[before * tile.channels + c]);
      squares += change * change;
    }
    sum += squares;
    ++pairs;
  };
  add_pair(pixel.x - tile.box.x, tile.box.width, 1);
  add_pair(pixel.y - tile.box.y, tile.box.height, tile.box.width);
  return pairs > 0 ? sum / (2 * pairs * tile.channels) : unmeasured;
}

int toward_center(std::int64_t place, std::int64_t length) {
  return int{2 * place < length - 1} - int{2 * place > length - 1};
}

// The distance to the partner in the tile, or 0.
std::ptrdiff_t partner_offset(const Tile& tile, const SampledPixel& pixel, int dy, int dx) {
  const Box& box = tile.box;
  const std::int64_t y = pixel.y - box.y + std::int64_t{neighborhood_radius} * dy;
  const std::int64_t x = pixel.x - box.x + std::int64_t{neighborhood_radius} * dx;
  if (y < 0 || y >= box.height || x < 0 || x >= box.width) return 0;
  const std::ptrdiff_t offset = neighborhood_radius * (dy * box.width + dx);
  return tile.valid == nullptr || tile.valid[pixel.index + offset] != 0 ? offset : 0;
}

// Each sum first joins the terms that a flip or a transposition would swap.
template <class T>
void describe_neighborhood(const Tile& tile, const SampledPixel& pixel, const Shape& image,
                           double* row) {
  const std::ptrdiff_t channels = tile.channels;
  const std::ptrdiff_t down = tile.box.width * channels;
  const bool whole = holds_window(tile, pixel);
  const int dy = toward_center(pixel.y, image.height);
  const int dx = toward_center(pixel.x, image.width);
  const std::ptrdiff_t partner = partner_offset(tile, pixel, dy, dx);
  double variance = 0;
  double slope = 0;
  double corner_variance = 0;
  for (std::ptrdiff_t c = 0; c < channels; ++c) {
    const T* middle = tile.values<T>() + pixel.index * channels + c;
    const auto value = bounded_value(*middle);
    double* out = row + Neighborhood::measures + c;
    out[0] = out[channels] = out[2 * channels] = value;
    out[3 * channels] = bounded_value(middle[partner * channels]);
    if (!whole) continue;

    // Differences from the middle keep their digits under a large offset.
    const auto at = [&](int y, int x) {
      return bounded_value(middle[y * down + x * channels]) - value;
    };
    const double nw = at(-1, -1), n = at(-1, 0), ne = at(-1, 1), w = at(0, -1);
    const double sw = at(1, -1), s = at(1, 0), se = at(1, 1), e = at(0, 1);
    const double inward_y = at(dy, 0), inward_x = at(0, dx), inward = at(dy, dx);
    const double corner_sum = (inward_y + inward_x) + inward;
    const double corner_squares = (inward_y * inward_y + inward_x * inward_x) + inward * inward;
    const double sum = ((nw + se) + (ne + sw)) + ((n + s) + (w + e));
    const double squares =
        ((nw * nw + se * se) + (ne * ne + sw * sw)) + ((n * n + s * s) + (w * w + e * e));
    const double rise_x = ((ne + se) + e) - ((nw + sw) + w);
    const double rise_y = ((sw + se) + s) - ((nw + ne) + n);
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
  row[2] = whole && dy != 0 && dx != 0 ? corner_variance * per_channel * (1.0 / 3) : unmeasured;
  row[3] = measure_far_variance<T>(tile, pixel);
  std::replace_if(
      row, row + 3, [](double measure) { return std::isnan(measure); }, unmeasured);
  row[4] = partner != 0 ? 1 : 0;
}

}  // namespace

PixelSample empty_neighborhoods(int channels) {
  PixelSample sample;
  sample.row_size = Neighborhood::measures + Neighborhood::values_per_channel * channels;
  const std::size_t wanted =
      std::clamp(usual_sampled_values / channels, usual_neighborhoods, most_neighborhoods);
  sample.capacity = std::clamp(most_sampled_values / channels, fewest_neighborhoods, wanted);
  return sample;
}

void add_neighborhoods(PixelSample& sample, const Box& box, const Tile& tile, const Shape& image) {
  // Growing by steps would touch twice the memory, which costs more than filling the rows.
  sample.rows.reserve(sample.capacity * sample.row_size);
  const std::size_t first = sample.rows.size();
  const std::vector<SampledPixel> picked = pick_pixels(sample, box, tile, image);
  double* row = sample.rows.data() + first;
  visit_type(tile.type, [&]<class T>(T) {
    for (const SampledPixel& pixel : picked) {
      describe_neighborhood<T>(tile, pixel, image, row);
      row += sample.row_size;
    }
  });
}

void add_lone_pixel(PixelSample& sample, std::span<const double> value) {
  sample.ranks.push_back(0);
  sample.rows.insert(sample.rows.end(), Neighborhood::measures - 1, unmeasured);
  sample.rows.push_back(0);
  for (std::size_t copy = 0; copy < Neighborhood::values_per_channel; ++copy) {
    for (const double channel : value) sample.rows.push_back(bounded_value(channel));
  }
}

}  // namespace isopleth
