#pragma once

#include <span>
#include <string>

#include "isopleth/objects.hpp"

namespace isopleth {

struct NamedObjectTable {
  std::string input;
  std::string unit;
  ObjectTable table;
};

/// A row for each object, with its input first and its unit last. The columns are those of all the
/// tables; where one lacks a column, its cells are empty.
std::string objects_csv(std::span<const NamedObjectTable> tables);

}  // namespace isopleth
