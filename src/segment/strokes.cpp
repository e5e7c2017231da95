#include "segment/strokes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cluster/algorithms.hpp"
#include "estimate/statistics.hpp"
#include "filter/pyramid.hpp"
#include "image/describe.hpp"
#include "image/driver.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "segment/intensities.hpp"
#include "segment/labelers.hpp"
#include "segment/methods.hpp"
#include "segment/options.hpp"
#include "segment/preparation.hpp"
#include "segment/study.hpp"

namespace isopleth {
namespace {

constexpr std::int64_t most_examples_of_a_class = 4096;

/// By label: a row of numbers for each painted pixel.
using Examples = std::map<int, Centers>;

/// The painted pixels that are taken from one tile, as runs of one, and the box around them.
struct PaintedTile {
  Box box;
  Strokes pixels;
};

std::vector<PaintedTile> painted_tiles(const Strokes& strokes, const Shape& tile,
                                       const std::map<int, std::int64_t>& totals) {
  std::map<std::array<std::int64_t, 4>, Strokes> by_tile;
  std::map<int, std::int64_t> skip;
  for (const auto& [box, label] : strokes) {
    const std::int64_t stride = divide_up(totals.at(label), most_examples_of_a_class);
    std::int64_t& next = skip[label];
    for (; next < box.width; next += stride) {
      const Box pixel{box.frame, box.z, box.y, box.x + next, 1, 1, 1};
      by_tile[{box.frame, box.z, box.y / tile.height, pixel.x / tile.width}].push_back(
          {pixel, label});
    }
    next -= box.width;
  }
  std::vector<PaintedTile> tiles;
  for (auto& [place, pixels] : by_tile) {
    const auto [left, right] =
        std::ranges::minmax(pixels, {}, [](const PaintedRun& run) { return run.box.x; });
    Box box = pixels[0].box;
    box.x = left.box.x;
    box.width = right.box.x + 1 - box.x;
    box.height = pixels.back().box.y + 1 - box.y;
    tiles.push_back({box, std::move(pixels)});
  }
  return tiles;
}

// One pass. The rows come sorted, so that neither the order of images nor that of threads matters.
Examples gather_examples(
    std::span<const PaintedImage> images, const Preparation& preparation,
    const Execution& execution,
    const std::function<void(const TileSource&, const PaintedTile&, Scratch&, Examples&)>& take) {
  std::map<int, std::int64_t> totals;
  for (const PaintedImage& image : images) {
    for (const auto& [box, label] : image.strokes) totals[label] += box.width;
  }
  Examples all;
  for (const auto& [label, total] : totals) all[label] = {};
  for (const PaintedImage& image : images) {
    const SourcePtr values = choose_channels(image.open(), preparation);
    const std::vector<PaintedTile> tiles =
        painted_tiles(image.strokes, in_feature_tiles(values->layout()).grain, totals);
    const int workers = worker_count(execution.threads, std::ssize(tiles));
    std::vector<std::pair<Scratch, Examples>> states(workers);
    run_tasks(std::ssize(tiles), workers, [&](std::int64_t i, int worker) {
      if (worker == 0) check_canceled(execution);
      auto& [scratch, examples] = states[worker];
      take(*values, tiles[i], scratch, examples);
      scratch.reset();
    });
    for (auto& [scratch, examples] : states) {
      for (auto& [label, rows] : examples) std::ranges::move(rows, std::back_inserter(all[label]));
    }
  }
  for (auto& [label, rows] : all) std::ranges::sort(rows);
  end_pass(execution);
  return all;
}

void take_painted_values(const TileSource& image, const PaintedTile& painted, Scratch& scratch,
                         Examples& examples) {
  const Tile tile = image.read(painted.box, scratch);
  std::vector<double> buffer(tile.channels);
  for (const auto& [at, label] : painted.pixels) {
    const std::size_t i = tile.box.index(at.z, at.y, at.x);
    if (tile.valid != nullptr && tile.valid[i] == 0) continue;
    const double* values = as_doubles(tile, i * buffer.size(), buffer.size(), buffer.data());
    examples[label].emplace_back(values, values + buffer.size());
  }
}

void take_painted_features(const PyramidFeatures& features, const Strokes& pixels,
                           Examples& examples) {
  for (const auto& [at, label] : pixels) {
    if (features.valid != nullptr && features.valid[features.box.index(at.z, at.y, at.x)] == 0)
      continue;
    std::vector<double>& row = examples[label].emplace_back(features.planes.size());
    for (std::size_t f = 0; f < row.size(); ++f) {
      float value = 0;
      features.read_row(f, at.y, at.x, 1, 1, &value);
      row[f] = value;
    }
  }
}

Points distinct_rows(Centers rows) {
  std::ranges::sort(rows);
  Points points = no_points(static_cast<int>(rows[0].size()));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i == 0 || rows[i] != rows[i - 1]) append_point(points, rows[i]);
    ++points.weights.back();
  }
  return points;
}

