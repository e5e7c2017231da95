// From a point to a box: cubes of all sizes around it are tried.

#include <bit>
#include <numeric>

#include "extract/model.hpp"
#include "grid/runs.hpp"
#include "image/driver.hpp"
#include "image/math.hpp"

namespace isopleth::cutout {
namespace {

constexpr int most_widenings = 4;

// The pixels under some cells, and the point.
Box pixel_bounds(const Scan& scan, const View& view, const Box& cells, const Index& point) {
  Index first = corner_of(cells);
  Index end = sides_of(cells.shape());
  for (int axis = 0; axis < 3; ++axis) {
    const auto pixel = [&](std::int64_t cell) {
      return corner_of(view.window)[axis] +
             std::llround(static_cast<double>(cell) / view.zoom[axis]);
    };
    end[axis] = std::max<std::int64_t>(point[axis] + 1, pixel(first[axis] + end[axis]));
    first[axis] = std::min<std::int64_t>(point[axis], pixel(first[axis]));
  }
  return clipped(box_between(first, end), scan.image.shape);
}

// The squared distance of a pixel from a box's middle: 1 in the middle of a side.
double offset_in(const Box& box, const Index& point) {
  double sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto side = static_cast<double>(sides_of(box.shape())[axis]);
    const double offset =
        static_cast<double>(2 * (point[axis] - corner_of(box)[axis]) + 1) / side - 1;
    sum += offset * offset;
  }
  return sum;
}

std::optional<Trial> try_cube(const Scan& scan, const Index& point, double reach) {
  const View view(scan, scan.cube(point, reach), parameters.ground_margin, parameters.trial_detail,
                  1);
  const auto [cells, salience] = find_figure(view, {}, point, 1);
  const Runs runs = runs_of(cells, true, {.threads = 1});
  if (runs.all.empty()) return std::nullopt;
  const Box bounds = pixel_bounds(scan, view, bounds_of(runs), point);

  const double axes = scan.is_volume() ? 3 : 2;
  const double pixels =
      static_cast<double>(label_sizes(runs)[1]) / (view.zoom[0] * view.zoom[1] * view.zoom[2]);
  const double share = pixels / static_cast<double>(scan.image.shape.pixels());
  const double excess =
      std::max(0.0, math::log(share) / axes - math::log(parameters.usual_side_share));
  return Trial{bounds,
               {.alignment = salience.alignment,
                .separation = salience.separation,
                .agreement = salience.agreement,
                .trust = salience.trust,
                .closure = salience.closure,
                .clutter = salience.clutter,
                .remoteness = salience.remoteness * salience.remoteness,
                .offset = static_cast<float>(offset_in(bounds, point)),
                .smallness = static_cast<float>(math::pow(pixels, -1 / axes)),
                .largeness = static_cast<float>(math::log(1 + 2 * excess * excess))}};
}

// Whether one box lies around the middle of another, and is a little larger.
bool is_rim(const Box& outer, const Box& inner, double axes) {
  const double ratio = math::pow(
      static_cast<double>(outer.pixels()) / static_cast<double>(inner.pixels()), 1 / axes);
  const Index middle{inner.z + inner.depth / 2, inner.y + inner.height / 2,
                     inner.x + inner.width / 2};
  return ratio > parameters.least_rim_ratio && ratio < parameters.most_rim_ratio &&
         offset_in(outer, middle) < parameters.most_rim_offset;
}

// Sets the features that depend on the other trials.
void compare_trials(std::span<Trial> trials, double axes) {
  for (Trial& trial : trials) {
    double repeats = 0;
    double rim = 0;
    for (const Trial& other : trials) {
      const double iou = box_iou(trial.bounds, other.bounds);
      repeats += iou * iou * iou;
      // Near 1 only for an outline that is on an edge all the way around.
      const float crispness = std::max(0.0F, other.features.alignment * other.features.closure);
      if (is_rim(other.bounds, trial.bounds, axes))
        rim = std::max(rim, math::pow(crispness, parameters.crispness_power));
    }
    trial.features.repeats = static_cast<float>(math::log(repeats));
    trial.features.rim = static_cast<float>(rim);
  }
}

// Half their sides, from the whole image down, so that an enlarged image is tried at the same
// sizes.
std::vector<double> cube_reaches(const Scan& scan, const Index& point) {
  const Index sides = sides_of(scan.image.shape);
  std::vector<double> reaches{0};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t pixels = std::max(point[axis], sides[axis] - 1 - point[axis]);
    reaches[0] = std::max(reaches[0], static_cast<double>(pixels) * scan.spacing[axis]);
  }
  const std::size_t smallest_cube =
      scan.is_volume() ? parameters.smallest_cube : parameters.smallest_square;
  while (clipped(scan.cube(point, reaches.back()), scan.image.shape).pixels() >= smallest_cube)
    reaches.push_back(reaches.back() / parameters.trial_growth);
  return reaches;
}

