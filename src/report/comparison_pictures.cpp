#include "report/comparison_pictures.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "image/describe.hpp"
#include "measure/label_map.hpp"
#include "report/charts.hpp"
#include "report/display.hpp"
#include "report/text.hpp"
#include "segment/preparation.hpp"

namespace isopleth {
namespace {

constexpr double icon_pixels = 96 * 72;
constexpr std::size_t most_named_classes = 64;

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
