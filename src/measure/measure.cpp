#include "measure/measure.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>
#include <set>

#include "estimate/statistics.hpp"
#include "image/affine.hpp"
#include "image/describe.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "isopleth/error.hpp"
#include "measure/meters.hpp"
#include "measure/options.hpp"

namespace isopleth {
namespace {

struct ImageLevels {
  double highest = 0;
  bool whole_numbers = true;
};

ImageLevels measure_levels(const TileSource& image, const Execution& execution) {
  const auto scan = [&](ImageLevels& levels, const Box& box, Scratch& scratch) {
    const Tile tile = image.read(box, scratch);
    visit_type(tile.type, [&]<class T>(T) {
      for (std::size_t i = 0; i < box.pixels(); ++i) {
        if (tile.valid != nullptr && tile.valid[i] == 0) continue;
        for (const double value : std::span(tile.values<T>() + i * tile.channels, tile.channels)) {
          levels.highest = std::max(levels.highest, value);
          levels.whole_numbers &= std::is_integral_v<T> || value == std::floor(value);
        }
      }
    });
  };
  ImageLevels all;
  for (const ImageLevels& part :
       TilePass(image.layout(), execution).scan([] { return ImageLevels(); }, scan))
    all = {std::max(all.highest, part.highest), all.whole_numbers && part.whole_numbers};
  return all;
}

// The colors in a few layers: first those between the objects, then those in them.
std::array<std::vector<Vector3>, 2> sample_colors(const ObjectSource& objects,
                                                  const TileSource& image) {
  constexpr std::int64_t most_layers = 16;
  constexpr std::size_t pixels_per_layer = 4096;
  const Shape& shape = image.layout().shape;
  const std::int64_t layers = shape.frames * layer_count(shape);
  const std::int64_t count = std::min(layers, most_layers);
  std::array<std::vector<Vector3>, 2> colors;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto [frame, layer] = std::div((2 * i + 1) * layers / (2 * count), layer_count(shape));
    const Box box = layer_box(shape, frame, layer, layer + 1);
    const Grid<std::uint32_t> labels = parts_of(objects.read(box, {.threads = 1}), {1}).labels;
    Scratch scratch;
    const Tile tile = image.read(box, scratch);
    visit_type(tile.type, [&]<class T>(T) {
      for (std::size_t at = 0; at < box.pixels(); at += 1 + box.pixels() / pixels_per_layer) {
        if (tile.valid != nullptr && tile.valid[at] == 0) continue;
        std::copy_n(tile.values<T>() + 3 * at, 3,
                    colors[labels[at] != 0 ? 1 : 0].emplace_back().begin());
      }
    });
  }
  return colors;
}

Vector3 channel_quantiles(std::span<const Vector3> colors, double share) {
  Vector3 found{};
  std::vector<double> values(colors.size());
  for (int c = 0; c < 3; ++c) {
    std::ranges::transform(colors, values.begin(), [c](const Vector3& color) { return color[c]; });
    found[c] = quantile(values, share);
  }
  return found;
}

// The color of the glass, which the lamp and the camera tint: that of the brightest pixels between
// the objects. Nothing if there are none, or they are darker than the objects.
std::optional<Vector3> glass_color(const ObjectSource& objects, const TileSource& image,
                                   double white) {
  constexpr double brightest = 0.95;
  auto [ground, stained] = sample_colors(objects, image);
  // A little pure white is a margin, a label or what a scanner skipped.
  const Vector3 pure{white, white, white};
  if (2 * std::ranges::count(ground, pure) < std::ssize(ground)) std::erase(ground, pure);
  const Vector3 glass = channel_quantiles(ground, brightest);
  if (ground.empty() || dot(glass - channel_quantiles(stained, 0.5), pure) < 0) return std::nullopt;
  return glass;
}

/// Color deconvolution, with the colors that Ruifrok and Johnston (2001) measured.
class StainPair {
 public:
  StainPair(std::string_view stains, const ObjectSource& objects, const TileSource& image,
            const Execution& execution)
      : white_(white_of(image, execution)),
        absorbance_(image.layout().type, white_),
        glass_(glass_color(objects, image, white_)) {
    for (int c = 0; glass_ && c < 3; ++c) (*glass_)[c] = absorbance_.of((*glass_)[c]);
    const Vector3 hematoxylin = normalized({0.650, 0.704, 0.286});
    const Vector3 other =
        normalized(stains == "he" ? Vector3{0.072, 0.990, 0.105} : Vector3{0.268, 0.570, 0.776});
    // Each is blind to the other stain, and to what neither explains.
    const Vector3 rest = cross(hematoxylin, other);
    unmixing_ = {1 / dot(rest, rest) * cross(other, rest),
                 1 / dot(rest, rest) * cross(rest, hematoxylin)};
  }

