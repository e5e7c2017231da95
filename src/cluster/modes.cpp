#include "cluster/modes.hpp"

#include <algorithm>

#include "cluster/modes/boundaries.hpp"
#include "cluster/modes/few_values.hpp"
#include "cluster/modes/flat_classes.hpp"
#include "cluster/modes/given_count.hpp"
#include "cluster/modes/padding.hpp"
#include "cluster/modes/uneven_classes.hpp"

namespace isopleth {
namespace {

// A sparse mask can leave the sample empty. Points then stand in, as pixels without neighbors.
RankedSample sample_of_points(const Points& points) {
  PixelSample sample = empty_neighborhoods(points.channels);
  const std::size_t stride = points.size() / sample.capacity + 1;
  for (std::size_t i = 0; i < points.size(); i += stride) add_lone_pixel(sample, points[i]);
  return RankedSample(std::move(sample));
}

Clustering natural_classes(const Points& points, const RankedSample& sample,
                           const FitSettings& settings) {
  if (modes::values_are_classes(points, sample)) return modes::value_classes(points, settings.k);

  const modes::Survey survey = modes::survey_sample(points, sample);
  if (Centers levels = modes::flat_levels(sample, survey); !levels.empty()) {
    if (settings.k) modes::keep_strongest(levels, *settings.k);
    Clustering classes = modes::weighed_classes(points, sample, std::move(levels), survey.noise);
    classes.basis = "Each class is a value at which locally flat pixels gather.";
    return classes;
  }
  if (modes::is_padded(points, survey)) return modes::padded_classes(points, survey, settings);
  return modes::uneven_classes(points, modes::surveyed_pixels(sample), survey, settings);
}

}  // namespace

Clustering find_modes(const Points& points, const RankedSample& sample,
                      const FitSettings& settings) {
  if (sample.size() == 0) return find_modes(points, sample_of_points(points), settings);
  Clustering classes = natural_classes(points, sample, settings);
  return settings.k ? modes::with_given_count(points, std::move(classes), settings) : classes;
}

}  // namespace isopleth
