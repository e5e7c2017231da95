#include "segment/tissue/probes.hpp"

#include <map>
#include <random>

#include "estimate/statistics.hpp"

namespace isopleth {
namespace {

constexpr double kept_patch_share = 0.25;
// A part of the image that has no flat patch gives none: this is in units of the usual variance.
constexpr double roughest_patch = 9;
constexpr double probe_tail_share = 0.005;
constexpr double dark_share_of_spread = 0.15;

using Coordinates = std::array<std::int64_t, 3>;

Coordinates coordinates_of(std::size_t pixel, const Shape& shape) {
  const auto row = static_cast<std::int64_t>(pixel) / shape.width;
  return {row / shape.height, row % shape.height, static_cast<std::int64_t>(pixel) % shape.width};
}

Box box_around_sample(const std::vector<std::size_t>& sample, const Shape& shape) {
  Coordinates low{shape.depth, shape.height, shape.width};
  Coordinates high{};
  for (const std::size_t pixel : sample) {
    const Coordinates at = coordinates_of(pixel, shape);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], at[axis]);
      high[axis] = std::max(high[axis], at[axis] + 1);
    }
  }
  return {0, low[0], low[1], low[2], high[0] - low[0], high[1] - low[1], high[2] - low[2]};
}

struct ProbePatch {
  Probe probe;
  /// Where its means start in the list of all.
  std::size_t first = 0;
  double variance = 0;
};

// Patches end at the image's sides, but one that touches what is left out is dropped.
std::vector<ProbePatch> measure_patches(const Planes& planes, const Content& content,
                                        std::span<const Neighbor> stencil, const Probes& frame,
                                        std::vector<double>& means) {
  const Shape& shape = planes.channels[0].shape();
  const auto across = [](std::int64_t place, std::int64_t length) {
    return static_cast<double>(2 * place + 1 - length) / static_cast<double>(length);
  };
  const Box& box = frame.box;
  std::vector<ProbePatch> patches;
  std::vector<std::size_t> pixels;
  for (const std::size_t center : content.sample) {
    const auto [z, y, x] = coordinates_of(center, shape);
    pixels.assign(1, center);
    for (const Neighbor& to : stencil) {
      if (lies_in(shape, z + to.z, y + to.y, x + to.x))
        pixels.push_back(center + (to.z * shape.height + to.y) * shape.width + to.x);
    }
    const auto left_out = [&](std::size_t i) { return content.mask[i] == 0; };
    if (!content.mask.empty() && std::ranges::any_of(pixels, left_out)) continue;
    ProbePatch patch{{{across(z - box.z, box.depth), across(y - box.y, box.height),
                       across(x - box.x, box.width)},
                      true},
                     means.size()};
    const auto count = static_cast<double>(pixels.size());
    for (std::size_t c = 0; c < planes.channels.size(); ++c) {
      const Grid<float>& channel = planes.channels[c];
      double sum = 0;
      double squares = 0;
      for (const std::size_t i : pixels) {
        const double step = channel[i] - channel[center];
        sum += step;
        squares += step * step;
      }
      means.push_back(channel[center] + sum / count);
      const double spread = frame.spreads[c];
      if (spread == 0) continue;
      patch.variance += (squares - sum * sum / count) / (count * spread * spread);
      if (means.back() > frame.lows[c] + dark_share_of_spread * spread) patch.probe.dark = false;
    }
    patches.push_back(patch);
  }
  return patches;
}

// Part by part, because noise may rise with the gain.
std::vector<ProbePatch> flattest_patches(const std::vector<ProbePatch>& patches, int cells) {
  std::array<std::vector<double>, 2> variances;
  std::map<std::size_t, std::vector<ProbePatch>> parts;
  for (const ProbePatch& patch : patches) {
    const std::size_t dark = patch.probe.dark ? 1 : 0;
    variances[dark].push_back(patch.variance);
    parts[2 * cell_around(patch.probe.place, cells, 0) + dark].push_back(patch);
  }
  std::array<double, 2> limits{};
  for (std::size_t dark = 0; dark < 2; ++dark) {
    constexpr double rounding_variance = 1e-5;
    if (variances[dark].empty()) continue;
    limits[dark] = roughest_patch * quantile(variances[dark], kept_patch_share) + rounding_variance;
  }
  std::vector<ProbePatch> kept;
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same order on every run
  const auto shuffle = [&](std::vector<ProbePatch>& list) {
    for (std::size_t i = list.size(); i > 1; --i) std::swap(list[i - 1], list[random() % i]);
  };
  for (auto& [key, part] : parts) {
    shuffle(part);
    std::ranges::stable_sort(part, {}, &ProbePatch::variance);
    part.resize(1 + static_cast<std::size_t>(kept_patch_share * static_cast<double>(part.size())));
    for (const ProbePatch& patch : part) {
      if (patch.variance <= limits[key % 2]) kept.push_back(patch);
    }
  }
  shuffle(kept);
  return kept;
}

}  // namespace

std::size_t cell_around(const PerAxis& place, int cells, double shift) {
  std::size_t index = 0;
  for (const double along : place)
    index = index * (cells + 1) + static_cast<std::size_t>((along + 1) / 2 * cells + shift);
  return index;
}

Probes take_probes(const Planes& planes, const Content& content,
                   std::span<const Neighbor> stencil) {
  if (content.sample.empty()) return {};
  Probes probes{box_around_sample(content.sample, planes.channels[0].shape())};
  for (const Grid<float>& channel : planes.channels) {
    std::vector<double> values;
    values.reserve(content.sample.size());
    for (const std::size_t i : content.sample) values.push_back(channel[i]);
    probes.lows.push_back(quantile(values, probe_tail_share));
    probes.spreads.push_back(quantile(values, 1 - probe_tail_share) - probes.lows.back());
  }
  std::vector<double> means;
  const std::vector<ProbePatch> patches = measure_patches(planes, content, stencil, probes, means);
  probes.values.resize(planes.channels.size());
  const int parts_across = probes.box.depth > 1 ? 4 : 6;
  for (const ProbePatch& patch : flattest_patches(patches, parts_across)) {
    probes.all.push_back(patch.probe);
    for (std::size_t c = 0; c < planes.channels.size(); ++c)
      probes.values[c].push_back(means[patch.first + c]);
  }
  return probes;
}

}  // namespace isopleth
