#pragma once

#include <string>

#include "io/atomic_file.hpp"
#include "io/input_file.hpp"
#include "io/stored_image.hpp"
#include "isopleth/error.hpp"

// The functions that the format table names. They throw Error with the cause alone; the table's
// callers add the path.

namespace isopleth {

/// Gives the errors of a codec their path.
template <class Function>
auto naming_file(const std::filesystem::path& path, Function function) {
  try {
    return function();
  } catch (const FileError&) {
    throw;
  } catch (const Error& error) {
    throw FileError(path, error.what());
  } catch (const std::bad_alloc&) {
    throw FileError(path, "there is not enough memory for this image",
                    make_error_code(std::errc::not_enough_memory));
  }
}

/// True if the name ends, in any case, with the lower-case `extension`.
bool has_extension(const std::filesystem::path& path, std::string_view extension);

bool has_ome_extension(const std::filesystem::path& path);
bool has_dicom_extension(const std::filesystem::path& path);

/// The name of the first format whose signature the file starts with; empty if there is none.
std::string_view format_by_signature(const InputFile& file);

/// The bytes before "DICM", which may be anything, even a TIFF header.
inline constexpr std::size_t dicom_preamble = 128;
bool is_dicom(const InputFile& file);

/// The name of a type in the formats that take C's for floats, and write booleans as bytes.
inline std::string_view c_type_name(PixelType type) {
  if (type == PixelType::boolean) return "uint8";
  if (type == PixelType::float32) return "float";
  return type == PixelType::float64 ? "double" : name_of(type);
}

inline constexpr std::string_view npy_signature = "\x93NUMPY";

/// For formats that no signature tells apart. `head` is the file's first kilobyte, after gunzip.
bool is_analyze(std::string_view head);
bool is_metaimage(std::string_view head);
bool is_mgh(std::string_view head);
bool is_mrc(std::string_view head);
bool is_npy_image(std::string_view head);

StoredImage decode_bmp(const InputFile& file, const ReadOptions& options);
StoredImage decode_dicom(const InputFile& file, const ReadOptions& options);
StoredImage decode_gif(const InputFile& file, const ReadOptions& options);
StoredImage decode_jpeg(const InputFile& file, const ReadOptions& options);
StoredImage decode_metaimage(const InputFile& file, const ReadOptions& options);
StoredImage decode_mgh(const InputFile& file, const ReadOptions& options);
StoredImage decode_mrc(const InputFile& file, const ReadOptions& options);
StoredImage decode_nifti(const InputFile& file, const ReadOptions& options);
StoredImage decode_npy(const InputFile& file, const ReadOptions& options);
StoredImage decode_nrrd(const InputFile& file, const ReadOptions& options);
StoredImage decode_png(const InputFile& file, const ReadOptions& options);
StoredImage decode_pnm(const InputFile& file, const ReadOptions& options);
StoredImage decode_tiff(const InputFile& file, const ReadOptions& options);
StoredImage decode_webp(const InputFile& file, const ReadOptions& options);

class FileParts;
/// Null if the axes need the whole image.
std::shared_ptr<FileParts> open_tiff_parts(const std::filesystem::path& path,
                                           const ReadOptions& options);

/// The file that holds the voxels of a header.
std::filesystem::path metaimage_voxel_path(const InputFile& file);
std::filesystem::path nifti_voxel_path(std::filesystem::path header);
std::filesystem::path nrrd_voxel_path(const InputFile& file);

/// What keeps such pixels out of the format, such as "a volume"; empty if nothing does.
std::string ome_obstacle(const Shape& shape, PixelType type, int channels);
std::string png_obstacle(const Shape& shape, PixelType type, int channels);
std::string tiff_obstacle(const Shape& shape, PixelType type, int channels);

/// For values in native byte order and gzip. `keys` are whole lines.
std::string nrrd_header(const ImageView& image, const Geometry& geometry, bool marked,
                        std::string_view keys = {});

/// With its length and CRC.
std::string png_chunk(std::string_view type, std::string_view data);

void encode_metaimage(StagedFile& file, const ImageView& image, const Geometry& geometry,
                      const WriteOptions& options);
void encode_nifti(StagedFile& file, const ImageView& image, const Geometry& geometry,
                  const WriteOptions& options);
void encode_nrrd(StagedFile& file, const ImageView& image, const Geometry& geometry,
                 const WriteOptions& options);
void encode_png(StagedFile& file, const ImageView& image, const Geometry& geometry,
                const WriteOptions& options);
void encode_tiff(StagedFile& file, const ImageView& image, const Geometry& geometry,
                 const WriteOptions& options);

}  // namespace isopleth
