#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "isopleth/model.hpp"

namespace isopleth {

/// Pixels, each given by a use of its flag.
using PointList = std::vector<std::vector<int>>;

/// One member of an options struct, for the command line and Python to build theirs from.
/// Its default is the struct's.
struct OptionField {
  /// Python's keyword; the flag has hyphens for underscores.
  std::string_view name;
  /// What stands for the value in help texts; empty for a switch.
  std::string_view placeholder;
  std::string_view help;
  std::variant<bool*, int*, std::optional<int>*, std::uint64_t*, double*, std::optional<double>*,
               std::string*, std::vector<int>*, std::vector<double>*, std::vector<std::string>*,
               Centers*, PointList*>
      value;
};

using OptionFields = std::vector<OptionField>;

/// Those of `given` whose values differ from the same fields of another struct.
inline OptionFields changed_fields(const OptionFields& given, const OptionFields& defaults) {
  OptionFields changed;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto differs = [&]<class T>(T* value) {
      return *value != *std::get<T*>(defaults[i].value);
    };
    if (std::visit(differs, given[i].value)) changed.push_back(given[i]);
  }
  return changed;
}

}  // namespace isopleth
