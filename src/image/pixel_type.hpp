#pragma once

#include <cstdint>
#include <type_traits>

#include "isopleth/image.hpp"

namespace isopleth {

/// Calls `function(T{})` with the C++ type of `type`. Booleans are visited as bytes.
template <class Function>
decltype(auto) visit_type(PixelType type, Function&& function) {
  switch (type) {
    case PixelType::int8:
      return function(std::int8_t{});
    case PixelType::uint16:
      return function(std::uint16_t{});
    case PixelType::int16:
      return function(std::int16_t{});
    case PixelType::uint32:
      return function(std::uint32_t{});
    case PixelType::int32:
      return function(std::int32_t{});
    case PixelType::uint64:
      return function(std::uint64_t{});
    case PixelType::int64:
      return function(std::int64_t{});
    case PixelType::float32:
      return function(float{});
    case PixelType::float64:
      return function(double{});
    default:
      return function(std::uint8_t{});
  }
}

inline bool is_float(PixelType type) {
  return type == PixelType::float32 || type == PixelType::float64;
}

/// Few enough values to count each one in a table.
inline bool is_small_integer(PixelType type) {
  return size_of(type) <= 2;
}

/// The narrowest type for the labels from 0 to `count`.
inline PixelType label_type(std::int64_t count) {
  if (count <= UINT8_MAX) return PixelType::uint8;
  return count <= UINT16_MAX ? PixelType::uint16 : PixelType::uint32;
}

}  // namespace isopleth
