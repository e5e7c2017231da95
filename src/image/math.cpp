#include "image/math.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace isopleth::math {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// ln 2 in two parts, the first so short that its product with an exponent is exact.
constexpr double ln2_high = 0x1.62e42feep-1;
constexpr double ln2_low = 0x1.a39ef35793c76p-33;

constexpr auto inverse_factorials = [] {
  std::array<double, 18> terms{1};
  for (std::size_t n = 1; n < terms.size(); ++n) terms[n] = terms[n - 1] / static_cast<double>(n);
  return terms;
}();

// The sum of x^i / n!, for n = first + step * i up to `last`.
constexpr double factorial_series(double x, int first, int step, int last) {
  double sum = 0;
  for (int n = last; n >= first; n -= step) sum = sum * x + inverse_factorials[n];
  return sum;
}

// The sum of x^i / (2 i + 1), which is that of both atanh and atan.
constexpr double odd_series(double x) {
  double sum = 0;
  for (int n = 23; n >= 1; n -= 2) sum = sum * x + 1.0 / n;
  return sum;
}

// Tables of this many steps for each factor of 2 leave only short series to be summed.
constexpr int steps = 128;

constexpr auto powers_of_two = [] {
  std::array<double, steps> powers{};
  for (int i = 0; i < steps; ++i)
    powers[i] = factorial_series(i * std::numbers::ln2 / steps, 0, 1, 17);
  return powers;
}();

struct Logarithm {
  double inverse;
  double value;
};

// Of i / steps, from 3/4 to 3/2.
constexpr int first_logarithm = 3 * steps / 4;
constexpr auto logarithms = [] {
  std::array<Logarithm, first_logarithm + 1> table{};
  for (int i = first_logarithm; i <= 2 * first_logarithm; ++i) {
    const double ratio = static_cast<double>(i - steps) / (i + steps);
    table[i - first_logarithm] = {static_cast<double>(steps) / i,
                                  2 * ratio * odd_series(ratio * ratio)};
  }
  return table;
}();

// Adding this rounds to a whole number, which the sum's low bits then hold.
constexpr double rounder = 0x1.8p52;

double power_of_two(std::int64_t exponent) {
  return std::bit_cast<double>((exponent + 1023) << 52);
}

// The logarithm is `twos` * ln 2 + `rest`.
struct LogParts {
  double twos;
  double rest;
};

inline LogParts log_parts(double x) {
  std::int64_t twos = 0;
  if (!(x >= std::numeric_limits<double>::min() && x < infinity)) [[unlikely]] {
    if (x == 0) return {0, -infinity};
    if (!(x > 0)) return {0, std::numeric_limits<double>::quiet_NaN()};
    if (x == infinity) return {0, x};
    x *= 0x1p52;
    twos = -52;
  }
  const auto bits = std::bit_cast<std::int64_t>(x);
  const std::int64_t exponent = (bits - std::bit_cast<std::int64_t>(0.75)) >> 52;
  const auto fraction = std::bit_cast<double>(bits - (exponent << 52));
  const double step = fraction + rounder / steps;
  const Logarithm& nearest =
      logarithms[static_cast<std::int32_t>(std::bit_cast<std::int64_t>(step)) - first_logarithm];
  const double r = (fraction - (step - rounder / steps)) * nearest.inverse;
  const double square = r * r;
  const double series =
      (r * (1.0 / 3) - 0.5) + square * ((r * 0.2 - 0.25) + square * (r * (1.0 / 7) - 1.0 / 6));
  return {static_cast<double>(twos + exponent), (nearest.value + r) + square * series};
}

}  // namespace

double exp(double x) {
  if (!(x > -746)) return x < 0 ? 0 : x;
  if (x > 710) return infinity;
  const double rounded = x * (steps * std::numbers::log2e) + rounder;
  const auto step = static_cast<std::int32_t>(std::bit_cast<std::int64_t>(rounded));
  const double whole = rounded - rounder;
  const double r = (x - whole * (ln2_high / steps)) - whole * (ln2_low / steps);
  const double square = r * r;
  const double series =
      r + square * ((0.5 + r * (1.0 / 6)) + square * (1.0 / 24 + r * (1.0 / 120)));
  const double power = powers_of_two[step & (steps - 1)];
  const int twos = step >> std::countr_zero(unsigned{steps});
  // In two factors, because the whole power may not be a normal number.
  return (power + power * series) * power_of_two(twos >> 1) * power_of_two(twos - (twos >> 1));
}

double log(double x) {
  const auto [twos, rest] = log_parts(x);
  return twos * ln2_high + (rest + twos * ln2_low);
}

double log2(double x) {
  const auto [twos, rest] = log_parts(x);
  return twos + rest * std::numbers::log2e;
}

double log10(double x) {
  return log(x) / std::numbers::ln10;
}

double hypot(double x, double y) {
  return std::sqrt(x * x + y * y);
}

double cbrt(double x) {
  if (x == 0 || !std::isfinite(x)) return x;
  const double root = std::copysign(exp(log(std::abs(x)) / 3), x);
  return root + (x / (root * root) - root) / 3;
}

double pow(double base, double exponent) {
  return exponent == 0 || base == 1 ? 1 : exp(exponent * log(base));
}

Direction direction(double turns) {
  const double quarters = std::round(4 * turns);
  const double angle = (4 * turns - quarters) * (std::numbers::pi / 2);
  const double cos = factorial_series(-angle * angle, 0, 2, 16);
  const double sin = angle * factorial_series(-angle * angle, 1, 2, 17);
  const std::array<Direction, 4> turned{{{cos, sin}, {-sin, cos}, {-cos, -sin}, {sin, -cos}}};
  return turned[static_cast<std::int64_t>(quarters) & 3];
}

double atan2(double y, double x) {
  if (x == 0 && y == 0) return 0;
  const bool steep = std::abs(y) > std::abs(x);
  double slope = std::abs(steep ? x / y : y / x);
  // Halving the angle twice makes the series short.
  for (int i = 0; i < 2; ++i) slope /= 1 + std::sqrt(1 + slope * slope);
  double angle = 4 * slope * odd_series(-slope * slope);
  if (steep) angle = std::numbers::pi / 2 - angle;
  return std::copysign(x < 0 ? std::numbers::pi - angle : angle, y);
}

}  // namespace isopleth::math
