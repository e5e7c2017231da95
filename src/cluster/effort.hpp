#pragma once

#include <cstddef>
#include <functional>

#include "isopleth/execution.hpp"

namespace isopleth {

/// Counts the work of a fit, in steps of about one arithmetic operation, so that a long fit
/// reports progress, can be stopped and uses threads, while a short one pays for none of that.
class Effort {
 public:
  explicit Effort(const Execution& execution) : execution_(execution) {}

  void add(double steps);

  /// Calls `work(first, last)` on ranges that cover `items` items of `steps_each` steps.
  void share_out(std::size_t items, double steps_each,
                 const std::function<void(std::size_t first, std::size_t last)>& work);

 private:
  const Execution& execution_;
  double done_ = 0;
  double reported_ = 0;
};

}  // namespace isopleth
