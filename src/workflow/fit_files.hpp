#pragma once

#include <string>
#include <vector>

#include "isopleth/segment.hpp"
#include "workflow/job.hpp"

namespace isopleth {

struct FittedFiles {
  /// Nothing if no input could be used.
  std::optional<Model> model;
  /// For each input: why it was left out, or empty.
  std::vector<std::string> failures;
  std::vector<std::vector<std::string>> notices;
};

/// Fits one model to all the inputs that can be read, holding only one for each thread in memory.
FittedFiles fit_files(const Job& job, const SegmentOptions& options);

}  // namespace isopleth
