#include "isopleth/extract.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "extract/model.hpp"
#include "extract/options.hpp"
#include "grid/components.hpp"
#include "image/copy.hpp"
#include "image/driver.hpp"
#include "isopleth/error.hpp"
#include "isopleth/segment.hpp"
#include "measure/measure.hpp"
#include "segment/methods.hpp"

namespace isopleth::cutout {
namespace {

enum class Mark { box, point, outside };

// The part of a box, or the pixel of a point, that lies in the image.
Box marked_pixels(const ImageView& image, const std::vector<int>& numbers, Mark mark) {
  const Shape& shape = image.shape;
  const bool is_box = mark == Mark::box;
  const std::string name =
      fmt::format("the {} {}", is_box ? "box" : "point", fmt::join(numbers, ","));
  const std::size_t axes = numbers.size() / (is_box ? 2 : 1);
  if (axes == 2 && shape.depth > 1) {
    throw Error(fmt::format(
        "{} has no slice, but the image is a volume of {}; give {}, or pick one slice (--page N)",
        name, shape.depth, is_box ? "X,Y,Z,W,H,D" : "X,Y,Z"));
  }
  Index first{0, 0, 0};
  Index end{1, 1, 1};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    first[2 - axis] = numbers[axis];
    end[2 - axis] = first[2 - axis] + (is_box ? numbers[axes + axis] : 1);
  }
  const Box box = clipped(box_between(first, end), shape);
  if (box.pixels() == 0) {
    throw Error(fmt::format(
        "{} lies outside the image, which is {} wide and {} high{}; X is the column and Y the row",
        name, shape.width, shape.height,
        axes == 2 ? ""
                  : fmt::format(" and has {} slice{}", shape.depth, shape.depth == 1 ? "" : "s")));
  }
  std::size_t left_out = 0;
  for_left_out(image, box, [&](const Index&) { ++left_out; });
  if (mark != Mark::outside && left_out == box.pixels()) {
    throw Error(fmt::format(
        "{} covers only pixels that are left out (masked, transparent, nodata or not finite)",
        name));
  }
  return box;
}

std::vector<Click> clicks_of(const ImageView& image, const ExtractOptions& options) {
  std::vector<Click> clicks;
  const auto add = [&](const std::vector<int>& point, Mark mark) {
    const Click click{corner_of(marked_pixels(image, point, mark)), mark == Mark::point};
    const auto twin = std::ranges::find(clicks, click.at, &Click::at);
    if (twin == clicks.end()) return clicks.push_back(click);
    if (twin->inside != click.inside)
      throw OptionError(fmt::format("{} is marked both inside and outside", fmt::join(point, ",")));
  };
  if (!options.point.empty()) add(options.point, Mark::point);
  for (const std::vector<int>& point : options.inside) add(point, Mark::point);
  for (const std::vector<int>& point : options.outside) add(point, Mark::outside);
  return clicks;
}

// Slices that are left out whole between two that are not, as are those that a series lacks.
struct Gap {
  std::int64_t before = 0;
  std::int64_t after = 0;

  bool is_narrow() const { return after - before - 1 <= parameters.most_bridged_slices; }
};

std::vector<Gap> gaps_of(const ImageView& image) {
  const Shape& shape = image.shape;
  const ViewSource source(image);
  Scratch scratch;
  const auto is_present = [&](std::int64_t z) {
    // From the middle on, where a body is.
    for (std::int64_t row = 0; row < shape.height; ++row) {
      scratch.reset();
      const std::int64_t y = (row + shape.height / 2) % shape.height;
      const std::uint8_t* valid = source.read({0, z, y, 0, 1, 1, shape.width}, scratch).valid;
      if (valid == nullptr || std::any_of(valid, valid + shape.width, std::identity())) return true;
    }
    return false;
  };
  std::vector<Gap> gaps;
  for (std::int64_t z = 0, last = -1; z < shape.depth; ++z) {
    if (!is_present(z)) continue;
    if (last >= 0 && last + 1 < z) gaps.push_back({last, z});
    last = z;
  }
  return gaps;
}

// With the nearest slice in each place of a narrow gap.
Image with_gaps_bridged(const ImageView& image, std::span<const Gap> gaps) {
  Image copy = copy_image(image);
  for (const std::span bytes : {copy.bytes(), std::as_writable_bytes(copy.ensure_mask())}) {
    const std::size_t size = bytes.size() / image.shape.depth;
    for (const Gap& gap : gaps) {
      for (std::int64_t z = gap.before + 1; gap.is_narrow() && z < gap.after; ++z) {
        const std::int64_t nearest = z - gap.before <= gap.after - z ? gap.before : gap.after;
        std::copy_n(&bytes[nearest * size], size, &bytes[z * size]);
      }
    }
  }
  return copy;
}

Grid<std::uint16_t> classes_by_method(const ImageView& window, const std::string& method,
                                      const Execution& execution) {
  if (method.empty()) return {};
  SegmentOptions options{.method = method, .execution = execution};
  if (choose_method(options).start.k == KRule::given) options.k = parameters.method_classes;
  const Image labels = segment(window, options).labels;
  if (labels.type() == PixelType::uint16) return Grid<std::uint16_t>(labels);
  Grid<std::uint16_t> classes(labels.shape());
  std::ranges::copy(labels.values<std::uint8_t>(), classes.begin());
  return classes;
}

bool is_empty(const Patch& patch) {
  return std::ranges::find(patch.mask, 1) == patch.mask.end();
}

// One piece that holds the point, and has no holes but for pixels that are left out.
Patch whole_object(const Scan& scan, const View& view, const Mask& cells,
                   const std::optional<Index>& point, int threads) {
  Patch object{view.box, draw(view, cells, threads)};
  fill_holes(object.mask, INT64_MAX, {.threads = threads});
  for_left_out(scan.image, view.box, [&](const Index& at) { object.mask[object.index(at)] = 0; });
  keep_one_piece(object.mask, point ? std::optional(object.index(*point)) : std::nullopt);
  if (!point || object.has(*point) || is_empty(object)) return object;
  object = obey_clicks(scan, object, std::array{Click{*point, true}}, threads);
  keep_one_piece(object.mask, object.index(*point));
  return object;
}

Extraction measured(const Mask& mask, const ExtractOptions& options) {
  const Execution quiet{.threads = options.execution.threads};
  Extraction result{mask.image()};
  const bool has_volume = mask.depth() > 1 && options.geometry.spacing;
  if (has_volume) result.volume = 0;
  const Runs runs = runs_of(mask, true, quiet);
  if (runs.all.empty()) return result;
  const Measurements sizes = measure_objects(RunsSource({&runs, 1}), nullptr,
                                             {.geometry = options.geometry, .execution = quiet});
  const Box bounds = bounds_of(runs);
  result.pixels = label_sizes(runs)[1];
  result.box = {bounds.x, bounds.y, bounds.width, bounds.height};
  result.slices = {bounds.z, bounds.depth};
  result.diameter = sizes.table.column("feret_max")[0];
  if (has_volume) result.volume = sizes.table.column("volume")[0];
  result.notices = sizes.notices;
  return result;
}

}  // namespace

