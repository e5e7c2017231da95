#pragma once

#include <span>

namespace isopleth {

/// A sum that does not depend on the order or grouping of its terms.
///
/// Each term is cut into digits of 40 bits at fixed places, and the two highest places that any
/// term reaches are summed exactly. A term above 1e288 makes the sum infinite.
class SteadySum {
 public:
  /// At most a million at once.
  void add(std::span<const double> values);
  void add(const SteadySum& other);
  double value() const;

 private:
  __extension__ using Int128 = __int128;
  static constexpr int lowest_place = -25;

  int place_ = lowest_place;
  bool infinite_ = false;
  Int128 high_ = 0;
  Int128 low_ = 0;
};

}  // namespace isopleth
