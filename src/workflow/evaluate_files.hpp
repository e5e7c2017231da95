#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "isopleth/evaluate.hpp"
#include "workflow/loader.hpp"
#include "workflow/pairing.hpp"

namespace isopleth {

/// What `evaluate` does to each of its files.
struct EvaluateJob {
  EvaluateOptions options;
  InputOptions reading;
  /// Files or folders.
  std::vector<std::string> images;
  std::vector<std::string> truths;
  std::string csv;
};

class FileEvaluator {
 public:
  /// Checks the options, and pairs the files.
  FileEvaluator(EvaluateJob job, const std::vector<Input>& inputs);

  const Pairing& images() const { return images_; }
  const Pairing& truths() const { return truths_; }

  /// From any thread, once for each input.
  const Evaluation& run(std::size_t input, const Execution& execution);

  /// Of the inputs that have run.
  Evaluation pooled() const;
  std::size_t scored() const;
  /// Writes the CSV, if the job has one.
  void finish() const;

 private:
  EvaluateJob job_;
  const std::vector<Input>& inputs_;
  Pairing images_;
  Pairing truths_;
  Loader loader_;
  std::vector<Evaluation> results_;
  /// Not a vector of bool, whose items threads could not set.
  std::vector<char> done_;
};

}  // namespace isopleth
