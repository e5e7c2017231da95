#include "extract/box_view.hpp"

#include <cmath>

namespace isopleth {
namespace {

constexpr double box_margin = 0.15;
constexpr double most_box_zoom = 4;
constexpr float cut_side_remoteness = 0.5F;

// `offset` is where the box starts in the window.
std::vector<float> places_across_box(std::int64_t cells, std::int64_t window, std::int64_t offset,
                                     std::int64_t length) {
  std::vector<float> places(cells);
  for (std::int64_t i = 0; i < cells; ++i) {
    places[i] = static_cast<float>((2 * i + 1) * window - (2 * offset + length) * cells) /
                static_cast<float>(length * cells);
  }
  return places;
}

std::vector<float> remoteness_of(std::vector<float> places, bool start_is_cut, bool end_is_cut) {
  for (float& place : places)
    place *= place * ((place < 0 ? start_is_cut : end_is_cut) ? cut_side_remoteness : 1);
  return places;
}

}  // namespace

Box widened(const Box& box, double share, const Shape& image) {
  const auto margin = [share](std::int64_t length) {
    return static_cast<std::int64_t>(std::ceil(share * static_cast<double>(length)));
  };
  const std::int64_t y = std::max(0L, box.y - margin(box.height));
  const std::int64_t x = std::max(0L, box.x - margin(box.width));
  return {.y = y,
          .x = x,
          .height = std::min(image.height, box.y + box.height + margin(box.height)) - y,
          .width = std::min(image.width, box.x + box.width + margin(box.width)) - x};
}

BoxView::BoxView(const ImageView& image, const Box& inner, double pixels,
                 const Execution& execution)
    : box(inner),
      window(widened(box, box_margin, image.shape)),
      working(crop(image, window), pixels, most_box_zoom, execution),
      rows(places_across_box(working.shape().height, window.height, box.y - window.y, box.height)),
      columns(places_across_box(working.shape().width, window.width, box.x - window.x, box.width)) {
  // With nothing outside the box, its rim is all that can tell the background.
  const bool cut = window != box;
  row_remoteness =
      remoteness_of(rows, cut && box.y == 0, cut && box.y + box.height == image.shape.height);
  column_remoteness =
      remoteness_of(columns, cut && box.x == 0, cut && box.x + box.width == image.shape.width);
}

}  // namespace isopleth
