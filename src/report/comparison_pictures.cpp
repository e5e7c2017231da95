#include "report/comparison_pictures.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "estimate/lattice.hpp"
#include "estimate/statistics.hpp"
#include "image/describe.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "measure/label_map.hpp"
#include "report/display.hpp"
#include "report/text.hpp"
#include "segment/preparation.hpp"
#include "summary/summary.hpp"

namespace isopleth {
namespace {

constexpr double icon_pixels = 96 * 72;
constexpr std::size_t most_named_classes = 64;

// The `counts` of one channel in equal bins from `low` to `high`. Some pixel must count.
Json histogram_chart(const TileSource& values, const Execution& execution) {
  constexpr double most_bins = 128;
  Summary summary = summarize(values, {}, execution);
  const Points points = take_points(summary);
  double low = points.values.front();
  const double range = points.values.back() - low;
  double step = range > 0 && std::isfinite(range) ? range / most_bins : 1;
  double bins = range > 0 ? most_bins : 1;
  // Bins that held different numbers of levels would draw a comb.
  if (!is_float(values.layout().type)) {
    low -= 0.5;
    step = std::ceil((range + 1) / most_bins);
    bins = std::ceil((range + 1) / step);
  }
  std::vector<std::int64_t> counts(bins);
  for (std::size_t i = 0; i < points.size(); ++i)
    counts[std::min(bins - 1, (points.values[i] - low) / step)] += std::llround(points.weights[i]);
  return {{"low", low}, {"high", low + bins * step}, {"counts", counts}};
}

/// A sample of the pixels of a small 2-D image, on their first two principal components.
class ScatterPlot {
 public:
  explicit ScatterPlot(const TileSource& values);

  /// The pixels' `places` in the image, their `points`, and the components' `shares` of variance.
  Json chart() const;
  /// Whole numbers, with the sample between -1000 and 1000.
  Json project(const Centers& values) const;

 private:
  std::vector<std::size_t> places_;
  Centers sample_;
  PrincipalAxes plane_;
  double reach_ = 0;
};

ScatterPlot::ScatterPlot(const TileSource& values) {
  constexpr std::int64_t most_points = 900;
  const Shape& shape = values.layout().shape;
  Scratch scratch;
  const Tile tile = values.read({.height = shape.height, .width = shape.width}, scratch);
  Mask valid(shape, 1);
  if (tile.valid != nullptr) std::copy_n(tile.valid, valid.size(), valid.begin());
  places_ = lattice_pixels(shape, valid, most_points);
  Points points{.channels = tile.channels, .weights = std::vector(places_.size(), 1.0)};
  std::vector<double> buffer(tile.channels);
  for (const std::size_t place : places_) {
    const double* pixel = as_doubles(tile, place * tile.channels, tile.channels, buffer.data());
    sample_.emplace_back(pixel, pixel + tile.channels);
    points.values.insert(points.values.end(), pixel, pixel + tile.channels);
  }
  plane_ = principal_axes(points, 2);
  for (const std::vector<double>& pixel : sample_) {
    for (const int axis : {0, 1}) reach_ = std::max(reach_, std::abs(plane_.along(axis, pixel)));
  }
}

Json ScatterPlot::chart() const {
  return {{"places", places_}, {"points", project(sample_)}, {"shares", plane_.shares}};
}

Json ScatterPlot::project(const Centers& values) const {
  const double scale = reach_ > 0 ? 1000 / reach_ : 1;
  Json points = Json::array();
  for (const std::vector<double>& value : values) {
    points.push_back(
        {std::lround(plane_.along(0, value) * scale), std::lround(plane_.along(1, value) * scale)});
  }
  return points;
}

// Browsers inflate this by themselves. A picture would come back through a canvas, which some
// browsers add noise to.
std::string packed_labels(std::span<const std::byte> bytes) {
  constexpr int level = 6;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string packed(libdeflate_zlib_compress_bound(compressor.get(), bytes.size()), '\0');
  packed.resize(libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(),
                                         packed.data(), packed.size()));
  return base64(packed);
}

// A truth's classes are numbered from 1 by value, and 0 is what does not count. Objects beyond the
// 255th share numbers, which only their colors depend on.
Json truth_picture(const Image& small, const std::vector<double>& ignored) {
  const LabelMap map(small.view(), ignored);
  const Box all{.height = small.shape().height, .width = small.shape().width};
  Scratch scratch;
  const LabelRuns runs(std::array{&map}, all, nullptr, scratch);
  std::map<Label, std::uint8_t> numbers;
  const auto for_counted_runs = [&](auto visit) {
    runs.for_each([&](std::size_t run, int, int y, int x, int end) {
      const std::uint64_t key = runs.keys(0)[run];
      if (!map.ignores(key)) visit(numbers[map.value_of(key)], all.index(0, y, x), end - x);
    });
  };
  for_counted_runs([](auto...) {});
  Json names = Json::array();
  std::size_t count = 0;
  for (auto& [value, number] : numbers) {
    number = count++ % UINT8_MAX + 1;
    if (numbers.size() <= most_named_classes) names.push_back(json_label(value).dump());
  }
  std::vector<std::uint8_t> pixels(all.pixels());
  for_counted_runs([&](std::uint8_t number, std::size_t first, int length) {
    std::fill_n(&pixels[first], length, number);
  });
  return {{"labels", packed_labels(std::as_bytes(std::span(pixels)))}, {"names", names}};
}

// Methods that cluster the same channels share a chart.
class ChartShelf {
 public:
  ChartShelf(const ImageView& image, const Image& small, const Execution& execution)
      : image_(image), small_(small), execution_(execution) {}

