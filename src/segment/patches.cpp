#include "segment/patches.hpp"

#include <cmath>
#include <numeric>

#include "estimate/statistics.hpp"
#include "image/steady_sum.hpp"
#include "segment/bias_field.hpp"

namespace isopleth {
namespace {

constexpr double flat_patch_share = 0.25;
// A part of the image that has no flat patch gives none: this is in units of the usual variance.
constexpr double roughest_patch = 9;
constexpr double dark_share_of_spread = 0.15;
constexpr std::size_t most_mixed_patches = 4096;

// The longer axes come later, and each runs toward the side that holds more of the first channel.
Pose pose_of(const LatticeSample& sample) {
  Position first = sample.nodes[0];
  Position last = first;
  for (const Position& node : sample.nodes) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      first[axis] = std::min(first[axis], node[axis]);
      last[axis] = std::max(last[axis], node[axis]);
    }
  }
  Position lengths{};
  PerAxis moments{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    lengths[axis] = last[axis] + 1 - first[axis];
    // The sum must not depend on the order of the nodes.
    std::vector<double> terms(sample.size());
    for (std::size_t i = 0; i < sample.size(); ++i)
      terms[i] = sample.at(i)[0] * (2 * sample.nodes[i][axis] - first[axis] - last[axis]);
    SteadySum sum;
    sum.add(terms);
    moments[axis] = sum.value();
  }
  Pose pose{{0, first[0], first[1], first[2], lengths[0], lengths[1], lengths[2]}};
  std::ranges::stable_sort(
      pose.axes, {}, [&](int axis) { return std::pair(lengths[axis], std::abs(moments[axis])); });
  for (std::size_t i = 0; i < 3; ++i) {
    pose.signs[i] = moments[pose.axes[i]] < 0 ? -1 : 1;
    pose.lengths[i] = lengths[pose.axes[i]];
  }
  return pose;
}

// Below (cells + 1)³. The grid is shifted by a share of a cell.
std::size_t cell_around(const PerAxis& place, int cells, double shift) {
  std::size_t index = 0;
  for (const double along : place)
    index = index * (cells + 1) + static_cast<std::size_t>((along + 1) / 2 * cells + shift);
  return index;
}

struct Candidate {
  /// Random, and the same for the same place in the pose.
  std::uint64_t rank = 0;
  PerAxis place{};
  std::size_t node = 0;
  double variance = 0;
  std::uint8_t dark = 1;
};

Candidate place_candidate(const Pose& pose, const Position& node) {
  const Position within{node[0] - pose.box.z, node[1] - pose.box.y, node[2] - pose.box.x};
  Candidate candidate;
  for (std::size_t i = 0; i < 3; ++i) {
    const std::int64_t along = within[pose.axes[i]];
    const std::int64_t place = pose.signs[i] > 0 ? along : pose.lengths[i] - 1 - along;
    candidate.place[i] = across(place, pose.lengths[i]);
    candidate.rank = candidate.rank * pose.lengths[i] + place;
  }
  for (int round = 0; round < 3; ++round)
    candidate.rank = (candidate.rank ^ (candidate.rank >> 31)) * 0xBF58476D1CE4E5B9;
  return candidate;
}

// Patches that touch the frame's side or what is left out are dropped. `means` is by node.
std::vector<Candidate> measure_patches(const LatticeSample& sample, const PatchSample& frame,
                                       std::vector<double>& means) {
  constexpr double furthest = 1e6;
  const auto count = static_cast<double>(sample.offsets);
  // Powers of two keep the sums of whole numbers exact, and so the same in any order.
  std::vector<double> scales;
  scales.reserve(sample.channels);
  for (const Spread& spread : frame.spreads)
    scales.push_back(std::isnormal(spread.width) ? std::ldexp(1, -std::ilogb(spread.width)) : 0);
  std::vector<Candidate> candidates;
  for (std::size_t node = 0; node < sample.size(); ++node) {
    Candidate patch = place_candidate(frame.pose, sample.nodes[node]);
    patch.node = node;
    for (std::size_t c = 0; c < sample.channels; ++c) {
      double sum = 0;
      double squares = 0;
      for (std::size_t offset = 1; offset < sample.offsets; ++offset) {
        const double step = sample.at(node, offset)[c] - sample.at(node)[c];
        sum += step;
        squares += step * scales[c] * (step * scales[c]);
      }
      const double mean = means[node * sample.channels + c] = sample.at(node)[c] + sum / count;
      const auto [low, width] = frame.spreads[c];
      if (scales[c] == 0) continue;
      patch.variance += (squares - sum * scales[c] * (sum * scales[c]) / count) /
                        (count * width * scales[c] * (width * scales[c]));
      if (mean > low + dark_share_of_spread * width) patch.dark = 0;
    }
    if (patch.variance < furthest && !std::isnan(means[node * sample.channels]))
      candidates.push_back(patch);
  }
  std::ranges::sort(candidates, {}, &Candidate::rank);
  return candidates;
}

