// Fitting a model to strokes.

#include "segment/strokes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "estimate/statistics.hpp"
#include "filter/pyramid.hpp"
#include "image/driver.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "segment/intensities.hpp"
#include "segment/methods.hpp"
#include "segment/options.hpp"
#include "segment/preparation.hpp"
#include "segment/prototypes.hpp"
#include "segment/study.hpp"

namespace isopleth {
namespace {

constexpr std::int64_t most_examples_of_a_class = 1024;
// Of each image: about how many pixels stand for its values, and for its classes' shares.
constexpr std::int64_t sampled_values = 4096;
constexpr std::int64_t sampled_features = 1024;

/// A box of one slice, and the pixels to take from it, as runs of one.
struct PixelsInBox {
  Box box;
  Strokes pixels;
};

// With the label 0, about `count` in all, evenly.
void add_samples(std::span<PixelsInBox> parts, std::int64_t count) {
  double area = 0;
  for (const PixelsInBox& part : parts) area += static_cast<double>(part.box.pixels());
  // An odd step seldom keeps time with a pattern.
  const auto step = static_cast<std::int64_t>(std::sqrt(area / static_cast<double>(count))) | 1;
  for (auto& [box, pixels] : parts) {
    for (std::int64_t y = (box.height - 1) % step / 2; y < box.height; y += step) {
      for (std::int64_t x = (box.width - 1) % step / 2; x < box.width; x += step)
        pixels.push_back({{box.frame, box.z, box.y + y, box.x + x, 1, 1, 1}, 0});
    }
  }
}

// The tiles that have strokes, with an even share of each class's painted pixels.
std::vector<PixelsInBox> painted_tiles(const Strokes& strokes, const Layout& layout,
                                       const std::map<int, std::int64_t>& totals) {
  const Shape& image = layout.shape;
  const Shape tile = in_feature_tiles(layout).grain;
  std::map<std::array<std::int64_t, 4>, Strokes> by_corner;
  std::map<int, std::int64_t> skip;
  for (const auto& [box, label] : strokes) {
    const std::int64_t stride = divide_up(totals.at(label), most_examples_of_a_class);
    std::int64_t& next = skip[label];
    for (; next < box.width; next += stride) {
      const std::int64_t x = box.x + next;
      by_corner[{box.frame, box.z, box.y - box.y % tile.height, x - x % tile.width}].push_back(
          {{box.frame, box.z, box.y, x, 1, 1, 1}, label});
    }
    next -= box.width;
  }
  std::vector<PixelsInBox> tiles;
  for (auto& [corner, pixels] : by_corner) {
    const auto [frame, z, y, x] = corner;
    tiles.push_back({{frame, z, y, x, 1, std::min(tile.height, image.height - y),
                      std::min(tile.width, image.width - x)},
                     std::move(pixels)});
  }
  return tiles;
}

// A few patches all over an image, so that a large one need not be read.
std::vector<PixelsInBox> sampled_patches(const Shape& image) {
  constexpr std::int64_t across = 4;
  constexpr std::int64_t side = 128;
  std::vector<PixelsInBox> patches;
  for (std::int64_t i = 0; i < across * across; ++i) {
    const auto share = [&](std::int64_t place, std::int64_t length) {
      const std::int64_t first = length * place / across;
      const std::int64_t room = length * (place + 1) / across - first;
      return std::pair(first + std::max<std::int64_t>(room - side, 0) / 2, std::min(room, side));
    };
    const auto [y, height] = share(i / across, image.height);
    const auto [x, width] = share(i % across, image.width);
    // Neighbors lie far apart in depth.
    const std::int64_t level = i * 7 % (across * across);
    const std::int64_t slice = image.frames * image.depth * (2 * level + 1) / (2 * across * across);
    if (height > 0 && width > 0)
      patches.push_back({{slice / image.depth, slice % image.depth, y, x, 1, height, width}});
  }
  add_samples(patches, sampled_values);
  return patches;
}

/// Calls `take` for the parts of an image, and adds what it finds to `all`.
void gather_examples(std::span<const PixelsInBox> parts, const Execution& execution, Examples& all,
                     const std::function<void(const PixelsInBox&, Scratch&, Examples&)>& take) {
  const int workers = worker_count(execution.threads, std::ssize(parts));
  std::vector<std::pair<Scratch, Examples>> states(workers);
  run_tasks(std::ssize(parts), workers, [&](std::int64_t i, int worker) {
    if (worker == 0) check_canceled(execution);
    auto& [scratch, examples] = states[worker];
    take(parts[i], scratch, examples);
    scratch.reset();
  });
  for (auto& [scratch, examples] : states) {
    for (auto& [label, rows] : examples) std::ranges::move(rows, std::back_inserter(all[label]));
  }
}

void take_values(const Tile& tile, const Strokes& pixels, Examples& examples) {
  std::vector<double> buffer(tile.channels);
  for (const auto& [at, label] : pixels) {
    const std::size_t i = tile.box.index(at.z, at.y, at.x);
    if (tile.valid != nullptr && tile.valid[i] == 0) continue;
    const double* values = as_doubles(tile, i * buffer.size(), buffer.size(), buffer.data());
    examples[label].emplace_back(values, values + buffer.size());
  }
}

void take_features(const PyramidFeatures& features, const Strokes& pixels, Examples& examples) {
  const Box& box = features.box;
  for (const auto& [at, label] : pixels) {
    if (features.valid != nullptr && features.valid[box.index(at.z, at.y, at.x)] == 0) continue;
    std::vector<double>& row = examples[label].emplace_back(features.planes.size());
    for (std::size_t f = 0; f < row.size(); ++f)
      row[f] = features.planes[f].at(at.y - box.y, at.x - box.x);
  }
}

// The images of a study differ in brightness, and further than the few that were painted. So each
// one's examples are spread along the way in which its bands differ from the others'.
void vary_brightness(std::span<Examples> images, std::size_t bands) {
  constexpr double reach = 4;
  constexpr int steps = 13;
  std::map<int, Centers> class_means;
  for (const Examples& image : images) {
    for (const auto& [label, rows] : image) class_means[label].push_back(mean_row(rows));
  }
  for (auto& [label, means] : class_means) std::ranges::sort(means);
  for (Examples& image : images) {
    Centers gaps;
    for (const auto& [label, rows] : image) {
      if (label == 0 || class_means[label].size() < 2) continue;
      std::vector<double>& gap = gaps.emplace_back(mean_row(rows));
      std::ranges::transform(gap, mean_row(class_means[label]), gap.begin(), std::minus());
    }
    if (gaps.empty()) continue;
    const std::vector<double> shift = mean_row(gaps);
    for (auto& [label, rows] : image) {
      for (std::size_t r = 0; label != 0 && r < rows.size(); ++r) {
        const double factor = reach * (static_cast<double>(r * 5 % steps) * 2 / (steps - 1) - 1);
        for (std::size_t f = 0; f < band_scales * bands; ++f)
          rows[r][f] += factor * shift[f % bands];
      }
    }
  }
}

/// The two passes of a fit.
class PaintedStudy {
 public:
  PaintedStudy(std::span<const PaintedImage> images, const Preparation& preparation)
      : images_(images), preparation_(preparation) {
    for (const PaintedImage& image : images) {
      for (const auto& [box, label] : image.strokes) totals_[label] += box.width;
    }
  }

