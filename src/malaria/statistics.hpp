#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "summary/quantile.hpp"

namespace isopleth::smear {

inline float median(std::vector<float> values) {
  return quantile(std::move(values), 0.5);
}

/// The centers of two classes. They are equal if the values are.
struct TwoClasses {
  float low = 0;
  float high = 0;

  float gap() const { return high - low; }
  float between(float share) const { return low + share * gap(); }
};

/// Clusters values by "kmeans" or "fcm". Those above `ceiling` count as that.
TwoClasses split_in_two(std::span<const float> values, float ceiling, std::string_view method);

}  // namespace isopleth::smear
