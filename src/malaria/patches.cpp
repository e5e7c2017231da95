#include "malaria/patches.hpp"

#include <cmath>
#include <limits>

#include "grid/separable.hpp"
#include "malaria/colors.hpp"

namespace isopleth::smear {
namespace {

constexpr std::int64_t patch_margin = 3;
constexpr double outline_smoothing = 0.8;

template <class Label>
Image paint_patches(std::span<const CellPatch> patches, const Shape& shape) {
  Grid<Label> labels(shape, 0);
  Label label = 0;
  for (const auto& [box, inside] : patches) {
    ++label;
    for (std::int64_t y = 0; y < box.height; ++y) {
      Label* row = labels.row(box.y + y) + box.x;
      std::transform(row, row + box.width, inside.row(y), row,
                     [label](Label old, std::uint8_t own) { return own != 0 ? label : old; });
    }
  }
  return labels.image();
}

}  // namespace

CellPatch patch_of(const SeparatedCells& cells, std::size_t index, const Shape& shape) {
  const Shape& from = cells.labels.shape();
  const Box small = cells.outlines[index].box.grown(patch_margin, from);
  const auto row = [&](std::int64_t y) {
    return (y * shape.height + from.height / 2) / from.height;
  };
  const auto column = [&](std::int64_t x) {
    return (x * shape.width + from.width / 2) / from.width;
  };
  const Box box{.y = row(small.y),
                .x = column(small.x),
                .height = row(small.y + small.height) - row(small.y),
                .width = column(small.x + small.width) - column(small.x)};
  const Grid<std::uint32_t> labels = cut_out(cells.labels, small);
  const Grid<float> own =
      grid_of(labels.shape(), [&](std::size_t i) { return labels[i] == index + 1 ? 1.0F : 0.0F; });
  const Grid<float> smooth = resample(gaussian_blur(own, outline_smoothing, one_thread),
                                      {.height = box.height, .width = box.width}, one_thread);
  const float* share = smooth.data();
  return {box, mask_where(smooth.shape(), [share](std::size_t i) { return share[i] > 0.5F; })};
}

Image paint_cells(const SeparatedCells& cells, std::span<const std::size_t> order,
                  const Shape& shape, const Execution& execution) {
  std::vector<CellPatch> patches(order.size());
  for_ranges(std::ssize(order), shape.pixels() / std::ssize(order), execution,
             [&](std::int64_t first, std::int64_t last) {
               for (std::int64_t i = first; i < last; ++i)
                 patches[i] = patch_of(cells, order[i], shape);
             });
  return order.size() <= std::numeric_limits<std::uint16_t>::max()
             ? paint_patches<std::uint16_t>(patches, shape)
             : paint_patches<std::uint32_t>(patches, shape);
}

}  // namespace isopleth::smear
