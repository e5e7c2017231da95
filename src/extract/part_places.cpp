#include "extract/part_places.hpp"

#include <cmath>

namespace isopleth {
namespace {

constexpr float core_remoteness = 0.3F;
// Standard deviations of lightness.
constexpr float plain_spread = 10;
constexpr float varied_spread = 15;

}  // namespace

std::vector<PartPlace> part_places(const BoxView& view, const PartGraph& graph,
                                   const Grid<float>& coarse_lightness) {
  std::vector<PartPlace> places(graph.parts.size());
  const Shape& shape = graph.labels.shape();
  for (std::int64_t y = 0; y < shape.height; ++y) {
    for (std::int64_t x = 0; x < shape.width; ++x) {
      const std::uint32_t label = graph.labels.row(y)[x];
      if (label == 0 || !view.inside(y, x)) continue;
      PartPlace& place = places[label - 1];
      ++place.inside;
      place.remoteness += view.remoteness(y, x);
      place.lightness += coarse_lightness.row(y / 2)[x / 2];
    }
  }
  for (PartPlace& place : places) {
    place.remoteness /= std::max(1.0F, place.inside);
    place.lightness /= std::max(1.0F, place.inside);
  }
  return places;
}

float variety_of(const std::vector<PartPlace>& places) {
  double pixels = 1e-9;
  double sum = 0;
  double squares = 0;
  for (const PartPlace& place : places) {
    if (place.remoteness >= core_remoteness) continue;
    pixels += place.inside;
    sum += double{place.inside} * place.lightness;
    squares += double{place.inside} * place.lightness * place.lightness;
  }
  const auto spread =
      static_cast<float>(std::sqrt(std::max(0.0, squares - sum * sum / pixels) / pixels));
  return std::clamp((spread - plain_spread) / (varied_spread - plain_spread), 0.0F, 1.0F);
}

}  // namespace isopleth
