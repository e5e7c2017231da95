#include "estimate/noise.hpp"

#include <cmath>
#include <numeric>

namespace isopleth {
namespace {

std::vector<float> diagonal_differences(const Grid<float>& grid, const Mask& mask,
                                        std::int64_t lag) {
  constexpr std::size_t sample_size = 1 << 15;
  const std::size_t width = grid.width();
  const std::size_t height = grid.height();
  const std::size_t inside = grid.size() - std::count(mask.begin(), mask.end(), 0);
  std::size_t step = inside / sample_size + 1;
  // So that the sample does not keep to a few columns.
  while (std::gcd(step, width) != 1) ++step;
  std::vector<float> differences;
  for (std::size_t i = 0; i + lag * (width + 1) < grid.size(); i += step) {
    const std::size_t below = i + lag * width;
    if (i % width + lag >= width || i / width % height + lag >= height) continue;
    if (!mask.empty() && !(mask[i] && mask[i + lag] && mask[below] && mask[below + lag])) continue;
    differences.push_back(std::abs((grid[i] - grid[i + lag]) - (grid[below] - grid[below + lag])) /
                          2);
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

double estimate_noise_among_edges(const Grid<float>& grid, const Mask& mask, std::int64_t lag) {
  constexpr double kept_share = 0.35;
  constexpr double kept_mean_of_unit_noise = 0.2230;
  // The estimate from fewer blocks is less steady, so it counts only if it is clearly lower.
  constexpr double margin = 1.25;
  std::vector<float> differences = diagonal_differences(grid, mask, lag);
  const double usual = noise_of_differences(differences);
  return std::min(usual,
                  margin * mean_of_smallest(differences, kept_share) / kept_mean_of_unit_noise);
}

}  // namespace isopleth
