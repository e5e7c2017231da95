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
double factorial_series(double x, int first, int step, int last) {
  double sum = 0;
  for (int n = last; n >= first; n -= step) sum = sum * x + inverse_factorials[n];
  return sum;
}

// The sum of x^i / (2 i + 1), which is that of both atanh and atan.
double odd_series(double x) {
  double sum = 0;
  for (int n = 23; n >= 1; n -= 2) sum = sum * x + 1.0 / n;
  return sum;
}

}  // namespace

double exp(double x) {
  if (!(x > -746)) return x < 0 ? 0 : x;
  if (x > 710) return infinity;
  const int twos = static_cast<int>(x * std::numbers::log2e + (x < 0 ? -0.5 : 0.5));
  const double rest = (x - twos * ln2_high) - twos * ln2_low;
  // In two factors, because the whole power may not be a normal number.
  const auto power = [](int n) { return std::bit_cast<double>(std::int64_t{n + 1023} << 52); };
  return factorial_series(rest, 0, 1, 13) * power(twos / 2) * power(twos - twos / 2);
}

double log(double x) {
  if (x == 0) return -infinity;
  if (!(x > 0)) return std::numeric_limits<double>::quiet_NaN();
  if (x == infinity) return x;
  int twos = 0;
  double fraction = std::frexp(x, &twos);
  if (fraction < std::numbers::sqrt2 / 2) {
    fraction *= 2;
    --twos;
  }
  const double ratio = (fraction - 1) / (fraction + 1);
  return twos * ln2_high + (2 * ratio * odd_series(ratio * ratio) + twos * ln2_low);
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
