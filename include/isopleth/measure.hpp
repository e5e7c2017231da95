#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isopleth/evaluate.hpp"
#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

struct MeasureOptions {
  /// Also measure the pixels within so many of each object that are in none, and nearest to it.
  int ring = 0;
  /// "he" or "hdab": also give the optical density of each stain of an RGB image.
  std::string stains;
  /// With "hdab", an object is positive above this density of DAB; 0.2 if it is not given.
  std::optional<double> positive_above;
  /// Also give the co-occurrence features of each channel.
  bool texture = false;

  /// Its spacing gives the lengths their unit, and its place the map or scanner coordinates.
  Geometry geometry;
  /// What the columns call the image's channels; their numbers if it is empty.
  std::vector<std::string> channel_names;

  Execution execution;
};

/// Measurements with a row for each object, by time point and then by label. The manual lists the
/// columns. Boxes are in pixels, and all other lengths in the unit of the spacing.
struct ObjectTable {
  std::vector<std::string> columns;
  /// float64, as high as there are objects and as wide as there are columns. NaN is unknown.
  Image values;
  /// Empty unless a label has more digits than the column `label` holds.
  std::vector<Label> exact_labels;

  /// Nothing if there is no such column.
  std::optional<std::size_t> find(std::string_view column) const;
  /// Throws Error if there is no such column.
  std::vector<double> column(std::string_view name) const;
};

struct Measurements {
  ObjectTable table;
  std::int64_t count = 0;
  /// With the stains "hdab": the share of the objects that are positive; NaN if there are none.
  std::optional<double> positive_share;
  std::vector<std::string> notices;
};

/// Measures the objects of any tool's labels, and the values of `image` within them.
///
/// Each value but 0 is one object in each time point, connected or not. Pixels that the labels
/// leave out are in no object, and those that the image leaves out have no value.
/// Throws OptionError, or Error if the shapes differ or a label is no whole number.
Measurements measure(const ImageView& labels, const std::optional<ImageView>& image = {},
                     const MeasureOptions& options = {});

}  // namespace isopleth
