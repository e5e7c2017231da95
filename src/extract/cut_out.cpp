#include "extract/cut_out.hpp"

#include "grid/components.hpp"
#include "regions/full_labels.hpp"

namespace isopleth {
namespace {

constexpr std::uint32_t ground_label = 1;
constexpr std::uint32_t figure_label = 2;

Mask full_figure(const BoxView& view, const Mask& figure, const Execution& execution) {
  const Mask& valid = view.working.planes.valid;
  Grid<std::uint32_t> sides(figure.shape());
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const bool counts = valid.empty() || valid[i] != 0;
    sides[i] = counts ? ground_label + figure[i] : 0;
  }
  sides = full_labels(view.working, sides, std::vector<bool>(figure_label + 1), execution);
  Mask mask(sides.shape(), 0);
  const std::int64_t left = view.box.x - view.window.x;
  for (std::int64_t row = 0; row < view.box.height; ++row) {
    const std::int64_t y = view.box.y - view.window.y + row;
    std::transform(sides.row(y) + left, sides.row(y) + left + view.box.width, mask.row(y) + left,
                   [](std::uint32_t side) { return side == figure_label; });
  }
  return mask;
}

}  // namespace

Runs cut_out(const BoxView& view, const Mask& figure, std::optional<PixelPlace> point,
             const Execution& execution) {
  Runs pieces = runs_of(full_figure(view, figure, execution), true, execution);
  if (point) point = {point->y - view.window.y, point->x - view.window.x};
  keep_one_piece(pieces, point);
  return pieces;
}

void keep_one_piece(Runs& runs, std::optional<PixelPlace> point) {
  connect_runs(runs, Connectivity::corners, {.threads = 1});
  const std::vector<std::int64_t> sizes = label_sizes(runs);
  const std::uint32_t marked = point ? label_at(runs, *point) : 0;
  std::vector<bool> kept(sizes.size());
  kept[marked != 0 ? marked : std::ranges::max_element(sizes) - sizes.begin()] = true;
  runs = keep_labels(runs, kept);
}

std::uint32_t label_at(const Runs& runs, PixelPlace place) {
  if (place.y < 0 || place.y >= runs.rows()) return 0;
  for (const Run& run : runs.row(place.y)) {
    if (run.begin <= place.x && place.x < run.end) return run.label;
  }
  return 0;
}

}  // namespace isopleth
