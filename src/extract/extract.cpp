#include "isopleth/extract.hpp"

#include <fmt/format.h>

#include "extract/options.hpp"
#include "extract/outline.hpp"
#include "image/driver.hpp"
#include "isopleth/error.hpp"
#include "isopleth/segment.hpp"
#include "regions/options.hpp"
#include "segment/methods.hpp"

namespace isopleth::cutout {
namespace {

constexpr double extraction_pixels = 30'000;
// For methods that do not find their own number.
constexpr int extraction_classes = 16;

bool has_pixels_that_count(const ImageView& image, const Box& box) {
  const ViewSource source(image);
  Scratch scratch;
  for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
    scratch.reset();
    const Tile row = source.read({.y = y, .x = box.x, .height = 1, .width = box.width}, scratch);
    if (row.valid == nullptr || std::count(row.valid, row.valid + box.width, 0) < box.width)
      return true;
  }
  return false;
}

// The part of the box, or the point's pixel, that lies in the image.
Box marked_pixels(const ImageView& image, const ExtractOptions& options) {
  const bool is_box = !options.box.empty();
  const std::vector<int>& mark = is_box ? options.box : options.point;
  const auto span = [&](int axis, std::int64_t length) {
    const std::int64_t first = std::max(mark[axis], 0);
    const std::int64_t end = std::int64_t{mark[axis]} + (is_box ? mark[axis + 2] : 1);
    return std::pair(first, std::min(end, length) - first);
  };
  const auto [x, width] = span(0, image.shape.width);
  const auto [y, height] = span(1, image.shape.pixels() == 0 ? 0 : image.shape.height);
  const std::string name = fmt::format("the {} {}", is_box ? "box" : "point", fmt::join(mark, ","));
  if (width <= 0 || height <= 0) {
    throw Error(fmt::format(
        "{} lies outside the image, which is {} wide and {} high; X is the column and Y the row",
        name, image.shape.width, image.shape.height));
  }
  const Box box{.y = y, .x = x, .height = height, .width = width};
  if (!has_pixels_that_count(image, box)) {
    throw Error(fmt::format(
        "{} covers only pixels that are left out (masked, transparent, nodata or not finite)",
        name));
  }
  return box;
}

Grid<std::uint16_t> classes_by_method(const ImageView& window, const std::string& method,
                                      const Execution& execution) {
  if (method.empty()) return {};
  SegmentOptions options{.method = method, .execution = execution};
  if (choose_method(options).start.k == KRule::given) options.k = extraction_classes;
  const Image labels = segment(window, options).labels;
  if (labels.type() == PixelType::uint16) return Grid<std::uint16_t>(labels);
  Grid<std::uint16_t> classes(labels.shape());
  std::ranges::copy(labels.values<std::uint8_t>(), classes.begin());
  return classes;
}

Extraction extraction_of(const Runs& piece, const Box& window, const Shape& shape) {
  Mask mask(shape, 0);
  Extraction result{mask.image()};
  for (std::int64_t y = 0; y < piece.rows(); ++y) {
    for (const Run& run : piece.row(y)) {
      std::fill_n(mask.row(window.y + y) + window.x + run.begin, run.end - run.begin, 1);
      result.pixels += run.end - run.begin;
    }
  }
  if (result.pixels == 0) {
    result.notices.emplace_back("nothing stands out there, so the mask is empty");
    return result;
  }
  const Box bounds = bounds_of(piece);
  result.box = {window.x + bounds.x, window.y + bounds.y, bounds.width, bounds.height};
  return result;
}

}  // namespace
}  // namespace isopleth::cutout

namespace isopleth {

std::optional<double> Extraction::area(const Geometry& geometry) const {
  if (!geometry.spacing) return std::nullopt;
  return static_cast<double>(pixels) * (*geometry.spacing)[1] * (*geometry.spacing)[2];
}

Extraction extract(const ImageView& image, const ExtractOptions& options) {
  using namespace cutout;
  check_options(options);
  require_one_slice(image.shape, "extract");
  const Progress progress(options.execution, options.point.empty() ? 1 : 2);
  Box box = marked_pixels(image, options);
  std::optional<PixelPlace> point;
  if (!options.point.empty()) {
    point = {box.y, box.x};
    box = box_around_point(image, *point, progress.execution());
  }

  const Execution quiet{.threads = options.execution.threads};
  const BoxView view(image, box, extraction_pixels, quiet);
  const Grid<std::uint16_t> classes =
      classes_by_method(crop(image, view.window), options.method, progress.execution());
  const Runs piece = cut_out(view, find_figure(view, classes, quiet).mask, point, quiet);
  Extraction result = extraction_of(piece, view.window, image.shape);
  if (point && result.pixels > 0 &&
      result.mask.values<std::uint8_t>()[point->y * image.shape.width + point->x] == 0) {
    result.notices.emplace_back(
        "the object that was found lies around or beside the point; if it is not the one you "
        "mean, give a box");
  }
  progress.finish();
  return result;
}

}  // namespace isopleth
