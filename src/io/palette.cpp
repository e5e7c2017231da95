#include "io/palette.hpp"

namespace isopleth {

Color label_color(std::uint64_t label) {
  // The first few are picked to stay apart for color-blind readers too.
  constexpr std::array<Color, 11> picked{{{0, 0, 0},
                                          {38, 84, 180},
                                          {245, 160, 20},
                                          {20, 170, 130},
                                          {215, 55, 75},
                                          {110, 200, 245},
                                          {245, 235, 90},
                                          {150, 80, 190},
                                          {245, 170, 205},
                                          {135, 90, 45},
                                          {225, 225, 225}}};
  if (label < picked.size()) return picked[label];
  // Each channel walks 48..255 with its own long step.
  const auto channel = [label](std::uint64_t step, std::uint64_t period) {
    return static_cast<std::uint8_t>(48 + label % period * step % period);
  };
  return {channel(127, 208), channel(79, 207), channel(53, 205)};
}

}  // namespace isopleth
