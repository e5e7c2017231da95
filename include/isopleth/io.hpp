#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isopleth/image.hpp"

namespace isopleth {

/// The size of a pixel, as a user gives it.
struct Spacing {
  /// One for all axes, or (y, x), or (z, y, x). Without any, the file's own size holds.
  std::vector<double> sizes;
  /// Such as "um"; empty if there is none.
  std::string unit = {};
};

/// From a text such as "0.65um" or "2,0.5,0.5mm". Throws OptionError.
Spacing parse_spacing(std::string_view text);

/// Replaces the pixel size of an image of this shape, which keeps its place on a map or in a
/// scanner. Throws Error if a volume gets only (y, x).
void set_spacing(Geometry& geometry, const Shape& shape, const Spacing& spacing);

/// Throws OptionError unless `axes` is empty or can be `ReadOptions::axes`.
void check_axes(std::string_view axes);

struct ReadOptions {
  /// The file holds labels, a mask or ground truth: a palette gives its indices, not its colors,
  /// and a lossy file must be nearly black and white.
  bool labels = false;
  /// One page of a multi-page file, from 0. By default pages of one size make a volume.
  std::optional<std::int64_t> page = {};
  /// The most threads to decode with; 0 takes one for each core.
  int threads = 0;
  /// The UID of the series to read from a DICOM folder that holds several.
  std::string series = {};
  /// A letter of "tzyxc" for each of the file's axes, in its order, where it is silent or wrong.
  /// With "c" every channel is data, alpha too.
  std::string axes = {};
  Spacing spacing = {};
  /// The variable to read from a netCDF file that holds several.
  std::string variable = {};
};

struct ImageFile {
  Image image;
  /// The format found in the content, such as "png".
  std::string format;
  /// The extension of a label format that keeps this image's shape and geometry, such as ".tif".
  std::string label_extension;
  /// What was done to the values that a user might not expect.
  std::vector<std::string> notices;
};

/// Reads an image, a volume or the folder of a DICOM series, with values in their stored type.
/// Throws FileError.
ImageFile read(const std::filesystem::path& path, const ReadOptions& options = {});

/// `other`, to be used pixel for pixel with `image`: flipped, transposed or enlarged if their
/// geometries say so. One frame serves all frames. Throws an Error that names `other_name` if it is
/// on another grid.
Image on_grid_of(const Image& image, const Image& other, std::string_view other_name = "the other");

/// Reads files, or one folder's images, as the slices of a volume. Those of a folder, and a list in
/// alphabetical order, are taken in natural order: z2 before z10. If the axes start with "t", the
/// files are time points. Throws FileError.
ImageFile read_volume(const std::vector<std::filesystem::path>& slices,
                      const ReadOptions& options = {});

struct WriteOptions {
  /// The values are labels: a PNG or a GeoTIFF gets a palette, so the file is both viewable and
  /// exact.
  bool labels = false;
  /// The most threads to encode with; 0 takes one for each core. The bytes do not depend on it.
  int threads = 0;
};

/// Writes the whole file or nothing, in the format that the extension names. Throws FileError,
/// also when the format cannot hold the values exactly. The view's mask is not written.
void write(const std::filesystem::path& path, const ImageView& image, const Geometry& geometry = {},
           const WriteOptions& options = {});

/// Compressed DICOM is decoded by the program isopleth-dicom. It is looked for beside the running
/// program, then in this folder, then in PATH. The text must stay valid.
void set_program_folder(const char* folder) noexcept;

// The CMake target isopleth::io defines this as the folder in which it was installed.
#ifdef ISOPLETH_PROGRAM_FOLDER
inline const bool program_folder_is_set = (set_program_folder(ISOPLETH_PROGRAM_FOLDER), true);
#endif

}  // namespace isopleth
