#pragma once

// The classifier behind strokes: prototypes of each class, on a few axes through the features.

#include <map>

#include "filter/pyramid.hpp"
#include "isopleth/execution.hpp"
#include "summary/points.hpp"

namespace isopleth {

inline constexpr int prototype_axes = 6;

/// By label: a row of numbers for each pixel. Those of 0 are a sample of all, painted or not.
using Examples = std::map<int, Centers>;

/// In ascending order, each weighted by how often it occurs. There must be one.
Points distinct_rows(Centers rows);

std::vector<double> mean_row(const Centers& rows);

struct LearnedPrototypes {
  Prototypes prototypes;
  /// The share of the painted examples that they give their own label.
  double agreement = 0;
};

/// From the features of two classes or more, and of a sample. Throws Error if none differs.
LearnedPrototypes learn_prototypes(Examples features, Bands bands, const Execution& execution);

/// The labels of prepared values by a model that has prototypes, and how far around they read.
/// `kept` may be null.
SourcePtr prototype_labels(const SourcePtr& values, const Model& model,
                           std::shared_ptr<const KeptFeatures> kept);
std::array<std::int64_t, 3> prototype_border(const Prototypes& prototypes);

}  // namespace isopleth
