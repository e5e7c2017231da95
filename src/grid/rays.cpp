#include "grid/rays.hpp"

#include <algorithm>
#include <utility>

#include "grid/ray_kernels.hpp"
#include "image/math.hpp"

namespace isopleth {
namespace {

constexpr int most_rays = 128;

// The rays' directions, by latitude and then longitude. An image has only the equator.
struct Fan {
  Fan(int latitude_count, int longitude_count)
      : latitudes(latitude_count), longitudes(longitude_count) {
    for (int row = 0; row < latitudes; ++row) {
      const math::Direction up = math::direction(((row + 0.5) / latitudes - 0.5) / 2);
      rings.emplace_back();
      for (int column = 0; column < longitudes; ++column) {
        const math::Direction around = math::direction(static_cast<double>(column) / longitudes);
        rings.back().push_back(row * longitudes + column);
        directions.push_back({static_cast<float>(up.sin), static_cast<float>(up.cos * around.sin),
                              static_cast<float>(up.cos * around.cos)});
        weights.push_back(static_cast<float>(up.cos));
      }
    }
    for (int column = 0; latitudes > 1 && column < longitudes / 2; ++column) {
      rings.emplace_back();
      for (int row = 0; row < latitudes; ++row) rings.back().push_back(row * longitudes + column);
      for (int row = latitudes; row > 0; --row)
        rings.back().push_back((row - 1) * longitudes + column + longitudes / 2);
    }
  }

