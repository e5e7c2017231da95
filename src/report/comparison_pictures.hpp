#pragma once

#include "report/score_records.hpp"

namespace isopleth {

/// One image, and all that a report shows with it.
struct ComparisonScene {
  const ImageView& image;
  const Geometry& geometry;
  std::span<const ImageView> truths;
  std::span<const Trial> trials;
  const std::vector<double>& ignored;
};

/// The image, the label maps and the charts for the page's script, in at most about `pixels` each.
Json comparison_pictures(const ComparisonScene& scene, double pixels, const Execution& execution);

}  // namespace isopleth
