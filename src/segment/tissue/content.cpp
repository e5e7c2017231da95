#include "segment/tissue/content.hpp"

#include <map>
#include <random>

namespace isopleth {
namespace {

// Steps of random length, so that no pattern in the image falls between them.
std::vector<std::size_t> spread_sample(std::size_t pixels, const Mask& mask, std::size_t wanted) {
  const std::size_t inside = pixels - std::count(mask.begin(), mask.end(), 0);
  const std::size_t longest = std::max<std::size_t>(1, 2 * inside / wanted);
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same sample on every run
  std::vector<std::size_t> sample;
  for (std::size_t i = 0; i < pixels; i += 1 + random() % longest) {
    if (mask.empty() || mask[i] != 0) sample.push_back(i);
  }
  return sample;
}

// Whether `test` holds two pixels away along both diagonals.
template <class Test>
bool holds_all_around(const Shape& shape, std::size_t pixel, Test test) {
  constexpr std::int64_t reach = 2;
  const std::int64_t x = static_cast<std::int64_t>(pixel) % shape.width;
  const std::int64_t y = static_cast<std::int64_t>(pixel) / shape.width % shape.height;
  if (std::min({x, y, shape.width - 1 - x, shape.height - 1 - y}) < reach) return false;
  for (std::int64_t step = -reach; step <= reach; ++step) {
    if (!test(pixel + step * (shape.width + 1)) || !test(pixel + step * (shape.width - 1)))
      return false;
  }
  return true;
}

std::vector<float> padding_of(const Planes& planes) {
  constexpr std::size_t sample_size = 1 << 12;
  constexpr double least_share = 0.02;
  const Grid<float>& first = planes.channels[0];
  const auto same = [&](std::size_t a, std::size_t b) {
    return std::ranges::all_of(planes.channels, [&](const auto& c) { return c[a] == c[b]; });
  };
  const std::vector<std::size_t> sample = spread_sample(first.size(), planes.valid, sample_size);
  std::map<float, std::size_t> flat_counts;
  std::size_t most = 0;
  std::size_t example = 0;
  for (const std::size_t i : sample) {
    if (!holds_all_around(first.shape(), i, [&](std::size_t j) { return same(i, j); })) continue;
    if (++flat_counts[first[i]] <= most) continue;
    ++most;
    example = i;
  }
  if (static_cast<double>(most) <= least_share * static_cast<double>(sample.size())) return {};

  // Thin strokes on a constant are a clean drawing: their edges must not pass for noise.
  const auto differs = [&](std::size_t i) { return !same(i, example); };
  const auto solid = std::ranges::count_if(
      sample, [&](std::size_t i) { return holds_all_around(first.shape(), i, differs); });
  if (2 * solid <= std::ranges::count_if(sample, differs)) return {};
  std::vector<float> padding;
  padding.reserve(planes.channels.size());
  for (const Grid<float>& channel : planes.channels) padding.push_back(channel[example]);
  return padding;
}

}  // namespace

Content find_content(const Planes& planes) {
  constexpr std::size_t sample_size = 1 << 15;
  const Grid<float>& first = planes.channels[0];
  Content content{.padding = padding_of(planes)};
  if (content.padding.empty()) {
    content.mask = planes.valid.clone();
  } else {
    content.mask = Mask(first.shape(), 0);
    std::uint8_t* mask = content.mask.data();
    for (std::size_t c = 0; c < content.padding.size(); ++c) {
      std::transform(planes.channels[c].begin(), planes.channels[c].end(), mask, mask,
                     [padding = content.padding[c]](float value, std::uint8_t differs) {
                       return differs | static_cast<int>(value != padding);
                     });
    }
    std::transform(planes.valid.begin(), planes.valid.end(), mask, mask, std::bit_and());
  }
  content.sample = spread_sample(first.size(), content.mask, sample_size);
  return content;
}

}  // namespace isopleth
