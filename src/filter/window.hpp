#pragma once

#include <cstdint>
#include <functional>

#include "image/tile.hpp"

namespace isopleth {

/// A square window around each pixel of a box, within its slice. An even one reaches further
/// toward higher y and x.
class Windows {
 public:
  enum class Padding { zeros, nearest };

  /// `around` is `box` grown by half the side, as far as the image reaches.
  Windows(const Box& box, const Box& around, int side, Padding padding, Scratch& scratch);

  /// Sums one byte for each pixel of `around` over every window, and hands `take` each row of
  /// sums with the place of its first pixel in the box.
  void sum(const std::uint8_t* values,
           const std::function<void(std::size_t first, const std::int32_t* sums)>& take) const;

 private:
  const std::uint8_t* row_at(const std::uint8_t* values, std::int64_t z, std::int64_t y) const;

  Box box_;
  Box around_;
  int side_;
  Padding padding_;
  std::uint8_t* zeros_;
  std::uint16_t* columns_;
  std::int32_t* work_;
};

/// The valid bytes of the part of `tile` inside `box`, or null if it has none.
const std::uint8_t* valid_within(const Tile& tile, const Box& box, Scratch& scratch);

}  // namespace isopleth