// A wider box, if the object comes near a side of its own within the image.
std::optional<Box> box_to_go_on(const Scan& scan, const Patch& object) {
  const Runs runs = runs_of(object.mask, true, {.threads = 1});
  if (runs.all.empty()) return std::nullopt;
  Box bounds = bounds_of(runs);
  bounds.z += object.box.z;
  bounds.y += object.box.y;
  bounds.x += object.box.x;
  const auto with_room = [&](double share) {
    return clipped(joined(object.box, widened(bounds, share)), scan.image.shape);
  };
  if (with_room(parameters.found_room / 4) == object.box) return std::nullopt;
  return with_room(2 * parameters.found_room);
}

double log_odds_of(const TrialFeatures& features, const TrialFeatures& weights) {
  using Vector = std::array<float, sizeof(TrialFeatures) / sizeof(float)>;
  const auto values = std::bit_cast<Vector>(features);
  return std::inner_product(values.begin(), values.end(), std::bit_cast<Vector>(weights).begin(),
                            0.0);
}

}  // namespace

double box_iou(const Box& a, const Box& b) {
  double shared = 1;
  for (int axis = 0; axis < 3; ++axis) {
    shared *= static_cast<double>(std::min(end_of(a)[axis], end_of(b)[axis]) -
                                  std::max(corner_of(a)[axis], corner_of(b)[axis]));
  }
  return shared / (static_cast<double>(a.pixels() + b.pixels()) - shared);
}

std::vector<Trial> try_cubes(const Scan& scan, const Index& point, const Execution& execution) {
  const std::vector<double> reaches = cube_reaches(scan, point);
  std::vector<std::optional<Trial>> results(reaches.size());
  run_tasks(std::ssize(results), worker_count(execution.threads, std::ssize(results)),
            [&](std::int64_t index, int worker) {
              if (worker == 0) report_pass(execution, index, results.size());
              results[index] = try_cube(scan, point, reaches[index]);
            });
  end_pass(execution);
  std::vector<Trial> trials;
  for (const std::optional<Trial>& result : results) {
    if (result) trials.push_back(*result);
  }
  compare_trials(trials, scan.is_volume() ? 3 : 2);
  return trials;
}

Box expected_bounds(std::span<const Trial> trials, const TrialFeatures& weights) {
  double best = -HUGE_VAL;
  for (const Trial& trial : trials) best = std::max(best, log_odds_of(trial.features, weights));
  double total = 0;
  std::array<PerAxis, 2> sums{};
  for (const Trial& trial : trials) {
    const double weight = math::exp(log_odds_of(trial.features, weights) - best);
    total += weight;
    for (int axis = 0; axis < 3; ++axis) {
      sums[0][axis] += weight * static_cast<double>(corner_of(trial.bounds)[axis]);
      sums[1][axis] += weight * static_cast<double>(end_of(trial.bounds)[axis]);
    }
  }
  const auto mean = [total](const PerAxis& sum) {
    return Index{std::llround(sum[0] / total), std::llround(sum[1] / total),
                 std::llround(sum[2] / total)};
  };
  return box_between(mean(sums[0]), mean(sums[1]));
}

Found find_at_point(const Scan& scan, const Index& point, std::span<const Trial> trials,
                    const std::string& method, const Execution& execution) {
  const auto find_in = [&](const Box& box) {
    return find_object(scan, box, point, method, execution);
  };
  if (trials.empty()) return find_in(scan.cube(point, cube_reaches(scan, point).back()));
  Found first = find_in(widened(expected_bounds(trials, scan.tuning.trial), parameters.found_room));
  // A long or bent object, or one clicked near its end, runs out of that box. It is followed, but
  // only if it ends on a plain ground: in tissue it would run into its neighbors.
  std::optional<Box> wider = box_to_go_on(scan, first.object);
  for (int round = 0; wider && round < most_widenings; ++round) {
    Found next = find_in(*wider);
    wider = box_to_go_on(scan, next.object);
    if (!wider && next.salience.clutter < parameters.plain_ground) return next;
  }
  return first;
}

}  // namespace isopleth::cutout
