#include "io/sample_roles.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "image/pixel_type.hpp"

namespace isopleth {

bool is_color_map(const std::vector<std::array<std::uint16_t, 4>>& palette) {
  constexpr std::size_t fewest_steps = 128;
  constexpr std::size_t most_jumps = 4;
  // Alpha has the depth of the colors.
  const int jump = palette[0][3] / 16;
  std::size_t steps = 0;
  std::size_t jumps = 0;
  for (std::size_t i = 1; i < palette.size(); ++i) {
    const auto [red, green, blue, alpha] = palette[i];
    int change = 0;
    for (int c = 0; c < 3; ++c)
      change = std::max(change, std::abs(palette[i][c] - palette[i - 1][c]));
    if (change > jump) ++jumps;
    if (change > 0 && (red != green || red != blue)) ++steps;
  }
  return steps >= fewest_steps && jumps <= most_jumps;
}

std::vector<double> sample_values(const ReadBox& read, const Shape& shape, int channel) {
  constexpr std::int64_t windows = 16;
  constexpr std::int64_t side = 256;
  std::vector<double> sample;
  Box box{.height = divide_up(std::min(shape.height, side), windows),
          .width = std::min(shape.width, side)};
  for (std::int64_t i = 0; i < windows; ++i) {
    box.y = (shape.height - box.height) * i / (windows - 1);
    // Each window has a column of its own, far from its neighbors'.
    box.x = (shape.width - box.width) * (i * 7 % windows) / (windows - 1);
    const Image window = read(box);
    visit_type(window.type(), [&]<class T>(T) {
      const std::span<const T> values = window.values<T>();
      for (std::size_t at = channel; at < values.size(); at += window.channels())
        sample.push_back(static_cast<double>(values[at]));
    });
  }
  return sample;
}

void settle_alpha(SampleMeaning& meaning, bool labels, const Shape& shape, int channels,
                  const ReadBox& read, std::vector<std::string>& notices) {
  const int alpha = meaning.alpha_channel.value();
  std::vector<double> shown;
  if (!labels && meaning.model == SampleMeaning::Model::values)
    shown = sample_values(read, shape, alpha);
  std::erase_if(shown, [](double value) { return !(value > 0); });
  // Most of what true alpha shows is fully opaque. A measured band has no such one value.
  const bool is_data =
      !shown.empty() && 2 * std::ranges::count(shown, std::ranges::max(shown)) < std::ssize(shown);
  notices.push_back(fmt::format(
      "channel {} is marked as alpha{}", alpha,
      is_data
          ? ", but is mostly not opaque, so it was taken as data"
          : ": it only leaves out the pixels where it is 0; with c among the axes, it is data"));
  if (is_data) meaning.take_as_data(channels);
}

}  // namespace isopleth
