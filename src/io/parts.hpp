#pragma once

#include <functional>
#include <memory>

#include "image/tile.hpp"
#include "io/stored_image.hpp"
#include "isopleth/execution.hpp"

namespace isopleth {

using ReadBox = std::function<Image(const Box&)>;

/// What is known of a file's samples before any is decoded.
struct StoredHeader {
  std::string_view format;
  /// Before the orientation applies.
  Shape shape;
  PixelType type = PixelType::uint8;
  int channels = 1;
  bool has_mask = false;
  /// What is decoded at once: a tile, or a strip of whole rows.
  Shape block;
  bool tiled = false;
  SampleMeaning meaning;
  int orientation = 1;
  Geometry geometry;
  std::vector<std::string> notices;
  std::string_view label_extension = ".tif";
  bool lossy = false;
};

/// A file whose image is read a box at a time, by the rules of `read`. Throws FileError.
class FileParts {
 public:
  /// Null if the file's format or its axes need the whole image. No pixel is decoded.
  static std::shared_ptr<FileParts> open(const std::filesystem::path& path,
                                         const ReadOptions& options);
  virtual ~FileParts() = default;

  const StoredHeader& stored() const { return stored_; }
  Shape shape() const;
  /// The bytes of a pixel's stored samples.
  double pixel_size() const;
  /// About the most memory that `read` takes for the whole file.
  double whole_size() const;

  /// Gives the file its cache, and says in what tiles and order it is best read.
  Layout start(double cache_size);
  /// After `start`, for work of several passes. A format that is slow to decode does it once, now,
  /// into a temporary file on the disk of `output`.
  virtual void decode_ahead(const std::filesystem::path& /*output*/,
                            const Execution& /*execution*/) {}
  /// After `start`. Three equal channels are gray, so this reads on until it finds a color.
  void settle_channels(const Layout& layout, const Execution& execution);

  /// What `read` gives for the file, with an image of only one pixel.
  ImageFile header() const;
  /// A box of the upright image, without geometry. From any thread.
  Image read(const Box& box) const;

 protected:
  FileParts(std::filesystem::path path, ReadOptions options)
      : path_(std::move(path)), options_(std::move(options)) {}

  /// For `start`. Returns the shape of the blocks as they are cached.
  virtual Shape start_cache(double size) = 0;
  /// With their mask and nodata value, in stored rows and columns. From any thread.
  virtual Image read_samples(const Box& stored) const = 0;

  /// A format's constructor fills it.
  StoredHeader stored_;

 private:
  double rescaled_size() const;

  std::filesystem::path path_;
  ReadOptions options_;
  bool gray_as_rgb_ = false;
};

}  // namespace isopleth
