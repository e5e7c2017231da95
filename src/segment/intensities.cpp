#include "segment/intensities.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <tuple>

#include "image/steady_sum.hpp"

namespace isopleth {
namespace {

constexpr std::size_t profile_size = 64;
// In standard deviations. In a T1 scan of the brain, that is a gain of about 6%.
constexpr double least_mismatch = 0.25;
// A mismatch is one of content unless z-scores cut it by this factor, and to this size.
constexpr double least_remedy = 2;
constexpr double most_left_over = 0.3;
// The values of 12 bits beside those of 8.
constexpr double ratio_of_other_depth = 16;

struct Profile {
  double mean;
  double deviation;
  const std::vector<double>* quantiles;
  std::size_t image;
};

bool is_mismatch(const Profile& own, const Profile& typical, bool mixed_types) {
  const auto [narrower, wider] = std::minmax(own.deviation, typical.deviation);
  if (mixed_types && wider > ratio_of_other_depth * narrower) return true;
  double as_they_are = 0;
  double as_z_scores = 0;
  for (std::size_t i = 0; i < profile_size; ++i) {
    const double a = (*own.quantiles)[i];
    const double b = (*typical.quantiles)[i];
    const double gap = (a - b) / wider;
    const double rest = (a - own.mean) / own.deviation - (b - typical.mean) / typical.deviation;
    as_they_are += gap * gap;
    as_z_scores += rest * rest;
  }
  const double left_over = std::sqrt(as_z_scores / profile_size);
  return left_over < most_left_over &&
         std::sqrt(as_they_are / profile_size) > std::max(least_mismatch, least_remedy * left_over);
}

}  // namespace

ZScale z_scale_of(const Points& points) {
  ZScale scale;
  const double pixels = points.total_weight();
  std::vector<double> values(points.size());
  std::vector<double> terms(points.size());
  const auto mean_of = [&](auto term) {
    for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = points.weights[i] * term(values[i]);
    SteadySum sum;
    sum.add(terms);
    return sum.value() / pixels;
  };
  for (int c = 0; c < points.channels && pixels > 0; ++c) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = points[i][c];
    // In units of half the range, squares neither overflow nor vanish.
    const auto [lowest, highest] = std::ranges::minmax(values);
    const double middle = std::midpoint(lowest, highest);
    const double unit = std::max(highest / 2 - lowest / 2, DBL_MIN);
    for (double& value : values) value = (value - middle) / unit;
    const double mean = mean_of([](double value) { return value; });
    const double variance = mean_of([&](double value) { return (value - mean) * (value - mean); });
    const double deviation = unit * std::sqrt(variance);
    scale.means.push_back(middle + unit * mean);
    scale.deviations.push_back(deviation > 0 ? deviation : 1);
  }
  return scale;
}

std::vector<double> intensity_profile(const LatticeSample& sample) {
  std::vector<double> values;
  for (std::size_t node = 0; node < sample.size(); ++node) {
    const auto pixel = sample.at(node);
    values.push_back(std::accumulate(pixel.begin(), pixel.end(), 0.0) / pixel.size());
  }
  std::ranges::sort(values);
  // Zeros around a scan say nothing of its gain, unless there is only one other value.
  std::vector<double> inside = values;
  std::erase(inside, 0.0);
  if (inside.size() >= profile_size && inside.front() < inside.back()) values = std::move(inside);
  std::vector<double> quantiles;
  for (std::size_t i = 0; i < profile_size && values.size() >= profile_size; ++i)
    quantiles.push_back(values[(2 * i + 1) * values.size() / (2 * profile_size)]);
  return quantiles;
}

std::vector<std::size_t> mismatched_images(const std::vector<std::vector<double>>& profiles,
                                           bool mixed_types) {
  std::vector<Profile> varying;
  for (std::size_t image = 0; image < profiles.size(); ++image) {
    const std::vector<double>& own = profiles[image];
    if (own.empty() || own.front() == own.back()) continue;
    const ZScale scale = z_scale_of({.values = own, .weights = std::vector(own.size(), 1.0)});
    varying.push_back({scale.means[0], scale.deviations[0], &own, image});
  }
  std::ranges::sort(varying, {},
                    [](const Profile& own) { return std::tie(own.mean, *own.quantiles); });
  std::vector<std::size_t> images;
  for (const Profile& own : varying) {
    if (is_mismatch(own, varying[varying.size() / 2], mixed_types)) images.push_back(own.image);
  }
  return images;
}

}  // namespace isopleth
