#pragma once

#include <functional>
#include <vector>

#include "image/tile.hpp"
#include "isopleth/model.hpp"
#include "segment/correction.hpp"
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

/// One pass over a study.
struct SummaryPass {
  Preparation preparation;
  SummaryPlan plan;
  /// Of the image with this index, which it may have to measure first. Callable from any thread.
  std::function<Correction(std::size_t, const StudyImage&, const Execution&)> correction_of;
};

/// The images to fit, wherever they are: in memory, in files or on other machines.
struct Study {
  ImageKind kind;
  std::size_t size = 1;
  /// The merged summaries of all the images, corrected and prepared.
  std::function<Summary(const SummaryPass&, const Execution&)> summarize;
};

/// The piece of a large image that one task of a cluster holds.
struct Chunk {
  /// The core, and around it a border as far as the image reaches.
  ImageView pixels;
  /// The coordinates of the first of them in the image.
  Shape first;
  /// The pixels that this chunk answers for, in the image's coordinates.
  Region core;
  Shape image;
};

/// An image whose pixels are at hand, or a chunk of one.
class LocalImage : public StudyImage {
 public:
  /// Reads the source anew in each pass.
  LocalImage(SourcePtr source, const std::optional<PerAxis>& spacing);
  /// Keeps its denoised pixels for later passes.
  LocalImage(const ImageView& view, const std::optional<PerAxis>& spacing);
  explicit LocalImage(const Chunk& chunk);

  /// In the whole image's coordinates.
  SourcePtr prepared(const Preparation& preparation, const Correction& correction,
                     const Execution& execution) const;
  /// Of a source in those coordinates, the part that this one answers for.
  SourcePtr core_of(SourcePtr whole) const;
  const Region& core() const { return core_; }

  LatticeSample sample(const Preparation& preparation, const Correction& correction,
                       const Lattice& lattice, const Execution& execution) const override;
  /// The summaries of all chunks merge into that of the image, however it is cut.
  Summary summarize(const Preparation& preparation, const Correction& correction,
                    const SummaryPlan& plan, const Execution& execution) const;
  Summary summarize(std::size_t index, const SummaryPass& pass, const Execution& execution) const {
    return summarize(pass.preparation, pass.correction_of(index, *this, execution), pass.plan,
                     execution);
  }

 private:
  SourcePtr source_;
  Region core_;
  bool keeps_denoised_ = false;
  mutable Image denoised_;
};

/// The border that a chunk needs for a pass that reads `beyond` its prepared pixels.
Position chunk_border(const Preparation& preparation, const Position& of_correction,
                      const Position& beyond);

/// At least one image. They must outlive the study.
Study study_of(std::span<const LocalImage> images);

/// Merges `summarize(i, execution)` of `count` images, several at a time. It may return nothing
/// for an image, but not for all.
Summary summarize_each(
    std::size_t count, const Execution& execution,
    const std::function<std::optional<Summary>(std::size_t, const Execution&)>& summarize);

}  // namespace isopleth
