#include "estimate/noise.hpp"

#include <cmath>
#include <numeric>

#include "estimate/lattice.hpp"

namespace isopleth {
namespace {

std::vector<float> diagonal_differences(const Grid<float>& grid, const Mask& mask,
                                        std::int64_t lag) {
  constexpr std::int64_t sample_size = 1 << 15;
  const std::int64_t width = grid.width();
  const std::int64_t height = grid.height();
  std::vector<float> differences;
  if (2 * lag > std::min(width, height)) return differences;
  for (const std::int64_t i : lattice_pixels(grid.shape(), mask, sample_size)) {
    // Toward the middle, so that a flipped image has the same blocks.
    const std::int64_t beside = 2 * (i % width) < width ? lag : -lag;
    const std::int64_t below = i + (2 * (i / width % height) < height ? lag : -lag) * width;
    if (!mask.empty() && !(mask[i + beside] && mask[below] && mask[below + beside])) continue;
    differences.push_back(
        std::abs((grid[i] + grid[below + beside]) - (grid[below] + grid[i + beside])) / 2);
  }
  return differences;
}

// A mean of the smaller differences, unlike a median, does not jump with integer values.
double mean_of_smallest(std::vector<float>& differences, double share) {
  const auto kept = static_cast<std::ptrdiff_t>(share * static_cast<double>(differences.size()));
  if (kept == 0) return 0;
  std::ranges::nth_element(differences, differences.begin() + kept);
  return std::accumulate(differences.begin(), differences.begin() + kept, 0.0) /
         static_cast<double>(kept);
}

double noise_of_differences(std::vector<float>& differences) {
  constexpr double kept_share = 0.8;
  constexpr double kept_mean_of_unit_noise = 0.5586;
  return mean_of_smallest(differences, kept_share) / kept_mean_of_unit_noise;
}

}  // namespace

double estimate_noise(const Grid<float>& grid, const Mask& mask) {
  std::vector<float> differences = diagonal_differences(grid, mask, 1);
  return noise_of_differences(differences);
}

double noise_among_edges(std::vector<float> differences) {
  constexpr double kept_share = 0.35;
  constexpr double kept_mean_of_unit_noise = 0.2230;
  // The estimate from fewer blocks is less steady, so it counts only if it is clearly lower.
  constexpr double margin = 1.25;
  const double usual = noise_of_differences(differences);
  return std::min(usual,
                  margin * mean_of_smallest(differences, kept_share) / kept_mean_of_unit_noise);
}

}  // namespace isopleth
