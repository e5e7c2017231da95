#include "summary/summary.hpp"

#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "summary/color_cells.hpp"
#include "summary/neighborhood.hpp"
#include "summary/value_cells.hpp"
#include "summary/value_counter.hpp"

namespace isopleth {
namespace {

using Counter = std::variant<LevelCounter, ValueCounter, RgbCounter, ColorCounter, BandSample>;

Counter counter_for(const Layout& layout, const SummaryPlan& plan) {
  const PixelType type = layout.type;
  if (layout.channels == 1) {
    if (is_small_integer(type)) return LevelCounter(type, layout.shape.pixels());
    return ValueCounter(type, plan.capacity, plan.members);
  }
  if (!is_small_integer(type) || layout.channels > max_grid_channels || plan.no_color_grid) {
    BandSample bands(layout.channels);
    // Enough to put a few centers within 0.05% of their best squared error.
    constexpr std::size_t usual_sample = 40'000;
    bands.sample.capacity = std::min(bands.sample.capacity, std::max(usual_sample, plan.capacity));
    bands.sample.level =
        sample_level(plan.population.value_or(layout.shape.pixels()), bands.sample.capacity);
    return bands;
  }
  const ColorCells cells{.channels = layout.channels,
                         .bias = type == PixelType::int8    ? 128
                                 : type == PixelType::int16 ? 32768
                                                            : 0,
                         .is_rgb8 = type == PixelType::uint8 && layout.channels == 3,
                         .keeps_least = plan.members,
                         .capacity = plan.capacity};
  if (cells.is_rgb8) return RgbCounter(cells);
  return ColorCounter(cells);
}

/// One worker's share of a pass.
class Gatherer {
 public:
  Gatherer(const TileSource& source, const SummaryPlan& plan)
      : source_(&source), plan_(&plan), counter_(counter_for(source.layout(), plan)) {
    if (!plan.neighborhoods) return;
    PixelSample& sample = summary_.neighborhoods = empty_neighborhoods(source.layout().channels);
    sample.level =
        sample_level(plan.population.value_or(source.layout().shape.pixels()), sample.capacity);
  }

  void add(const Box& box, Scratch& scratch) {
    const bool checks_itself = std::holds_alternative<ValueCounter>(counter_);
    const Tile tile =
        checks_itself ? source_->read_unchecked(box, scratch) : source_->read(box, scratch);
    const Tile row = valid_pixels(tile, scratch);
    summary_.pixels += row.box.width;
    summary_.excluded += static_cast<std::int64_t>(box.pixels()) - row.box.width;
    if (row.box.width == 0) return;
    std::visit(
        [&]<class Kind>(Kind& counter) {
          if constexpr (std::is_same_v<Kind, BandSample>) {
            add_bands(counter, tile, row, source_->layout().shape);
          } else {
            counter.add(row);
          }
        },
        counter_);
    if (!plan_->neighborhoods) return;
    const Box around = box.grown(neighborhood_radius, source_->layout().shape);
    add_neighborhoods(summary_.neighborhoods, box,
                      around == box && !checks_itself ? tile : source_->read(around, scratch),
                      source_->layout().shape);
  }

  Summary finish() {
    if (const auto* counter = std::get_if<ValueCounter>(&counter_)) {
      summary_.pixels -= counter->non_finite();
      summary_.excluded += counter->non_finite();
    }
    std::visit(
        [&]<class Kind>(Kind& counter) {
          if constexpr (std::is_same_v<Kind, BandSample>) {
            summary_.values = std::move(counter);
          } else {
            summary_.values = counter.finish();
          }
        },
        counter_);
    if (auto* cells = std::get_if<ValueCells>(&summary_.values)) {
      cells->capacity = plan_->capacity;
      cells->keeps_least = plan_->members;
    }
    return std::move(summary_);
  }

 private:
  const TileSource* source_;
  const SummaryPlan* plan_;
  Counter counter_;
  Summary summary_;
};

bool is_thin(const PixelSample& sample) {
  return sample.level > 0 && sample.size() < sample.capacity / 4;
}

}  // namespace

Summary summarize(const TileSource& source, const SummaryPlan& plan, const Execution& execution) {
  return summarize(source, {.shape = source.layout().shape}, plan, execution);
}

Summary summarize(const TileSource& source, const Region& region, const SummaryPlan& plan,
                  const Execution& execution) {
  std::vector<Gatherer> shares = region.pass(source.layout(), execution)
                                     .scan([&] { return Gatherer(source, plan); },
                                           [&](Gatherer& share, const Box& box, Scratch& scratch) {
                                             share.add(region.in_image(box), scratch);
                                           });
  std::vector<std::optional<Summary>> parts(shares.size());
  run_tasks(std::ssize(shares), static_cast<int>(shares.size()),
            [&](std::int64_t index, int) { parts[index] = shares[index].finish(); });
  return merged(std::move(parts));
}

void merge(std::optional<Summary>& summary, Summary other) {
  if (!summary) {
    summary = std::move(other);
    return;
  }
  summary->pixels += other.pixels;
  summary->excluded += other.excluded;
  std::visit(
      [&]<class Kind>(Kind& values) { merge(values, std::get<Kind>(std::move(other.values))); },
      summary->values);
  merge(summary->neighborhoods, std::move(other.neighborhoods));
}

Summary merged(std::vector<std::optional<Summary>> parts) {
  std::optional<Summary> whole;
  for (std::optional<Summary>& part : parts) {
    if (part) merge(whole, std::move(*part));
  }
  return std::move(whole).value();
}

bool is_thinly_sampled(const Summary& summary) {
  const auto* bands = std::get_if<BandSample>(&summary.values);
  return summary.pixels > 0 && (is_thin(summary.neighborhoods) ||
                                (bands != nullptr && !bands->distinct && is_thin(bands->sample)));
}

Points take_points(Summary& summary) {
  if (auto* cells = std::get_if<ValueCells>(&summary.values)) return to_points(std::move(*cells));
  if (auto* cells = std::get_if<ColorCells>(&summary.values)) return to_points(*cells);
  return to_points(std::get<BandSample>(std::move(summary.values)), summary.pixels);
}

}  // namespace isopleth
