#include "objects/rejoin.hpp"

#include <cmath>

#include "grid/components.hpp"
#include "grid/moments.hpp"

namespace isopleth {
namespace {

using LabelPair = std::pair<std::uint32_t, std::uint32_t>;

std::vector<LabelPair> touching_pieces(const Runs& pieces) {
  std::vector<LabelPair> pairs;
  const auto note = [&](const Run& a, const Run& b) {
    if (a.label != b.label) pairs.emplace_back(std::minmax(a.label, b.label));
  };
  for (std::int64_t row = 0; row < pieces.rows(); ++row) {
    const std::span<const Run> runs = pieces.row(row);
    for (std::size_t i = 1; i < runs.size(); ++i) {
      if (runs[i - 1].end == runs[i].begin) note(runs[i - 1], runs[i]);
    }
    for_earlier_neighbors(pieces, row, 1, [&](int, const Run& a, const Run& b) { note(a, b); });
  }
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

// Pairs can miss that many ragged fragments make one good ellipse.
bool is_better_whole(std::span<const Moments> pieces, bool volume) {
  constexpr double least_gain = 0.03;
  Moments whole;
  double apart = 0;
  for (const Moments& piece : pieces) {
    if (piece.size == 0) continue;
    whole = whole + piece;
    apart += piece.ellipse_size(volume);
  }
  return whole.ellipse_size(volume) < (1 - least_gain) * apart;
}

// The least and the greatest variance of a flat piece along any direction.
std::pair<double, double> variance_range(const Moments& piece) {
  const std::array<double, 6> c = piece.covariances(unit_spacing);
  const double reach = std::hypot((c[1] - c[2]) / 2, c[3]);
  return {(c[1] + c[2]) / 2 - reach, (c[1] + c[2]) / 2 + reach};
}

// In a line of a few pixels' width, the steps of the pixel grid pass for waists and seams.
bool continues_thin_rod(const Moments& a, const Moments& b) {
  constexpr double widest = 5;
  constexpr double least_elongation = 2.5;
  const auto [across, along] = variance_range(a.size > b.size ? a : b);
  return along > least_elongation * least_elongation * across &&
         variance_range(a + b).first < widest * widest / 12;
}

}  // namespace

void rejoin_fragments(Runs& pieces) {
  constexpr double crumb_pixels = 4;
  constexpr int most_rounds = 10;
  constexpr double least_gain = 0.005;
  const bool volume = pieces.shape.depth > 1;
  const std::vector<LabelPair> pairs = touching_pieces(pieces);
  std::vector<Moments> moments = moments_of(pieces);
  DisjointSets sets(moments.size());
  for (int round = 0; round < most_rounds; ++round) {
    std::vector<std::pair<double, LabelPair>> gains;
    for (const LabelPair& pair : pairs) {
      const std::uint32_t a = sets.root(pair.first);
      const std::uint32_t b = sets.root(pair.second);
      if (a == b) continue;
      const double apart = moments[a].ellipse_size(volume) + moments[b].ellipse_size(volume);
      const double gain = 1 - (moments[a] + moments[b]).ellipse_size(volume) / apart;
      const bool crumb = std::min(moments[a].size, moments[b].size) <= crumb_pixels;
      const bool rod = !volume && continues_thin_rod(moments[a], moments[b]);
      if (gain > least_gain || crumb || rod) gains.push_back({gain, {a, b}});
    }
    if (gains.empty()) break;
    std::ranges::sort(gains, std::greater());
    std::vector<bool> changed(moments.size());
    for (const auto& [gain, pair] : gains) {
      const auto [a, b] = pair;
      if (changed[a] || changed[b]) continue;
      changed[a] = changed[b] = true;
      moments[sets.join(a, b)] = std::exchange(moments[a], {}) + std::exchange(moments[b], {});
    }
  }
  const bool whole = is_better_whole(moments, volume);
  for (Run& run : pieces.all) run.label = whole ? 1 : sets.root(run.label);
}

}  // namespace isopleth
