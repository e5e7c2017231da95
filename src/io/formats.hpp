#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/atomic_file.hpp"
#include "isopleth/io.hpp"

namespace isopleth {

/// True if the name ends, in any case, as that of a format that can be read.
bool has_image_extension(const std::filesystem::path& path);
/// True for the names of other image formats, such as HEIC.
bool has_unread_image_extension(const std::filesystem::path& path);
/// How to make such files readable.
std::string conversion_advice(const std::filesystem::path& path);
/// True for the names of formats that beside other images are mostly previews, tables or mosaics.
bool is_companion(const std::filesystem::path& path);
/// Takes these out of a folder's images and names them, if there are others that we did not write.
std::vector<std::filesystem::path> take_companions(std::vector<std::filesystem::path>& images);
bool is_writable_extension(const std::filesystem::path& path);
bool is_tiff_extension(const std::filesystem::path& path);
bool is_zarr_extension(const std::filesystem::path& path);
/// Such an output can be written a tile at a time.
bool is_streamed_extension(const std::filesystem::path& path);
/// True for the names of formats that are never read in parts.
bool has_whole_image_extension(const std::filesystem::path& path);

/// True if there is such a file, and it starts as a format that can be read.
bool holds_image(const std::filesystem::path& path);
/// The other files that hold an image's pixels, or that reading it opens.
std::vector<std::filesystem::path> data_files_of(const std::filesystem::path& path);
/// By the file's content. Throws FileError if that is no image.
bool holds_tiff(const std::filesystem::path& path);

/// Throws the FileError that `write` would if the path's format cannot hold such pixels.
void check_writable(const std::filesystem::path& path, const Shape& shape, PixelType type,
                    int channels = 1);

/// What the path's format drops of the geometry, and which format keeps it; empty if nothing.
std::string lost_geometry_notice(const std::filesystem::path& path, const Geometry& geometry);

/// `write` without the commit, so that several outputs can appear together with `commit_all`.
StagedFile stage(const std::filesystem::path& path, const ImageView& image,
                 const Geometry& geometry = {}, const WriteOptions& options = {},
                 Marked marked = Marked::no);

}  // namespace isopleth
