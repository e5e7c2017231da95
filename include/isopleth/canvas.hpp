#pragma once

#include <cstddef>
#include <memory>

#include "isopleth/segment.hpp"

namespace isopleth {

/// An image that is being painted on. It keeps the image's features, so that each new set of
/// strokes is quick.
class Canvas {
 public:
  static constexpr std::size_t default_memory = std::size_t{1} << 30;

  /// The image must outlive the canvas, and must not change. The options' `strokes` and `execution`
  /// are not used. Features of more than `memory` bytes are computed anew in each call, in tiles.
  /// Throws OptionError for options that do not go with strokes.
  explicit Canvas(const ImageView& image, SegmentOptions options = {},
                  std::size_t memory = default_memory);

  /// What `isopleth::segment` gives with all these strokes. Calls from several threads take turns,
  /// and one that throws leaves the canvas usable.
  Segmentation segment(const ImageView& strokes, const Execution& execution = {});

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace isopleth
