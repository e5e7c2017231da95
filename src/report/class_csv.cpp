#include "report/class_csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/text.hpp"

namespace isopleth {

std::string class_csv(std::span<const ClassRows> inputs) {
  std::size_t channels = 1;
  for (const ClassRows& rows : inputs) {
    if (!rows.centers.empty()) channels = std::max(channels, rows.centers[0].size());
  }
  CsvWriter csv;
  csv.text("input").text("label");
  for (std::size_t c = 0; c < channels; ++c)
    csv.text(channels == 1 ? "center" : fmt::format("center_{}", c));
  csv.text("pixels").text("share").text("size").text("size_unit").end_row();
  for (const auto& [input, centers, counts, sizes] : inputs) {
    const double pixels = std::accumulate(counts.begin(), counts.end(), 0.0);
    for (std::size_t j = 0; j < counts.size(); ++j) {
      csv.text(input).number(j + 1);
      for (std::size_t c = 0; c < channels; ++c)
        csv.number(c < centers[j].size() ? centers[j][c] : NAN);
      csv.number(counts[j]).number(static_cast<double>(counts[j]) / pixels);
      csv.number(sizes ? sizes->values[j] : NAN).text(sizes ? sizes->unit : "").end_row();
    }
  }
  return csv.str();
}

}  // namespace isopleth
