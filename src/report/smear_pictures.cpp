#include <algorithm>
#include <cmath>
#include <numeric>

#include "image/copy.hpp"
#include "image/view_source.hpp"
#include "report/display.hpp"
#include "report/html.hpp"
#include "report/outlines.hpp"
#include "report/smear_report.hpp"

namespace isopleth {

Image smear_outlines(const Image& image, const Smear& smear, const Execution& execution) {
  // No stain has either color, and they differ in brightness too.
  constexpr Color healthy{0, 110, 90};
  constexpr Color infected{255, 230, 0};
  std::vector<Color> colors;
  colors.reserve(smear.cells.size());
  for (const RedCell& cell : smear.cells) colors.push_back(cell.infected ? infected : healthy);
  return outline_picture(image, smear.labels, colors, execution);
}

std::vector<CellPicture> suspicious_cells(const Image& image, const Smear& smear,
                                          const Execution& execution) {
  constexpr std::int64_t misses_per_field = 12;
  constexpr double radii_shown = 1.6;
  std::vector<std::size_t> order(smear.cells.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return smear.cells[i].score; });
  order.resize(std::min(smear.count.infected + misses_per_field, smear.count.cells));

  const Image shown = display_image(image.view(), execution);
  std::vector<CellPicture> pictures;
  for (const std::size_t index : order) {
    const RedCell& cell = smear.cells[index];
    const Box center{.y = std::lround(cell.y), .x = std::lround(cell.x), .height = 1, .width = 1};
    const Box box = center.grown(std::lround(radii_shown * cell.radius), shown.shape());
    pictures.push_back({index, picture_uri(copy_image(crop(shown.view(), box)))});
  }
  return pictures;
}

}  // namespace isopleth
