#pragma once

// The C library's exp, log and the like round differently from one system to the next. These use
// only the operations that IEEE 754 rounds exactly, so they give the same bits everywhere.

namespace isopleth::math {

/// Each is within a few units in the last place.
double exp(double x);
double log(double x);
double log2(double x);
double log10(double x);
double cbrt(double x);
/// For values whose squares neither overflow nor vanish.
double hypot(double x, double y);
/// For a base of 0 or more. The error grows with the logarithm of the result.
double pow(double base, double exponent);

struct Direction {
  double cos;
  double sin;
};
/// The point on the unit circle after this share of a full turn.
Direction direction(double turns);
/// From -pi to pi.
double atan2(double y, double x);

}  // namespace isopleth::math