  /// Of the painted pixels, and of a sample that does not depend on them.
  Examples values(const Execution& execution) const {
    Examples all;
    for (const auto& [label, total] : totals_) all[label] = {};
    for (const PaintedImage& image : images_) {
      if (image.strokes.empty()) continue;
      const SourcePtr source = choose_channels(image.open(), preparation_);
      std::vector<PixelsInBox> parts = painted_tiles(image.strokes, source->layout(), totals_);
      std::ranges::move(sampled_patches(source->layout().shape), std::back_inserter(parts));
      gather_examples(parts, execution, all, [&](const auto& part, Scratch& scratch, auto& found) {
        take_values(source->read(part.box, scratch), part.pixels, found);
      });
    }
    end_pass(execution);
    return all;
  }

  /// Of the painted pixels, and of a sample of their tiles. The rows come sorted, so that neither
  /// the order of images nor that of threads matters.
  Examples features(const Bands& bands, const Execution& execution) const {
    std::vector<Examples> by_image;
    for (const PaintedImage& image : images_) {
      if (image.strokes.empty()) continue;
      const SourcePtr source = choose_channels(image.open(), preparation_);
      const auto kept = image.kept ? image.kept : std::make_shared<KeptFeatures>(0);
      kept->fill(*source, bands, execution);
      std::vector<PixelsInBox> tiles = painted_tiles(image.strokes, source->layout(), totals_);
      add_samples(tiles, sampled_features);
      Examples& own = by_image.emplace_back();
      gather_examples(tiles, execution, own, [&](const auto& tile, Scratch& scratch, auto& found) {
        take_features(kept->around(*source, bands, tile.box, scratch), tile.pixels, found);
      });
      for (auto& [label, rows] : own) std::ranges::sort(rows);
    }
    vary_brightness(by_image, band_count(bands));
    Examples all;
    for (Examples& own : by_image) {
      for (auto& [label, rows] : own) std::ranges::move(rows, std::back_inserter(all[label]));
    }
    for (auto& [label, rows] : all) std::ranges::sort(rows);
    end_pass(execution);
    return all;
  }

