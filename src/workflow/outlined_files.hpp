#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "isopleth/execution.hpp"
#include "workflow/loader.hpp"
#include "workflow/outputs.hpp"

namespace isopleth {

/// Where a job that makes labels and an outlined picture reads and writes.
struct OutlinedJob {
  InputOptions reading;
  std::string output;
  bool no_picture = false;
};

OptionFields output_fields(OutlinedJob& job);

struct OutlinedFile {
  std::filesystem::path labels;
  /// Empty if none was wanted.
  std::filesystem::path picture;
  /// From reading and writing.
  std::vector<std::string> notices;
};

/// What `regions` and `extract` do to each file. It writes all of an input's outputs, or none.
class FileOutliner {
 public:
  using FindLabels = std::function<Image(const Image&, const Execution&)>;

  /// Reads the mask.
  FileOutliner(const OutlinedJob& job, const std::vector<Input>& inputs);

  /// From any thread.
  OutlinedFile run(std::size_t input, const FindLabels& find_labels,
                   const Execution& execution) const;

 private:
  bool with_picture_;
  const std::vector<Input>& inputs_;
  OutputPlan plan_;
  ProtectedFiles protected_;
  Loader loader_;
};

}  // namespace isopleth