// About as far across slices as the first blur reaches within one.
int slice_reach_for(const std::optional<std::array<double, 3>>& spacing) {
  if (!spacing) return 2;
  const double thickness = (*spacing)[0] / std::max((*spacing)[1], (*spacing)[2]);
  return thickness < 1.25 ? 2 : thickness < 2.5 ? 1 : 0;
}

Bands bands_for(const Examples& values, int slice_reach) {
  Centers all;
  for (const auto& [label, rows] : values) all.insert(all.end(), rows.begin(), rows.end());
  Points points = distinct_rows(std::move(all));
  const ZScale scale = z_scale_of(points);
  Bands bands{scale.means, scale.deviations, {}, slice_reach};
  if (points.channels <= most_bands) return bands;
  for (std::size_t i = 0; i < points.values.size(); ++i) {
    const std::size_t c = i % points.channels;
    points.values[i] = (points.values[i] - scale.means[c]) / scale.deviations[c];
  }
  bands.axes = principal_axes(points, most_bands).axes;
  // The first then has a variance near 1, as a gray of few channels has.
  for (std::vector<double>& axis : bands.axes) {
    for (double& value : axis) value /= std::sqrt(points.channels);
  }
  return bands;
}

// Each feature gets a unit spread, times its prior, and less if it hardly tells the classes apart.
std::vector<double> weigh_features(const Examples& examples, std::vector<double> weights) {
  // Below it, z-scores differ only by rounding.
  constexpr double least_deviation = 1e-5;
  double most_explained = 0;
  for (std::size_t f = 0; f < weights.size(); ++f) {
    double count = 0;
    double sum = 0;
    for (const auto& [label, rows] : examples) {
      for (const std::vector<double>& row : rows) sum += row[f];
      count += static_cast<double>(rows.size());
    }
    double total = 0;
    double between = 0;
    for (const auto& [label, rows] : examples) {
      double shift = 0;
      for (const std::vector<double>& row : rows) {
        const double gap = row[f] - sum / count;
        shift += gap;
        total += gap * gap;
      }
      between += shift * shift / static_cast<double>(rows.size());
    }
    const double deviation = std::sqrt(total / count);
    const double explained = deviation > least_deviation ? between / total : 0;
    weights[f] *= std::sqrt(std::sqrt(explained)) / std::max(deviation, least_deviation);
    most_explained = std::max(most_explained, explained);
  }
  if (most_explained == 0)
    throw Error("the image looks the same under all the strokes, so they cannot be told apart");
  return weights;
}

// Leaves the examples weighted.
void find_prototypes(Examples& examples, Prototypes& prototypes, const Execution& execution) {
  constexpr std::size_t examples_for_each = 128;
  prototypes.weights = weigh_features(examples, feature_priors(prototypes.bands));
  for (auto& [label, rows] : examples) {
    for (std::vector<double>& row : rows)
      std::ranges::transform(row, prototypes.weights, row.begin(), std::multiplies());
    const Points points = distinct_rows(rows);
    const std::size_t wanted = std::max<std::size_t>(8, rows.size() / examples_for_each);
    const FitSettings settings{.k = static_cast<int>(std::min(wanted, points.size())),
                               .execution = {execution.threads}};
    for (auto& center : solve_lloyd(points, kmeanspp_start(points, settings), settings).centers) {
      prototypes.features.push_back(std::move(center));
      prototypes.labels.push_back(label);
    }
    check_canceled(execution);
  }
}

std::string agreement_text(const Examples& weighted, const Prototypes& prototypes) {
  const Model::Classes nearest{prototypes.features};
  std::size_t right = 0;
  std::size_t all = 0;
  for (const auto& [label, rows] : weighted) {
    for (const std::vector<double>& row : rows)
      right += prototypes.labels[nearest_class(nearest, row).index] == label ? 1 : 0;
    all += rows.size();
  }
  return fmt::format("{}% of the painted pixels are most like their own class.", 100 * right / all);
}

void drop_unseen_classes(Examples& values, Model& model) {
  const std::size_t painted = values.size();
  for (const auto& [label, rows] : values) {
    if (rows.empty())
      model.notices.push_back(fmt::format("all strokes of {} lie on left-out pixels", label));
  }
  std::erase_if(values, [](const auto& entry) { return entry.second.empty(); });
  if (values.size() >= 2) return;
  throw Error(fmt::format(
      "the strokes have {}{}; paint at least two, such as 1 for the background and 2 for the rest",
      values.empty() ? "no class" : "only one class",
      painted > values.size() ? " on pixels that are not left out" : ""));
}

