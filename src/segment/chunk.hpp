#pragma once

#include "image/driver.hpp"
#include "isopleth/model.hpp"
#include "segment/tally.hpp"
#include "summary/summary.hpp"

namespace isopleth {

/// The piece of a large image that one task of a cluster holds.
struct Chunk {
  /// The core, and around it in y and x a border as far as the image reaches.
  ImageView pixels;
  /// The coordinates of the first of them in the image.
  Shape first;
  /// The pixels that this chunk answers for, in the image's coordinates.
  Region core;
  Shape image;
};

/// The border that a chunk needs for `summarize_chunk`.
int summary_border(const Preparation& preparation, const SummaryPlan& plan);
/// With this border, the labels of a chunk's pixels are right in its core.
int label_border(const Model& model);

/// The summaries of all chunks merge into that of the image, however it is cut.
Summary summarize_chunk(const Chunk& chunk, const Preparation& preparation, const SummaryPlan& plan,
                        const Execution& execution);

/// Counts the core's `labels`, and its pixels' squared distances from their centers.
Tally tally_chunk(const Chunk& chunk, const Model& model, const ImageView& labels,
                  const Execution& execution);

}  // namespace isopleth
