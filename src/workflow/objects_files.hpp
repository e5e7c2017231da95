#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "isopleth/objects.hpp"
#include "report/object_csv.hpp"
#include "workflow/loader.hpp"
#include "workflow/outputs.hpp"

namespace isopleth {

/// What `objects` does to each of its files.
struct ObjectsJob {
  ObjectsOptions options;
  InputOptions reading;
  /// In place of the files' own: one size, or one for each of (y, x) or (z, y, x).
  std::vector<double> spacing;
  std::string model;
  std::string output;
  /// One table for all inputs; without it, each gets its own.
  std::string csv;
};

struct CountedFile {
  /// Without its labels.
  Objects result;
  /// Of the table's lengths; empty if a spacing has none.
  std::string unit;
  std::filesystem::path labels;
  std::filesystem::path picture;
  std::filesystem::path table;
};

/// Finds the objects of files and writes their outputs: all of an input's, or none.
class FileObjectCounter {
 public:
  /// Checks the options, and reads the mask and the model.
  FileObjectCounter(ObjectsJob job, const std::vector<Input>& inputs);

  /// From any thread, once for each input.
  CountedFile run(std::size_t input, const Execution& execution);

  /// Writes the table of all inputs that were done, if one was asked for.
  void finish() const;

 private:
  ObjectsJob job_;
  const std::vector<Input>& inputs_;
  OutputPlan plan_;
  ProtectedFiles protected_;
  Loader loader_;
  std::vector<NamedObjectTable> tables_;
};

}  // namespace isopleth
