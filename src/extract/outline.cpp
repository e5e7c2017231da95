#include "extract/outline.hpp"

#include <bitset>
#include <cmath>
#include <numbers>

#include "grid/components.hpp"
#include "image/driver.hpp"
#include "regions/borders.hpp"

namespace isopleth::cutout {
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

constexpr double trial_pixels = 10'000;
constexpr double trial_growth = 1.25;
constexpr double smallest_trial_reach = 4;
constexpr double separation_power = 3;
// An object's radius is taken to be near this share of the image's side, unless it stands out.
constexpr double usual_radius_share = 0.1;
constexpr double radius_tolerance = 0.7;
constexpr double size_prior_power = 2;
// An object that only surrounds the point is seldom the one that is meant.
constexpr double missed_point_weight = 0.1;
constexpr double found_box_margin = 0.2;
constexpr std::size_t probes_per_ring = 64;
constexpr double ring_growth = 1.05;

// What one square around the point found.
struct TriedSquare {
  Box square;
  Box bounds;
  // Which probes lie on the object: rings around the point compare all sizes equally well.
  std::vector<std::bitset<probes_per_ring>> rings;
  double weight = 0;
};

// The area of the probes that `select` picks from the two trials' rings.
template <class Select>
double probed_area(const TriedSquare& a, const TriedSquare& b, Select select) {
  double area = 0;
  double probe_area = std::numbers::pi * (ring_growth - 1 / ring_growth) / probes_per_ring;
  for (std::size_t ring = 0; ring < a.rings.size(); ++ring) {
    area += probe_area * static_cast<double>(select(a.rings[ring], b.rings[ring]).count());
    probe_area *= ring_growth * ring_growth;
  }
  return area;
}

double size_plausibility(double area, const Shape& shape) {
  const double radius_share =
      std::sqrt(area / std::numbers::pi / static_cast<double>(shape.pixels()));
  const double surprise = std::log(radius_share / usual_radius_share) / radius_tolerance;
  return std::pow(1 + surprise * surprise, -size_prior_power);
}

Box square_around(PixelPlace point, double reach, const Shape& image) {
  return Box{.y = point.y, .x = point.x, .height = 1, .width = 1}.grown(std::lround(reach), image);
}

// 1 for a point in the middle of the box, and less toward its sides.
double centrality(PixelPlace point, const Box& box) {
  const auto offset = [](std::int64_t place, std::int64_t length) {
    return static_cast<double>(2 * place + 1 - length) / static_cast<double>(length);
  };
  const double distance =
      std::hypot(offset(point.y - box.y, box.height), offset(point.x - box.x, box.width));
  return std::exp(-distance * distance);
}

TriedSquare try_square(const ImageView& image, PixelPlace point, double reach) {
  const Execution alone{.threads = 1};
  TriedSquare trial{square_around(point, reach, image.shape)};
  const BoxView view(image, trial.square, trial_pixels, alone);
  const Figure figure = find_figure(view, {}, alone);
  const Box& window = view.window;
  const double zoom_y =
      static_cast<double>(figure.mask.height()) / static_cast<double>(window.height);
  const double zoom_x =
      static_cast<double>(figure.mask.width()) / static_cast<double>(window.width);
  const auto cell_at = [&](double down, double right) {
    return PixelPlace{
        std::lround(std::floor((static_cast<double>(point.y - window.y) + 0.5 + down) * zoom_y)),
        std::lround(std::floor((static_cast<double>(point.x - window.x) + 0.5 + right) * zoom_x))};
  };
  Runs piece = runs_of(figure.mask, true, alone);
  keep_one_piece(piece, cell_at(0, 0));
  if (piece.all.empty()) return trial;

  const double diagonal = std::hypot(image.shape.height, image.shape.width);
  trial.rings.resize(std::lround(std::log(diagonal) / std::log(ring_growth)));
  for (std::size_t probe = 0; probe < probes_per_ring; ++probe) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(probe) / probes_per_ring;
    double down = std::sin(angle);
    double right = std::cos(angle);
    for (auto& ring : trial.rings)
      ring[probe] = label_at(piece, cell_at(down *= ring_growth, right *= ring_growth)) != 0;
  }
  const double area = probed_area(trial, trial, std::bit_or{});
  if (area == 0) return trial;
  // Squares that the image's edges clip are nearly the same, and must not outvote the others.
  const Box smaller = square_around(point, reach / trial_growth, image.shape);
  const double novelty =
      std::log(static_cast<double>(trial.square.pixels()) / static_cast<double>(smaller.pixels()));
  trial.weight = novelty * std::pow(figure.separation, separation_power) *
                 size_plausibility(area, image.shape);
  if (label_at(piece, cell_at(0, 0)) == 0) trial.weight *= missed_point_weight;

  const Box cells = bounds_of(piece);
  const auto pixels = [](std::int64_t length, double zoom) {
    return std::lround(static_cast<double>(length) / zoom);
  };
  const std::int64_t top = std::min(point.y, window.y + pixels(cells.y, zoom_y));
  const std::int64_t left = std::min(point.x, window.x + pixels(cells.x, zoom_x));
  trial.bounds = {
      .y = top,
      .x = left,
      .height = std::max(point.y + 1, window.y + pixels(cells.y + cells.height, zoom_y)) - top,
      .width = std::max(point.x + 1, window.x + pixels(cells.x + cells.width, zoom_x)) - left};
  trial.weight *= centrality(point, trial.bounds);
  return trial;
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

Box box_around_point(const ImageView& image, PixelPlace point, const Execution& execution) {
  // From the whole image down, so that an enlarged image is tried at the same sizes.
  const Shape& shape = image.shape;
  std::vector<double> reaches{static_cast<double>(
      std::max({point.y, point.x, shape.height - 1 - point.y, shape.width - 1 - point.x}))};
  while (reaches.back() > smallest_trial_reach) reaches.push_back(reaches.back() / trial_growth);
  std::vector<TriedSquare> trials(reaches.size());
  run_tasks(std::ssize(trials), worker_count(execution.threads, std::ssize(trials)),
            [&](std::int64_t index, int worker) {
              if (worker == 0) report_pass(execution, index, trials.size());
              trials[index] = try_square(image, point, reaches[index]);
            });
  end_pass(execution);
  Box best = trials[0].square;
  std::erase_if(trials, [](const TriedSquare& trial) { return trial.weight == 0; });
  double most_support = 0;
  for (const TriedSquare& trial : trials) {
    double support = 0;
    for (const TriedSquare& other : trials) {
      support += other.weight * probed_area(trial, other, std::bit_and{}) /
                 probed_area(trial, other, std::bit_or{});
    }
    if (support <= most_support) continue;
    most_support = support;
    best = widened(trial.bounds, found_box_margin, image.shape);
  }
  return best;
}

}  // namespace isopleth::cutout
