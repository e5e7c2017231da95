#pragma once

#include <optional>
#include <variant>

#include "image/driver.hpp"
#include "image/tile.hpp"
#include "isopleth/execution.hpp"
#include "summary/band_sample.hpp"
#include "summary/color_cells.hpp"
#include "summary/points.hpp"
#include "summary/sample.hpp"
#include "summary/value_cells.hpp"

namespace isopleth {

/// What a pass over the pixels gathers.
struct SummaryPlan {
  /// The most cells that a grid may have, from 4,096 to 262,144.
  std::size_t capacity = 1 << 14;
  /// Each point also names one of its real pixels.
  bool members = false;
  /// A sample of neighborhoods is taken too.
  bool neighborhoods = false;
  /// Several channels go into a sample even if a grid suits their type, as other images' does not.
  bool no_color_grid = false;
  /// How many pixels to spread samples over; by default, all of the image's.
  std::optional<std::int64_t> population;
};

/// All that fitting needs of any number of images, in bounded space. Summaries made to one plan
/// merge, and neither the order nor the cut into images or tiles changes the grids' result.
struct Summary {
  std::int64_t pixels = 0;
  std::int64_t excluded = 0;
  std::variant<ValueCells, ColorCells, BandSample> values;
  PixelSample neighborhoods;
};

Summary summarize(const TileSource& source, const SummaryPlan& plan, const Execution& execution);
/// The share of one region in that summary.
Summary summarize(const TileSource& source, const Region& region, const SummaryPlan& plan,
                  const Execution& execution);

/// An empty `summary` becomes `other`.
void merge(std::optional<Summary>& summary, Summary other);
/// At least one of the parts is set.
Summary merged(std::vector<std::optional<Summary>> parts);

/// True if so many pixels were left out that a sample is thin. Summarize again, with the number of
/// valid pixels as the population.
bool is_thinly_sampled(const Summary& summary);

/// Takes the values out of the summary.
Points take_points(Summary& summary);

}  // namespace isopleth
