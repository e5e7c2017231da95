#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "isopleth/error.hpp"
#include "isopleth/io.hpp"

namespace isopleth {

using Numbers = std::vector<double>;

/// All values of an image, in order.
Numbers numbers_of(const Image& image);
inline Numbers mask_of(const Image& image) {
  return {image.mask().begin(), image.mask().end()};
}

/// Random bytes below `limit`.
Image random_bytes_image(PixelType type, const Shape& shape, int channels = 1, int limit = 256);
bool same_pixels(const Image& a, const Image& b);

/// `value` in `size` bytes, the lowest first.
std::string little(std::uint64_t value, int size);
/// EXIF data that holds an orientation alone.
std::string exif_with_orientation(int orientation);

/// A test with an empty folder, which also fails if anything is printed to stderr.
class FileTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  std::filesystem::path put(const std::string& name, const std::string& bytes) const;
  static std::string bytes_of(const std::filesystem::path& path);
  ImageFile read_bytes(const std::string& bytes, const ReadOptions& options = {}) const;
  /// Reading fails with an error that names the file and has `cause` in it.
  void expect_refused(const std::string& bytes, const std::string& cause,
                      const ReadOptions& options = {}) const;
  /// No shorter start of the file can be read, and no changed byte does worse than a FileError.
  void expect_damage_is_caught(const std::string& bytes) const;

  std::filesystem::path folder;
};

}  // namespace isopleth
