// Corrective clicks. Each claims the pixels around it that are probably as wrong as it is. A claim
// depends only on its click and the uncorrected object, so the order of clicks does not matter, and
// none changes anything beyond its reach.

#include "extract/model.hpp"
#include "grid/distance.hpp"
#include "grid/separable.hpp"
#include "image/math.hpp"

namespace isopleth::cutout {
namespace {

double squared_gap(const PerAxis& spacing, const Index& a, const Index& b) {
  double sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double gap = static_cast<double>(a[axis] - b[axis]) * spacing[axis];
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
                 least = std::min(least, squared_gap(scan.spacing, at, click.at));
             });
  return least == HUGE_VAL ? 0 : std::sqrt(least);
}

// Of the cells on one side of the outline.
struct SideColor {
  std::vector<float> mean;
  float variance = 0;
};

float squared_distance(const merging::Features& colors, std::size_t i,
                       const std::vector<float>& color) {
  float sum = 0;
  for (std::size_t c = 0; c < colors.size(); ++c)
    sum += (colors[c][i] - color[c]) * (colors[c][i] - color[c]);
  return sum;
}

SideColor side_color(const merging::Features& colors, const Mask& sides, int side,
                     const Mask& valid) {
  std::vector<std::size_t> cells;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (sides[i] == side && valid[i] != 0) cells.push_back(i);
  }
  const float share = 1 / std::max(1.0F, static_cast<float>(cells.size()));
  SideColor result{std::vector<float>(colors.size())};
  for (const std::size_t i : cells) {
    for (std::size_t c = 0; c < colors.size(); ++c) result.mean[c] += share * colors[c][i];
  }
  for (const std::size_t i : cells)
    result.variance += share * squared_distance(colors, i, result.mean);
  return result;
}

struct ColorOdds {
  // For each pixel around a click, what its color adds to the log odds of being as wrong.
  Grid<float> log_odds;
  // From 0 if the two sides look alike, to 1 if each has one color of its own.
  float clarity;
};

ColorOdds color_odds(const View& view, const Mask& wrong_pixels, const Index& click,
                     double radius) {
  const ClickWeights& tuning = view.tuning.click;
  const Execution alone{.threads = 1};
  merging::Features colors = merging::Appearance(view.working.planes, alone).colors;
  for (Grid<float>& color : colors)
    color = gaussian_blur(color, parameters.click_blur * radius * view.zoom[2], alone);
  const Mask wrong = resample_nearest(wrong_pixels, view.shape());
  const SideColor own = side_color(colors, wrong, 1, view.inside);
  const SideColor wanted = side_color(colors, wrong, 0, view.inside);
  std::vector<float> clicked;
  float gap = 1e-3F;
  for (std::size_t c = 0; c < colors.size(); ++c) {
    clicked.push_back(colors[c][view.cell_of(click)]);
    gap += (own.mean[c] - wanted.mean[c]) * (own.mean[c] - wanted.mean[c]);
  }
  const float variance = (own.variance + wanted.variance) / 2 + gap / 4;
  const float clarity = gap / 4 / variance;
  const auto lean = [&](std::size_t i) {
    return (squared_distance(colors, i, own.mean) - squared_distance(colors, i, wanted.mean)) /
           (2 * std::sqrt(gap * variance));
  };
  const float clicked_lean = lean(view.cell_of(click));
  Grid<float> log_odds(view.shape());
  for (std::size_t i = 0; i < log_odds.size(); ++i) {
    const float from_click = squared_distance(colors, i, clicked);
    const float ratio =
        (squared_distance(colors, i, own.mean) - from_click) / (own.variance + 1e-3F * gap);
    log_odds[i] =
        tuning.by_likeness *
            std::copysign(std::min(std::sqrt(std::abs(ratio)), parameters.most_likeness), ratio) +
        tuning.by_lean * std::clamp(lean(i) - clicked_lean, -1.0F, 1.0F) +
        tuning.by_unlikeness * clarity *
            std::min(parameters.most_unlikeness, std::sqrt(from_click / variance));
  }
  return {resample(log_odds, view.box.shape(), alone), clarity};
}

