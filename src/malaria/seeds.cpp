#include "malaria/seeds.hpp"

#include "grid/components.hpp"
#include "grid/separable.hpp"
#include "grid/watershed.hpp"
#include "malaria/colors.hpp"

namespace isopleth::smear {
namespace {

constexpr float least_votes = 0.2F;
// In radii from a seed.
constexpr float seed_reach = 0.4F;
constexpr float surely_cell = 0.5F;
constexpr float mostly_cell = 0.8F;
constexpr float seed_spacing = 1.2F;
constexpr float longest_reach = 1.7F;
// The opaque share of a cell that shows no outline at all.
constexpr float cover_without_votes = 0.8F;

}  // namespace

std::vector<CellSeed> find_seeds(const Grid<float>& votes, const Mask& opaque) {
  const Grid<float> highest = sliding_maximum(votes, {0, 2, 2}, one_thread);
  std::vector<CellSeed> peaks;
  for (std::int64_t i = 0; i < std::ssize(votes); ++i) {
    if (votes[i] >= least_votes && votes[i] == highest[i])
      peaks.push_back({i % votes.width(), i / votes.width(), votes[i]});
  }
  std::ranges::stable_sort(peaks, std::greater(), &CellSeed::votes);
  Mask taken(votes.shape(), 0);
  std::vector<CellSeed> seeds;
  for (const CellSeed& peak : peaks) {
    if (taken.at(0, peak.y, peak.x) != 0) continue;
    float pixels = 0;
    float covered = 0;
    for_disc(votes.shape(), peak, mostly_cell, [&](std::size_t i, float) {
      ++pixels;
      covered += static_cast<float>(opaque[i]);
    });
    // The more of its outline a cell shows, the paler its middle may be.
    if (covered < (cover_without_votes - peak.votes) * pixels) continue;
    for_disc(votes.shape(), peak, seed_spacing, [&](std::size_t i, float) { taken[i] = 1; });
    seeds.push_back(peak);
  }
  return seeds;
}

void fill_pale_middles(Mask& opaque, const std::vector<CellSeed>& seeds) {
  Mask filled = opaque.clone();
  fill_holes(filled, static_cast<std::int64_t>(disc_area), one_thread);
  for (const CellSeed& seed : seeds) {
    for_disc(opaque.shape(), seed, mostly_cell, [&](std::size_t i, float distance) {
      if (filled[i] != 0 || distance < surely_cell) opaque[i] = 1;
    });
  }
}

Grid<std::uint32_t> grow_seeds(const std::vector<CellSeed>& seeds, const Grid<float>& opacity,
                               const Mask& opaque) {
  Grid<float> heights(opacity.shape(), 2 * longest_reach);
  Grid<std::uint32_t> labels(opacity.shape(), 0);
  for (std::uint32_t label = 1; label <= seeds.size(); ++label) {
    for_disc(opacity.shape(), seeds[label - 1], longest_reach, [&](std::size_t i, float distance) {
      heights[i] = std::min(heights[i], distance);
      if (distance < seed_reach) labels[i] = label;
    });
  }
  const Mask reached = mask_where(opacity.shape(), [&](std::size_t i) {
    return opaque[i] != 0 && heights[i] <= longest_reach;
  });
  for (std::size_t i = 0, size = heights.size(); i < size; ++i)
    heights[i] -= std::min(opacity[i], 1.0F);
  watershed_from_seeds(heights, labels, reached, 256);
  return labels;
}

}  // namespace isopleth::smear
