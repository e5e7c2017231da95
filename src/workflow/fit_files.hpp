#pragma once

#include <string>
#include <vector>

#include "isopleth/segment.hpp"
#include "report/class_csv.hpp"
#include "segment/strokes.hpp"
#include "workflow/job.hpp"

namespace isopleth {

inline constexpr TextKind class_table_kind = table_kind("input,label,center", ",size_unit");

struct FittedFiles {
  /// Nothing if no input could be used.
  std::optional<Model> model;
  /// For each input: why it was left out, or empty.
  std::vector<std::string> failures;
  std::vector<std::vector<std::string>> notices;
  /// On request: each input's classes by the model; none for one that was left out.
  std::vector<ClassRows> classes;
};

/// Fits one model to all the inputs that can be read, holding only one for each thread in memory.
/// `strokes` has those of each input, or is empty.
FittedFiles fit_files(const Job& job, const SegmentOptions& options, std::span<const Input> strokes,
                      bool count_classes);

/// An opened input with the strokes in that file. Throws Error if they do not lie on its grid.
PaintedImage open_painted(const Job& job, const OpenedFile& image, const Input& strokes,
                          const Execution& execution, std::vector<std::string>& notices);

}  // namespace isopleth
