#include <numbers>
#include <ranges>
#include <utility>

#include "image/affine.hpp"
#include "image/eigen.hpp"
#include "image/map.hpp"
#include "image/math.hpp"
#include "measure/meters.hpp"

namespace isopleth {
namespace {

using HullPoint = ShapeMeter::Point;
using HullSide = std::vector<HullPoint>;

// Steps (y, x) by rising angle. The three in the middle also stand for their mirror images.
constexpr std::array<std::array<int, 2>, 5> crofton_steps{{{0, 1}, {1, 2}, {1, 1}, {2, 1}, {1, 0}}};

// Crofton's formula: a perimeter is the integral, over all lines, of how often each one enters.
std::array<double, 5> crofton_weights_for(const PerAxis& spacing) {
  std::array<double, 5> weights{};
  const auto step = [&](int i, int axis) { return crofton_steps[i][axis] * spacing[axis + 1]; };
  const auto angle = [&](int i) { return math::atan2(step(i, 0), step(i, 1)); };
  for (int i = 0; i < 5; ++i) {
    const double sector = angle(std::min(i + 1, 4)) - angle(std::max(i - 1, 0));
    const double length = std::sqrt(step(i, 0) * step(i, 0) + step(i, 1) * step(i, 1));
    weights[i] = sector * spacing[1] * spacing[2] / length;
  }
  return weights;
}

// Andrew's monotone chain, for the side with the lowest x. Points come by rising y.
inline void extend_side(HullSide& side, HullPoint next) {
  if (!side.empty() && side.back().y == next.y) {
    if (side.back().x <= next.x) return;
    side.pop_back();
  }
  for (; side.size() >= 2; side.pop_back()) {
    const HullPoint& a = side[side.size() - 2];
    const HullPoint& b = side.back();
    if ((b.x - a.x) * (next.y - a.y) < (next.x - a.x) * (b.y - a.y)) break;
  }
  side.push_back(next);
}

// Around the middles of the pixels' edges, as scikit-image takes it, and in half pixels. Which of
// them stand out at a corner depends on how the slopes before and after it compare with 45 degrees.
void grow_side(const HullSide& centers, HullSide& grown) {
  grown.resize(centers.size() + 3);
  std::size_t count = 0;
  HullPoint before{0, -1};
  for (std::size_t i = 0; i < centers.size(); ++i) {
    const auto [y, x] = centers[i];
    const HullPoint after = i + 1 < centers.size()
                                ? HullPoint{centers[i + 1].y - y, centers[i + 1].x - x}
                                : HullPoint{0, 1};
    const auto add_if = [&](bool outermost, HullPoint point) {
      grown[count] = point;
      count += outermost ? 1 : 0;
    };
    add_if(before.x < -before.y, {2 * y - 1, 2 * x});
    add_if(before.x < before.y && after.x > -after.y, {2 * y, 2 * x - 1});
    add_if(after.x > after.y, {2 * y + 1, 2 * x});
    before = after;
  }
  grown.resize(count);
}

// The sum, over the rows, of the first column whose center is not outside a grown side.
std::int64_t sum_of_first_columns(const HullSide& side) {
  std::int64_t sum = 0;
  for (std::size_t i = 1; i < side.size(); ++i) {
    const HullPoint& a = side[i - 1];
    const HullPoint& b = side[i];
    const std::int64_t divisor = 2 * (b.y - a.y);
    for (std::int64_t y = a.y + (a.y & 1); y < b.y; y += 2) {
      const std::int64_t scaled = a.x * (b.y - a.y) + (y - a.y) * (b.x - a.x);
      sum += scaled / divisor + (scaled % divisor > 0 ? 1 : 0);
    }
  }
  return sum;
}

// The largest and the smallest width of a convex polygon, by rotating calipers.
std::pair<double, double> feret_diameters(const HullSide& hull, double step_y, double step_x) {
  const auto after = [&](std::size_t i) { return i + 1 == hull.size() ? 0 : i + 1; };
  const auto squared_distance = [&](const HullPoint& a, const HullPoint& b) {
    const double y = static_cast<double>(a.y - b.y) * step_y;
    const double x = static_cast<double>(a.x - b.x) * step_x;
    return y * y + x * x;
  };
  double largest = 0;
  double smallest = HUGE_VAL;
  for (std::size_t i = 0, far = 1; i < hull.size(); ++i) {
    const HullPoint& a = hull[i];
    const HullPoint& b = hull[after(i)];
    const auto height = [&](std::size_t k) {
      return std::abs((b.y - a.y) * (hull[k].x - a.x) - (b.x - a.x) * (hull[k].y - a.y));
    };
    while (height(after(far)) > height(far)) far = after(far);
    const double area = static_cast<double>(height(far)) * step_y * step_x;
    smallest = std::min(smallest, area * area / squared_distance(a, b));
    largest = std::max({largest, squared_distance(a, hull[far]), squared_distance(b, hull[far]),
                        squared_distance(b, hull[after(far)])});
  }
  return {std::sqrt(largest), std::sqrt(smallest)};
}

// The squares of the longest and the shortest axis of the ellipse, or ellipsoid, of equal moments.
std::pair<double, double> squared_axes(const std::array<double, 6>& covariances, bool volume) {
  const auto [zz, yy, xx, yx, zx, zy] = covariances;
  if (!volume) {
    const double reach = std::sqrt((yy - xx) * (yy - xx) + 4 * yx * yx);
    return {8 * (yy + xx + reach), 8 * std::max(yy + xx - reach, 0.0)};
  }
  const Eigen::Matrix3d covariance{{zz, zy, zx}, {zy, yy, yx}, {zx, yx, xx}};
  // The direct solver would call the C library's sine and cosine.
  const Eigen::Vector3d variances =
      Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>(covariance, Eigen::EigenvaluesOnly)
          .eigenvalues();
  return {20 * variances[2], 20 * std::max(variances[0], 0.0)};
}

// Between the farthest of the middles of two voxels' faces, whose centers are `gap` apart.
double span_of_voxels(const Vector3& gap, const PerAxis& spacing) {
  double largest = 0;
  for (int first = 0; first < 3; ++first) {
    for (int second = first; second < 3; ++second) {
      Vector3 span{std::abs(gap[0]), std::abs(gap[1]), std::abs(gap[2])};
      for (const int axis : {first, second}) span[axis] += spacing[axis] / 2;
      largest = std::max(largest, dot(span, span));
    }
  }
  return std::sqrt(largest);
}

}  // namespace

ShapeSettings::ShapeSettings(const Shape& shape, const Geometry& geometry)
    : volume(shape.depth > 1),
      spacing(geometry.spacing.value_or(unit_spacing)),
      pixel_sizes(isopleth::pixel_sizes(shape, geometry)),
      crofton_weights(crofton_weights_for(spacing)) {
  if (!volume) ground = geometry.ground;
  if (const auto map = geometry.georeference ? map_affine(*geometry.georeference) : std::nullopt) {
    placement = *map;
    coordinates = {"map_x", "map_y"};
  } else if (geometry.affine) {
    placement = *geometry.affine;
    coordinates = {"scanner_x", "scanner_y", "scanner_z"};
  }
  if (std::ssize(geometry.slice_positions) == shape.depth)
    slice_positions = geometry.slice_positions;
}

std::vector<std::string> ShapeSettings::columns() const {
  std::vector<std::string> names{volume ? "volume" : "area", "pixels"};
  using Names = std::array<const char*, 3>;
  for (const Names& axes :
       {Names{"centroid_z", "centroid_y", "centroid_x"}, Names{"box_z", "box_y", "box_x"},
        Names{"box_depth", "box_height", "box_width"}})
    names.insert(names.end(), axes.begin() + (volume ? 0 : 1), axes.end());
  names.insert(names.end(),
               {volume ? "surface" : "perimeter", "eccentricity", "major_axis", "minor_axis"});
  if (volume) {
    names.insert(names.end(), {"sphericity", "feret_max"});
  } else {
    names.insert(names.end(), {"circularity", "solidity", "feret_max", "feret_min", "orientation"});
  }
  names.insert(names.end(), coordinates.begin(), coordinates.end());
  return names;
}

void ShapeMeter::add(const Piece& piece) {
  auto& [moments, origin, low, high, boundary, size, slice_position, inner_steps] = sums_;
  for (const PlacedRun& run : piece.runs.subspan(piece.earlier)) {
    const std::int32_t length = run.end - run.begin;
    if (moments.size == 0) origin = low = {run.z, run.y, run.begin};
    if (settings_.volume) {
      if (run.z >= high[0]) close_slice();
      size += length * settings_.pixel_sizes[run.z];
      if (!settings_.slice_positions.empty())
        slice_position += length * settings_.slice_positions[run.z];
    }
    if (settings_.ground) {
      for_ground_stretches(*settings_.ground, run.y, run.begin, run.end,
                           [&](double begin, double end, double base, double slope) {
                             sums_.size += (end - begin) * (base + slope * (begin + end - 1) / 2);
                           });
    }
    moments.add_run(run.z - origin[0], run.y - origin[1], run.begin - origin[2], length);
    low = {low[0], std::min(low[1], run.y), std::min(low[2], run.begin)};
    high = {run.z + 1, std::max(high[1], run.y + 1), std::max(high[2], run.end)};
    boundary += run.boundary;
    extend_side(sides_[0], {run.y, run.begin});
    extend_side(sides_[1], {run.y, 1 - run.end});
  }
  if (!settings_.volume) count_inner_steps(piece);
}

void ShapeMeter::count_inner_steps(const Piece& piece) {
  auto& steps = sums_.inner_steps;
  EarlierRow above(piece.runs, 0, 1);
  EarlierRow two_above(piece.runs, 0, 2);
  for (const PlacedRun& run : piece.runs.subspan(piece.earlier)) {
    const auto overlap = [&](std::size_t other, int shift) {
      return std::max(0, std::min(run.end + shift, piece.runs[other].end) -
                             std::max(run.begin + shift, piece.runs[other].begin));
    };
    steps[0] += 2 * (run.end - run.begin - 1);
    above.near(run, 2, [&](std::size_t other) {
      steps[1] += overlap(other, -2) + overlap(other, 2);
      steps[2] += overlap(other, -1) + overlap(other, 1);
      steps[4] += 2 * overlap(other, 0);
    });
    two_above.near(run, 1,
                   [&](std::size_t other) { steps[3] += overlap(other, -1) + overlap(other, 1); });
  }
}

void ShapeMeter::close_slice() {
  const PerAxis& spacing = settings_.spacing;
  for (const int sign : {1, -1}) {
    HullSide& side = sides_[sign > 0 ? 0 : 1];
    for (const auto [y, x] : side)
      corners_.push_back({(sums_.high[0] - 1) * spacing[0], y * spacing[1], sign * x * spacing[2]});
    side.clear();
  }
}

// Corners that are near the center cannot be far from each other.
double ShapeMeter::largest_span_in_volume(const PerAxis& center) {
  close_slice();
  std::vector<std::pair<double, Vector3>> by_radius;
  by_radius.reserve(corners_.size());
  for (const PerAxis& corner : corners_)
    by_radius.emplace_back(norm(Vector3{corner} - Vector3{center}), Vector3{corner});
  corners_.clear();
  std::ranges::sort(by_radius, std::greater());
  const double voxel = std::ranges::max(settings_.spacing);
  double largest = voxel;
  for (std::size_t i = 0; i < by_radius.size(); ++i) {
    const auto& [radius, corner] = by_radius[i];
    for (std::size_t k = 0; k < i && radius + by_radius[k].first + voxel > largest; ++k) {
      const Vector3 gap = corner - by_radius[k].second;
      if (dot(gap, gap) > (largest - voxel) * (largest - voxel))
        largest = std::max(largest, span_of_voxels(gap, settings_.spacing));
    }
  }
  return largest;
}

double ShapeMeter::crofton_perimeter(const std::array<double, 5>& weights) const {
  double perimeter = 0;
  for (std::size_t i = 0; i < crofton_steps.size(); ++i)
    perimeter += weights[i] * (sums_.moments.size - sums_.inner_steps[i] / 2.0);
  return perimeter;
}

// Circularity, solidity and the two Feret diameters.
double* ShapeMeter::write_outline(const PerAxis& spacing, double perimeter, double* out) {
  const double pixels = sums_.moments.size;
  const double area = pixels * (spacing[2] * spacing[1]);
  *out++ = std::min(1.0, 4 * std::numbers::pi * area / (perimeter * perimeter));

  std::int64_t hull_pixels = sums_.high[1] - sums_.low[1];
  for (const int i : {0, 1}) {
    grow_side(sides_[i], grown_sides_[i]);
    sides_[i].clear();
    hull_pixels -= sum_of_first_columns(grown_sides_[i]);
  }
  *out++ = pixels / static_cast<double>(hull_pixels);

  hull_ = grown_sides_[0];
  for (const auto [y, x] : grown_sides_[1] | std::views::reverse) {
    const auto is_at = [y, x](const HullPoint& point) { return point.y == y && point.x == -x; };
    if (!is_at(hull_.back()) && !is_at(hull_.front())) hull_.push_back({y, -x});
  }
  std::tie(out[0], out[1]) = feret_diameters(hull_, spacing[1] / 2, spacing[2] / 2);
  return out + 2;
}

double* ShapeMeter::finish(double* out) {
  const bool volume = settings_.volume;
  const int first_axis = volume ? 0 : 1;
  const double pixels = sums_.moments.size;
  PerAxis place;
  PerAxis center;
  for (int axis = 0; axis < 3; ++axis) {
    place[axis] = sums_.origin[axis] + sums_.moments.sums[axis] / pixels;
    center[axis] = place[axis] * settings_.spacing[axis];
  }
  PerAxis spacing = settings_.spacing;
  double perimeter = crofton_perimeter(settings_.crofton_weights);
  if (settings_.ground) {
    spacing = spacing_on_ground(*settings_.ground, place[1], place[2]);
    const double here = crofton_perimeter(crofton_weights_for(spacing));
    sums_.boundary *= here / std::exchange(perimeter, here);
  }
  *out++ = volume || settings_.ground ? sums_.size : pixels * settings_.pixel_sizes[0];
  *out++ = pixels;
  for (int axis = first_axis; axis < 3; ++axis) *out++ = center[axis];
  for (int axis = first_axis; axis < 3; ++axis) *out++ = sums_.low[axis];
  for (int axis = first_axis; axis < 3; ++axis) *out++ = sums_.high[axis] - sums_.low[axis];
  const std::array<double, 6> covariances = sums_.moments.covariances(spacing);
  const auto [longest, shortest] = squared_axes(covariances, volume);
  *out++ = sums_.boundary;
  *out++ = longest > 0 ? std::sqrt(1 - shortest / longest) : 0;
  *out++ = std::sqrt(longest);
  *out++ = std::sqrt(shortest);
  if (volume) {
    const double ball_surface = math::cbrt(36 * std::numbers::pi * sums_.size * sums_.size);
    *out++ = std::min(1.0, ball_surface / sums_.boundary);
    *out++ = largest_span_in_volume(center);
  } else {
    out = write_outline(spacing, perimeter, out);
    const auto [zz, yy, xx, yx, zx, zy] = covariances;
    *out++ = yx == 0 ? (xx > yy ? std::numbers::pi / 2 : 0) : math::atan2(2 * yx, yy - xx) / 2;
  }
  if (!settings_.coordinates.empty()) {
    const double z = settings_.slice_positions.empty() ? place[0] : sums_.slice_position / pixels;
    const Vector3 point = world_point(settings_.placement, place[2], place[1], z);
    out = std::copy_n(point.begin(), settings_.coordinates.size(), out);
  }
  sums_ = {};
  return out;
}

}  // namespace isopleth
