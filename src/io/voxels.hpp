#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <string_view>

#include "io/atomic_file.hpp"
#include "io/compressed.hpp"
#include "io/input_file.hpp"
#include "io/text.hpp"
#include "isopleth/error.hpp"
#include "isopleth/image.hpp"

// Arrays of plain numbers after a header, as most formats of volumes have them.

namespace isopleth {

struct VoxelArray {
  PixelType type = PixelType::uint8;
  Shape shape;
  int channels = 1;
  /// The number of axes among x, y, z and time that run faster than the channels.
  int channel_place = 0;
  bool swapped = false;
  Packing packing = Packing::raw;
  /// Where the data starts in the file, and the bytes to skip there after unpacking.
  std::uint64_t offset = 0;
  std::uint64_t skip = 0;

  /// In floating point, where no claim of a header overflows.
  double byte_count() const;
  /// For raw values that are the last bytes of the file.
  void move_to_end(const InputFile& file);
};

/// The `channel_place` of a file with a whole volume for each channel.
inline constexpr int channels_last = 4;

Image read_voxels(const InputFile& file, VoxelArray array);
/// The same for numbers that are written out.
Image read_text_voxels(const InputFile& file, const VoxelArray& array);
/// The floats of 16 bits that were read as uint16.
Image floats_from_halves(const Image& halves);

/// A number in a header's text. Throws Error that names the field.
template <class T>
T header_number(std::string_view word, std::string_view field) {
  if (const std::optional<T> number = exact_number<T>(word)) return *number;
  throw Error(fmt::format("the file is corrupt: '{}' is no number for its {}", word, field));
}

/// The file that a detached header names. Throws Error for a list or a pattern of names.
std::filesystem::path named_data_file(const InputFile& header, std::string_view name);
/// `read(file)` for the data of a detached header. Errors name both files.
Image with_data_file(const std::filesystem::path& path,
                     const std::function<Image(const InputFile&)>& read);

/// ITK converts the units of NIfTI to millimeters but ignores those of NRRD and MetaImage, so only
/// millimeters put them in one place.
Geometry for_itk_readers(Geometry geometry);

struct VoxelEncoding {
  /// Each channel as a whole, instead of the channels of a voxel side by side.
  bool planar = false;
  Packing packing = Packing::raw;
  int threads = 0;
};

/// Appends `header` and the values in native byte order; the packing covers both.
void write_voxels(StagedFile& file, std::string_view header, const ImageView& image,
                  const VoxelEncoding& encoding);

}  // namespace isopleth
