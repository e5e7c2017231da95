#pragma once

#include "isopleth/extract.hpp"
#include "segment/option_field.hpp"

namespace isopleth {

/// The options as the command line and Python take them, with one list for all points.
struct ExtractArguments {
  OptionFields fields();
  /// Throws as `check_options` does.
  ExtractOptions options() const;

  std::vector<int> box;
  PointList points;
  PointList outside;
  std::string method;
};

/// Throws OptionError for options that suit no image.
void check_options(const ExtractOptions& options);

/// The result's box as a mark: four numbers, or six in a volume.
std::vector<std::int64_t> box_numbers(const Extraction& found);

}  // namespace isopleth
