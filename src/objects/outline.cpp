// A chosen candidate's outline, moved to the half height of its edge.

#include <numbers>

#include "objects/candidate.hpp"

namespace isopleth::detection {
namespace {

// Where an object ends, and the least slope that still belongs to its edge.
struct EdgeLevel {
  float value;
  float least_slope;
};

// How far the true outline of a blurred disc lies beyond its half height, in radii, by the blur
// that its steepest slope shows, in radii too. Once the blur lowers the middle, the half height
// moves out again.
float curvature_shift(float blur) {
  const float beyond = std::max(blur - parameters.curvature_blur, 0.0F);
  return std::clamp(parameters.most_curvature_shift - parameters.curvature_fall * beyond * beyond,
                    parameters.least_curvature_shift, blur * blur / 2);
}

std::optional<EdgeLevel> find_edge_level(const RayField& field, const Candidate& candidate) {
  constexpr int inner_steps = 10;
  constexpr int steps = 28;
  const float step = candidate.minor_radius / inner_steps;
  const std::size_t count = candidate.edge.size();
  std::vector<Point> points(count);
  std::vector<float> values(count);
  std::array<float, steps> profile{};
  for (int at = 0; at < steps; ++at) {
    std::ranges::transform(candidate.edge, points.begin(), [&](const EdgePoint& point) {
      return point.place + point.normal * (static_cast<float>(at - inner_steps) * step);
    });
    field.sample(points, values.data());
    // The mean of those below the mean: neighbors lift the others.
    float mean = std::numeric_limits<float>::infinity();
    for (int round = 0; round < 2; ++round) {
      float sum = 0;
      float lower = 0;
      for (const float value : values) {
        const bool counts = candidate.sign * value <= mean;
        sum += counts ? candidate.sign * value : 0;
        lower += counts ? 1.0F : 0.0F;
      }
      if (lower > 0) mean = sum / lower;
    }
    profile[at] = std::isinf(mean) ? profile[std::max(at - 1, 0)] : mean;
  }
  const auto fall = [&](int at) { return profile[at] - profile[at + 1]; };
  int steepest = inner_steps;
  for (int at = inner_steps - 3; at <= inner_steps + 3; ++at)
    steepest = fall(at) > fall(steepest) ? at : steepest;
  if (!(fall(steepest) > 0)) return std::nullopt;
  int top = steepest;
  int foot = steepest + 1;
  while (top > 0 && fall(top - 1) > parameters.flat_slope * fall(steepest)) --top;
  while (foot < steps - 1 && fall(foot) > parameters.flat_slope * fall(steepest)) ++foot;

  const float height = profile[top] - profile[foot];
  const float slope = fall(steepest) / step;
  const float blur = height / slope / std::sqrt(2 * std::numbers::pi_v<float>);
  const float curvatures = field.values.depth() > 1 ? 2 : 1;
  const float half = profile[foot] + height / 2;
  const float radius = std::max(
      step, (static_cast<float>(steepest) + (profile[steepest] - half) / fall(steepest)) * step);
  const float shift = curvatures * radius * curvature_shift(blur / radius);
  return EdgeLevel{half - shift * slope, parameters.snap_slope * slope};
}

}  // namespace

Patch final_outline(const ScaleSpace& space, const Candidate& candidate, const Shape& zoom,
                    bool flood) {
  // An octave finer than the search, if the edge stays clear of the noise there.
  std::size_t index = space.octave_for(candidate.minor_radius);
  if (index > 0 && candidate.contrast > rough_log(parameters.fine_octave_contrast *
                                                  space.noise(space.octaves()[index - 1])))
    --index;
  const RayField& field = space.octaves()[index].field;
  const Shape& coarse = space.shape();
  const Shape fine{1, coarse.depth * zoom.depth, coarse.height * zoom.height,
                   coarse.width * zoom.width};
  Patch patch = upsampled(candidate.pixels, coarse, fine);
  const std::optional<EdgeLevel> level = find_edge_level(field, candidate);
  if (!level) return patch;

  const Point step{space.step().z / static_cast<float>(zoom.depth),
                   space.step().y / static_cast<float>(zoom.height),
                   space.step().x / static_cast<float>(zoom.width)};
  const float pixel = std::min(step.y, step.x);
  const float share = flood ? 1 : parameters.snap_reach;
  const auto reach = static_cast<int>(
      std::max(parameters.least_snap_reach, share * candidate.minor_radius / pixel + 0.5F));
  PatchMask own(patch, fine, reach + 1);
  // Pixels that share a side: the first is the object's.
  using Faces = std::vector<std::pair<std::int64_t, std::int64_t>>;
  Faces growing;
  own.for_faces(patch, [&](std::int64_t in, std::int64_t out) { growing.emplace_back(in, out); });
  Faces shrinking;
  std::vector<Point> points;
  std::vector<float> values;
  for (int round = 0; round < reach && growing.size() + shrinking.size() > 0; ++round) {
    const std::size_t may_grow = growing.size();
    Faces faces = std::exchange(growing, {});
    faces.insert(faces.end(), shrinking.begin(), shrinking.end());
    shrinking.clear();
    points.clear();
    for (const auto& [in, out] : faces)
      points.insert(points.end(), {own.place(in, step), own.place(out, step)});
    values.resize(points.size());
    field.sample(points, values.data());
    for (std::size_t i = 0; i < faces.size(); ++i) {
      const auto [in, out] = faces[i];
      const float inner = candidate.sign * values[2 * i];
      const float outer = candidate.sign * values[2 * i + 1];
      if (own.mask[in] == 0 || own.mask[out] != 0 || std::isnan(outer)) continue;
      if (!flood && !(inner - outer > level->least_slope * pixel)) continue;
      if (outer > level->value && i < may_grow) {
        own.mask[out] = 1;
        for (const std::int64_t side : own.sides()) {
          if (own.mask[out + side] == 0) growing.emplace_back(out, out + side);
        }
      } else if (inner < level->value && (round == 0 || i >= may_grow)) {
        own.mask[in] = 0;
        for (const std::int64_t side : own.sides()) {
          if (own.mask[in + side] != 0) shrinking.emplace_back(in + side, in);
        }
      }
    }
  }
  Patch moved = own.patch();
  return moved.empty() ? patch : moved;
}

}  // namespace isopleth::detection
