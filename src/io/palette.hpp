#pragma once

#include <array>
#include <cstdint>

namespace isopleth {

using Color = std::array<std::uint8_t, 3>;

/// The color of a label in palettes, overlays and reports. Label 0 is black; the labels up to 255
/// all differ, and neighbors in number differ clearly.
Color label_color(std::uint64_t label);

}  // namespace isopleth
