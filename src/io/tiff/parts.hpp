#pragma once

#include <memory>
#include <optional>

#include "io/tiff/block_cache.hpp"
#include "isopleth/execution.hpp"

namespace isopleth {

/// A TIFF whose image is read a box at a time, by the rules of `read`. Throws FileError.
class TiffParts {
 public:
  /// Null if the file is of another format, or if its axes need the whole image. No pixel is
  /// decoded.
  static std::shared_ptr<TiffParts> open(const std::filesystem::path& path,
                                         const ReadOptions& options);
  TiffParts(const std::filesystem::path& path, const ReadOptions& options);

  const TiffLayout& stored() const { return layout_; }
  Shape shape() const;
  /// The bytes of a pixel's stored samples.
  double pixel_size() const;
  /// About the most memory that `read` takes for the whole file.
  double whole_size() const;

  /// Gives the file its cache, and says in what tiles and order it is best read.
  Layout start(double cache_size);
  /// After `start`. Three equal channels are gray, so this reads on until it finds a color.
  void settle_channels(const Layout& layout, const Execution& execution);

  /// What `read` gives for the file, with an image of only one pixel.
  ImageFile header() const;
  /// A box of the upright image, without geometry. From any thread.
  Image read(const Box& box) const;

 private:
  double rescaled_size() const;
  Image read_samples(const Box& stored) const;

  InputFile file_;
  ReadOptions options_;
  TiffLayout layout_;
  std::unique_ptr<TiffBlockCache> cache_;
  bool gray_as_rgb_ = false;
};

}  // namespace isopleth
