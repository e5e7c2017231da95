#include "measure/borsotti.hpp"

#include <array>
#include <cmath>
#include <map>

namespace isopleth {

double borsotti_q(const std::vector<ErrorRegion>& regions, std::int64_t pixels, double scale) {
  constexpr double normalizer = 10'000;
  // Noise makes millions of small regions, which should not each search a tree.
  constexpr std::int64_t small_area = 256;
  struct SameArea {
    double regions = 0;
    double squared_error = 0;
  };
  std::array<SameArea, small_area> small;
  std::map<std::int64_t, SameArea> by_area;
  for (const auto [area, squared_error] : regions) {
    SameArea& group = area < small_area ? small[area] : by_area[area];
    ++group.regions;
    group.squared_error += squared_error;
  }
  for (std::int64_t area = 1; area < small_area; ++area) by_area[area] = small[area];
  double sum = 0;
  for (const auto& [area, group] : by_area) {
    const double crowding = group.regions / static_cast<double>(area);
    sum += group.squared_error * scale * scale / (1 + std::log(area)) +
           group.regions * crowding * crowding;
  }
  return std::sqrt(regions.size()) / (normalizer * static_cast<double>(pixels)) * sum;
}

}  // namespace isopleth