  /// The number of the model's chart, and its classes' places on it.
  Json place(const Model& model) {
    const Preparation& preparation = model.preparation;
    const bool gray = prepared_channels(preparation) == 1;
    std::optional<int>& number = gray ? histogram_ : scatter_;
    if (!number) {
      number = charts.size();
      const auto source = std::make_shared<ViewSource>(gray ? image_ : small_.view());
      const SourcePtr values = choose_channels(source, preparation);
      if (!gray) plot_.emplace(*values);
      charts.push_back(gray ? histogram_chart(*values, execution_) : plot_->chart());
    }
    return {{"chart", *number},
            {"centers", model.centers()},
            {"marks", gray ? Json(model.thresholds()) : plot_->project(model.centers())}};
  }

  Json charts = Json::array();

 private:
  const ImageView& image_;
  const Image& small_;
  const Execution& execution_;
  std::optional<int> histogram_;
  std::optional<int> scatter_;
  std::optional<ScatterPlot> plot_;
};

}  // namespace

Json comparison_pictures(const ComparisonScene& scene, double pixels, const Execution& execution) {
  const Image sheet = middle_slices(scene.image, scene.geometry);
  const Shape shape = thumbnail_shape(sheet.shape(), pixels);
  const auto small = [&](const ImageView& view) {
    return pick_thumbnail(middle_slices(view, scene.geometry), shape);
  };
  const Image shown = average_thumbnail(display_image(sheet.view(), execution), shape);
  Json pictures{
      {"width", shape.width},
      {"height", shape.height},
      {"shape", describe(scene.image.shape, scene.image.channels)},
      {"type", name_of(scene.image.type)},
      {"volume", scene.image.shape.depth > 1},
      {"icon", picture_uri(average_thumbnail(shown, thumbnail_shape(shape, icon_pixels)))},
      {"image", picture_uri(shown)},
      {"truths", Json::array()}};
  for (const ImageView& truth : scene.truths)
    pictures["truths"].push_back(truth_picture(small(truth), scene.ignored));

  const Image small_image = pick_thumbnail(sheet, shape);
  ChartShelf shelf(scene.image, small_image, execution);
  for (const Trial& trial : scene.trials) {
    Json result = Json::object();
    if (const Segmentation& found = trial.segmentation; trial.error.empty()) {
      if (found.model.k() > 0) result = shelf.place(found.model);
      const Image labels = small(found.labels.view());
      result["labels"] = packed_labels(labels.bytes());
      result["counts"] = found.counts;
    }
    pictures["results"].push_back(result);
  }
  pictures["charts"] = shelf.charts;
  return pictures;
}

}  // namespace isopleth
