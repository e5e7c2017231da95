#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isopleth/sizes.hpp"

namespace isopleth {

/// What the table of classes says of one input.
struct ClassRows {
  std::string input;
  Centers centers;
  std::vector<std::int64_t> counts;
  std::optional<ClassSizes> sizes;
};

/// A row for each class of each input.
std::string class_csv(std::span<const ClassRows> inputs);

}  // namespace isopleth
