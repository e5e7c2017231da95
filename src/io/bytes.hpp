#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "isopleth/error.hpp"

namespace isopleth {

[[noreturn]] inline void throw_truncated() {
  throw Error("the file is truncated: it ends before its image does");
}

/// The unsigned number of up to four bytes at `offset`.
inline std::uint32_t number_at(std::string_view bytes, std::size_t offset, std::size_t size,
                               std::endian order = std::endian::little) {
  if (offset + size > bytes.size()) throw_truncated();
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t next = order == std::endian::big ? i : size - 1 - i;
    value = value << 8 | static_cast<std::uint8_t>(bytes[offset + next]);
  }
  return value;
}

inline float float_at(std::string_view bytes, std::size_t offset, std::endian order) {
  return std::bit_cast<float>(number_at(bytes, offset, 4, order));
}

inline float float_from_half(std::uint16_t half) {
  constexpr std::uint32_t half_infinity = 0x7c00;
  constexpr std::uint32_t float_infinity = 0x7f800000;
  const std::uint32_t magnitude = half & 0x7fffU;
  // The product moves the exponent's bias from 15 to 127, for subnormal numbers too.
  const float value = magnitude >= half_infinity
                          ? std::bit_cast<float>(magnitude << 13 | float_infinity)
                          : std::bit_cast<float>(magnitude << 13) * 0x1p112F;
  return half >> 15 != 0 ? -value : value;
}

template <class T>
T with_bytes_swapped(T value) {
  auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(T)>>(value);
  std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

/// To or from that order.
inline std::uint64_t little_endian(std::uint64_t word) {
  return std::endian::native == std::endian::little ? word : with_bytes_swapped(word);
}

/// Spreads `count` values of up to 32 bits, packed from the highest bit down, over `to`.
template <class T>
void unpack_bits(const void* from, int bits, std::size_t count, T* to) {
  const auto* next = static_cast<const std::uint8_t*>(from);
  std::uint64_t held = 0;
  int held_bits = 0;
  for (std::size_t i = 0; i < count; ++i) {
    for (; held_bits < bits; held_bits += 8) held = held << 8 | *next++;
    held_bits -= bits;
    to[i] = static_cast<T>(held >> held_bits & ((std::uint64_t{1} << bits) - 1));
  }
}

}  // namespace isopleth
