// The evidence of a closed edge: many outlines are traced along rays, and vote.

#include <limits>

#include "extract/model.hpp"
#include "grid/separable.hpp"
#include "image/math.hpp"

namespace isopleth::cutout {
namespace {

struct Outline {
  Star star;
  // The mean cosine between the field's fall and the outward normal.
  float alignment = 0;
  float score = 0;
};

// `scale` is the distance over which slopes are taken. Where the field ends, they do not count.
void rate_outline(const View& view, const RayField& field, float scale, Outline& outline) {
  const BoxWeights& tuning = view.tuning.box;
  const std::vector<EdgePoint> edge = outline.star.edge();
  const int axes = view.is_volume() ? 3 : 2;
  const std::array<Point, 3> steps{{{0, 0, scale}, {0, scale, 0}, {scale, 0, 0}}};
  std::vector<Point> probes;
  for (const EdgePoint& point : edge) {
    for (int axis = 0; axis < axes; ++axis)
      probes.insert(probes.end(), {point.place - steps[axis], point.place + steps[axis]});
  }
  std::vector<float> values(probes.size());
  field.sample(probes, values.data());
  float weights = 1e-9F;
  float cosines = 0;
  float drops = 0;
  std::array<float, 3> low{1e9F, 1e9F, 1e9F};
  std::array<float, 3> high{-1e9F, -1e9F, -1e9F};
  for (std::size_t i = 0; i < edge.size(); ++i) {
    Point fall;
    for (int axis = 0; axis < axes; ++axis) {
      const float* pair = &values[2 * (i * axes + axis)];
      fall = fall + steps[axis] * (pair[0] - pair[1]);
      const float place =
          (edge[i].place - view.center).dot(steps[axis]) / view.reach.dot(steps[axis]);
      low[axis] = std::min(low[axis], place);
      high[axis] = std::max(high[axis], place);
    }
    if (std::isnan(fall.length())) continue;
    weights += edge[i].weight;
    cosines += edge[i].weight * fall.dot(edge[i].normal) / (fall.length() + 1e-9F);
    drops += edge[i].weight * std::sqrt(std::max(0.0F, fall.dot(edge[i].normal) / scale));
  }
  outline.alignment = cosines / weights;
  outline.score = tuning.alignment_weight * outline.alignment +
                  tuning.drop_weight * 2 * rough_log(drops / weights + 1e-6F);
  for (int axis = 0; axis < axes; ++axis) {
    const float size = rough_log((high[axis] - low[axis]) / 2 / tuning.usual_size + 1e-6F);
    const float shift = (high[axis] + low[axis]) / 2;
    const float beyond = std::max(0.0F, high[axis] - 1) + std::max(0.0F, -1 - low[axis]);
    outline.score -=
        tuning.size_weight * size * size +
        tuning.shift_weight * (shift * shift + parameters.overhang_weight * beyond * beyond);
  }
}

}  // namespace

Grid<float> contrast_field(const View& view, const merging::Features& colors) {
  const Mask& valid = view.working.planes.valid;
  Grid<float> field(view.shape(), 0);
  for (const Grid<float>& color : colors) {
    std::array<double, 2> sizes{1e-9, 1e-9};
    std::array<double, 2> sums{};
    std::array<double, 2> squares{};
    // A third of the cells tell as much.
    for (std::size_t i = 0; i < color.size(); i += 3) {
      if (!valid.empty() && valid[i] == 0) continue;
      // Evenly up to the usual outline, so that a rim outweighs its core.
      const double middle = std::clamp(
          parameters.middle_level - parameters.middle_fall * view.remoteness[i], 0.0, 1.0);
      for (const int side : {0, 1}) {
        const double weight = side == 1 ? middle : 1 - middle;
        sizes[side] += weight;
        sums[side] += weight * color[i];
        squares[side] += weight * color[i] * color[i];
      }
    }
    const double in = sums[1] / sizes[1];
    const double out = sums[0] / sizes[0];
    const double variance = squares[1] / sizes[1] - in * in + squares[0] / sizes[0] - out * out;
    const auto slope = static_cast<float>((in - out) / (variance + 1));
    const auto middle = static_cast<float>((in + out) / 2);
    for (std::size_t i = 0; i < color.size(); ++i) field[i] += slope * (color[i] - middle);
  }
  return field;
}

EdgeEvidence edge_evidence(const View& view, const Grid<float>& contrast) {
  const BoxWeights& tuning = view.tuning.box;
  const bool volume = view.is_volume();
  const auto [z, y, x] = view.reach;
  const float scale = tuning.edge_blur * view.radius();
  RayField field{gaussian_blur(contrast, scale, {.threads = 1})};
  const Mask& valid = view.working.planes.valid;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    if (valid[i] == 0) field.values[i] = std::numeric_limits<float>::quiet_NaN();
  }

  // The object may be anywhere in a loose box, so ellipses of several sizes and places start.
  std::vector<Point> shifts{{}, {0, 0, x}, {0, 0, -x}, {0, y, 0}, {0, -y, 0}};
  if (volume) shifts.insert(shifts.end(), {{z, 0, 0}, {-z, 0, 0}});
  std::vector<Outline> outlines;
  for (const double size : parameters.start_sizes) {
    const double solid = size * size / (volume ? 5 : 4);
    for (const Point shift : shifts) {
      const Ellipse start(view.center + shift * parameters.start_shift,
                          {solid * z * z, solid * y * y, solid * x * x}, volume);
      auto star = Star::trace(
          field, 1, start,
          {parameters.first_nearest, parameters.first_farthest, tuning.stiffness, tuning.pull});
      if (star)
        star = Star::trace(
            field, 1, star->ellipse(),
            {parameters.second_nearest, parameters.second_farthest, tuning.stiffness, tuning.pull});
      if (star)
        rate_outline(view, field, std::max(scale, parameters.least_slope_step),
                     outlines.emplace_back(*star));
    }
  }
  EdgeEvidence evidence{Grid<float>(view.shape(), 0)};
  if (outlines.empty()) return evidence;
  const float best = std::ranges::max(outlines, {}, &Outline::score).score;
  float total = 0;
  for (const Outline& outline : outlines) {
    const auto weight = static_cast<float>(math::exp(outline.score - best));
    // Drawing takes longer than tracing, and so few votes change little.
    if (weight < parameters.least_vote) continue;
    total += weight;
    evidence.alignment += weight * outline.alignment;
    for (const RowRun& run : outline.star.pixels(view.shape(), field.step)) {
      for (std::int32_t at = run.begin; at < run.end; ++at)
        evidence.chances.row(run.row)[at] += weight;
    }
  }
  evidence.alignment /= total;
  for (float& chance : evidence.chances) chance /= total;
  return evidence;
}

}  // namespace isopleth::cutout
