#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isopleth/objects.hpp"
#include "isopleth/segment.hpp"

namespace isopleth {

struct ClassSizes {
  /// The area or volume of each class; in a time series, its mean over the time points.
  std::vector<double> values;
  /// Such as "mm^3"; empty when the spacing has no unit.
  std::string unit;
};

/// The physical sizes of the classes of an image of this shape; none if its spacing is unknown.
/// Only unevenly spaced slices, and maps that are not true to scale, need the result's labels.
std::optional<ClassSizes> class_sizes(const Segmentation& result, const Shape& shape,
                                      const Geometry& geometry);

/// For objects that were measured with only the geometry's spacing: makes their volumes those
/// between tilted or unevenly spaced slices, and adds a notice for what rests on a guess.
void correct_for_slices(Objects& objects, const Geometry& geometry);

}  // namespace isopleth
