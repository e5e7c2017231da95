#include "io/voxels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "image/affine.hpp"
#include "image/copy.hpp"
#include "image/pixel_type.hpp"
#include "image/tile.hpp"
#include "io/bytes.hpp"
#include "io/limits.hpp"
#include "io/resolution.hpp"
#include "io/stored_image.hpp"

namespace isopleth {
namespace {

Strides voxel_strides(const VoxelArray& array) {
  Strides strides;
  const std::pair<std::ptrdiff_t*, std::int64_t> axes[] = {{&strides.x, array.shape.width},
                                                           {&strides.y, array.shape.height},
                                                           {&strides.z, array.shape.depth},
                                                           {&strides.frame, array.shape.frames}};
  std::ptrdiff_t step = size_of(array.type);
  for (int place = 0; place <= channels_last; ++place) {
    if (place == array.channel_place) strides.channel = std::exchange(step, step * array.channels);
    if (place < channels_last) *axes[place].first = std::exchange(step, step * axes[place].second);
  }
  return strides;
}

void copy_voxels(const void* values, const VoxelArray& array, Image& image) {
  copy_pixels(values, voxel_strides(array), image.bytes().data(), image.view().strides,
              image.shape(), image.channels(), size_of(image.type()));
}

// The skipped bytes and the values.
void unpack_voxels(const InputFile& file, const VoxelArray& array, std::span<std::byte> to) {
  if (array.packing == Packing::raw) {
    if (file.read_at(array.offset, to.data(), to.size()) != std::ssize(to)) throw_truncated();
    return;
  }
  const std::size_t size = file.size() - array.offset;
  check_fits_memory(static_cast<double>(size) + to.size(), array.shape);
  const std::shared_ptr<std::byte> packed = allocate_buffer(size);
  if (file.read_at(array.offset, packed.get(), size) != static_cast<std::int64_t>(size)) {
    throw_truncated();
  }
  const auto unpack = array.packing == Packing::bzip2 ? bunzip2 : gunzip;
  unpack({reinterpret_cast<const char*>(packed.get()), size}, to);
}

// The bytes that a gzip file says follow the first `size`, as tags follow the voxels of an MGZ.
// With room for them the fast decoder does it all.
std::size_t gzip_tail_size(const InputFile& file, std::size_t size) {
  constexpr std::uint32_t longest_tail = 1 << 20;
  const std::uint32_t tail = number_at(file.part(file.size() - 4, 4), 0, 4) - size;
  return tail <= longest_tail ? tail : 0;
}

// Rows of one plane, or a part of an image's planes.
struct VoxelPiece {
  const std::byte* first;
  Shape shape;
};

std::vector<VoxelPiece> cut_into_voxel_pieces(const ImageView& image, bool planar) {
  constexpr std::int64_t piece_size = 1 << 18;
  const auto [frames, depth, height, width] = image.shape;
  const std::int64_t row_size = width * (planar ? 1 : image.channels) * size_of(image.type);
  const std::int64_t rows = piece_size / row_size + 1;
  const std::int64_t planes = std::max<std::int64_t>(rows / height, 1);
  const Strides& strides = image.strides;
  std::vector<VoxelPiece> pieces;
  for (std::int64_t volume = 0; volume < frames * (planar ? image.channels : 1); ++volume) {
    const std::byte* start = static_cast<const std::byte*>(image.data) +
                             volume / frames * strides.channel + volume % frames * strides.frame;
    for (std::int64_t z = 0; z < depth; z += planes) {
      for (std::int64_t y = 0; y < height; y += rows) {
        pieces.push_back({start + z * strides.z + y * strides.y,
                          {1, std::min(planes, depth - z), std::min(rows, height - y), width}});
      }
    }
  }
  return pieces;
}

}  // namespace

double VoxelArray::byte_count() const {
  return static_cast<double>(shape.frames) * shape.depth * shape.height * shape.width * channels *
         size_of(type);
}

void VoxelArray::move_to_end(const InputFile& file) {
  skip = std::clamp<double>(file.size() - byte_count() - offset, 0, file.size());
}

std::filesystem::path named_data_file(const InputFile& header, std::string_view name) {
  const auto words = split_at(name, " \t");
  if (words.empty()) throw Error("the file is truncated or corrupt: it names no data file");
  if (words[0] == "LIST" || (words.size() >= 4 && words[0].find('%') != words[0].npos))
    throw Error("its data is spread over several files; save it as one");
  return header.path().parent_path() / name;
}

Image with_data_file(const std::filesystem::path& path,
                     const std::function<Image(const InputFile&)>& read) {
  try {
    return read(InputFile(path));
  } catch (const FileError& error) {
    throw Error(fmt::format("its data file {}", error.what()));
  } catch (const Error& error) {
    throw Error(fmt::format("its data file {}: {}", path.string(), error.what()));
  }
}

Image read_voxels(const InputFile& file, VoxelArray array) {
  const bool raw = array.packing == Packing::raw;
  const double unpacked = array.byte_count() + array.skip;
  const double expansion = raw                               ? 1
                           : array.packing == Packing::bzip2 ? bzip2_expansion
                                                             : deflate_expansion;
  check_fits_file(array.offset + unpacked / expansion, file.size(), array.shape);
  if (raw) array.offset += std::exchange(array.skip, 0);
  Image image = allocate_claimed(array.type, array.shape, array.channels);
  if (array.skip == 0 && (array.channels == 1 || array.channel_place == 0)) {
    unpack_voxels(file, array, image.bytes());
  } else {
    check_fits_memory(unpacked + array.byte_count(), array.shape);
    std::size_t size = array.skip + image.bytes().size();
    if (array.packing == Packing::gzip) size += gzip_tail_size(file, size);
    const std::shared_ptr<std::byte> buffer = allocate_buffer(size);
    unpack_voxels(file, array, {buffer.get(), size});
    copy_voxels(buffer.get() + array.skip, array, image);
  }
  if (array.swapped) {
    visit_type(image.type(), [&]<class T>(T) {
      for (T& value : image.values<T>()) value = with_bytes_swapped(value);
    });
  }
  return image;
}

Image read_text_voxels(const InputFile& file, const VoxelArray& array) {
  check_fits_file(array.byte_count() / size_of(array.type) + array.offset + array.skip, file.size(),
                  array.shape);
  Image values = allocate_claimed(array.type, array.shape, array.channels);
  const std::string text = file.contents();
  std::size_t next = array.offset + array.skip;
  constexpr std::string_view separators = " \t\n\r\v\f,";
  visit_type(array.type, [&]<class T>(T) {
    for (T& value : values.values<T>()) {
      const std::size_t start = text.find_first_not_of(separators, next);
      if (start == std::string::npos) throw_truncated();
      next = text.find_first_of(separators, start);
      const std::optional<T> number =
          exact_number<T>(std::string_view(text).substr(start, next - start));
      if (!number) {
        throw Error(
            fmt::format("the file is corrupt: no {} at byte {}", name_of(array.type), start));
      }
      value = *number;
    }
  });
  // Decimal commas, or wrong sizes, would shift the values without a word.
  const std::size_t rest = std::min(text.find_first_not_of(separators, next), text.size());
  if (leading_number(std::string_view(text).substr(rest)))
    throw Error("the file is corrupt: it has more numbers than its sizes say");
  Image image = allocate_claimed(array.type, array.shape, array.channels);
  copy_voxels(values.bytes().data(), array, image);
  return image;
}

Image floats_from_halves(const Image& halves) {
  Image image = image_like(halves, PixelType::float32, halves.channels());
  std::ranges::transform(halves.values<std::uint16_t>(), image.values<float>().begin(),
                         [](std::uint16_t half) { return float_from_half(half); });
  return image;
}

Geometry for_itk_readers(Geometry geometry) {
  const std::optional<double> scale = millimeters_per_unit(geometry);
  if (!geometry.nifti || !geometry.spacing || !scale) return geometry;
  if (geometry.affine) geometry.affine = scale_world(*geometry.affine, {*scale, *scale, *scale});
  for (double& step : *geometry.spacing) step *= *scale;
  geometry.unit = "mm";
  return geometry;
}

void write_voxels(StagedFile& file, std::string_view header, const ImageView& image,
                  const VoxelEncoding& encoding) {
  const std::vector<VoxelPiece> pieces = cut_into_voxel_pieces(image, encoding.planar);
  const int channels = encoding.planar ? 1 : image.channels;
  const std::size_t size = size_of(image.type);
  append_pieces(file, pieces.size(), encoding.packing, encoding.threads, [&](std::int64_t index) {
    const auto& [first, shape] = pieces[index];
    std::vector<std::uint8_t> bytes;
    if (index == 0) bytes.assign(header.begin(), header.end());
    const std::size_t start = bytes.size();
    bytes.resize(start + shape.pixels() * channels * size);
    copy_pixels(first, image.strides, &bytes[start], Strides::dense(shape, channels, size), shape,
                channels, size);
    if (image.type == PixelType::boolean) {
      for (std::uint8_t& value : std::span(bytes).subspan(start)) value = value != 0;
    }
    return bytes;
  });
}

}  // namespace isopleth
