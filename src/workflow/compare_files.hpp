#pragma once

#include <string>
#include <vector>

#include "isopleth/compare.hpp"
#include "isopleth/report.hpp"
#include "workflow/loader.hpp"
#include "workflow/outputs.hpp"
#include "workflow/pairing.hpp"

namespace isopleth {

/// What `compare` does with its files.
struct CompareJob {
  CompareOptions options;
  InputOptions reading;
  /// Files or folders.
  std::vector<std::string> truths;
  std::string report;
  std::string csv;
};

struct ComparedFile {
  /// Without their labels.
  std::vector<Trial> trials;
  std::vector<std::string> notices;
};

class FileComparer {
 public:
  /// Checks the options and the outputs' names, and pairs the files.
  FileComparer(CompareJob job, const std::vector<Input>& inputs);

  const Pairing& truths() const { return truths_; }

  /// From any thread, once for each input.
  ComparedFile run(std::size_t input, const Execution& execution);

  const ComparisonReport& report() const { return report_; }
  /// Writes the report and the CSV, both or neither, unless all inputs failed. Returns their names.
  std::vector<std::string> finish() const;

 private:
  CompareJob job_;
  const std::vector<Input>& inputs_;
  Pairing truths_;
  Loader loader_;
  ComparisonReport report_;
};

}  // namespace isopleth