// Part by part, because noise may rise with the gain.
std::vector<Candidate> flattest_patches(const std::vector<Candidate>& patches, int cells) {
  constexpr double rounding_variance = 1e-5;
  const auto part_of = [&](const Candidate& patch) {
    return 2 * cell_around(patch.place, cells, 0) + patch.dark;
  };
  std::array<std::vector<double>, 2> variances;
  std::vector<std::vector<std::pair<double, std::uint64_t>>> parts(2 * (cells + 1) * (cells + 1) *
                                                                   (cells + 1));
  for (const Candidate& patch : patches) {
    variances[patch.dark].push_back(patch.variance);
    parts[part_of(patch)].emplace_back(patch.variance, patch.rank);
  }
  const auto last_kept = [](auto& part) {
    return part.begin() + static_cast<std::ptrdiff_t>(flat_patch_share * part.size());
  };
  for (auto& part : parts) std::ranges::nth_element(part, last_kept(part));
  std::array<double, 2> limits{};
  for (const int dark : {0, 1})
    limits[dark] = roughest_patch * quantile(variances[dark], flat_patch_share) + rounding_variance;
  std::vector<Candidate> kept;
  std::ranges::copy_if(patches, std::back_inserter(kept), [&](const Candidate& patch) {
    return patch.variance <= limits[patch.dark] &&
           std::pair(patch.variance, patch.rank) <= *last_kept(parts[part_of(patch)]);
  });
  return kept;
}

}  // namespace

PatchSample take_patches(const LatticeSample& sample) {
  PatchSample frame{pose_of(sample), spreads_of(sample)};
  std::vector<double> means(sample.size() * sample.channels);
  const std::vector<Candidate> all = measure_patches(sample, frame, means);
  const auto gather = [&](std::span<const Candidate> chosen, Patches& patches) {
    patches.means.resize(sample.channels);
    for (const Candidate& patch : chosen) {
      patches.places.push_back(patch.place);
      patches.dark.push_back(patch.dark);
      for (std::size_t c = 0; c < sample.channels; ++c)
        patches.means[c].push_back(means[patch.node * sample.channels + c]);
    }
  };
  gather({all.data(), std::min(all.size(), most_mixed_patches)}, frame.mixed);
  gather(flattest_patches(all, frame.pose.is_volume() ? 4 : 6), frame.flat);
  return frame;
}

std::vector<PatchPair> pair_patches(const Patches& patches, int cells) {
  constexpr std::uint32_t none = UINT32_MAX;
  std::vector<PatchPair> pairs;
  // The second grid is shifted, so that its pairs tie the cells of the first together.
  for (const int round : {0, 1}) {
    const double shift = cells > 1 ? 0.5 * round : 0;
    std::vector<std::array<std::uint32_t, 2>> latest(2 * (cells + 1) * (cells + 1) * (cells + 1),
                                                     {none, none});
    for (std::uint32_t i = 0; i < patches.size(); ++i) {
      auto& cell = latest[2 * cell_around(patches.places[i], cells, shift) + patches.dark[i]];
      if (cell[round] != none) pairs.push_back({cell[round], i});
      cell = {i, cell[0]};
    }
  }
  return pairs;
}

}  // namespace isopleth
