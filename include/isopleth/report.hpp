#pragma once

#include <span>
#include <string>
#include <vector>

#include "isopleth/compare.hpp"

namespace isopleth {

/// One row of a comparison's table: a method on one image, or its means over the images.
struct ComparisonRow {
  std::string method;
  /// Why the method took no image.
  std::string error;
  /// The images that it took.
  int images = 0;
  int runs = 0;
  double k = Scores::missing;
  double time = Scores::missing;
  double time_deviation = Scores::missing;
  Scores scores;
  /// Over the runs on one image; missing in a summary.
  Scores deviations;
};

ComparisonRow row_of(const Trial& trial);

/// Gathers what `compare` found on a set of images, as a CSV or as one HTML page that needs no
/// network. Part of `isopleth::io`. Different threads may add different images.
class ComparisonReport {
 public:
  /// The more images, the smaller their pictures, which keeps the page small.
  ComparisonReport(std::size_t images, CompareOptions options);

  void add_scores(std::size_t index, const std::string& name, std::span<const Trial> trials);
  /// The page needs these too, after the scores.
  void add_pictures(std::size_t index, const ImageView& image, const Geometry& geometry,
                    std::span<const ImageView> truths, std::span<const Trial> trials,
                    const Execution& execution = {});
  /// The page names the image as left out.
  void add_failure(std::size_t index, const std::string& name, const std::string& cause);

  bool has_truth() const;
  /// Each method's means over the images that it took.
  std::vector<ComparisonRow> summary() const;
  /// A row for each image and method.
  std::string csv() const;
  std::string html() const;

 private:
  struct Entry {
    std::string name;
    std::string failure;
    bool has_truth = false;
    std::vector<ComparisonRow> rows;
    std::string pictures;
  };

  CompareOptions options_;
  std::vector<Entry> entries_;
};

}  // namespace isopleth