// The pixels that a click wants on its side.
Patch claim_of(const Scan& scan, const Patch& found, double radius, const Click& click,
               int threads) {
  const ClickWeights& tuning = scan.tuning.click;
  const double depth = error_depth(scan, found, click);
  const double reach = std::max(parameters.click_reach * radius, parameters.click_depths * depth);
  const Box box = clipped(scan.cube(click.at, reach), scan.image.shape);
  Mask wrong(box.shape());
  Patch claim{box, Mask(box.shape())};
  for_pixels(box, [&](std::size_t i, const Index& at) {
    wrong[i] = found.has(at) != click.inside ? 1 : 0;
    claim.mask[i] =
        wrong[i] == 0 && squared_gap(scan.spacing, at, click.at) <= reach * reach ? 1 : 0;
  });
  if (depth > 0) {
    const ColorOdds colors =
        color_odds(View(scan, box, 0, parameters.click_detail, threads), wrong, click.at, radius);
    const Grid<float> depths = distance_transform(wrong, scan.spacing, {.threads = threads});
    // Errors are thickest at the click, and run along the outline: the thicker, the farther.
    const double length = math::cbrt(radius * radius * depth) + 1e-9;
    const double half = std::min(scan.spacing[1], scan.spacing[2]) / 2;
    const double firmness = math::pow(colors.clarity, parameters.clarity_power);
    const float bias = click.inside ? tuning.inside_bias : tuning.outside_bias;
    for_pixels(box, [&](std::size_t i, const Index& at) {
      const double square = squared_gap(scan.spacing, at, click.at);
      if (wrong[i] == 0 || square > reach * reach) return;
      const double deep = std::max(0.0, depths[i] - half) / std::max(depth - half, half);
      const double distance = std::sqrt(deep * std::sqrt(square) / length);
      const double spread =
          firmness * std::max(0.0, std::sqrt(square) / depth - parameters.compact_depths);
      claim.mask[i] =
          bias + colors.log_odds[i] + tuning.by_distance * distance + tuning.by_spread * spread > 0
              ? 1
              : 0;
    });
  }
  for_left_out(scan.image, box, [&](const Index& at) { claim.mask[claim.index(at)] = 0; });
  claim.mask[claim.index(click.at)] = 1;
  keep_one_piece(claim.mask, claim.index(click.at));
  return claim;
}

}  // namespace

Patch obey_clicks(const Scan& scan, const Patch& found, std::span<const Click> clicks,
                  int threads) {
  const double radius = scan.radius_of(static_cast<double>(std::ranges::count(found.mask, 1)));
  const auto is_wrong = [&](const Click& click) { return found.has(click.at) != click.inside; };
  if (std::ranges::none_of(clicks, is_wrong)) return {found.box, found.mask.clone()};
  std::vector<Patch> claims;
  Box reached = found.box;
  for (const Click& click : clicks)
    reached =
        joined(reached, claims.emplace_back(claim_of(scan, found, radius, click, threads)).box);
  Patch object = found.within(reached);
  for (std::size_t own = 0; own < clicks.size(); ++own) {
    const Click& click = clicks[own];
    for_pixels(claims[own].box, [&](std::size_t i, const Index& at) {
      if (claims[own].mask[i] == 0 || found.has(at) == click.inside) return;
      const double gap = squared_gap(scan.spacing, at, click.at);
      for (std::size_t other = 0; other < clicks.size(); ++other) {
        if (clicks[other].inside != click.inside && claims[other].has(at) &&
            squared_gap(scan.spacing, at, clicks[other].at) < gap)
          return;
      }
      object.mask[object.index(at)] = click.inside ? 1 : 0;
    });
  }
  return object;
}

}  // namespace isopleth::cutout
