#include "cluster/modes.hpp"

#include "cluster/ikm.hpp"
#include "cluster/kmeans.hpp"
#include "cluster/subtractive.hpp"

namespace isopleth {

Clustering find_modes(const Points& points, const PixelSample& /*neighborhoods*/,
                      const FitSettings& settings) {
  FitSettings with_k = settings;
  if (!with_k.k) with_k.k = static_cast<int>(subtractive_start(points, settings).size());
  return solve_kmeans(points, {}, with_k);
}

}  // namespace isopleth
