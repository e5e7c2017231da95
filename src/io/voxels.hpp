#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "io/atomic_file.hpp"
#include "io/input_file.hpp"
#include "isopleth/image.hpp"

// Arrays of plain numbers after a header, as NIfTI and NRRD have them.

namespace isopleth {

struct VoxelArray {
  enum class Packing { raw, gzip, bzip2 };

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
};

/// The `channel_place` of a file with a whole volume for each channel.
inline constexpr int channels_last = 4;

Image read_voxels(const InputFile& file, VoxelArray array);

/// `read(file)` for the data of a detached header. Errors name both files.
Image with_data_file(const std::filesystem::path& path,
                     const std::function<Image(const InputFile&)>& read);

/// The image of values that are in memory, in the array's order of axes and native byte order.
Image arrange_voxels(const void* values, const VoxelArray& array);

struct VoxelEncoding {
  /// Each channel as a whole, instead of the channels of a voxel side by side.
  bool planar = false;
  bool gzip = false;
  int threads = 0;
};

/// Appends `header` and the values in native byte order; `gzip` covers both.
void write_voxels(StagedFile& file, std::string_view header, const ImageView& image,
                  const VoxelEncoding& encoding);

}  // namespace isopleth
