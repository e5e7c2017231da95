#include "segment/label.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "cluster/clustering.hpp"
#include "cluster/gaussians.hpp"
#include "filter/pointwise.hpp"
#include "filter/window.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "isopleth/error.hpp"
#include "segment/nearest.hpp"
#include "segment/preparation.hpp"
#include "summary/value_cells.hpp"

namespace isopleth {
namespace {

bool has_levels(const Layout& layout) {
  return layout.channels == 1 && is_small_integer(layout.type);
}

Labeler mixture_labeler(const Model::Classes& classes) {
  std::vector<double> centers;
  for (const auto& center : classes.centers)
    centers.insert(centers.end(), center.begin(), center.end());
  return [costs = MixtureCosts(*classes.mixture), centers, k = std::ssize(classes.centers)](
             const Tile& tile, void* labels, Tally* tally) {
    const std::size_t channels = tile.channels;
    const std::size_t step =
        std::max<std::size_t>(LabelChunk::capacity / mixture_block * 3 / channels, 1) *
        mixture_block;
    const std::size_t most = std::min(step, LabelChunk::capacity);
    std::vector<double> buffer(most * channels);
    for (LabelChunk chunk; chunk.first < tile.box.pixels(); chunk.first += most) {
      chunk.size = std::min(most, tile.box.pixels() - chunk.first);
      const double* values =
          as_doubles(tile, chunk.first * channels, chunk.size * channels, buffer.data());
      costs.labels(values, chunk.size, chunk.labels);
      const auto measure = [&](auto size) {
        for (std::size_t i = 0; i < chunk.size; ++i) {
          chunk.errors[i] = squared_gap({values + i * size, size},
                                        {&centers[(chunk.labels[i] - 1) * size], size});
        }
      };
      channels == 3 ? measure(std::integral_constant<std::size_t, 3>()) : measure(channels);
      store_chunk(chunk, tile.valid, static_cast<int>(k), labels, tally);
    }
  };
}

Labeler labeler_for(const Model::Classes& classes, const Layout& layout) {
  if (classes.centers.empty()) {
    return [](const Tile& tile, void* labels, Tally* tally) {
      const std::size_t count = tile.box.pixels();
      if (tile.valid == nullptr || std::any_of(tile.valid, tile.valid + count, std::identity())) {
        throw Error("the model has no classes: every pixel that it was fitted to was left out");
      }
      std::memset(labels, 0, count);
      if (tally != nullptr) tally->counts[0] += static_cast<std::int64_t>(count);
    };
  }
  if (has_levels(layout)) return level_labeler(classes, layout.type);
  if (layout.channels == 1) return threshold_labeler(classes);
  // Gray values that count as color keep their boundaries as penalties.
  if (classes.mixture && classes.penalties.empty()) return mixture_labeler(classes);
  return nearest_labeler(classes, layout.type);
}

Tally tally_points(const Points& points, const Model::Classes& classes, std::int64_t pixels) {
  Tally tally{std::vector<std::int64_t>(classes.centers.size() + 1)};
  tally.counts[0] = pixels;
  double errors[LabelChunk::capacity];
  for (std::size_t j = 0, first = 0; j < classes.centers.size(); ++j) {
    const std::size_t last =
        j < classes.thresholds.size()
            ? std::ranges::upper_bound(points.values, classes.thresholds[j]) - points.values.begin()
            : points.size();
    double weight = 0;
    while (first < last) {
      const std::size_t count = std::min(LabelChunk::capacity, last - first);
      for (std::size_t i = 0; i < count; ++i, ++first) {
        const double gap = points.values[first] - classes.centers[j][0];
        errors[i] = points.weights[first] * gap * gap;
        weight += points.weights[first];
      }
      tally.errors.add({errors, count});
    }
    tally.counts[j + 1] = static_cast<std::int64_t>(weight);
    tally.counts[0] -= tally.counts[j + 1];
  }
  return tally;
}

template <class Label>
void tally_typed_labels(const Tile& pixels, const Label* labels, const Centers& centers,
                        Tally& tally) {
  const std::size_t channels = pixels.channels;
  std::vector<double> by_label(channels);
  for (const auto& center : centers) by_label.insert(by_label.end(), center.begin(), center.end());
  const std::size_t chunk = std::max<std::size_t>(16, LabelChunk::capacity / channels);
  std::vector<double> buffer(chunk * channels);
  double errors[LabelChunk::capacity];
  for (std::size_t first = 0; first < pixels.box.pixels(); first += chunk) {
    const std::span own(labels + first, std::min(chunk, pixels.box.pixels() - first));
    const double* values =
        as_doubles(pixels, first * channels, own.size() * channels, buffer.data());
    const auto measure = [&](auto size) {
      for (std::size_t i = 0; i < own.size(); ++i) {
        const double error =
            squared_gap({values + i * size, size}, {&by_label[own[i] * size], size});
        errors[i] = own[i] == 0 ? 0 : error;
      }
    };
    if (channels == 1) {
      measure(std::integral_constant<std::size_t, 1>());
    } else {
      measure(channels);
    }
    tally.count(own);
    tally.errors.add({errors, own.size()});
  }
}

// The classes of the levels before a stretch.
Model::Classes unstretched(Model::Classes classes, const Preparation& stretch) {
  const auto levels = std::views::iota(-32769, 65536);
  for (double& threshold : classes.thresholds) {
    const auto above = std::ranges::partition_point(levels, [&](int level) {
      return follow_pieces(level, stretch.stretch_from, stretch.stretch_to) <= threshold;
    });
    threshold = levels.front() + static_cast<double>(above - levels.begin()) - 1;
  }
  return classes;
}

// With `stretch`, the source is not yet stretched.
Tally label_levels(const TileSource& source, const Model& model, bool stretch, TileSink& sink,
                   const Execution& execution, const Points* own_points) {
  const Layout& layout = source.layout();
  const Labeler labeler =
      labeler_for(stretch ? unstretched(model.classes, model.preparation) : model.classes, layout);
  const auto begin = [&]() -> std::optional<LevelCounter> {
    if (own_points != nullptr) return std::nullopt;
    return LevelCounter(layout.type, layout.shape.pixels());
  };
  const auto scan = [&](std::optional<LevelCounter>& counter, const Box& box, Scratch& scratch) {
    const Tile tile = source.read(box, scratch);
    void* labels = sink.memory(box, scratch);
    labeler(tile, labels, nullptr);
    sink.store(box, labels);
    if (counter) counter->add(valid_pixels(tile, scratch));
  };
  ValueCells cells{.capacity = exact_value_limit};
  for (auto& counter : TilePass(layout, execution).scan(begin, scan)) {
    if (counter) merge(cells, counter->finish());
  }
  if (own_points != nullptr) return tally_points(*own_points, model.classes, layout.shape.pixels());
  Points points = to_points(std::move(cells));
  if (stretch) stretch_points(points, model.preparation);
  return tally_points(points, model.classes, layout.shape.pixels());
}

}  // namespace

Tally label_image(const SourcePtr& image, const Model& model, TileSink& labels,
                  const Execution& execution, const Points* own_points) {
  if (model.smooth || model.bias_field)
    throw OptionError("a model with smooth or bias_field needs whole images in memory");
  const bool stretch =
      model.median == 1 && stretches_levels(model.preparation, image->layout().type);
  const SourcePtr source = (stretch ? choose_channels : prepare)(image, model.preparation);
  if (model.median == 1 && has_levels(source->layout())) {
    return label_levels(*source, model, stretch, labels, execution, own_points);
  }

  const Labeler labeler = labeler_for(model.classes, source->layout());
  SourcePtr medians;
  if (model.median > 1) {
    const auto label_only = [&](const Tile& tile, void* out) { labeler(tile, out, nullptr); };
    medians =
        median_of_labels(map_pixels(source, label_type(model.k()), 1, label_only), model.median);
  }
  const auto begin = [&] { return Tally{std::vector<std::int64_t>(model.k() + 1)}; };
  const auto scan = [&](Tally& tally, const Box& box, Scratch& scratch) {
    const bool checks_itself = source->layout().channels == 1 && model.k() > 0;
    const Tile tile =
        checks_itself ? source->read_unchecked(box, scratch) : source->read(box, scratch);
    if (medians) {
      const void* filtered = medians->read(box, scratch).data;
      tally_labels(tile, filtered, model.classes.centers, tally);
      return labels.store(box, filtered);
    }
    void* out = labels.memory(box, scratch);
    labeler(tile, out, &tally);
    labels.store(box, out);
  };
  Layout layout = source->layout();
  if (medians) layout.border = medians->layout().border;
  Tally total = begin();
  for (const Tally& part : TilePass(layout, execution).scan(begin, scan)) total.add(part);
  return total;
}

void tally_labels(const Tile& pixels, const void* labels, const Centers& centers, Tally& tally) {
  if (label_type(static_cast<int>(centers.size())) == PixelType::uint8) {
    return tally_typed_labels(pixels, static_cast<const std::uint8_t*>(labels), centers, tally);
  }
  tally_typed_labels(pixels, static_cast<const std::uint16_t*>(labels), centers, tally);
}

}  // namespace isopleth