void add_painted_runs(std::span<const double> numbers, const std::uint8_t* valid, const Box& row,
                      Strokes& strokes) {
  for (std::int64_t x = 0; x < row.width; ++x) {
    const double number = numbers[x];
    if (number == 0 || (valid != nullptr && valid[x] == 0)) continue;
    if (number < 0 || number > max_classes || number != std::floor(number)) {
      throw Error(fmt::format("the strokes hold {}; classes are whole numbers from 1 to {}", number,
                              max_classes));
    }
    const std::int64_t first = x;
    while (x + 1 < row.width && numbers[x + 1] == number && (valid == nullptr || valid[x + 1] != 0))
      ++x;
    strokes.push_back(
        {{row.frame, row.z, row.y, row.x + first, 1, 1, x + 1 - first}, static_cast<int>(number)});
  }
}

}  // namespace

Strokes find_strokes(const TileSource& painted, const Shape& image, const Execution& execution) {
  const Layout& layout = painted.layout();
  if (layout.shape != image) {
    throw Error(fmt::format("the image's shape is {}, but that of the strokes is {}",
                            describe(image), describe(layout.shape)));
  }
  if (layout.channels != 1) {
    throw Error(fmt::format("the strokes have {} channels; save them as class numbers in one",
                            layout.channels));
  }
  const auto scan = [&](Strokes& strokes, const Box& box, Scratch& scratch) {
    const Tile tile = painted.read(box, scratch);
    auto* buffer = scratch.take<double>(box.width);
    for (std::size_t first = 0; first < box.pixels(); first += box.width) {
      const std::int64_t row = first / box.width;
      add_painted_runs(
          {as_doubles(tile, first, box.width, buffer), static_cast<std::size_t>(box.width)},
          tile.valid == nullptr ? nullptr : tile.valid + first,
          {box.frame, box.z + row / box.height, box.y + row % box.height, box.x, 1, 1, box.width},
          strokes);
    }
  };
  Strokes all;
  const Execution quietly{.threads = execution.threads};
  for (const Strokes& part : TilePass(layout, quietly).scan([] { return Strokes(); }, scan))
    all.insert(all.end(), part.begin(), part.end());
  std::ranges::sort(all, {}, reading_place);
  return all;
}

std::vector<PaintedImage> with_strokes(std::span<const SourcePtr> images,
                                       const SegmentOptions& options) {
  if (options.strokes.size() != images.size()) {
    throw OptionError(fmt::format("strokes are given for {} images, but there are {}",
                                  options.strokes.size(), images.size()));
  }
  std::vector<PaintedImage> painted;
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (options.strokes[i].data == nullptr && images.size() > 1) continue;
    const Layout& layout = images[i]->layout();
    painted.push_back(
        {find_strokes(ViewSource(options.strokes[i]), layout.shape, options.execution),
         layout.channels, options.spacing, [image = images[i]] { return image; }});
  }
  return painted;
}

void check_stroke_options(const SegmentOptions& options) {
  SegmentOptions given = options;
  SegmentOptions usable{.channels = options.channels,
                        .gray = options.gray,
                        .range = options.range,
                        .median = options.median,
                        .min_pixels = options.min_pixels,
                        .execution = options.execution};
  for (const auto fields : {fitting_fields, labeling_fields}) {
    const OptionFields changed = changed_fields(fields(given), fields(usable));
    if (!changed.empty()) {
      throw OptionError(
          fmt::format("{} does not go with strokes, which decide the classes", changed[0].name));
    }
  }
  choose_method(usable);
}

Model fit_strokes(std::span<const PaintedImage> images, const SegmentOptions& options,
                  const Execution& execution) {
  check_stroke_options(options);
  const Progress progress(execution, 2);
  ImageKind kind{images.empty() ? 1 : images[0].channels};
  int slice_reach = 2;
  for (const PaintedImage& image : images) {
    kind = common_kind(kind, {.channels = image.channels});
    slice_reach = std::min(slice_reach, slice_reach_for(image.spacing));
  }
  Model model{.method = "strokes",
              .preparation = choice_of_channels(options, kind.channels),
              .median = options.median,
              .min_pixels = options.min_pixels > 1 ? options.min_pixels : 0};
  model.preparation.gray = options.gray;
  Examples values =
      gather_examples(images, model.preparation, progress.execution(), take_painted_values);
  drop_unseen_classes(values, model);
  Centers& centers = model.classes.centers;
  centers.assign(values.rbegin()->first, std::vector<double>(prepared_channels(model.preparation)));
  for (const auto& [label, rows] : values)
    centers[label - 1] = z_scale_of(distinct_rows(rows)).means;

  Prototypes prototypes{bands_for(values, slice_reach)};
  Examples features = gather_examples(
      images, model.preparation, progress.execution(),
      [&](const TileSource& image, const PaintedTile& tile, Scratch& scratch, Examples& examples) {
        take_painted_features(local_features(image, prototypes.bands, tile.box, scratch),
                              tile.pixels, examples);
      });
  std::erase_if(features, [](const auto& entry) { return entry.second.empty(); });
  find_prototypes(features, prototypes, progress.execution());
  model.basis = agreement_text(features, prototypes);
  model.prototypes = std::move(prototypes);
  progress.finish();
  return model;
}

}  // namespace isopleth
