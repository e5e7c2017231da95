#pragma once

#include <algorithm>
#include <limits>

namespace isopleth {

inline constexpr double unreachable = std::numeric_limits<double>::infinity();

/// For each row from `begin` up to `end`, calls `take(row, column, value)` with the first column
/// from `low` to `high` where `value(column, row)` is least. That column must not fall from one
/// row to the next, which the quadrangle inequality ensures. If `take` returns false, the rows
/// after that one may be skipped.
template <class Value, class Take>
void monotone_minima(int begin, int end, int low, int high, const Value& value, const Take& take) {
  while (begin < end) {
    const int row = (begin + end) / 2;
    double least = unreachable;
    int best = low;
    for (int column = low; column <= high; ++column) {
      const double here = value(column, row);
      best = here < least ? column : best;
      least = std::min(least, here);
    }
    if (!take(row, best, least)) {
      end = row;
      high = best;
      continue;
    }
    if (begin < row) monotone_minima(begin, row, low, best, value, take);
    begin = row + 1;
    low = best;
  }
}

}  // namespace isopleth
