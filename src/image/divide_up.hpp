#pragma once

#include <concepts>

namespace isopleth {

/// How many pieces of `step` cover `length`.
constexpr auto divide_up(std::integral auto length, std::integral auto step) {
  return (length + step - 1) / step;
}

}  // namespace isopleth
