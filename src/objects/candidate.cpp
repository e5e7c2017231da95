#include "objects/candidate.hpp"

#include <numbers>

namespace isopleth::detection {
namespace {

struct Profile {
  std::array<float, parameters.profile_places.size()> values;
  float weight;
  // The fall along the normal for each unit of length, and its share of the whole gradient.
  float slope;
  float cosine;
  Point normal;
  // Outward from the ellipse, in its radii.
  float residual;

  float inside() const { return std::max(values[1], values[2]); }
  float outside() const { return std::min(values[3], values[4]); }
};

// Those that lie in the image.
std::span<const Profile> read_profiles(const RayField& field, float sign,
                                       std::span<const EdgePoint> edge, const Ellipse& ellipse,
                                       float minor_radius) {
  const std::array<Point, 3> halves{
      {{0, 0, field.step.x / 2}, {0, field.step.y / 2, 0}, {field.step.z / 2, 0, 0}}};
  const std::size_t axes = ellipse.is_volume() ? 3 : 2;
  const std::size_t stride = parameters.profile_places.size() + 2 * axes;
  thread_local std::vector<Point> points;
  thread_local std::vector<float> values;
  thread_local std::vector<Profile> profiles;
  points.resize(edge.size() * stride);
  values.resize(points.size());
  Point* next = points.data();
  for (const EdgePoint& point : edge) {
    for (const float place : parameters.profile_places) {
      const float radius =
          place < 0 ? minor_radius : std::max(minor_radius, parameters.least_outer_radius);
      *next++ = point.place + point.normal * (place * radius);
    }
    for (std::size_t axis = 0; axis < axes; ++axis) {
      *next++ = point.place - halves[axis];
      *next++ = point.place + halves[axis];
    }
  }
  field.sample(points, values.data());

  profiles.clear();
  for (std::size_t i = 0; i < edge.size(); ++i) {
    const float* own = &values[i * stride];
    if (std::isnan(own[0] + own[1] + own[2] + own[3])) continue;
    Profile& profile = profiles.emplace_back();
    float last = 0;
    for (std::size_t k = 0; k < parameters.profile_places.size(); ++k)
      profile.values[k] = last = std::isnan(own[k]) ? last : sign * own[k];
    const auto fall = [&](std::size_t axis, float side) {
      const float* pair = own + parameters.profile_places.size() + 2 * axis;
      return axis >= axes || std::isnan(pair[0] - pair[1]) ? 0 : sign * (pair[0] - pair[1]) / side;
    };
    const Point gradient{fall(2, field.step.z), fall(1, field.step.y), fall(0, field.step.x)};
    profile.weight = edge[i].weight;
    profile.normal = edge[i].normal;
    profile.slope = gradient.dot(edge[i].normal);
    profile.cosine = profile.slope / (gradient.length() + 1e-20F);
    profile.residual = ellipse.shrink(edge[i].place - ellipse.center()).length() - 1;
  }
  return profiles;
}

// Below a few percent, a flaw no longer matters.
float log_of_flaw(float share) {
  return rough_log(std::max(share, 0.0F) + parameters.flaw_floor);
}

float nearness_to_edge(Point center, const ScaleSpace& space) {
  const float y = center.y / space.step().y / static_cast<float>(space.shape().height);
  const float x = center.x / space.step().x / static_cast<float>(space.shape().width);
  return std::clamp(1 - parameters.margins_per_side * std::min({y, 1 - y, x, 1 - x}), 0.0F, 1.0F);
}

}  // namespace

float weigh(const Features& features, const Features& weights) {
  using List = std::array<float, sizeof(Features) / sizeof(float)>;
  const auto values = std::bit_cast<List>(features);
  const auto factors = std::bit_cast<List>(weights);
  float sum = 0;
  for (std::size_t i = 0; i < values.size(); ++i) sum += values[i] * factors[i];
  return sum;
}

std::optional<Candidate> examine(const ScaleSpace& space, float sign, std::vector<EdgePoint> edge,
                                 const Ellipse& ellipse, float minor_radius) {
  if (edge.empty()) return std::nullopt;
  const RayField& field = space.octaves()[space.octave_for(minor_radius)].field;
  const std::span<const Profile> profiles = read_profiles(field, sign, edge, ellipse, minor_radius);
  float whole = 0;
  float seen = 0;
  Point heading;
  // In a stack that is thinner than the object, only the object's sides can be seen at all.
  const float thickness = space.step().z * static_cast<float>(space.shape().depth);
  const auto [low, high] =
      std::ranges::minmax(edge, {}, [](const EdgePoint& point) { return point.place.z; });
  const bool fills_stack =
      space.is_volume() && high.place.z - low.place.z > parameters.stack_share * thickness;
  for (const EdgePoint& point : edge)
    whole += fills_stack && std::abs(point.normal.z) > parameters.cap_cosine ? 0 : point.weight;
  for (const Profile& profile : profiles) seen += profile.weight;
  for (const Profile& profile : profiles) heading = heading + profile.normal * profile.weight;
  // One straight side encloses nothing.
  if (parameters.whole_over_seen * seen <= whole ||
      heading.length() > parameters.most_heading * seen)
    return std::nullopt;
  const auto mean = [&](auto of) {
    float sum = 0;
    for (const Profile& profile : profiles) sum += profile.weight * of(profile);
    return sum / seen;
  };

  const float radius = ellipse.radius();
  const Point step = space.step();
  // Noise too has long and branched ridges, so length counts only up to a point.
  const float reach = std::min(radius, parameters.counted_aspect * minor_radius);
  const float pixels = std::numbers::pi_v<float> * reach * reach / (step.y * step.x) *
                       (space.is_volume() ? 4 * reach / (3 * step.z) : 1);
  const float contrast = mean([](const Profile& p) { return p.inside() - p.outside(); });
  const float slope = mean([](const Profile& p) { return p.slope; });
  if (!(contrast * std::sqrt(pixels) > parameters.least_significance * space.noise() &&
        contrast > parameters.least_rounding_steps * space.rounding() && slope > 0))
    return std::nullopt;
  // A patch of uneven light falls as steeply a quarter of a radius from its outline as on it. An
  // object's edge does not.
  const auto side = static_cast<float>(std::min(space.shape().height, space.shape().width));
  if (mean([](const Profile& p) { return p.values[2] - p.values[3]; }) >
          parameters.bell_fall * slope * minor_radius &&
      minor_radius > std::max(parameters.least_light_radius, parameters.light_radius * side))
    return std::nullopt;

  const float core = mean([](const Profile& p) { return p.values[1]; });
  Candidate found{sign};
  Features& features = found.features;
  features.misalignment =
      log_of_flaw(1 - mean([](const Profile& p) { return p.cosine * p.cosine * p.cosine; }));
  features.small_misalignment =
      features.misalignment / std::max(radius, parameters.least_aligned_radius);
  features.contrast =
      rough_log(std::min(contrast / space.range(), 1.0F) + parameters.contrast_floor);
  features.foot = log_of_flaw(
      mean([](const Profile& p) { return std::max(0.0F, p.outside() - p.values[5]); }) / contrast);
  features.dip = log_of_flaw(std::sqrt(mean([&](const Profile& p) {
    const float dip = std::max(0.0F, core - std::min(p.values[0], p.values[1])) / contrast;
    return dip * dip;
  })));
  features.unevenness = log_of_flaw(std::sqrt(
      mean([&](const Profile& p) { return (p.slope / slope - 1) * (p.slope / slope - 1); })));
  // With only its sides to go by, a gap between objects would pass for one unless these are even.
  if (fills_stack && features.unevenness > parameters.most_side_unevenness) return std::nullopt;
  features.roughness = log_of_flaw(parameters.roughness_gain *
                                   mean([](const Profile& p) { return std::abs(p.residual); }));

  found.size = 2 * rough_log(radius);
  found.aspect = rough_log(ellipse.aspect());
  found.contrast = rough_log(contrast);
  found.cut = std::clamp(parameters.cut_gain * (1 - seen / whole), 0.0F, 1.0F);
  found.margin = nearness_to_edge(ellipse.center(), space);
  features.leak = log_of_flaw(mean([&](const Profile& p) {
    return std::clamp(
        (std::min(p.values[4], p.values[5]) - core) / contrast + parameters.leak_depth, 0.0F, 1.0F);
  }));
  found.minor_radius = minor_radius;
  found.center = ellipse.center();
  found.edge = std::move(edge);
  return found;
}

}  // namespace isopleth::detection
