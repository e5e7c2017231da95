#pragma once

#include <functional>
#include <vector>

#include "image/tile.hpp"
#include "isopleth/model.hpp"
#include "summary/summary.hpp"

namespace isopleth {

/// What the images of a study have in common.
struct ImageKind {
  int channels = 1;
  PixelType type = PixelType::uint8;
  /// The images differ in type, and `type` is the widest.
  bool mixed = false;

  bool operator==(const ImageKind&) const = default;
};

/// Throws Error if the two cannot be fitted together.
ImageKind common_kind(const ImageKind& kind, const Layout& image);

/// The images to fit, wherever they are: in memory, in files or on other machines.
struct Study {
  ImageKind kind;
  /// One pass: the merged summaries of all the images behind the preparation's filters.
  std::function<Summary(const Preparation&, const SummaryPlan&, const Execution&)> summarize;
};

/// A study of sources that are all at hand; at least one.
Study study_of(std::vector<SourcePtr> images);

/// Merges `summarize(i, execution)` of `count` images, several at a time. It may return nothing
/// for an image, but not for all.
Summary summarize_each(
    std::size_t count, const Execution& execution,
    const std::function<std::optional<Summary>(std::size_t, const Execution&)>& summarize);

}  // namespace isopleth
