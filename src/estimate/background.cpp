#include "estimate/background.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "grid/separable.hpp"

namespace isopleth {
namespace {

void leave_out_value_of(std::size_t corner, std::span<const Grid<float>> channels, Mask& inside,
                        const PaddingTolerance& tolerance) {
  constexpr double most_between = 0.02;
  constexpr double least_flat = 0.7;
  float size = 0;
  for (const Grid<float>& channel : channels) size = std::max(size, std::abs(channel[corner]));
  const auto within = [&](float share, std::int64_t i) {
    return std::ranges::all_of(channels, [&](const Grid<float>& channel) {
      return std::abs(channel[i] - channel[corner]) <= share * size;
    });
  };
  const std::int64_t width = inside.width();
  std::vector<std::pair<std::int64_t, std::int64_t>> picture;
  std::int64_t kept = 0;
  std::int64_t flat = 0;
  for (std::int64_t row = 0; row < inside.rows(); ++row) {
    auto& [first, end] = picture.emplace_back(row * width, (row + 1) * width);
    while (first < end && within(tolerance.all, first)) flat += within(tolerance.most, first++);
    while (first < end && within(tolerance.all, end - 1)) flat += within(tolerance.most, --end);
    kept += end - first;
  }
  if (flat <= width || flat <= least_flat * (std::ssize(inside) - kept)) return;
  std::int64_t between = 0;
  for (const auto& [first, end] : picture) {
    for (std::int64_t i = first; i < end; ++i) between += within(tolerance.all, i);
  }
  if (between >= most_between * kept) return;
  std::uint8_t* from = inside.begin();
  for (const auto& [first, end] : picture) {
    std::fill(from, inside.begin() + first, 0);
    from = inside.begin() + end;
  }
  std::fill(from, inside.end(), 0);
}

}  // namespace

void leave_out_padding(std::span<const Grid<float>> channels, Mask& inside,
                       const PaddingTolerance& tolerance) {
  const std::size_t size = inside.size();
  const std::size_t width = inside.width();
  if (size == 0) return;
  for (const std::size_t corner : {std::size_t{0}, size - 1, width - 1, size - width}) {
    if (inside[corner] != 0) leave_out_value_of(corner, channels, inside, tolerance);
    // The second try is for a background of nearly the padding's value.
    if (inside[corner] != 0 && tolerance.most < tolerance.all)
      leave_out_value_of(corner, channels, inside, {tolerance.most, tolerance.most});
  }
}

std::vector<double> find_padding(const LatticeSample& sample) {
  constexpr std::size_t surrounding_offsets = 8;
  constexpr double least_share = 0.02;
  const auto all_around = [&](std::size_t node, auto test) {
    for (std::size_t offset = 0; offset < std::min(sample.offsets, surrounding_offsets + 1);
         ++offset) {
      if (!test(sample.at(node, offset))) return false;
    }
    return true;
  };
  std::map<std::vector<double>, std::size_t> flat_counts;
  for (std::size_t node = 0; node < sample.size(); ++node) {
    const auto own = sample.at(node);
    if (all_around(node, [&](auto pixel) { return std::ranges::equal(pixel, own); }))
      ++flat_counts[{own.begin(), own.end()}];
  }
  const auto most =
      std::ranges::max_element(flat_counts, {}, [](auto& entry) { return entry.second; });
  if (flat_counts.empty() || most->second <= least_share * sample.size()) return {};

  // Thin strokes on a constant are a clean drawing: their edges must not pass for noise.
  const auto differs = [&](auto pixel) { return !std::ranges::equal(pixel, most->first); };
  std::size_t solid = 0;
  std::size_t others = 0;
  for (std::size_t node = 0; node < sample.size(); ++node) {
    solid += all_around(node, differs);
    others += differs(sample.at(node));
  }
  return 2 * solid > others ? most->first : std::vector<double>();
}

std::vector<Surface> fit_background(std::span<const Grid<float>> channels, std::size_t guide,
                                    const Mask& inside, const FindBackground& find) {
  constexpr double samples = 12000;
  // A stiff surface cannot climb into objects, so the degree rises only as they become known.
  constexpr std::array degrees{2, 2, 2, 4, 4};
  const double count = std::ssize(inside) - std::ranges::count(inside, 0);
  const Shape shape = scaled_shape(inside.shape(), std::sqrt(samples / std::max(count, samples)));
  const Mask counted = resample_nearest(inside, shape);
  const Grid<float> values = resample_nearest(channels[guide], shape);

  Grid<float> weights(shape);
  std::ranges::copy(counted, weights.begin());
  std::vector<Surface> surfaces(channels.size());
  for (const int degree : degrees) {
    surfaces[guide] = fit_surface(values, weights, degree);
    std::ranges::copy(find(values, surfaces[guide], counted), weights.begin());
  }
  for (std::size_t c = 0; c < channels.size(); ++c) {
    if (c != guide)
      surfaces[c] = fit_surface(resample_nearest(channels[c], shape), weights, degrees.back());
  }
  return surfaces;
}

}  // namespace isopleth
