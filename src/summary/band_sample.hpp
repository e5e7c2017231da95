#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "image/tile.hpp"
#include "summary/points.hpp"
#include "summary/sample.hpp"

namespace isopleth {

std::uint64_t hash_of_row(std::span<const double> row);

/// Distinct pixels with their weights, in the order in which they first came.
class RowSet {
 public:
  explicit RowSet(int channels = 1) : points_{.channels = channels} {}

  void reserve(std::size_t count);
  /// Returns the place of the row.
  std::size_t add(std::span<const double> row, double weight);
  void add_weight(std::size_t place, double weight) { points_.weights[place] += weight; }

  const Points& points() const& { return points_; }
  Points points() && { return std::move(points_); }

 private:
  std::uint32_t& slot_for(std::span<const double> row);

  Points points_;
  /// A point's place, counted from 1.
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(64);
};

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
void add_bands(BandSample& bands, const Tile& tile, const Tile& row, const Shape& image);

void merge(BandSample& bands, const BandSample& other);

/// `pixels` is the number of valid pixels that were added.
Points to_points(BandSample bands, std::int64_t pixels);

}  // namespace isopleth
