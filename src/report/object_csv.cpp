#include "report/object_csv.hpp"

#include <cmath>

#include "report/text.hpp"

namespace isopleth {

std::string objects_csv(std::span<const NamedObjectTable> tables) {
  ObjectTable all;
  for (const NamedObjectTable& each : tables) {
    for (const std::string& name : each.table.columns) {
      if (!all.find(name)) all.columns.push_back(name);
    }
  }
  CsvWriter csv;
  csv.text("input");
  for (const std::string& name : all.columns) csv.text(name);
  csv.text("unit").end_row();

  for (const auto& [input, unit, table] : tables) {
    std::vector<std::optional<std::size_t>> places;
    places.reserve(all.columns.size());
    for (const std::string& name : all.columns) places.push_back(table.find(name));
    const std::span<const double> values = table.values.values<double>();
    for (std::size_t first = 0; first < values.size(); first += table.columns.size()) {
      csv.text(input);
      for (const std::optional<std::size_t>& place : places)
        csv.number(place ? values[first + *place] : NAN);
      csv.text(unit).end_row();
    }
  }
  return csv.str();
}

}  // namespace isopleth
