#include "malaria/cells.hpp"

#include <cmath>
#include <map>
#include <numbers>
#include <vector>

#include "estimate/statistics.hpp"
#include "grid/components.hpp"
#include "grid/distance.hpp"
#include "grid/moments.hpp"
#include "grid/separable.hpp"
#include "grid/watershed.hpp"
#include "image/math.hpp"
#include "malaria/smear.hpp"

namespace isopleth::smear {
namespace {

struct CellSeed {
  std::int64_t x;
  std::int64_t y;
  float votes;
};

/// Calls `visit(index, distance in radii)` for the pixels within `reach` radii of the seed.
template <class Visit>
void for_disc(const Shape& shape, const CellSeed& seed, float reach, Visit visit) {
  const auto pixels = static_cast<std::int64_t>(reach * outline_radius);
  for (std::int64_t y = std::max<std::int64_t>(seed.y - pixels, 0);
       y <= std::min(seed.y + pixels, shape.height - 1); ++y) {
    for (std::int64_t x = std::max<std::int64_t>(seed.x - pixels, 0);
         x <= std::min(seed.x + pixels, shape.width - 1); ++x) {
      const std::int64_t squared = (x - seed.x) * (x - seed.x) + (y - seed.y) * (y - seed.y);
      const float distance = std::sqrt(static_cast<float>(squared)) / outline_radius;
      if (distance <= reach) visit(y * shape.width + x, distance);
    }
  }
}

/// The peaks of the votes, strongest first, that lie on a cell and apart from each other.
std::vector<CellSeed> find_seeds(const Grid<float>& votes, const Mask& opaque) {
  const Grid<float> highest =
      sliding_maximum(votes, {0, parameters.peak_reach, parameters.peak_reach}, one_thread);
  std::vector<CellSeed> peaks;
  for (std::int64_t i = 0; i < std::ssize(votes); ++i) {
    if (votes[i] >= parameters.least_votes && votes[i] == highest[i])
      peaks.push_back({i % votes.width(), i / votes.width(), votes[i]});
  }
  std::ranges::stable_sort(peaks, std::greater(), &CellSeed::votes);
  Mask taken(votes.shape(), 0);
  std::vector<CellSeed> seeds;
  for (const CellSeed& peak : peaks) {
    if (taken.at(0, peak.y, peak.x) != 0) continue;
    float pixels = 0;
    float covered = 0;
    for_disc(votes.shape(), peak, parameters.mostly_cell, [&](std::size_t i, float) {
      ++pixels;
      covered += static_cast<float>(opaque[i]);
    });
    // The more of its outline a cell shows, the paler its middle may be.
    if (covered < (parameters.cover_without_votes - peak.votes) * pixels) continue;
    for_disc(votes.shape(), peak, parameters.seed_spacing,
             [&](std::size_t i, float) { taken[i] = 1; });
    seeds.push_back(peak);
  }
  return seeds;
}

/// Adds the pale middles of cells: holes next to a seed, as opposed to gaps between cells.
void fill_pale_middles(Mask& opaque, const std::vector<CellSeed>& seeds) {
  Mask filled = opaque.clone();
  fill_holes(filled, static_cast<std::int64_t>(disc_area), one_thread);
  for (const CellSeed& seed : seeds) {
    for_disc(opaque.shape(), seed, parameters.mostly_cell, [&](std::size_t i, float distance) {
      if (filled[i] != 0 || distance < parameters.surely_cell) opaque[i] = 1;
    });
  }
}

/// Cells in clumps and misshapen ones show too little of a circle. They get a seed wherever the
/// other cells leave room for one, the widest room first.
void seed_the_rest(const Mask& opaque, std::vector<CellSeed>& seeds) {
  Grid<float> room = distance_transform(opaque, unit_spacing, one_thread);
  const float least_room = parameters.least_room * outline_radius;
  const auto claim = [&](const CellSeed& seed) {
    for_disc(room.shape(), seed, parameters.usual_reach + 1, [&](std::size_t i, float distance) {
      room[i] = std::min(room[i], (distance - parameters.usual_reach) * outline_radius);
    });
  };
  std::ranges::for_each(seeds, claim);
  std::vector<std::int64_t> places;
  for (std::int64_t i = 0; i < std::ssize(room); ++i) {
    if (room[i] >= least_room) places.push_back(i);
  }
  std::ranges::stable_sort(places, std::greater(), [&](std::int64_t i) { return room[i]; });
  for (const std::int64_t i : places) {
    if (room[i] >= least_room)
      claim(seeds.emplace_back(CellSeed{i % room.width(), i / room.width(), 0}));
  }
}

/// Neighbors meet halfway, or where light shows between them.
Grid<std::uint32_t> grow_seeds(const std::vector<CellSeed>& seeds, const Grid<float>& opacity,
                               const Mask& opaque) {
  Grid<float> heights(opacity.shape(), 2 * parameters.longest_reach);
  Grid<std::uint32_t> labels(opacity.shape(), 0);
  for (std::uint32_t label = 1; label <= seeds.size(); ++label) {
    for_disc(opacity.shape(), seeds[label - 1], parameters.longest_reach,
             [&](std::size_t i, float distance) {
               heights[i] = std::min(heights[i], distance);
               if (distance < parameters.seed_reach) labels[i] = label;
             });
  }
  const Mask reached = mask_where(opacity.shape(), [&](std::size_t i) {
    return opaque[i] != 0 && heights[i] <= parameters.longest_reach;
  });
  for (std::size_t i = 0, size = heights.size(); i < size; ++i)
    heights[i] -= std::min(opacity[i], 1.0F);
  watershed_from_seeds(heights, labels, reached, 256);
  return labels;
}

// Where the parabola through three values peaks, in steps from the middle one.
double parabola_peak(double before, double middle, double after) {
  return (after - before) / (2 * (2 * middle - before - after));
}

// Shares the vote among the four pixels around the point.
void cast_vote(Grid<float>& votes, float x, float y, float weight) {
  if (x < 0 || y < 0) return;
  const auto column = static_cast<std::int64_t>(x);
  const auto row = static_cast<std::int64_t>(y);
  if (column + 1 >= votes.width() || row + 1 >= votes.height()) return;
  const float right = x - static_cast<float>(column);
  const float lower = weight * (y - static_cast<float>(row));
  float* above = votes.row(row) + column;
  float* below = above + votes.width();
  above[0] += (weight - lower) * (1 - right);
  above[1] += (weight - lower) * right;
  below[0] += lower * (1 - right);
  below[1] += lower * right;
}

// Faint edges, such as those of a cell's pale middle, count less; the sharpest count no more.
float full_slope(const std::vector<EdgePoint>& edges) {
  std::vector<float> slopes;
  slopes.reserve(edges.size());
  for (const EdgePoint& edge : edges) slopes.push_back(edge.slope);
  return quantile(std::move(slopes), parameters.full_slope_quantile);
}

double agreement_at(const std::vector<EdgePoint>& edges, const Shape& shape, float radius,
                    float full) {
  const float scale = parameters.bins_per_radius / radius;
  Grid<float> votes(scaled_shape(shape, scale), 0);
  for (const EdgePoint& edge : edges) {
    cast_vote(votes, (edge.x + radius * edge.dx) * scale, (edge.y + radius * edge.dy) * scale,
              edge.length * std::min(edge.slope, full));
  }
  const Grid<float> near = gaussian_blur(votes, parameters.peak_sigma, one_thread);
  const Grid<float> around = gaussian_blur(votes, parameters.peak_surround, one_thread);
  double sum = 0;
  for (std::size_t i = 0, size = votes.size(); i < size; ++i) {
    const float peak = std::max(near[i] - around[i], 0.0F);
    sum += peak * peak * peak;
  }
  // A circle's peak grows with its radius. This leaves the length of the edges that agree.
  return sum / (radius * radius);
}

/// For each pixel, about how much of a circle surrounds it, from 0 to 1.
Grid<float> center_votes(const std::vector<EdgePoint>& edges, const Shape& shape) {
  constexpr float radius = outline_radius;
  const double spread = parameters.vote_sigma * radius;
  const float full = full_slope(edges);
  // The blurred votes of a whole circle add up to 1 at its center.
  const auto unit = static_cast<float>(spread / (std::sqrt(2 * std::numbers::pi) * radius));
  const auto steps =
      static_cast<int>((parameters.farthest_center - parameters.nearest_center) * radius);
  Grid<float> votes(shape, 0);
  for (const EdgePoint& edge : edges) {
    const float weight = unit * edge.length * std::min(edge.slope / full, 1.0F);
    for (int step = 0; step <= steps; ++step) {
      const float reach = parameters.nearest_center * radius + static_cast<float>(step);
      cast_vote(votes, edge.x + reach * edge.dx, edge.y + reach * edge.dy, weight);
    }
  }
  return gaussian_blur(votes, spread, one_thread);
}

// An enlarged or oval cell can get two seeds. Two cells have a waist between them, and the smaller
// the parts are together, the likelier they are one.
bool are_halves(const Neighbors& parts) {
  const double waist = 1 - parts.together.size / parts.together.ellipse_size(false);
  return waist <=
         std::max<double>(parameters.oval_waist,
                          parameters.waist_per_disc * (2 - parts.together.size / disc_area));
}

bool is_cut(double x, double y, const Mask& view) {
  const double to_edge = std::min({x + 1, y + 1, static_cast<double>(view.width()) - x,
                                   static_cast<double>(view.height()) - y});
  bool cut = to_edge <= parameters.least_distance_to_edge * outline_radius;
  for_disc(view.shape(), {std::lround(x), std::lround(y)},
           parameters.least_distance_to_edge - parameters.view_rim,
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

std::vector<EdgePoint> find_edges(const Grid<float>& opacity, const Mask& view, double sigma) {
  const std::int64_t width = opacity.width();
  const Grid<float> smooth = gaussian_blur(opacity, sigma, one_thread);
  const auto along_x = [&](std::int64_t i) { return (smooth[i + 1] - smooth[i - 1]) / 2; };
  const auto along_y = [&](std::int64_t i) { return (smooth[i + width] - smooth[i - width]) / 2; };
  Grid<float> slopes(opacity.shape(), 0);
  for (std::int64_t i = width, end = std::ssize(slopes) - width; i < end; ++i)
    slopes[i] = std::sqrt(along_x(i) * along_x(i) + along_y(i) * along_y(i));

  std::vector<EdgePoint> edges;
  for (std::int64_t y = 2; y + 2 < opacity.height(); ++y) {
    for (std::int64_t x = 2; x + 2 < width; ++x) {
      const std::int64_t i = y * width + x;
      const float slope = slopes[i];
      if (slope < parameters.least_slope) continue;
      const float dx = along_x(i) / slope;
      const float dy = along_y(i) / slope;
      const auto step = [](float part) { return (part > 0.5F ? 1 : 0) - (part < -0.5F ? 1 : 0); };
      const std::int64_t ahead = step(dy) * width + step(dx);
      if (slope < slopes[i + ahead] || slope <= slopes[i - ahead]) continue;
      if (view[i + 2 * ahead] == 0 || view[i - 2 * ahead] == 0) continue;
      // The test passes a band as wide as the step reaches across the edge. That is wider on a
      // diagonal, which would get more votes.
      const float band = static_cast<float>(step(dx)) * dx + static_cast<float>(step(dy)) * dy;
      const float crest =
          band * static_cast<float>(parabola_peak(slopes[i - ahead], slope, slopes[i + ahead]));
      edges.push_back({static_cast<float>(x) + crest * dx, static_cast<float>(y) + crest * dy, dx,
                       dy, slope, 1 / band});
    }
  }
  return edges;
}

double common_radius(const std::vector<EdgePoint>& edges, const Shape& shape) {
  const double largest = static_cast<double>(std::min(shape.height, shape.width)) / 4;
  const float full = full_slope(edges);
  std::vector<double> agreements;
  const auto radius_at = [&](double step) {
    return parameters.first_radius * math::pow(parameters.radius_ratio, step);
  };
  for (int step = 0; radius_at(step) < largest; ++step)
    agreements.push_back(agreement_at(edges, shape, static_cast<float>(radius_at(step)), full));
  const auto best = std::ranges::max_element(agreements);
  if (best == agreements.end() || *best <= 0) return 0;
  // Cells of mixed sizes give a flat top, on which the very highest point is chance.
  const std::ptrdiff_t top = best - agreements.begin();
  double weights = 0;
  double steps = 0;
  for (auto step = std::max<std::ptrdiff_t>(top - parameters.radius_steps_around, 0);
       step < std::min(top + parameters.radius_steps_around + 1, std::ssize(agreements)); ++step) {
    const double share = agreements[step] / *best;
    const double weight = share * share * share * share;
    weights += weight;
    steps += weight * static_cast<double>(step);
  }
  return radius_at(steps / weights);
}

void renumber_cells(SeparatedCells& cells, std::span<const std::uint32_t> numbers) {
  std::vector<CellOutline> outlines(numbers.empty() ? 0 : std::ranges::max(numbers));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] == 0) continue;
    CellOutline& outline = outlines[numbers[i] - 1];
    outline.moments = outline.moments + cells.outlines[i].moments;
    outline.roundness = std::max(outline.roundness, cells.outlines[i].roundness);
  }
  cells.outlines = std::move(outlines);
  for (std::uint32_t& label : cells.labels) label = label == 0 ? 0 : numbers[label - 1];
  measure_boxes(cells);
}

std::vector<std::uint32_t> join_cells(SeparatedCells& cells,
                                      const std::function<bool(const Neighbors&)>& are_one) {
  const Grid<std::uint32_t>& labels = cells.labels;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::size_t>> borders;
  const std::size_t width = labels.width();
  for (std::size_t i = 0, end = labels.size() - width; i < end; ++i) {
    if (labels[i] == 0) continue;
    for (const std::size_t next : {i + 1, i + width}) {
      if (labels[next] != labels[i] && labels[next] != 0 && (next != i + 1 || next % width != 0))
        borders[std::minmax(labels[i], labels[next])].push_back(i);
    }
  }
  std::vector<Moments> moments;
  moments.reserve(cells.outlines.size());
  for (const CellOutline& outline : cells.outlines) moments.push_back(outline.moments);
  DisjointSets owners(moments.size());
  for (const auto& [pair, border] : borders) {
    const std::uint32_t first = owners.root(pair.first - 1);
    const std::uint32_t second = owners.root(pair.second - 1);
    const Neighbors neighbors{pair.first - 1, pair.second - 1, moments[first] + moments[second],
                              border};
    if (first != second && are_one(neighbors))
      moments[owners.join(first, second)] = neighbors.together;
  }
  std::vector<std::uint32_t> numbers = std::move(owners).number().of_member;
  for (std::uint32_t& number : numbers) ++number;
  renumber_cells(cells, numbers);
  return numbers;
}

SeparatedCells separate_cells(const Grid<float>& opacity, const Mask& view, float contrast) {
  const Shape& shape = opacity.shape();
  // A cell ends at half of its own height, so pale ones are whole and dark ones no larger.
  const Grid<float> height =
      sliding_maximum(opacity, {0, parameters.opacity_reach, parameters.opacity_reach}, one_thread);
  Mask opaque = mask_where(shape, [&](std::size_t i) {
    return opacity[i] >
           std::clamp(height[i] / 2, parameters.least_opacity, parameters.cell_opacity);
  });
  // As a density, the thin gaps between dark cells stand out.
  const Grid<float> density = grid_of(shape, [&](std::size_t i) {
    return density_of(contrast * std::min(opacity[i], parameters.most_opacity)) /
           density_of(contrast);
  });
  std::vector<CellSeed> seeds =
      find_seeds(center_votes(find_edges(density, view, parameters.edge_sigma), shape), opaque);
  fill_pale_middles(opaque, seeds);
  seed_the_rest(opaque, seeds);

  SeparatedCells cells{grow_seeds(seeds, density, opaque)};
  std::vector<Moments> moments = moments_of(runs_of(cells.labels, one_thread));
  moments.resize(seeds.size() + 1);
  for (std::size_t i = 0; i < seeds.size(); ++i)
    cells.outlines.push_back({moments[i + 1], seeds[i].votes});
  join_cells(cells, are_halves);

  std::vector<std::uint32_t> numbers;
  std::uint32_t kept = 0;
  double in_cells = 0;
  for (const CellOutline& outline : cells.outlines) {
    const Moments& cell = outline.moments;
    if (outline.roundness > 0) in_cells += cell.size;
    const bool whole = cell.size >= parameters.least_area * disc_area &&
                       !is_cut(cell.mean_x(), cell.mean_y(), view);
    numbers.push_back(whole ? ++kept : 0);
  }
  renumber_cells(cells, numbers);
  cells.explained =
      static_cast<float>(in_cells / static_cast<double>(std::ranges::count(opaque, 1) + 1));
  return cells;
}

}  // namespace isopleth::smear