  bool has_glass() const { return glass_.has_value(); }
  const Absorbance& absorbance() const { return absorbance_; }
  std::array<double, 2> densities(const Vector3& color) const {
    const Vector3 own = color - glass_.value_or(Vector3{});
    return {dot(unmixing_[0], own), dot(unmixing_[1], own)};
  }

 private:
  // 1 for fractions, and else all ones in as many bits as the camera filled, from 8 up.
  static double white_of(const TileSource& image, const Execution& execution) {
    if (image.layout().channels != 3) {
      throw Error(fmt::format("stains need the three channels of an RGB image, but it has {}",
                              image.layout().channels));
    }
    if (image.layout().type == PixelType::uint8) return UINT8_MAX;
    const ImageLevels levels = measure_levels(image, execution);
    if (levels.highest < 2 && !levels.whole_numbers) return 1;
    double white = UINT8_MAX;
    while (white < levels.highest) white = 2 * white + 1;
    return white;
  }

  double white_;
  Absorbance absorbance_;
  /// Its absorbance.
  std::optional<Vector3> glass_;
  std::array<Vector3, 2> unmixing_;
};

// A channel's number stands in for a name that is missing, or that would not tell it apart.
std::vector<std::string> channel_suffixes(int channels, const std::vector<std::string>& names) {
  if (channels == 1) return {""};
  std::vector<std::string> numbered;
  std::vector<std::string> named;
  for (int c = 0; c < channels; ++c) {
    numbered.push_back(fmt::format("_{}", c));
    const bool has_name = std::ssize(names) == channels && !names[c].empty();
    named.push_back(has_name ? "_" + names[c] : numbered.back());
  }
  return std::set(named.begin(), named.end()).size() == named.size() ? named : numbered;
}

/// What all objects are measured with, and the columns that it gives.
struct TablePlan {
  TablePlan(const ObjectSource& source, const TileSource* image, const MeasureOptions& options)
      : shapes(source.layout().shape, options.geometry),
        flat(source.flat),
        channels(image != nullptr ? image->layout().channels : 0),
        ring(options.ring > 0),
        columns{"label"} {
    constexpr double usual_positive_density = 0.2;
    if (source.layout().shape.frames > 1) columns.emplace_back("frame");
    first_shape_column = columns.size();
    std::ranges::copy(shapes.columns(), std::back_inserter(columns));
    if (image == nullptr) return;
    const auto add_for_channels = [&](std::string_view group, std::span<const char* const> kinds) {
      for (const std::string& suffix : channel_suffixes(channels, options.channel_names)) {
        for (const char* kind : kinds)
          columns.push_back(fmt::format("{}_{}{}", group, kind, suffix));
      }
    };
    first_intensity_column = columns.size();
    add_for_channels("intensity", IntensityMeter::kinds);
    if (!options.stains.empty()) {
      stains.emplace(options.stains, source, *image, options.execution);
      columns.insert(columns.end(), {"hematoxylin", options.stains == "he" ? "eosin" : "dab"});
    }
    if (options.stains == "hdab") {
      positive_above = options.positive_above.value_or(usual_positive_density);
      columns.emplace_back("positive");
    }
    if (ring) {
      columns.emplace_back("ring_pixels");
      add_for_channels("ring_intensity", IntensityMeter::kinds);
    }
    first_texture_column = columns.size();
    if (!options.texture) return;
    add_for_channels("texture", TextureMeter::kinds());
    whole_numbers =
        !is_float(image->layout().type) || measure_levels(*image, options.execution).whole_numbers;
  }

  ShapeSettings shapes;
  bool flat;
  int channels;
  bool ring;
  std::optional<StainPair> stains;
  std::optional<double> positive_above;
  bool whole_numbers = true;

