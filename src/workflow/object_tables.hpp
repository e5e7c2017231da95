#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "isopleth/measure.hpp"
#include "workflow/outputs.hpp"

namespace isopleth {

inline constexpr TextKind object_table_kind = table_kind("input,label,", ",unit");

/// What the column `unit` says of lengths in this geometry.
inline std::string unit_of_lengths(const Geometry& geometry) {
  return geometry.spacing ? geometry.unit : "pixel";
}

/// Gathers tables for one CSV. They wait in a temporary file, as a slide's can be larger than the
/// memory, and the columns are known only at the end. Any thread may use it.
class ObjectTables {
 public:
  /// The temporary file lies beside `csv`.
  explicit ObjectTables(std::filesystem::path csv) : waiting_(std::move(csv), Marked::yes) {}

  /// One input's rows may come in several parts.
  void add(std::size_t index, const std::string& input, const std::string& unit,
           const ObjectTable& table);
  void drop(std::size_t index);

  /// A row for each object, by index, with its input first and its unit last. The columns are those
  /// of all the tables; where one lacks a column, its cells are empty.
  void write(StagedFile& csv, const Execution& execution) const;

 private:
  struct Part {
    std::string input;
    std::string unit;
    /// Without its values.
    ObjectTable table;
    std::uint64_t offset = 0;
    std::int64_t rows = 0;
  };

  std::string text_of(const Part& part, std::int64_t first, std::int64_t end,
                      const std::vector<std::string>& columns) const;

  std::mutex mutex_;
  StagedFile waiting_;
  std::multimap<std::size_t, Part> parts_;
};

}  // namespace isopleth
