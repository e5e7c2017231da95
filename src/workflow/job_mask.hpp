#pragma once

#include <memory>
#include <mutex>

#include "image/tile.hpp"
#include "isopleth/io.hpp"

namespace isopleth {

class TiffParts;

/// The mask that all the inputs of a job share. A large TIFF is read whole only for an input that
/// is. Any thread may use it.
class JobMask {
 public:
  /// `page` applies if the file has several. Throws FileError.
  JobMask(std::filesystem::path path, std::optional<int> page);

  const Shape& shape() const { return shape_; }
  const Geometry& geometry() const { return geometry_; }
  const std::vector<std::string>& notices() const { return notices_; }

  /// One byte for each pixel.
  const Image& whole() const;
  /// The file for one input to read in parts, or null if it is held whole.
  std::shared_ptr<TiffParts> open() const;
  /// One byte for each pixel of a box of an input, from what `open` gave.
  Image part(Box box, const TiffParts* opened) const;

 private:
  void read_header();

  std::filesystem::path path_;
  ReadOptions options_{.labels = true};
  Shape shape_;
  Geometry geometry_;
  std::vector<std::string> notices_;
  bool large_ = false;
  mutable std::mutex mutex_;
  mutable Image whole_;
};

}  // namespace isopleth
