#pragma once

#include <array>
#include <string>
#include <string_view>

#include "isopleth/io.hpp"

// Giving a file's axes other names: the user's, or those that it declares.

namespace isopleth {

inline constexpr std::string_view axis_letters = "tzyxc";

/// For each axis of `axis_letters`, the stored one that becomes it.
struct AxisMap {
  std::array<int, 5> source{0, 1, 2, 3, 4};

  bool keeps(char axis) const {
    return source[axis_letters.find(axis)] == static_cast<int>(axis_letters.find(axis));
  }
  bool operator==(const AxisMap&) const = default;
};

/// The options' axes; of a single page, only whether they name channels matters.
std::string_view axes_to_read(const ReadOptions& options);

/// Names the axes that are longer than 1, which the file has in this `order`. Its channels, if it
/// says that they are such, may be named before or after "yx", or not at all. Throws Error if the
/// letters do not fit.
AxisMap map_axes(std::string_view letters, const Shape& shape, int channels,
                 std::string_view order = axis_letters, bool declares_channels = true);

/// The image with its axes exchanged, and with as much of its geometry as still holds.
Image with_axes(const Image& stored, const AxisMap& map);

}  // namespace isopleth
