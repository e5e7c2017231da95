#include "malaria/middle_cell.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "grid/components.hpp"
#include "grid/moments.hpp"
#include "malaria/cells.hpp"
#include "malaria/colors.hpp"
#include "malaria/refusals.hpp"

namespace isopleth::smear {
namespace {

Mask middle_part(const Mask& mask) {
  const Parts parts = label_components(mask, Connectivity::sides, one_thread);
  const Box middle{.y = mask.height() / 4,
                   .x = mask.width() / 4,
                   .height = (mask.height() + 1) / 2,
                   .width = (mask.width() + 1) / 2};
  std::vector<std::size_t> areas(parts.count + 1);
  for (const std::uint32_t label : cut_out(parts.labels, middle))
    areas[label] += label != 0 ? 1 : 0;
  const auto chosen = static_cast<std::uint32_t>(std::ranges::max_element(areas) - areas.begin());
  if (chosen == 0) refuse_as_no_cell("there is nothing in its middle");
  return mask_where(mask.shape(), [&](std::size_t i) { return parts.labels[i] == chosen; });
}

Moments moments_of_part(const Mask& part) {
  // Label 0 has no pixels, so it serves for an empty mask.
  return moments_of(runs_of(part, true, one_thread)).back();
}

bool lies_apart(const Mask& part) {
  constexpr double most_sprawl = 1.8;
  return moments_of_part(part).sprawl() <= most_sprawl && share_of_frame(part) <= 0.5;
}

}  // namespace

double share_of_frame(const Mask& mask) {
  std::int64_t inside = 0;
  for (std::int64_t y = 0; y < mask.height(); ++y)
    inside += mask.row(y)[0] + mask.row(y)[mask.width() - 1];
  for (std::int64_t x = 0; x < mask.width(); ++x)
    inside += mask.row(0)[x] + mask.row(mask.height() - 1)[x];
  return static_cast<double>(inside) / static_cast<double>(2 * (mask.height() + mask.width()));
}

Mask middle_cell(const Mask& mask) {
  Mask part = middle_part(mask);
  if (lies_apart(part)) return part;
  // The cell of a tight crop nearly fills the largest oval that fits.
  constexpr double least_filled = 0.8;
  const auto off_center = [](std::int64_t at, std::int64_t length) {
    return static_cast<double>(2 * at + 1 - length) / static_cast<double>(length);
  };
  for (std::int64_t y = 0; y < part.height(); ++y) {
    for (std::int64_t x = 0; x < part.width(); ++x) {
      if (std::hypot(off_center(x, part.width()), off_center(y, part.height())) > 1)
        part.row(y)[x] = 0;
    }
  }
  const double oval = std::numbers::pi / 4 * static_cast<double>(part.size());
  if (moments_of_part(part).size < least_filled * oval || !lies_apart(part))
    refuse_as_no_cell("nothing round lies in its middle");
  return part;
}

RedCell place_of(const Mask& cell) {
  constexpr double least_share = 0.05;
  const Moments moments = moments_of_part(cell);
  const double radius = std::sqrt(moments.size / std::numbers::pi);
  if (radius < least_useful_radius) {
    refuse_as_no_cell(
        fmt::format("what is in its middle is {:.0f} pixels wide, and {:.0f} are needed",
                    2 * radius, 2 * least_useful_radius));
  }
  if (moments.size < least_share * static_cast<double>(cell.size()))
    refuse_as_no_cell(
        "what is in its middle is a small part of it; for a field, leave out the option cropped");
  return {moments.mean_x(), moments.mean_y(), radius};
}

}  // namespace isopleth::smear
