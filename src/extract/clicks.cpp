// Corrective clicks. Each claims the pixels that it reaches sooner than the object or the ground
// that it contradicts does, where a change of color makes a path longer (geodesic segmentation: Bai
// and Sapiro, 2007). A claim depends only on its click and the uncorrected object, so a click
// changes nothing beyond its reach.

#include <limits>
#include <numeric>
#include <queue>

#include "extract/model.hpp"
#include "grid/distance.hpp"
#include "grid/separable.hpp"

namespace isopleth::cutout {
namespace {

constexpr Detail click_detail{6'000, 12'000};
constexpr float unreached = std::numeric_limits<float>::infinity();

double squared_gap(const Scan& scan, const Index& a, const Index& b) {
  double sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double gap = static_cast<double>(a[axis] - b[axis]) * scan.spacing[axis];
    sum += gap * gap;
  }
  return sum;
}

// How far a click lies on the wrong side of the outline; 0 on the right side.
double error_depth(const Scan& scan, const Patch& found, const Click& click) {
  if (found.has(click.at) == click.inside) return 0;
  double least = HUGE_VAL;
  for_pixels(clipped(widened(found.box, 1e-9), scan.image.shape),
             [&](std::size_t, const Index& at) {
               if (found.has(at) == click.inside)
                 least = std::min(least, squared_gap(scan, at, click.at));
             });
  return least == HUGE_VAL ? 0 : std::sqrt(least);
}

// The lengths of the steps between the cells of a view.
class Terrain {
 public:
  Terrain(const View& view, const PerAxis& cell, double reach) : shape_(view.shape()) {
    const merging::Appearance appearance(view.working.planes, {.threads = 1});
    double variance = 1e-6;
    for (const Grid<float>& color : appearance.colors) {
      const Grid<float>& smooth =
          colors_.emplace_back(gaussian_blur(color, tuning.click_blur, {.threads = 1}));
      const auto count = static_cast<double>(smooth.size());
      const double mean = std::accumulate(smooth.begin(), smooth.end(), 0.0) / count;
      for (const float value : smooth) variance += (value - mean) * (value - mean) / count;
    }
    color_length_ = static_cast<float>(tuning.click_color * reach / std::sqrt(variance));
    const std::int64_t slices = view.is_volume() ? 1 : 0;
    for_pixels({0, -slices, -1, -1, 2 * slices + 1, 3, 3}, [&](std::size_t, const Index& step) {
      const double length = squared_gap({{}, cell}, step, {});
      if (length > 0 && (step[0] == 0 || step[1] == 0 || step[2] == 0))
        steps_.emplace_back(step, std::sqrt(length));
    });
  }

  // Gives each open cell to the seed that reaches it first. Seeds are the cells at a finite
  // distance.
  void flood(Grid<float>& distances, Mask& owners, const Mask& open) const {
    using Front = std::pair<float, std::size_t>;
    std::priority_queue<Front, std::vector<Front>, std::greater<>> fronts;
    for (std::size_t i = 0; i < distances.size(); ++i) {
      if (distances[i] == 0) fronts.emplace(0, i);
    }
    const Box all = frame_box(shape_, 0);
    while (!fronts.empty()) {
      const auto [distance, i] = fronts.top();
      fronts.pop();
      if (distance > distances[i]) continue;
      const auto place = static_cast<std::int64_t>(i);
      const Index at{place / all.width / all.height, place / all.width % all.height,
                     place % all.width};
      for (const auto& [step, length] : steps_) {
        const Index to{at[0] + step[0], at[1] + step[1], at[2] + step[2]};
        if (!holds(all, to)) continue;
        const std::size_t next = all.index(to[0], to[1], to[2]);
        if (open[next] == 0 || distances[next] <= distance) continue;
        float change = 0;
        for (const Grid<float>& color : colors_)
          change += (color[next] - color[i]) * (color[next] - color[i]);
        const float total =
            distance + std::sqrt(length * length + change * color_length_ * color_length_);
        if (total >= distances[next]) continue;
        distances[next] = total;
        owners[next] = owners[i];
        fronts.emplace(total, next);
      }
    }
  }