 private:
  std::span<const PaintedImage> images_;
  Preparation preparation_;
  std::map<int, std::int64_t> totals_;
};

// About as far across slices as the first blur reaches within one.
int slice_reach_for(const std::optional<std::array<double, 3>>& spacing) {
  if (!spacing) return 2;
  const double thickness = (*spacing)[0] / std::max((*spacing)[1], (*spacing)[2]);
  return thickness < 1.25 ? 2 : thickness < 2.5 ? 1 : 0;
}

// The bands come from the sample, so that a new stroke leaves the features as they are. But a
// sample may have missed all that was painted, or hold a fill value that dwarfs it.
Points pixels_for_bands(Centers sample, const Examples& painted) {
  constexpr double most_unlike = 100;
  Centers all;
  for (const auto& [label, rows] : painted) all.insert(all.end(), rows.begin(), rows.end());
  Points own = distinct_rows(std::move(all));
  if (sample.empty()) return own;
  Points sampled = distinct_rows(std::move(sample));
  const ZScale wanted = z_scale_of(own);
  const ZScale found = z_scale_of(sampled);
  for (int c = 0; c < own.channels; ++c) {
    const double spread = wanted.deviations[c];
    if (std::max(found.deviations[c], std::abs(found.means[c] - wanted.means[c])) / most_unlike >
            spread ||
        found.deviations[c] < spread / most_unlike)
      return own;
  }
  return sampled.size() > most_bands ? sampled : own;
}

Bands bands_for(Points points, int slice_reach) {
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

}  // namespace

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
  const PaintedStudy study(images, model.preparation);
  Examples values = study.values(progress.execution());
  Centers sample = std::move(values[0]);
  values.erase(0);
  drop_unseen_classes(values, model);
  Centers& centers = model.classes.centers;
  centers.assign(values.rbegin()->first, std::vector<double>(prepared_channels(model.preparation)));
  for (const auto& [label, rows] : values)
    centers[label - 1] = z_scale_of(distinct_rows(rows)).means;

  const Bands bands = bands_for(pixels_for_bands(std::move(sample), values), slice_reach);
  auto [prototypes, agreement] =
      learn_prototypes(study.features(bands, progress.execution()), bands, progress.execution());
  model.prototypes = std::move(prototypes);
  model.basis = fmt::format("{}% of the painted pixels are most like their own class.",
                            static_cast<int>(100 * agreement));
  progress.finish();
  return model;
}

}  // namespace isopleth