  int latitudes;
  int longitudes;
  std::vector<Point> directions;
  // In proportion to the solid angle.
  std::vector<float> weights;
  // The parallels, and then the great circles through the poles.
  std::vector<std::vector<int>> rings;
};

const Fan& fan_of(const Ellipse& frame) {
  static const Fan flat(1, 32);
  static const Fan round(8, 16);
  return frame.is_volume() ? round : flat;
}

// The angle of a direction, from 0 to 1, to a thousandth.
float rough_turns(float y, float x) {
  const float slope =
      std::min(std::abs(x), std::abs(y)) / std::max({std::abs(x), std::abs(y), 1e-20F});
  float turns = slope * (0.125F + 0.04345F * (1 - slope));
  if (std::abs(y) > std::abs(x)) turns = 0.25F - turns;
  if (x < 0) turns = 0.5F - turns;
  return y < 0 ? 1 - turns : turns;
}

// The first pixel whose center is not below `place`.
std::int32_t pixel_from(float place, float step, std::int64_t length) {
  return static_cast<std::int32_t>(
      std::clamp(place / step + 0.5F, 0.0F, static_cast<float>(length)));
}

}  // namespace

Ellipse::Ellipse(Point center, const std::array<double, 6>& covariances, bool volume)
    : center_(center), volume_(volume) {
  const auto [zz, yy, xx, yx, zx, zy] = covariances;
  const double solid = volume ? 5 : 4;
  const auto root = [](double square) {
    return static_cast<float>(std::sqrt(std::max(square, 1e-3)));
  };
  xx_ = root(solid * xx);
  yx_ = static_cast<float>(solid * yx) / xx_;
  yy_ = root(solid * yy - yx_ * yx_);
  if (!volume) return;
  zx_ = static_cast<float>(solid * zx) / xx_;
  zy_ = static_cast<float>(solid * zy - zx_ * yx_) / yy_;
  zz_ = root(solid * zz - zx_ * zx_ - zy_ * zy_);
}

Ellipse::Ellipse(const Moments& pixels, Point step, bool volume) {
  const PerAxis sides{step.z, step.y, step.x};
  std::array<double, 6> covariances = pixels.covariances(sides);
  std::array<float, 3> mean{};
  for (int axis = 0; axis < 3; ++axis) {
    covariances[axis] += sides[axis] * sides[axis] / 12;
    mean[axis] = static_cast<float>((pixels.sums[axis] / pixels.size + 0.5) * sides[axis]);
  }
  *this = Ellipse({mean[0], mean[1], mean[2]}, covariances, volume);
}

float Ellipse::radius() const {
  return volume_ ? static_cast<float>(math::cbrt(xx_ * yy_ * zz_)) : std::sqrt(xx_ * yy_);
}

float Ellipse::aspect() const {
  float squares = 0;
  float inverse_squares = 0;
  for (const Point axis : {Point{0, 0, 1}, Point{0, 1, 0}, Point{volume_ ? 1.0F : 0, 0, 0}}) {
    squares += stretch(axis).dot(stretch(axis));
    inverse_squares += shrink(axis).dot(shrink(axis));
  }
  // The mean of the aspect and its inverse.
  const float mean = std::max(1.0F, std::sqrt(squares * inverse_squares) / (volume_ ? 3.0F : 2.0F));
  return mean + std::sqrt(mean * mean - 1);
}

std::optional<Star> Star::trace(const RayField& field, float sign, const Ellipse& around,
                                const RaySearch& search) {
  const Fan& fan = fan_of(around);
  const int rays = fan.latitudes * fan.longitudes;
  const double log_step = math::log(search.farthest / search.nearest) / ray_steps;
  const auto growth = static_cast<float>(math::exp(log_step));
  std::array<float, ray_steps + 1> radii{search.nearest};
  for (int step = 1; step <= ray_steps; ++step) radii[step] = radii[step - 1] * growth;

  thread_local std::vector<Point> points;
  points.resize(rays * radii.size());
  for (int ray = 0; ray < rays; ++ray) {
    const Point heading = around.stretch(fan.directions[ray]);
    for (std::size_t step = 0; step < radii.size(); ++step)
      points[ray * radii.size() + step] = around.center() + heading * radii[step];
  }
  float profiles[most_rays * (ray_steps + 1)];
  float gains[most_rays * ray_steps];
  float totals[most_rays * ray_steps];
  field.sample(points, profiles);
  if (!weigh_edges(profiles, rays, sign, gains)) return std::nullopt;
  for (int step = 0; search.pull > 0 && step < ray_steps; ++step) {
    const double away = math::log(search.nearest) + (step + 0.5) * log_step;
    for (int ray = 0; ray < rays; ++ray)
      gains[ray * ray_steps + step] -= static_cast<float>(search.pull * away * away);
  }
  std::copy_n(gains, rays * ray_steps, totals);
  // Fewer rays in a ring lie further apart.
  const auto cost =
      static_cast<float>(search.stiffness * log_step * log_step * fan.longitudes / 32);
  for (const std::vector<int>& ring : fan.rings) add_ring_messages(gains, ring, cost, totals);

  Star star;
  star.frame_ = around;
  star.radii_.resize(rays);
  for (int ray = 0; ray < rays; ++ray) {
    const float* first = totals + ray * ray_steps;
    const float* best = std::max_element(first, first + ray_steps);
    float share = 0.5F;
    if (best > first && best < first + ray_steps - 1) {
      const float bend = (best[0] - best[-1]) + (best[0] - best[1]);
      share += 0.5F * (best[1] - best[-1]) / bend;
    }
    star.radii_[ray] = radii[best - first] * (1 + share * (growth - 1));
  }
  return star;
}

Point Star::tip(std::size_t ray) const {
  return frame_.stretch(fan_of(frame_).directions[ray]) * radii_[ray];
}

Ellipse Star::ellipse() const {
  const Fan& fan = fan_of(frame_);
  const bool volume = frame_.is_volume();
  // The moments of a thin cone are fixed shares of those of its tip.
  const double axes = volume ? 3 : 2;
  float size = 0;
  Point sum;
  std::array<float, 6> products{};
  for (std::size_t ray = 0; ray < radii_.size(); ++ray) {
    const float cone = fan.weights[ray] * radii_[ray] * radii_[ray] * (volume ? radii_[ray] : 1);
    const auto [z, y, x] = frame_.stretch(fan.directions[ray]) * radii_[ray];
    size += cone;
    sum = sum + Point{z, y, x} * cone;
    const std::array own{z * z, y * y, x * x, y * x, z * x, z * y};
    for (std::size_t i = 0; i < own.size(); ++i) products[i] += cone * own[i];
  }
  const Point mean = sum * static_cast<float>(axes / (axes + 1) / size);
  const auto [z, y, x] = mean;
  std::array<double, 6> covariances{-z * z, -y * y, -x * x, -y * x, -z * x, -z * y};
  for (std::size_t i = 0; i < products.size(); ++i)
    covariances[i] += products[i] * axes / (axes + 2) / size;
  return {frame_.center() + mean, covariances, volume};
}

std::vector<EdgePoint> Star::edge() const {
  const Fan& fan = fan_of(frame_);
  std::vector<EdgePoint> points(radii_.size());
  for (std::size_t ray = 0; ray < points.size(); ++ray) points[ray] = {tip(ray), {1, 0, 0}};
  // `normal` first holds the tangent from pole to pole, so the great circles come first.
  for (int index = static_cast<int>(fan.rings.size()) - 1; index >= 0; --index) {
    const std::vector<int>& ring = fan.rings[index];
    const std::size_t last = ring.size() - 1;
    for (std::size_t i = 0; i <= last; ++i) {
      EdgePoint& point = points[ring[i]];
      const Point a =
          points[ring[i == last ? 0 : i + 1]].place - points[ring[i == 0 ? last : i - 1]].place;
      const Point b = std::exchange(point.normal, a);
      if (index >= fan.latitudes) continue;
      const Point across{a.y * b.x - a.x * b.y, a.x * b.z - a.z * b.x, a.z * b.y - a.y * b.z};
      point.weight = across.length() + 1e-9F;
      point.normal = across * ((across.dot(point.place) < 0 ? -1.0F : 1.0F) / point.weight);
    }
  }
  for (EdgePoint& point : points) point.place = point.place + frame_.center();
  return points;
}

bool Star::holds(Point place) const {
  const Fan& fan = fan_of(frame_);
  const Point unit = frame_.shrink(place - frame_.center());
  const float around = rough_turns(unit.y, unit.x) * static_cast<float>(fan.longitudes);
  const float from_pole = rough_turns(std::sqrt(unit.x * unit.x + unit.y * unit.y), -unit.z);
  const auto latitudes = static_cast<float>(fan.latitudes);
  const float up = std::clamp(2 * from_pole * latitudes - 0.5F, 0.0F, latitudes - 1.001F);
  const int column = static_cast<int>(around);
  const int row = static_cast<int>(up);
  const auto on_parallel = [&](int parallel) {
    const float* radii = &radii_[parallel * fan.longitudes];
    const float before = radii[column & (fan.longitudes - 1)];
    const float after = radii[(column + 1) & (fan.longitudes - 1)];
    return before + (around - static_cast<float>(column)) * (after - before);
  };
  const float below = on_parallel(row);
  const float radius = below + (up - static_cast<float>(row)) * (on_parallel(row + 1) - below);
  return unit.dot(unit) < radius * radius;
}

std::vector<RowRun> Star::pixels(const Shape& shape, Point step) const {
  std::array<Point, most_rays + 1> tips;
  Point low = frame_.center();
  Point high = low;
  for (std::size_t ray = 0; ray < radii_.size(); ++ray) {
    const auto [z, y, x] = tips[ray] = frame_.center() + tip(ray);
    low = {std::min(low.z, z), std::min(low.y, y), std::min(low.x, x)};
    high = {std::max(high.z, z), std::max(high.y, y), std::max(high.x, x)};
  }
  const auto row_from = [&](float y) { return pixel_from(y, step.y, shape.height); };
  const auto column_from = [&](float x) { return pixel_from(x, step.x, shape.width); };
  const auto middle = [](std::int32_t pixel, float side) {
    return (static_cast<float>(pixel) + 0.5F) * side;
  };
  std::vector<RowRun> runs;
  if (!frame_.is_volume()) {
    // Each side of the polygon, in the rows that it crosses.
    thread_local std::vector<std::int64_t> crossings;
    crossings.clear();
    tips[radii_.size()] = tips[0];
    for (std::size_t ray = 0; ray < radii_.size(); ++ray) {
      const auto [a, b] =
          std::minmax(tips[ray], tips[ray + 1], [](Point p, Point q) { return p.y < q.y; });
      for (std::int32_t y = row_from(a.y), end = row_from(b.y); y < end; ++y) {
        const float x = a.x + (middle(y, step.y) - a.y) / (b.y - a.y) * (b.x - a.x);
        crossings.push_back(std::int64_t{y} << 32 | column_from(x));
      }
    }
    std::ranges::sort(crossings);
    runs.reserve(crossings.size() / 2);
    for (std::size_t i = 0; i + 1 < crossings.size(); i += 2) {
      if (crossings[i] == crossings[i + 1]) continue;
      runs.push_back({static_cast<std::uint32_t>(crossings[i] >> 32),
                      static_cast<std::int32_t>(crossings[i]),
                      static_cast<std::int32_t>(crossings[i + 1])});
    }
    return runs;
  }
  // A row is taken to cross the surface at most twice, so only its ends are tested.
  for (std::int32_t z = pixel_from(low.z, step.z, shape.depth);
       z < pixel_from(high.z, step.z, shape.depth); ++z) {
    for (std::int32_t y = row_from(low.y); y < row_from(high.y); ++y) {
      RowRun run{static_cast<std::uint32_t>(z * shape.height + y), column_from(low.x),
                 column_from(high.x)};
      const auto outside = [&](std::int32_t x) {
        return !holds({middle(z, step.z), middle(y, step.y), middle(x, step.x)});
      };
      while (run.begin < run.end && outside(run.begin)) ++run.begin;
      while (run.begin < run.end && outside(run.end - 1)) --run.end;
      if (run.begin < run.end) runs.push_back(run);
    }
  }
  return runs;
}

}  // namespace isopleth
