#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "isopleth/sizes.hpp"
#include "workflow/job.hpp"

namespace isopleth {

/// What `segment` does to each of its files.
struct SegmentPlan {
  SegmentOptions options;
  std::optional<Model> model;
  bool overlay = false;
  bool quantized = false;
  bool masks = false;
  /// For each input; empty without strokes.
  std::vector<Input> strokes;
};

struct SegmentedFile {
  /// Without its images.
  Segmentation result;
  std::filesystem::path labels;
  /// Pictures, masks and the like.
  std::vector<std::filesystem::path> extras;
  std::optional<ClassSizes> sizes;
};

BatchShare share_threads(const Job& job, const SegmentPlan& plan, int threads);

/// Adds the outputs to the task's. A TIFF that would pass the memory limit is streamed.
SegmentedFile segment_file(Task& task, const SegmentPlan& plan);

}  // namespace isopleth
