#pragma once

#include <array>
#include <optional>
#include <vector>

#include "image/tile.hpp"
#include "summary/points.hpp"
#include "summary/row_set.hpp"
#include "summary/sample.hpp"

namespace isopleth {

/// Pixels that no grid suits: five channels or more, or several of floats or wide integers. With
/// many channels, a grid fine enough to part the classes has a cell for nearly every pixel.
///
/// It holds every distinct pixel while they are few. Past that it is a sample, along with the
/// lowest and highest pixel of each channel, which a sample would miss.
struct BandSample {
  struct Extreme {
    /// The channel's value, negated for a highest one.
    double value = 0;
    /// Of equal values, the first in (frame, z, y, x) counts.
    std::array<std::int64_t, 4> position{};
    std::vector<double> pixel;
    auto operator<=>(const Extreme&) const = default;
  };

  explicit BandSample(int channels);

  std::optional<RowSet> distinct;
  PixelSample sample;
  /// Two for each channel.
  std::vector<Extreme> extremes;
};

/// `row` holds the valid pixels of `tile`, at least one.
void add_bands(BandSample& bands, const Tile& tile, const Tile& row);

void merge(BandSample& bands, const BandSample& other);

/// `pixels` is the number of valid pixels that were added.
Points to_points(BandSample bands, std::int64_t pixels);

}  // namespace isopleth
