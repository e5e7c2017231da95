#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "isopleth/sizes.hpp"
#include "workflow/batch_share.hpp"
#include "workflow/loader.hpp"
#include "workflow/outputs.hpp"

namespace isopleth {

/// What `segment` does to each of its files.
struct SegmentJob {
  SegmentOptions options;
  InputOptions reading;
  std::string model;
  std::string output;
  bool overlay = false;
  bool quantized = false;
  bool masks = false;
};

struct SegmentedFile {
  /// Without its images.
  Segmentation result;
  std::filesystem::path labels;
  /// Pictures, masks and the like.
  std::vector<std::filesystem::path> extras;
  std::vector<std::string> notices;
  std::optional<ClassSizes> sizes;
};

/// Segments files and writes their outputs: all of an input's, or none.
class FileSegmenter {
 public:
  /// Checks the options, and reads the mask and the model.
  FileSegmenter(SegmentJob job, const std::vector<Input>& inputs);

  BatchShare share(int threads) const;
  /// From any thread. A TIFF that would pass the memory limit is streamed.
  SegmentedFile run(std::size_t input, const Execution& execution) const;

 private:
  SegmentedFile run_as_memory_allows(std::size_t input, const Execution& execution) const;
  SegmentedFile run_in_memory(std::size_t input, const Execution& execution) const;
  SegmentedFile run_streamed(std::size_t input, const InputParts& parts,
                             const Execution& execution) const;

  SegmentJob job_;
  const std::vector<Input>& inputs_;
  std::optional<Model> model_;
  OutputPlan plan_;
  ProtectedFiles protected_;
  Loader loader_;
};

}  // namespace isopleth
