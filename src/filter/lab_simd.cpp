#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "filter/pointwise.hpp"
#include "image/math.hpp"
#include "image/simd.hpp"
#include "image/tile_values.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/lab_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef ISOPLETH_LAB_SHARED
#define ISOPLETH_LAB_SHARED
namespace isopleth {
// Linear sRGB to XYZ over the white point, so each row adds up to 1.
constexpr double rgb_to_xyz[3][3] = {
    {0.433953, 0.376219, 0.189828}, {0.212671, 0.715160, 0.072169}, {0.017758, 0.109477, 0.872765}};
constexpr double lab_knee = 6.0 / 29;
constexpr double lab_slope = 1 / (3 * lab_knee * lab_knee);
constexpr double lab_base = 4.0 / 29;
constexpr double srgb_knee = 0.04045;
constexpr std::size_t lab_chunk = 512;
}  // namespace isopleth
#endif

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

// x^(-1/N) by Newton's method: unlike std::pow it is vectorized, and the same on every machine.
template <int N>
constexpr int root_steps = (N + 3) / 2;

template <int N>
HWY_INLINE float first_root(float x) {
  constexpr auto start = static_cast<std::int32_t>(0x3F7A3BEA * (1 + 1.0 / N));
  const auto bits = static_cast<float>(std::bit_cast<std::int32_t>(x) & 0x7FFFFFFF);
  return std::bit_cast<float>(start - static_cast<std::int32_t>(bits * (1.0F / N)));
}

template <int N>
HWY_INLINE float better_root(float x, float root) {
  const float square = root * root;
  const float power = N == 3 ? x * root * square : x * root * square * square;
  return root + root * (1 - power) * (1.0F / N);
}

HWY_INLINE float linear_light(float value) {
  // The bound keeps absurd values finite.
  value = std::min(1e12F, std::max(-1e12F, value));
  const float base = (value + 0.055F) * (1 / 1.055F);
  float root = first_root<5>(base);
#pragma GCC unroll 4
  for (int step = 0; step < root_steps<5>; ++step) root = better_root<5>(base, root);
  const float power_0_8 = base * root;
  return value > float{srgb_knee} ? power_0_8 * power_0_8 * power_0_8 : value * (1 / 12.92F);
}

void linearize(float* values, std::size_t count, float scale) {
  for (std::size_t i = 0; i < count; ++i) values[i] = linear_light(values[i] * scale);
}

// From planes of linear light. Each step passes over all the values, since in one loop the roots'
// long chains of products would wait for each other.
void lab_values(const float* HWY_RESTRICT planes, std::size_t count, float* HWY_RESTRICT lab) {
  alignas(64) float curves[3][lab_chunk];
  alignas(64) float roots[lab_chunk];
  for (int c = 0; c < 3; ++c) {
    float* shares = curves[c];
    for (std::size_t i = 0; i < count; ++i) {
      shares[i] = static_cast<float>(rgb_to_xyz[c][0]) * planes[i] +
                  static_cast<float>(rgb_to_xyz[c][1]) * planes[lab_chunk + i] +
                  static_cast<float>(rgb_to_xyz[c][2]) * planes[2 * lab_chunk + i];
      roots[i] = first_root<3>(shares[i]);
    }
// Unrolled, or GCC joins the passes into a loop that it cannot vectorize.
#pragma GCC unroll 3
    for (int step = 0; step < root_steps<3>; ++step) {
      for (std::size_t i = 0; i < count; ++i) roots[i] = better_root<3>(shares[i], roots[i]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      shares[i] = shares[i] > float{lab_knee * lab_knee * lab_knee}
                      ? shares[i] * roots[i] * roots[i]
                      : shares[i] * float{lab_slope} + float{lab_base};
    }
  }
  const auto& [x, y, z] = curves;
  for (std::size_t i = 0; i < count; ++i) {
    lab[3 * i] = 116 * y[i] - 16;
    lab[3 * i + 1] = 500 * (x[i] - y[i]);
    lab[3 * i + 2] = 200 * (y[i] - z[i]);
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

SourcePtr to_lab(const SourcePtr& input, double white) {
  const auto scale = static_cast<float>(1 / white);
  std::array<float, 256> light{};
  std::iota(light.begin(), light.end(), 0.0F);
  ISOPLETH_DISPATCH(linearize)(light.data(), light.size(), scale);
  return map_pixels(input, PixelType::float32, 3, [scale, light](const Tile& tile, void* out) {
    constexpr double origin[3] = {};
    alignas(64) float planes[3 * lab_chunk];
    for (std::size_t first = 0; first < tile.box.pixels(); first += lab_chunk) {
      const std::size_t count = std::min(lab_chunk, tile.box.pixels() - first);
      if (tile.type == PixelType::uint8) {
        const std::uint8_t* rgb = tile.values<std::uint8_t>() + 3 * first;
#pragma GCC unroll 4
        for (std::size_t i = 0; i < count; ++i) {
          for (std::size_t c = 0; c < 3; ++c) planes[c * lab_chunk + i] = light[rgb[3 * i + c]];
        }
      } else {
        as_float_planes(tile, first, count, origin, planes, lab_chunk);
        for (std::size_t c = 0; c < 3; ++c)
          ISOPLETH_DISPATCH(linearize)(planes + c * lab_chunk, count, scale);
      }
      ISOPLETH_DISPATCH(lab_values)(planes, count, static_cast<float*>(out) + 3 * first);
    }
  });
}

std::array<double, 3> lab_to_rgb(const std::array<double, 3>& lab, double white) {
  const double y = (lab[0] + 16) / 116;
  std::array<double, 3> xyz{y + lab[1] / 500, y, y - lab[2] / 200};
  for (double& f : xyz) f = f > lab_knee ? f * f * f : (f - lab_base) / lab_slope;

  const auto cofactor = [](int row, int column) {
    const auto at = [&](int down, int right) {
      return rgb_to_xyz[(row + down) % 3][(column + right) % 3];
    };
    return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
  };
  double determinant = 0;
  for (int c = 0; c < 3; ++c) determinant += rgb_to_xyz[0][c] * cofactor(0, c);
  std::array<double, 3> rgb{};
  for (int c = 0; c < 3; ++c) {
    double light = 0;
    for (int row = 0; row < 3; ++row) light += cofactor(row, c) * xyz[row] / determinant;
    rgb[c] = white * (light > srgb_knee / 12.92 ? 1.055 * math::pow(light, 1 / 2.4) - 0.055
                                                : light * 12.92);
  }
  return rgb;
}

}  // namespace isopleth
#endif
