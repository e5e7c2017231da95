#include "workflow/object_tables.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "image/driver.hpp"
#include "report/text.hpp"

namespace isopleth {

void ObjectTables::add(std::size_t index, const std::string& input, const std::string& unit,
                       const ObjectTable& table) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t offset = waiting_.size();
  const std::span<const std::byte> bytes = table.values.bytes();
  waiting_.append({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  parts_.emplace(index, Part{input,
                             unit,
                             {table.columns, {}, table.exact_labels},
                             offset,
                             table.values.shape().height});
}

void ObjectTables::drop(std::size_t index) {
  const std::scoped_lock lock(mutex_);
  parts_.erase(index);
}

std::string ObjectTables::text_of(const Part& part, std::int64_t first, std::int64_t end,
                                  const std::vector<std::string>& columns) const {
  const ObjectTable& table = part.table;
  std::vector<std::optional<std::size_t>> places;
  places.reserve(columns.size());
  for (const std::string& name : columns) places.push_back(table.find(name));
  std::vector<double> cells(table.columns.size());
  const std::size_t row_size = std::span(cells).size_bytes();
  const std::string bytes = waiting_.part(part.offset + first * row_size, (end - first) * row_size);
  CsvWriter csv;
  for (std::int64_t row = first; row < end; ++row) {
    std::memcpy(cells.data(), &bytes.at((row - first) * row_size), row_size);
    csv.text(part.input);
    const Label label = table.exact_labels.empty() ? Label(cells[0]) : table.exact_labels[row];
    if (label < INT64_MIN || label > UINT64_MAX) {
      csv.number(cells[0]);
    } else if (label < 0) {
      csv.number(static_cast<std::int64_t>(label));
    } else {
      csv.number(static_cast<std::uint64_t>(label));
    }
    for (const std::optional<std::size_t>& place : std::span(places).subspan(1))
      csv.number(place ? cells[*place] : NAN);
    csv.text(part.unit).end_row();
  }
  return csv.str();
}

void ObjectTables::write(StagedFile& csv, const Execution& execution) const {
  constexpr std::int64_t cells_per_task = 1 << 15;
  constexpr std::int64_t tasks_at_once = 16;
  std::vector<std::string> columns;
  std::set<std::string> seen;
  CsvWriter header;
  header.text("input");
  for (const auto& [index, part] : parts_) {
    for (const std::string& name : part.table.columns) {
      if (seen.insert(name).second) header.text(columns.emplace_back(name));
    }
  }
  csv.append(header.text("unit").end_row().str());

  const std::int64_t step = divide_up(cells_per_task, std::ssize(columns));
  for (const auto& entry : parts_) {
    const Part& part = entry.second;
    for (std::int64_t first = 0; first < part.rows; first += step * tasks_at_once) {
      std::vector<std::string> texts(std::min(divide_up(part.rows - first, step), tasks_at_once));
      run_tasks(std::ssize(texts), worker_count(execution.threads, std::ssize(texts)),
                [&](std::int64_t task, int) {
                  const std::int64_t row = first + task * step;
                  texts[task] = text_of(part, row, std::min(row + step, part.rows), columns);
                });
      for (const std::string& text : texts) csv.append(text);
    }
  }
}

}  // namespace isopleth
