#pragma once

#include "isopleth/objects.hpp"
#include "workflow/job.hpp"

namespace isopleth {

struct CountedFile {
  std::filesystem::path labels;
  std::filesystem::path picture;
  /// Of lengths, as the table has it.
  std::string unit;
  /// Without labels and table.
  Objects result;
};

/// Gets the table in one or more parts, by label.
using TakeTable = std::function<void(const std::string& unit, const ObjectTable& rows)>;

/// How many inputs to count at once within the memory limit.
BatchShare share_threads_for_objects(const Job& job, int threads);

/// Finds and measures the objects of an input, and adds its labels and the picture of its outlines
/// to the task's outputs. A TIFF that would pass the memory limit is streamed. `strokes` may be
/// null.
CountedFile count_file(Task& task, const ObjectsOptions& options, const Input* strokes,
                       const TakeTable& take);

}  // namespace isopleth