 private:
  Shape shape_;
  merging::Features colors_;
  float color_length_;
  std::vector<std::pair<Index, float>> steps_;
};

Patch claim_of(const Scan& scan, const Patch& found, double radius, const Click& click,
               int threads) {
  const double depth = error_depth(scan, found, click);
  const double reach = std::max(tuning.click_reach * radius, tuning.click_depths * depth);
  const View view(scan, clipped(scan.cube(click.at, reach), scan.image.shape), 0, click_detail,
                  threads);
  const PerAxis cell{scan.spacing[0] / view.zoom[0], scan.spacing[1] / view.zoom[1],
                     scan.spacing[2] / view.zoom[2]};
  const auto pixel_under = [&](Index at) {
    for (int axis = 0; axis < 3; ++axis)
      at[axis] = corner_of(view.window)[axis] +
                 static_cast<std::int64_t>((static_cast<double>(at[axis]) + 0.5) / view.zoom[axis]);
    return at;
  };
  const Box cells = frame_box(view.shape(), 0);
  Mask wrong(view.shape());
  for_pixels(cells, [&](std::size_t i, const Index& at) {
    wrong[i] = found.has(pixel_under(at)) != click.inside ? 1 : 0;
  });
  const Grid<float> depths = distance_transform(wrong, cell, {.threads = 1});
  const double kept_depth =
      std::min<double>(tuning.kept_depths * depth + tuning.kept_radii * radius,
                       (depth + std::ranges::max(depths)) / 2 + tuning.kept_radii * radius);
  Grid<float> distances(view.shape(), unreached);
  Mask owners(view.shape(), 0);
  for_pixels(cells, [&](std::size_t i, const Index& at) {
    if (wrong[i] != 0 &&
        (depths[i] > kept_depth || squared_gap(scan, pixel_under(at), click.at) > reach * reach))
      distances[i] = 0;
  });
  const std::size_t start = view.cell_of(click.at);
  distances[start] = 0;
  owners[start] = 1;
  Terrain(view, cell, reach).flood(distances, owners, view.inside);
  for (std::size_t i = 0; i < owners.size(); ++i) owners[i] |= 1 - wrong[i];
  Patch claim{view.box, draw(view, owners, threads)};
  for_pixels(claim.box, [&](std::size_t i, const Index& at) {
    const bool agrees = found.has(at) == click.inside;
    if (agrees) claim.mask[i] = 1;
    if (squared_gap(scan, at, click.at) > reach * reach || (!agrees && depth == 0))
      claim.mask[i] = 0;
  });
  for_left_out(scan.image, claim.box, [&](const Index& at) { claim.mask[claim.index(at)] = 0; });
  claim.mask[claim.index(click.at)] = 1;
  keep_one_piece(claim.mask, claim.index(click.at));
  return claim;
}

}  // namespace

Patch obey_clicks(const Scan& scan, const Patch& found, std::span<const Click> clicks,
                  int threads) {
  const double radius = scan.radius_of(static_cast<double>(std::ranges::count(found.mask, 1)));
  std::vector<Patch> claims;
  Index first = corner_of(found.box);
  Index end = end_of(found.box);
  const auto is_wrong = [&](const Click& click) { return found.has(click.at) != click.inside; };
  if (std::ranges::none_of(clicks, is_wrong)) return {found.box, found.mask.clone()};
  for (const Click& click : clicks) {
    const Box& box = claims.emplace_back(claim_of(scan, found, radius, click, threads)).box;
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] = std::min(first[axis], corner_of(box)[axis]);
      end[axis] = std::max(end[axis], end_of(box)[axis]);
    }
  }
  Patch object = found.within(box_between(first, end));
  for (std::size_t own = 0; own < clicks.size(); ++own) {
    const Click& click = clicks[own];
    for_pixels(claims[own].box, [&](std::size_t i, const Index& at) {
      if (claims[own].mask[i] == 0 || found.has(at) == click.inside) return;
      const double gap = squared_gap(scan, at, click.at);
      for (std::size_t other = 0; other < clicks.size(); ++other) {
        if (clicks[other].inside != click.inside && claims[other].has(at) &&
            squared_gap(scan, at, clicks[other].at) < gap)
          return;
      }
      object.mask[object.index(at)] = click.inside ? 1 : 0;
    });
  }
  return object;
}

}  // namespace isopleth::cutout