  std::vector<std::string> columns;
  std::size_t first_shape_column = 0;
  std::size_t first_intensity_column = 0;
  std::size_t first_texture_column = 0;
};

/// All columns but those of texture.
class ObjectMeter {
 public:
  explicit ObjectMeter(const TablePlan& plan) : plan_(plan), shape_(plan.shapes) {
    for (int c = 0; c < plan.channels; ++c) {
      inside_.emplace_back(c, plan.stains ? &plan.stains->absorbance() : nullptr);
      if (plan.ring) around_.emplace_back(c, nullptr);
    }
  }

  void add(const Piece& piece, const Tile& pixels, const double* /*row*/) {
    shape_.add(piece);
    const std::span<const PlacedRun> own = piece.runs.subspan(piece.earlier);
    for (IntensityMeter& meter : inside_)
      plan_.flat ? meter.add_flat(own, pixels) : meter.add(own, pixels);
    for (IntensityMeter& meter : around_) meter.add(piece.ring, pixels);
  }

  void finish(double* row) {
    double* out = shape_.finish(row + plan_.first_shape_column);
    Vector3 color{};
    for (int c = 0; plan_.stains && c < 3; ++c) color[c] = inside_[c].mean_absorbance();
    for (IntensityMeter& meter : inside_) out = meter.finish(out);
    if (plan_.stains) {
      const std::array<double, 2> densities = plan_.stains->densities(color);
      out = std::ranges::copy(densities, out).out;
      if (plan_.positive_above)
        *out++ = std::isnan(densities[1]) ? NAN : densities[1] > *plan_.positive_above ? 1 : 0;
    }
    if (plan_.ring) *out++ = static_cast<double>(around_[0].count());
    for (IntensityMeter& meter : around_) out = meter.finish(out);
  }

 private:
  const TablePlan& plan_;
  ShapeMeter shape_;
  std::vector<IntensityMeter> inside_;
  std::vector<IntensityMeter> around_;
};

/// For a second sweep, as the bins rest on each object's lowest and highest value.
class ObjectTextureMeter {
 public:
  explicit ObjectTextureMeter(const TablePlan& plan) : plan_(plan) {
    for (int c = 0; c < plan.channels; ++c) channels_.emplace_back(c, plan.whole_numbers);
  }

  void add(const Piece& piece, const Tile& pixels, const double* row) {
    const double* intensities = row + plan_.first_intensity_column;
    for (TextureMeter& meter : channels_) {
      meter.add(piece, pixels, intensities[2], intensities[3]);
      intensities += IntensityMeter::kinds.size();
    }
  }

  void finish(double* row) {
    double* out = row + plan_.first_texture_column;
    for (TextureMeter& meter : channels_) out = meter.finish(out);
  }

 private:
  const TablePlan& plan_;
  std::vector<TextureMeter> channels_;
};

// Most objects lie in one band and share a meter. The others keep their own from band to band.
template <class Meter>
void fill_rows(const Sweep& sweep, const TablePlan& plan, const Execution& execution,
               double* rows) {
  constexpr std::int64_t pixels_per_run = 64;
  const std::vector<ObjectSource::Object>& objects = sweep.source.objects();
  std::vector<std::unique_ptr<Meter>> meters(sweep.end_object - sweep.first_object);
  std::vector<std::uint32_t> unfinished;
  sweep_bands(sweep, execution, [&](BandOfRuns& band) {
    const auto ends = [&](std::uint32_t object) {
      return objects[object].end <= band.finished_end;
    };
    const auto row_of = [&](std::uint32_t object) {
      return rows + (object - sweep.first_object) * plan.columns.size();
    };
    std::int64_t runs = 0;
    for (const Piece& piece : band.pieces) {
      runs += std::ssize(piece.runs) + std::ssize(piece.ring);
      std::unique_ptr<Meter>& own = meters[piece.object - sweep.first_object];
      if (own || ends(piece.object)) continue;
      own = std::make_unique<Meter>(plan);
      unfinished.push_back(piece.object);
    }
    const auto measure_pieces = [&](std::int64_t first, std::int64_t last) {
      Meter shared(plan);
      for (const Piece& piece : std::span(band.pieces).subspan(first, last - first)) {
        std::unique_ptr<Meter>& own = meters[piece.object - sweep.first_object];
        Meter& meter = own ? *own : shared;
        meter.add(piece, band.pixels, row_of(piece.object));
        if (!ends(piece.object)) continue;
        meter.finish(row_of(piece.object));
        own.reset();
      }
    };
    if (const std::int64_t count = std::ssize(band.pieces); count > 0)
      for_ranges(count, runs * pixels_per_run / count, {execution.threads}, measure_pieces);
    std::erase_if(unfinished, [&](std::uint32_t object) {
      if (!ends(object)) return false;
      // It waited for a ring that did not come.
      if (const auto own = std::move(meters[object - sweep.first_object]))
        own->finish(row_of(object));
      return true;
    });
  });
}

ObjectTable measure_range(Sweep sweep, const TablePlan& plan, const MeasureOptions& options) {
  const auto objects = std::span(sweep.source.objects())
                           .subspan(sweep.first_object, sweep.end_object - sweep.first_object);
  ObjectTable table{plan.columns, Image(PixelType::float64, {.height = std::ssize(objects),
                                                             .width = std::ssize(plan.columns)})};
  double* rows = table.values.values<double>().data();
  fill_rows<ObjectMeter>(sweep, plan, options.execution, rows);
  if (options.texture) {
    sweep.ring = 0;
    sweep.for_texture = true;
    fill_rows<ObjectTextureMeter>(sweep, plan, options.execution, rows);
  }
  bool rounded = false;
  for (const ObjectSource::Object& object : objects) {
    rows[0] = static_cast<double>(object.label);
    rounded |= std::abs(rows[0]) >= 0x1p53;
    if (sweep.source.layout().shape.frames > 1) rows[1] = object.frame;
    rows += plan.columns.size();
  }
  if (rounded) {
    table.exact_labels.resize(objects.size());
    std::ranges::transform(objects, table.exact_labels.begin(), &ObjectSource::Object::label);
  }
  return table;
}

}  // namespace

