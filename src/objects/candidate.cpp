#include "objects/candidate.hpp"

#include <numbers>

namespace isopleth::detection {
namespace {

// Where a profile is read, in minor radii from the outline: three places inside and three outside.
constexpr std::array profile_places{-0.9F, -0.55F, -0.25F, 0.25F, 0.55F, 0.95F};
// The blur of the first octave reaches further than the profile of a thin object would.
constexpr float least_outer_radius = 2.5F;

struct Profile {
  std::array<float, profile_places.size()> values;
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
  const std::size_t stride = profile_places.size() + 2 * axes;
  thread_local std::vector<Point> points;
  thread_local std::vector<float> values;
  thread_local std::vector<Profile> profiles;
  points.resize(edge.size() * stride);
  values.resize(points.size());
  Point* next = points.data();
  for (const EdgePoint& point : edge) {
    for (const float place : profile_places) {
      const float radius = place < 0 ? minor_radius : std::max(minor_radius, least_outer_radius);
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
    for (std::size_t k = 0; k < profile_places.size(); ++k)
      profile.values[k] = last = std::isnan(own[k]) ? last : sign * own[k];
    const auto fall = [&](std::size_t axis, float side) {
      const float* pair = own + profile_places.size() + 2 * axis;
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
  return rough_log(std::max(share, 0.0F) + 0.03F);
}

float nearness_to_edge(Point center, const ScaleSpace& space) {
  const float y = center.y / space.step().y / static_cast<float>(space.shape().height);
  const float x = center.x / space.step().x / static_cast<float>(space.shape().width);
  return std::clamp(1 - 5 * std::min({y, 1 - y, x, 1 - x}), 0.0F, 1.0F);
}

// Where an object ends, and the least slope that still belongs to its edge.
struct EdgeLevel {
  float value;
  float least_slope;
};

// How far the true outline of a blurred disc lies beyond its half height, in radii, by the blur
// that its steepest slope shows, in radii too. Once the blur lowers the middle, the half height
// moves out again.
float curvature_shift(float blur) {
  const float beyond = std::max(blur - 0.48F, 0.0F);
  return std::clamp(0.072F - 20 * beyond * beyond, -0.015F, blur * blur / 2);
}

std::optional<EdgeLevel> find_edge_level(const RayField& field, const Candidate& candidate) {
  constexpr int inner_steps = 10;
  constexpr int steps = 28;
  constexpr float flat = 0.04F;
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
  while (top > 0 && fall(top - 1) > flat * fall(steepest)) --top;
  while (foot < steps - 1 && fall(foot) > flat * fall(steepest)) ++foot;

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

Patch zoomed(const Patch& patch, std::int64_t height, const Shape& zoom) {
  if (zoom.pixels() == 1) return patch;
  Patch result;
  result.reserve(patch.size() * zoom.depth * zoom.height);
  const auto width = static_cast<std::int32_t>(zoom.width);
  for (const RowRun& run : patch) {
    const auto [z, y] = std::div(std::int64_t{run.row}, height);
    for (std::int64_t i = 0; i < zoom.depth * zoom.height; ++i) {
      const std::int64_t row =
          ((z * zoom.depth + i / zoom.height) * height + y) * zoom.height + i % zoom.height;
      result.push_back({static_cast<std::uint32_t>(row), run.begin * width, run.end * width});
    }
  }
  if (zoom.depth > 1) std::ranges::stable_sort(result, {}, &RowRun::row);
  return result;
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
  const bool fills_stack = space.is_volume() && high.place.z - low.place.z > 0.9F * thickness;
  for (const EdgePoint& point : edge)
    whole += fills_stack && std::abs(point.normal.z) > 0.5F ? 0 : point.weight;
  for (const Profile& profile : profiles) seen += profile.weight;
  for (const Profile& profile : profiles) heading = heading + profile.normal * profile.weight;
  // One straight side encloses nothing.
  if (4 * seen <= whole || heading.length() > 0.93F * seen) return std::nullopt;
  const auto mean = [&](auto of) {
    float sum = 0;
    for (const Profile& profile : profiles) sum += profile.weight * of(profile);
    return sum / seen;
  };

  const float radius = ellipse.radius();
  const Point step = space.step();
  // Noise too has long and branched ridges, so length counts only up to a point.
  const float reach = std::min(radius, 2 * minor_radius);
  const float pixels = std::numbers::pi_v<float> * reach * reach / (step.y * step.x) *
                       (space.is_volume() ? 4 * reach / (3 * step.z) : 1);
  const float contrast = mean([](const Profile& p) { return p.inside() - p.outside(); });
  const float slope = mean([](const Profile& p) { return p.slope; });
  if (!(contrast * std::sqrt(pixels) > parameters.least_significance * space.noise() &&
        contrast > 0.8F * space.rounding() && slope > 0))
    return std::nullopt;
  // Light falls as steeply a quarter of a radius from its outline as on it; an edge does not.
  const auto side = static_cast<float>(std::min(space.shape().height, space.shape().width));
  if (mean([](const Profile& p) { return p.values[2] - p.values[3]; }) >
          0.47F * slope * minor_radius &&
      minor_radius > std::max(20.0F, parameters.light_radius * side))
    return std::nullopt;

  const float core = mean([](const Profile& p) { return p.values[1]; });
  Candidate found{sign};
  Features& features = found.features;
  features.misalignment =
      log_of_flaw(1 - mean([](const Profile& p) { return p.cosine * p.cosine * p.cosine; }));
  features.small_misalignment = features.misalignment / std::max(radius, 2.0F);
  features.contrast = rough_log(std::min(contrast / space.range(), 1.0F) + 0.01F);
  features.foot = log_of_flaw(
      mean([](const Profile& p) { return std::max(0.0F, p.outside() - p.values[5]); }) / contrast);
  features.dip = log_of_flaw(std::sqrt(mean([&](const Profile& p) {
    const float dip = std::max(0.0F, core - std::min(p.values[0], p.values[1])) / contrast;
    return dip * dip;
  })));
  features.unevenness = log_of_flaw(std::sqrt(
      mean([&](const Profile& p) { return (p.slope / slope - 1) * (p.slope / slope - 1); })));
  // With only its sides to go by, a gap between objects would pass for one unless these are even.
  if (fills_stack && features.unevenness > -0.7F) return std::nullopt;
  features.roughness = log_of_flaw(3 * mean([](const Profile& p) { return std::abs(p.residual); }));

  found.size = 2 * rough_log(radius);
  found.aspect = rough_log(ellipse.aspect());
  found.contrast = rough_log(contrast);
  found.cut = std::clamp(5 * (1 - seen / whole), 0.0F, 1.0F);
  found.margin = nearness_to_edge(ellipse.center(), space);
  features.leak = log_of_flaw(mean([&](const Profile& p) {
    return std::clamp((std::min(p.values[4], p.values[5]) - core) / contrast + 0.75F, 0.0F, 1.0F);
  }));
  found.minor_radius = minor_radius;
  found.center = ellipse.center();
  found.edge = std::move(edge);
  return found;
}

Patch final_outline(const ScaleSpace& space, const Candidate& candidate, const Shape& zoom,
                    bool flood) {
  // An octave finer than the search, if the edge stays clear of the noise there.
  std::size_t index = space.octave_for(candidate.minor_radius);
  if (index > 0 && candidate.contrast > rough_log(8 * space.noise(space.octaves()[index - 1])))
    --index;
  const RayField& field = space.octaves()[index].field;
  const Shape& coarse = space.shape();
  Patch patch = zoomed(candidate.pixels, coarse.height, zoom);
  const std::optional<EdgeLevel> level = find_edge_level(field, candidate);
  if (!level) return patch;

  const Point step{space.step().z / static_cast<float>(zoom.depth),
                   space.step().y / static_cast<float>(zoom.height),
                   space.step().x / static_cast<float>(zoom.width)};
  const float pixel = std::min(step.y, step.x);
  const float share = flood ? 1 : parameters.snap_reach;
  const auto reach =
      static_cast<int>(std::max(1.5F, share * candidate.minor_radius / pixel + 0.5F));
  PatchMask own(patch, {1, coarse.depth * zoom.depth, coarse.height * zoom.height}, reach + 1);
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
