#pragma once

#include <span>
#include <string>
#include <vector>

#include "isopleth/evaluate.hpp"
#include "isopleth/segment.hpp"

namespace isopleth {

struct CompareOptions {
  /// All of them if empty.
  std::vector<std::string> methods;
  /// How often a method with a random start runs, with seeds from `segment.seed` up.
  int runs = 10;
  /// For all methods; `k` and `init` go only to those that take them. Its method and centers must
  /// be empty. Its execution and that of `evaluate` are not used.
  SegmentOptions segment;
  EvaluateOptions evaluate;

  Execution execution;
};

/// How one method did on one image.
struct Trial {
  std::string method;
  /// Why the method could not take the image; if so, all that follows is empty.
  std::string error;
  /// The first run's.
  Segmentation segmentation;

  int runs = 0;
  /// The means over the runs, and their sample standard deviations. Times are in seconds, from
  /// pixels to labels. Scores of single classes are pooled over the runs.
  Evaluation scores;
  Scores deviations;
  double time = Scores::missing;
  double time_deviation = Scores::missing;
};

/// Segments an image with several methods, and scores each against the image and the truths.
/// Throws OptionError, or Error if a truth does not suit the image.
std::vector<Trial> compare(const ImageView& image, std::span<const ImageView> truths = {},
                           const CompareOptions& options = {});

}  // namespace isopleth
