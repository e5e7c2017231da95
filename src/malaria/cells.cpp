#include "malaria/cells.hpp"

#include <cmath>
#include <set>

#include "grid/components.hpp"
#include "grid/moments.hpp"
#include "malaria/circles.hpp"
#include "malaria/colors.hpp"
#include "malaria/seeds.hpp"

namespace isopleth::smear {
namespace {

constexpr float least_opacity = 0.45F;
// In pixels.
constexpr double edge_sigma = 1;
// In discs.
constexpr float least_cell_area = 0.5F;
constexpr double largest_joined_area = 2.6;
// In radii.
constexpr float least_distance_to_edge = 0.75F;

// An enlarged or oval cell can get two seeds. Its parts are less round than the whole.
std::vector<std::uint32_t> join_halves(const Grid<std::uint32_t>& labels,
                                       std::vector<Moments>& moments) {
  std::set<std::pair<std::uint32_t, std::uint32_t>> neighbors;
  const std::size_t width = labels.width();
  for (std::size_t i = 0, end = labels.size() - width; i < end; ++i) {
    for (const std::uint32_t other : {labels[i + 1], labels[i + width]}) {
      if (other != labels[i] && other != 0 && labels[i] != 0)
        neighbors.insert(std::minmax(labels[i], other));
    }
  }
  DisjointSets owners(moments.size());
  for (const auto& [first, second] : neighbors) {
    const auto [kept, lost] = std::minmax({owners.root(first), owners.root(second)});
    if (kept == lost) continue;
    const Moments both = moments[kept] + moments[lost];
    const double apart = (moments[kept].sprawl() * moments[kept].size +
                          moments[lost].sprawl() * moments[lost].size) /
                         both.size;
    // The smaller the two are together, the likelier they are one.
    const double leeway = 0.02 + 0.3 * std::max(0.0, 1.6 - both.size / disc_area);
    if (both.size > largest_joined_area * disc_area || both.sprawl() > apart + leeway) continue;
    moments[kept] = both;
    moments[lost] = {};
    owners.join(kept, lost);
  }
  std::vector<std::uint32_t> owner(moments.size());
  for (std::uint32_t label = 0; label < owner.size(); ++label) owner[label] = owners.root(label);
  return owner;
}

bool is_cut(double x, double y, const Mask& view) {
  // The view ends a little before the picture does.
  constexpr float rim = 0.15F;
  const double to_edge = std::min({x + 1, y + 1, static_cast<double>(view.width()) - x,
                                   static_cast<double>(view.height()) - y});
  bool cut = to_edge <= least_distance_to_edge * outline_radius;
  for_disc(view.shape(), {std::lround(x), std::lround(y)}, least_distance_to_edge - rim,
           [&](std::size_t i, float) { cut = cut || view[i] == 0; });
  return cut;
}

void measure_boxes(SeparatedCells& cells) {
  for (std::int64_t y = 0; y < cells.labels.height(); ++y) {
    for (std::int64_t x = 0; x < cells.labels.width(); ++x) {
      const std::uint32_t label = cells.labels.row(y)[x];
      if (label == 0) continue;
      Box& box = cells.outlines[label - 1].box;
      if (box.width == 0) box = {.y = y, .x = x};
      box.width = std::max(box.x + box.width, x + 1) - std::min(box.x, x);
      box.x = std::min(box.x, x);
      box.height = y + 1 - box.y;
    }
  }
}

}  // namespace

SeparatedCells separate_cells(const Grid<float>& opacity, const Mask& view, float contrast) {
  const Shape& shape = opacity.shape();
  Mask opaque = mask_where(shape, [&](std::size_t i) { return opacity[i] > least_opacity; });
  // As a density, the thin gaps between dark cells stand out. The cap keeps nuclei from outvoting
  // them.
  const Grid<float> density = grid_of(shape, [&](std::size_t i) {
    return density_of(contrast * std::min(opacity[i], 1.2F)) / density_of(contrast);
  });
  const std::vector<CellSeed> seeds = find_seeds(
      center_votes(find_edges(density, view, edge_sigma), shape, outline_radius), opaque);
  fill_pale_middles(opaque, seeds);
  SeparatedCells cells{grow_seeds(seeds, density, opaque)};
  std::vector<Moments> moments = moments_of(runs_of(cells.labels, one_thread));
  moments.resize(seeds.size() + 1);
  const std::vector<std::uint32_t> owner = join_halves(cells.labels, moments);

  std::vector<std::uint32_t> numbers(moments.size());
  double in_cells = 0;
  for (std::size_t label = 1; label < moments.size(); ++label) {
    const Moments& cell = moments[label];
    in_cells += cell.size;
    if (cell.size < least_cell_area * disc_area) continue;
    const double x = cell.mean_x();
    const double y = cell.mean_y();
    if (is_cut(x, y, view)) continue;
    cells.outlines.push_back({static_cast<float>(x), static_cast<float>(y),
                              static_cast<float>(cell.size), seeds[label - 1].votes});
    numbers[label] = cells.outlines.size();
  }
  for (std::uint32_t& label : cells.labels) label = numbers[owner[label]];
  measure_boxes(cells);
  cells.explained =
      static_cast<float>(in_cells / static_cast<double>(std::ranges::count(opaque, 1) + 1));
  return cells;
}

}  // namespace isopleth::smear
