#pragma once

#include <vector>

#include "estimate/statistics.hpp"
#include "image/tile.hpp"
#include "report/score_records.hpp"

namespace isopleth {

/// The `counts` of one channel in equal bins from `low` to `high`. Some pixel must count.
Json histogram_chart(const TileSource& values, const Execution& execution);

/// A sample of the pixels of a small 2-D image, on their first two principal components.
class ScatterPlot {
 public:
  explicit ScatterPlot(const TileSource& values);

  /// The pixels' `places` in the image, their `points`, and the components' `shares` of variance.
  Json chart() const;
  /// Whole numbers, with the sample between -1000 and 1000.
  Json project(const Centers& values) const;

 private:
  std::vector<std::size_t> places_;
  Centers sample_;
  PrincipalAxes plane_;
  double reach_ = 0;
};

}  // namespace isopleth