std::optional<std::size_t> ObjectTable::find(std::string_view column) const {
  const auto found = std::ranges::find(columns, column);
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

std::vector<double> ObjectTable::column(std::string_view name) const {
  const std::optional<std::size_t> place = find(name);
  if (!place)
    throw Error(fmt::format("there is no column {}; there are {}", name, fmt::join(columns, ", ")));
  const std::span<const double> all = values.values<double>();
  std::vector<double> picked;
  for (std::size_t i = *place; i < all.size(); i += columns.size()) picked.push_back(all[i]);
  return picked;
}

Measurements measure_objects(const ObjectSource& source, const TileSource* image,
                             const MeasureOptions& options, const TakeRows& take) {
  constexpr std::size_t cells_per_part = 4 << 20;
  check_options(options, image != nullptr);
  const Shape& shape = source.layout().shape;
  if (image != nullptr && image->layout().shape != shape) {
    throw Error(fmt::format("the shape of the labels is {}, but that of the image is {}",
                            describe(shape), describe(image->layout().shape)));
  }
  const TablePlan plan(source, image, options);
  const std::size_t count = source.objects().size();
  const std::size_t part_rows = take ? cells_per_part / plan.columns.size() : count;
  Measurements result{.table = {plan.columns}, .count = std::ssize(source.objects())};
  if (count > 0) result.notices = size_notices(shape, options.geometry);
  if (count > 0 && plan.stains && !plan.stains->has_glass()) {
    result.notices.emplace_back(
        "no glass shows between the objects, so their stains are measured from pure white");
  }
  double positive = 0;
  double judged = 0;
  Sweep sweep{source, image, 0, 0, plan.shapes.spacing, options.ring};
  do {
    sweep.first_object = sweep.end_object;
    sweep.end_object = std::min(sweep.first_object + part_rows, count);
    const ObjectTable part = measure_range(sweep, plan, options);
    for (const double verdict :
         plan.positive_above ? part.column("positive") : std::vector<double>()) {
      positive += verdict == 1 ? 1 : 0;
      judged += std::isnan(verdict) ? 0 : 1;
    }
    if (take) {
      take(part);
    } else {
      result.table = part;
    }
  } while (sweep.end_object < count);
  if (plan.positive_above) result.positive_share = positive / judged;
  return result;
}

Measurements measure(const ImageView& labels, const std::optional<ImageView>& image,
                     const MeasureOptions& options) {
  check_options(options, image.has_value());
  std::optional<ViewSource> pixels;
  if (image) pixels.emplace(*image);
  const Progress progress(options.execution, options.texture ? 3 : 2);
  const LabelSource source(std::make_shared<ViewSource>(labels), progress.execution());
  Measurements result =
      measure_objects(source, pixels ? &*pixels : nullptr, progress.attach(options));
  progress.finish();
  return result;
}

}  // namespace isopleth
