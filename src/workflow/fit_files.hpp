#pragma once

#include <string>
#include <vector>

#include "isopleth/segment.hpp"
#include "workflow/loader.hpp"

namespace isopleth {

struct FittedFiles {
  /// Nothing if no input could be used.
  std::optional<Model> model;
  /// For each input: why it was left out, or empty.
  std::vector<std::string> failures;
  std::vector<std::vector<std::string>> notices;
};

/// Fits one model to all the inputs that can be read, holding only one for each thread in memory.
FittedFiles fit_files(const std::vector<Input>& inputs, const Loader& loader,
                      const SegmentOptions& options);

}  // namespace isopleth
