#include "segment/classes.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "cluster/gmm.hpp"
#include "cluster/optimal_partition.hpp"
#include "segment/labelers.hpp"
#include "segment/preparation.hpp"

namespace isopleth {
namespace {

std::vector<double> midway_thresholds(const Centers& centers) {
  std::vector<double> thresholds;
  for (std::size_t i = 1; i < centers.size(); ++i) {
    const double middle = std::midpoint(centers[i - 1][0], centers[i][0]);
    // Between neighboring doubles, the midpoint can round up.
    thresholds.push_back(middle < centers[i][0] ? middle : centers[i - 1][0]);
  }
  return thresholds;
}

Model::Classes settle_on_line(const Clustering& clustering, const Points& points) {
  Centers centers = clustering.centers;
  std::vector<double> thresholds = clustering.thresholds;
  const bool midway = thresholds.empty();
  if (midway) {
    std::ranges::sort(centers);
    centers.erase(std::unique(centers.begin(), centers.end()), centers.end());
    thresholds = midway_thresholds(centers);
  }
  Model::Classes classes;
  auto first = points.values.begin();
  for (std::size_t i = 0; i < centers.size(); ++i) {
    const auto end = points.values.end();
    const auto last = i < thresholds.size() ? std::upper_bound(first, end, thresholds[i]) : end;
    if (last == first) continue;
    classes.centers.push_back(centers[i]);
    if (last != end) classes.thresholds.push_back(thresholds[i]);
    first = last;
  }
  if (midway) classes.thresholds = midway_thresholds(classes.centers);
  return classes;
}

std::vector<bool> occupied_classes(const Model::Classes& classes, const Points& points) {
  std::vector<bool> occupied(classes.centers.size());
  std::size_t missing = occupied.size();
  // Neighbors in the list are alike, so long strides meet every class after a few points.
  const std::size_t stride = points.size() / (8 * missing) + 1;
  for (std::size_t start = 0; start < stride && missing > 0; ++start) {
    for (std::size_t i = start; i < points.size(); i += stride) {
      auto seen = occupied[nearest_class(classes, points[i]).index];
      missing -= seen ? 0 : 1;
      seen = true;
    }
  }
  return occupied;
}

Model::Classes pick_classes(const Clustering& clustering, const std::vector<std::size_t>& chosen) {
  Model::Classes classes;
  for (const std::size_t i : chosen) {
    classes.centers.push_back(clustering.centers[i]);
    if (!clustering.penalties.empty()) classes.penalties.push_back(clustering.penalties[i]);
  }
  if (clustering.mixture) classes.mixture = select_classes(*clustering.mixture, chosen);
  return classes;
}

// The indices of centers in the image's units: by their means, then channel by channel.
std::vector<std::size_t> dark_to_bright(Centers centers) {
  for (std::vector<double>& key : centers) {
    key.insert(key.begin(), std::accumulate(key.begin(), key.end(), 0.0));
  }
  std::vector<std::size_t> order(centers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order,
                           [&](std::size_t a, std::size_t b) { return centers[a] < centers[b]; });
  return order;
}

}  // namespace

Model::Classes settle_classes(const Clustering& clustering, const Points& points,
                              const Preparation& preparation) {
  // A mixture's classes come occupied, and on a line in order.
  if (clustering.mixture && points.channels == 1)
    return {clustering.centers, clustering.thresholds, {}, clustering.mixture};
  if (points.channels == 1) return settle_on_line(clustering, points);

  const std::vector<std::size_t> order =
      dark_to_bright(to_image_units(clustering.centers, preparation));
  if (clustering.mixture) return pick_classes(clustering, order);

  // Ties go to the lower label, so the second of two equal centers is empty too.
  const std::vector<bool> occupied = occupied_classes(pick_classes(clustering, order), points);
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (occupied[i]) kept.push_back(order[i]);
  }
  return pick_classes(clustering, kept);
}

Model::Classes classes_between(const std::vector<double>& thresholds, const Points& points) {
  Model::Classes classes{.thresholds = thresholds};
  for (std::size_t j = 0, first = 0; j <= thresholds.size(); ++j) {
    const bool top = j == thresholds.size();
    const std::size_t last =
        top ? points.size()
            : std::ranges::upper_bound(points.values, thresholds[j]) - points.values.begin();
    const double if_empty = j == 0 ? thresholds[0]
                            : top  ? std::nextafter(thresholds.back(), DBL_MAX)
                                   : std::midpoint(thresholds[j - 1], thresholds[j]);
    classes.centers.push_back({first < last ? mean_of_run(points, first, last) : if_empty});
    first = last;
  }
  return classes;
}

Model::Classes in_three_channels(const Model::Classes& gray, bool weighed, const Points& points) {
  Model::Classes color;
  for (const std::vector<double>& center : gray.centers) color.centers.emplace_back(3, center[0]);
  color.mixture = gray.mixture;
  if (color.mixture) {
    color.mixture->origin.assign(3, gray.mixture->origin[0]);
    color.mixture->axes[0].assign(3, gray.mixture->axes[0][0] / 3);
  }
  if (!weighed) return color;
  color.penalties.push_back(0);
  for (std::size_t j = 0; j < gray.thresholds.size(); ++j) {
    // Off the value that it may lie on, where rounding would decide the label.
    const double threshold = gray.thresholds[j];
    const double room = *std::ranges::upper_bound(points.values, threshold) - threshold;
    const double meeting = threshold + room * 1e-6;
    const double below = gray.centers[j][0];
    const double above = gray.centers[j + 1][0];
    color.penalties.push_back(color.penalties.back() +
                              3 * (above - below) * ((meeting - below) + (meeting - above)));
  }
  return color;
}

}  // namespace isopleth
