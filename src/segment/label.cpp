#include "segment/label.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <ranges>

#include "cluster/clustering.hpp"
#include "filter/pointwise.hpp"
#include "filter/window.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "segment/preparation.hpp"
#include "segment/prototypes.hpp"
#include "summary/value_cells.hpp"

namespace isopleth {
namespace {

bool has_levels(const Layout& layout) {
  return layout.channels == 1 && is_small_integer(layout.type);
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

// Sorted by label, the steps of a class lie side by side.
template <class Label>
void add_class_steps(const Tile& pixels, const Label* labels, const Centers& centers,
                     Tally& tally) {
  const std::size_t chunk = 8 * LabelChunk::capacity;
  std::vector<std::uint32_t> ends(centers.size() + 1);
  std::vector<std::uint32_t> order(chunk);
  std::vector<double> steps(chunk);
  for (std::size_t first = 0; first < pixels.box.pixels(); first += chunk) {
    const std::span own(labels + first, std::min(chunk, pixels.box.pixels() - first));
    std::ranges::fill(ends, 0);
    std::size_t count = 0;
    for (const Label label : own) {
      if (label != 0) ++ends[label];
    }
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
    for (const Label label : own) {
      if (label != 0) order[ends[label]++] = count;
      ++count;
    }
    visit_type(pixels.type, [&]<class T>(T) {
      const std::size_t channels = pixels.channels;
      for (std::size_t j = 0; j < centers.size(); ++j) {
        const std::span members(order.data() + ends[j], order.data() + ends[j + 1]);
        for (std::size_t c = 0; c < channels && !members.empty(); ++c) {
          const T* values = pixels.values<T>() + first * channels + c;
          for (std::size_t i = 0; i < members.size(); ++i)
            steps[i] = static_cast<double>(values[members[i] * channels]) - centers[j][c];
          tally.steps[j * channels + c].add({steps.data(), members.size()});
        }
      }
    });
  }
}

// Counts labels from any source, and their pixels' distances from their centers.
void tally_labels(const Tile& pixels, const Tile& labels, const Centers& centers, Tally& tally) {
  const auto add = [&](const auto* values) {
    tally_typed_labels(pixels, values, centers, tally);
    if (!tally.steps.empty()) add_class_steps(pixels, values, centers, tally);
  };
  if (labels.type == PixelType::uint8) return add(labels.values<std::uint8_t>());
  add(labels.values<std::uint16_t>());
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

bool has_class_means(const Model& model) {
  return model.smooth || model.bias_field;
}

template <class Label>
void label_greatest_shares(const Tile& tile, void* out) {
  const float* shares = tile.values<float>();
  for (std::size_t i = 0; i < tile.box.pixels(); ++i, shares += tile.channels) {
    const auto label = std::max_element(shares, shares + tile.channels) - shares + 1;
    static_cast<Label*>(out)[i] = tile.valid == nullptr || tile.valid[i] != 0 ? label : 0;
  }
}

}  // namespace

SourcePtr labels_in_context(const LocalImage& image, const Fit& fit, const Execution& execution) {
  const Model& model = fit.model;
  const Correction& correction = fit.correction;
  const SourcePtr values = image.prepared(model.preparation, correction, execution);
  const PixelType type = label_type(model.k());
  SourcePtr labels;
  if (model.prototypes) {
    labels = prototype_labels(values, model, fit.features);
  } else if (correction.denoises() && model.k() > 1) {
    labels = regularized_labels(values, model, correction.noise,
                                correction_border(correction, image.layout().shape, true),
                                correction.spacing);
  } else if (model.membership_median && model.k() > 1) {
    labels = map_pixels(all_memberships(values, model), type, 1,
                        type == PixelType::uint8 ? label_greatest_shares<std::uint8_t>
                                                 : label_greatest_shares<std::uint16_t>);
  } else {
    labels = map_pixels(values, type, 1,
                        [labeler = labeler_for(model.classes, values->layout())](
                            const Tile& tile, void* out) { labeler(tile, out, nullptr); });
  }
  if (model.median > 1) labels = median_of_labels(labels, model.median);
  if (model.min_pixels > 1)
    labels = sieved_labels(*labels, image.core(), model.min_pixels, execution);
  return keep_painted(labels, fit.strokes);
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
  return labels_by_mixture(classes) ? mixture_labeler(classes, layout)
                                    : nearest_labeler(classes, layout.type);
}

Tally label_image(const LocalImage& image, const Fit& fit, TileSink& labels,
                  const Execution& execution) {
  const Model& model = fit.model;
  const bool by_value = model.median == 1 && model.min_pixels <= 1 && !model.membership_median &&
                        !has_class_means(model) && !model.prototypes;
  const bool stretch = by_value && !fit.correction.changes_values() &&
                       stretches_levels(model.preparation, image.layout().type);
  Preparation of_pixels = model.preparation;
  if (stretch) of_pixels.stretch_from = of_pixels.stretch_to = {};
  // The figures are those of the values with their noise.
  const SourcePtr source =
      image.core_of(image.prepared(of_pixels, fit.correction.keeping_noise(), execution));
  Layout layout = source->layout();
  if (by_value && has_levels(layout))
    return label_levels(*source, model, stretch, labels, execution,
                        fit.points.size() > 0 ? &fit.points : nullptr);

  const Labeler labeler = by_value ? labeler_for(model.classes, layout) : nullptr;
  const SourcePtr in_context =
      by_value ? nullptr : image.core_of(labels_in_context(image, fit, execution));
  const auto begin = [&] {
    return Tally{
        .counts = std::vector<std::int64_t>(model.k() + 1),
        .steps = std::vector<SteadySum>(has_class_means(model) ? model.k() * layout.channels : 0)};
  };
  const auto scan = [&](Tally& tally, const Box& box, Scratch& scratch) {
    const bool checks_itself = layout.channels == 1 && model.k() > 0;
    const Tile tile =
        checks_itself ? source->read_unchecked(box, scratch) : source->read(box, scratch);
    if (in_context) {
      const Tile own = in_context->read(box, scratch);
      tally_labels(tile, own, model.classes.centers, tally);
      return labels.store(box, own.data);
    }
    void* out = labels.memory(box, scratch);
    labeler(tile, out, &tally);
    labels.store(box, out);
  };
  if (in_context) {
    layout.border = in_context->layout().border;
    layout.grain = in_context->layout().grain;
  }
  // Panels leave room in the cache for the rows of tiles that borders reach into. Without them
  // more images are labeled in whole rows, and the strips of an output need not wait.
  constexpr int cached_tile_rows = 4;
  if (layout.border == 0) layout.panel_width *= cached_tile_rows;
  Tally total = begin();
  for (const Tally& part : TilePass(layout, execution).scan(begin, scan)) total.add(part);
  return total;
}

Position label_border(const Fit& fit, const Shape& image) {
  // A patch's size, and its neighbors', can depend on the whole frame.
  if (fit.model.min_pixels > 1) return {image.depth, image.height, image.width};
  const int radius = fit.model.median / 2 + (fit.model.membership_median ? 1 : 0);
  const auto& prototypes = fit.model.prototypes;
  return chunk_border(
      fit.model.preparation,
      prototypes ? prototype_border(*prototypes) : correction_border(fit.correction, image, true),
      {0, radius, radius});
}

SourcePtr field_of(const LocalImage& image, const Fit& fit) {
  Layout layout = image.layout();
  layout.channels = prepared_channels(fit.correction.choice);
  return image.core_of(field_gains(layout, fit.correction.fields));
}

std::vector<std::vector<double>> black_levels_of(const Correction& correction) {
  std::vector<std::vector<double>> levels;
  for (const BiasField& field : correction.fields) {
    std::vector<double>& own = levels.emplace_back(prepared_channels(correction.choice));
    std::ranges::transform(field.gains, own.begin(), &BiasField::LogGain::black);
  }
  return levels;
}

Segmentation describe_classes(const Model& model, const Tally& tally) {
  Segmentation result{.model = model,
                      .counts = {tally.counts.begin() + 1, tally.counts.end()},
                      .excluded = tally.counts[0],
                      .sse = tally.errors.value(),
                      .centers = model.centers()};
  if (tally.steps.empty()) return result;
  Centers means = model.classes.centers;
  const std::size_t channels = means[0].size();
  double sse = result.sse;
  for (std::size_t j = 0; j < means.size(); ++j) {
    const auto count = static_cast<double>(result.counts[j]);
    for (std::size_t c = 0; c < channels && count > 0; ++c) {
      const double step = tally.steps[j * channels + c].value() / count;
      if (std::isfinite(step)) means[j][c] += step;
      if (sse < HUGE_VAL) sse = std::max(0.0, sse - count * step * step);
    }
  }
  // Classes far narrower than the noise can have their means out of order.
  if (channels == 1 && std::ranges::adjacent_find(means, std::greater_equal()) != means.end())
    return result;
  result.centers = to_image_units(means, model.preparation);
  result.sse = sse;
  return result;
}

std::vector<std::string> misfit_notices(const Segmentation& result) {
  constexpr double nearly_all = 0.95;
  const Model& model = result.model;
  const double pixels = std::accumulate(result.counts.begin(), result.counts.end(), 0.0);
  // Fixed thresholds mean the same whatever an image holds.
  if (model.k() < 2 || model.method == "thresholds" || pixels == 0) return {};
  const auto largest = std::ranges::max_element(result.counts);
  if (static_cast<double>(*largest) < nearly_all * pixels) return {};
  // A plain tile of a study has one class too, but lies near it: within half the way to the
  // farthest other one. Painted classes may differ only in texture, so their spread counts as well.
  const Centers& centers = model.classes.centers;
  double near_square = 0;
  for (int label = 1; label <= model.k(); ++label) {
    if (!model.uses_label(label)) continue;
    near_square = std::max(
        near_square, squared_gap(centers[label - 1], centers[largest - result.counts.begin()]) / 4);
  }
  if (model.prototypes) {
    const std::vector<double>& spreads = model.prototypes->bands.deviations;
    near_square = std::max(
        near_square, 4 * std::inner_product(spreads.begin(), spreads.end(), spreads.begin(), 0.0));
  }
  if (result.sse <= near_square * pixels) return {};
  return {
      "nearly all pixels have one class, and lie far from its center; the image's values may have "
      "another scale than those that the model was fitted to"};
}

Segmentation count_classes(const LocalImage& image, const Fit& fit, const Execution& execution) {
  struct : TileSink {
    void* memory(const Box& box, Scratch& scratch) override {
      return scratch.take<std::uint16_t>(box.pixels());
    }
    void store(const Box& /*box*/, const void* /*pixels*/) override {}
  } nowhere;
  return describe_classes(fit.model, label_image(image, fit, nowhere, execution));
}

Centers final_centers(const LocalImage& image, const Fit& fit, const Execution& execution) {
  return has_class_means(fit.model) ? count_classes(image, fit, execution).centers
                                    : fit.model.centers();
}

Segmentation label_in_memory(const LocalImage& image, const Fit& fit, const SegmentOptions& options,
                             const Execution& execution, Tally& tally) {
  Image labels(label_type(fit.model.k()), image.core().shape);
  ImageSink sink(labels);
  tally = label_image(image, fit, sink, execution);
  Segmentation result = describe_classes(fit.model, tally);
  result.labels = labels;
  if (options.memberships && fit.model.k() > 0)
    result.memberships = render(*memberships_of(image, fit, execution), execution);
  if (options.fractions && fit.model.k() > 0)
    result.fractions = render(*fractions_of(image, fit, execution), execution);
  if (options.field) {
    result.field = render(*field_of(image, fit), execution);
    result.black_levels = black_levels_of(fit.correction);
  }
  return result;
}

}  // namespace isopleth
