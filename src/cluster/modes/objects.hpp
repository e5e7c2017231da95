#pragma once

#include <optional>

#include "cluster/modes/survey.hpp"
#include "cluster/modes/value_line.hpp"

namespace isopleth::modes {

/// The threshold on `line`, if the image is one group of objects on an even background. The line
/// holds the positions of the values along `axis`, and has these `peaks` and this `background`.
std::optional<double> object_threshold(const ValueLine& line, const std::vector<Peak>& peaks,
                                       const std::optional<Background>& background,
                                       const std::vector<Neighborhood>& pixels, const Vector& axis);

}  // namespace isopleth::modes
