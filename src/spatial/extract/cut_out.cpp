#include "spatial/extract/cut_out.hpp"

#include "spatial/components.hpp"
#include "spatial/regions/full_labels.hpp"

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
  std::vector<std::int64_t> sizes(runs.count + 1);
  for (const Run& run : runs.all) sizes[run.label] += run.end - run.begin;
  auto kept = static_cast<std::uint32_t>(std::ranges::max_element(sizes) - sizes.begin());
  if (const std::uint32_t label = point ? label_at(runs, *point) : 0; label != 0) kept = label;

  Runs piece{.shape = runs.shape, .row_starts = {0}, .count = std::min(kept, 1U)};
  for (std::int64_t y = 0; y < runs.rows(); ++y) {
    for (const Run& run : runs.row(y)) {
      if (run.label == kept) piece.all.push_back({run.begin, run.end, 1});
    }
    piece.row_starts.push_back(piece.all.size());
  }
  runs = std::move(piece);
}

std::uint32_t label_at(const Runs& runs, PixelPlace place) {
  if (place.y < 0 || place.y >= runs.rows()) return 0;
  for (const Run& run : runs.row(place.y)) {
    if (run.begin <= place.x && place.x < run.end) return run.label;
  }
  return 0;
}

Box bounds_of(const Runs& runs) {
  PixelPlace first{INT64_MAX, INT64_MAX};
  PixelPlace end;
  for (std::int64_t y = 0; y < runs.rows(); ++y) {
    const std::span<const Run> row = runs.row(y);
    if (row.empty()) continue;
    first = {std::min(first.y, y), std::min<std::int64_t>(first.x, row.front().begin)};
    end = {y + 1, std::max<std::int64_t>(end.x, row.back().end)};
  }
  return {.y = first.y, .x = first.x, .height = end.y - first.y, .width = end.x - first.x};
}

}  // namespace isopleth