Found find_object(const Scan& scan, const Box& box, const std::optional<Index>& point,
                  const std::string& method, const Execution& execution) {
  const int threads = execution.threads;
  const View view(scan, box, parameters.ground_margin, parameters.final_detail, threads);
  const Figure figure = find_figure(
      view, classes_by_method(crop(scan.image, view.window), method, execution), point, threads);
  return {whole_object(scan, view, figure.cells, point, threads), figure.salience};
}

}  // namespace isopleth::cutout

namespace isopleth {

std::optional<double> Extraction::area(const Geometry& geometry) const {
  if (!geometry.spacing || mask.shape().depth > 1) return std::nullopt;
  return static_cast<double>(pixels) * (*geometry.spacing)[1] * (*geometry.spacing)[2];
}

Extraction extract(const ImageView& image, const ExtractOptions& options) {
  using namespace cutout;
  check_options(options);
  if (image.shape.frames > 1) {
    throw Error(fmt::format("extract takes one time point, and the image has {}; pick one",
                            image.shape.frames));
  }
  const int threads = options.execution.threads;
  // An object goes on beyond a missing slice, though it has no pixels there.
  const std::vector<Gap> gaps = gaps_of(image);
  const bool bridges = std::ranges::any_of(gaps, &Gap::is_narrow);
  const Image bridged = bridges ? with_gaps_bridged(image, gaps) : Image();
  const ImageView pixels = bridges ? bridged.view() : image;
  const Scan scan{pixels, proportions_of(image.shape, options.geometry)};
  const Progress progress(options.execution, options.box.empty() ? 2 : 1);
  const std::vector<Click> clicks = clicks_of(image, options);
  const auto find = [&] {
    if (!options.box.empty()) {
      return find_object(scan, marked_pixels(image, options.box, Mark::box), {}, options.method,
                         progress.execution());
    }
    const std::vector<Trial> trials = try_cubes(scan, clicks[0].at, progress.execution());
    return find_at_point(scan, clicks[0].at, trials, options.method, progress.execution());
  };
  auto [object, salience] = find();
  const bool found = !is_empty(object);
  // A point alone on a plain image has nothing to correct.
  if (clicks.size() > (options.box.empty() ? 1U : 0U))
    object = obey_clicks(scan, object, clicks, threads);

  Mask mask = object.within(frame_box(image.shape, 0)).mask;
  for (const Gap& gap : gaps)
    std::fill(&mask.at(gap.before + 1, 0, 0), &mask.at(gap.after, 0, 0), 0);
  Extraction result = measured(mask, options);
  const auto [first, depth] = result.slices;
  for (const Gap& gap : gaps) {
    if (gap.is_narrow() || depth == 0 || (gap.after != first && gap.before != first + depth - 1))
      continue;
    result.notices.push_back(
        fmt::format("the outline ends at the gap between the slices {} and {}; if the object goes "
                    "on, add a point beyond it",
                    gap.before, gap.after));
  }
  if (result.pixels == 0) {
    result.notices.emplace_back(
        found ? "the marks outside leave nothing, so the mask is empty; add one inside"
              : "nothing stands out there, so the mask is empty");
  } else if (salience.alignment * salience.separation * salience.agreement <
             cutout::parameters.least_salience) {
    result.notices.emplace_back(
        "no outline stands out clearly there; check the mask, and correct it with more marks");
  }
  progress.finish();
  return result;
}

}  // namespace isopleth
