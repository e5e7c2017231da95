#pragma once

#include <vector>

#include "summary/points.hpp"

namespace isopleth {

/// Weights and sums of any run of one-channel points in constant time.
///
/// Values count from the middle point, and the sums grow outward from it, so that neither an
/// offset nor an outlier costs the other runs their precision.
class OutwardSums {
 public:
  explicit OutwardSums(const Points& points)
      : origin_(points.values[points.size() / 2]),
        weights_(points.size() + 1),
        sums_(points.size() + 1) {
    const auto moment = [&](std::size_t index) {
      return points.weights[index] * (points.values[index] - origin_);
    };
    for (std::size_t index = points.size() / 2; index < points.size(); ++index) {
      weights_[index + 1] = weights_[index] + points.weights[index];
      sums_[index + 1] = sums_[index] + moment(index);
    }
    for (std::size_t index = points.size() / 2; index-- > 0;) {
      weights_[index] = weights_[index + 1] - points.weights[index];
      sums_[index] = sums_[index + 1] - moment(index);
    }
  }

  double origin() const { return origin_; }
  double weight(std::size_t first, std::size_t last) const {
    return weights_[last] - weights_[first];
  }
  /// Of weights times the values less `origin()`.
  double sum(std::size_t first, std::size_t last) const { return sums_[last] - sums_[first]; }

 private:
  double origin_;
  std::vector<double> weights_;
  std::vector<double> sums_;
};

}  // namespace isopleth
