#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "isopleth/malaria.hpp"
#include "report/smear_report.hpp"
#include "workflow/loader.hpp"
#include "workflow/outputs.hpp"

namespace isopleth {

/// What `malaria` does to its files.
struct MalariaJob {
  MalariaOptions options;
  InputOptions reading;
  /// A folder, the report, or for one input its labels.
  std::string output;
  std::string csv;
};

/// Examines smears, writes the pictures of each, and at last the report on all of them.
class SmearBatch {
 public:
  /// Checks the options and the outputs' names, and reads the mask.
  SmearBatch(MalariaJob job, const std::vector<Input>& inputs);

  /// From any thread, once for each input. A failure is thrown, and also kept for the report.
  const SmearRecord& run(std::size_t input, const Execution& execution,
                         std::vector<std::string>& notices);

  InfectionCount total() const { return total_count(records_); }

  /// Writes the report and the table of cells, unless every input failed, and returns their paths.
  std::vector<std::filesystem::path> finish() const;

 private:
  void examine(std::size_t input, const Execution& execution, std::vector<std::string>& notices);

  MalariaJob job_;
  const std::vector<Input>& inputs_;
  OutputPlan plan_;
  std::filesystem::path report_;
  ProtectedFiles protected_;
  Loader loader_;
  std::vector<SmearRecord> records_;
};

}  // namespace isopleth
