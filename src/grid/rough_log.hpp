#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

namespace isopleth {

/// Within 0.006 of the logarithm of a positive number: rising, quick, and the same on every
/// machine.
inline float rough_log(float value) {
  const auto bits = std::bit_cast<std::int32_t>(value);
  const float fraction = static_cast<float>(bits & 0x7FFFFF) * 0x1p-23F;
  const float bow = 0.3466F * fraction * (1 - fraction);
  return std::numbers::ln2_v<float> * (static_cast<float>((bits >> 23) - 127) + fraction + bow);
}

}  // namespace isopleth
