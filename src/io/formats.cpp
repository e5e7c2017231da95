#include "io/formats.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/block_parts.hpp"
#include "io/codecs.hpp"
#include "io/compressed.hpp"
#include "io/dicom/series.hpp"
#include "io/drawn_masks.hpp"
#include "io/georeference.hpp"
#include "io/grid.hpp"
#include "io/mark.hpp"
#include "io/text.hpp"
#include "io/visible_files.hpp"
#include "io/zarr.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

using namespace std::string_view_literals;

/// Where a written file can put its pixels.
enum class Placing { nowhere, on_a_map, in_a_scanner, upright };

struct FileFormat {
  std::string_view name;
  /// How a file can start; '?' stands for any byte.
  std::array<std::string_view, 6> signatures;
  std::array<std::string_view, 6> extensions;
  /// A format that holds the shape and geometry of any image in this one.
  std::string_view label_extension;
  decltype(&decode_png) decode;
  decltype(&encode_png) encode = nullptr;
  decltype(&png_obstacle) obstacle = nullptr;
  /// Its decoder attends to `ReadOptions::page`.
  bool has_pages = false;
  Placing placing = Placing::nowhere;
  /// A closer look at the file's start, where signatures are too weak.
  decltype(&is_mrc) holds = nullptr;
};

constexpr auto dicom_signature = [] {
  std::array<char, dicom_preamble + 4> bytes{};
  std::ranges::fill(bytes, '?');
  std::ranges::copy("DICM"sv, &bytes[dicom_preamble]);
  return bytes;
}();

// clang-format off
constexpr FileFormat file_formats[] = {
    // Without a preamble, a file starts with one of these elements.
    {"dicom", {std::string_view(dicom_signature.data(), dicom_signature.size()), "\2\0\0\0UL"sv,
               "\x08\0\0\0???\0"sv, "\x08\0\5\0???\0"sv, "\x08\0\x08\0???\0"sv, "\x08\0\x16\0???\0"sv},
     {".dcm", ".dicom", ".ima"}, ".nii.gz", decode_dicom, nullptr, nullptr, true},
    {"png", {"\x89PNG"}, {".png"}, ".png", decode_png, encode_png, png_obstacle},
    {"ome-tiff", {}, {".ome.tif", ".ome.tiff", ".ome.btf", ".ome.tf8"}, ".ome.tif",
     decode_tiff, encode_tiff, ome_obstacle, false, Placing::on_a_map},
    {"tiff", {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}, {".tif", ".tiff", ".btf", ".tf8"}, ".tif",
     decode_tiff, encode_tiff, tiff_obstacle, true, Placing::on_a_map},
    // TIFF by their content, but not of a kind that we write.
    {"slide", {}, {".svs", ".ndpi", ".scn", ".bif", ".qptiff"}, ".tif", decode_tiff},
    {"microscope", {}, {".lsm", ".stk"}, ".tif", decode_tiff},
    {"jpeg", {"\xff\xd8\xff"}, {".jpg", ".jpeg", ".jpe", ".jfif"}, ".png", decode_jpeg},
    {"pnm", {"P1", "P2", "P3", "P4", "P5", "P6"}, {".pbm", ".pgm", ".ppm", ".pnm"}, ".png", decode_pnm},
    {"bmp", {"BM?????????????\0\0\0"sv}, {".bmp"}, ".png", decode_bmp},
    {"webp", {"RIFF????WEBP"}, {".webp"}, ".png", decode_webp},
    {"nifti", {"\x5c\x01\0\0"sv, "\0\0\x01\x5c"sv, "\x1c\x02\0\0"sv, "\0\0\x02\x1c"sv, gzip_signature},
     {".nii.gz", ".nii"}, ".nii.gz", decode_nifti, encode_nifti, nullptr, false, Placing::in_a_scanner},
    {"nrrd", {"NRRD000", "\xef\xbb\xbfNRRD000"}, {".nrrd"}, ".nrrd", decode_nrrd, encode_nrrd, nullptr, false, Placing::in_a_scanner},
    {"detached nrrd", {}, {".nhdr"}, ".nrrd", decode_nrrd},
    {"metaimage", {}, {".mha"}, ".mha", decode_metaimage, encode_metaimage, nullptr, false, Placing::in_a_scanner, is_metaimage},
    {"detached metaimage", {}, {".mhd"}, ".mha", decode_metaimage},
    {.name = "mrc", .extensions = {".mrc", ".mrcs", ".mrc.gz"}, .label_extension = ".nrrd", .decode = decode_mrc, .holds = is_mrc},
    {.name = "analyze", .label_extension = ".nii.gz", .decode = decode_nifti, .holds = is_analyze},
    {.name = "mgh", .extensions = {".mgz", ".mgh", ".mgh.gz"}, .label_extension = ".nii.gz", .decode = decode_mgh, .holds = is_mgh},
    // A folder, which `decode_zarr` reads.
    {"ome-zarr", {}, {".ome.zarr", ".zarr"}, ".ome.zarr", nullptr, encode_zarr, nullptr, false, Placing::upright},
    {"gif", {"GIF87a", "GIF89a"}, {".gif"}, ".png", decode_gif},
    {.name = "npy", .signatures = {npy_signature}, .label_extension = ".tif", .decode = decode_npy, .holds = is_npy_image},
    // `BlockParts` knows these by their content.
    {"map", {}, {".jp2", ".j2k", ".jpx", ".vrt", ".nc", ".nc4"}, ".tif", nullptr},
    {"raw map", {}, {".bil", ".bip", ".bsq", ".hgt"}, ".tif", nullptr},
    {"slide", {}, {".mrxs", ".vms", ".vmu"}, ".tif", nullptr},
};
// clang-format on
constexpr const FileFormat& dicom_format = file_formats[0];

const FileFormat* format_by_extension(const std::filesystem::path& path) {
  for (const FileFormat& format : file_formats) {
    for (const std::string_view extension : format.extensions) {
      if (!extension.empty() && has_extension(path, extension)) return &format;
    }
  }
  return nullptr;
}

// Microscopes' own formats, with the plugin of bioio that reads each.
constexpr FileFormat vendor_formats[] = {
    {"czi", {"ZISRAWFILE"}}, {"nd2", {"\xda\xce\xbe\x0a"}}, {"lif", {"p\0\0\0????*"sv}}};

// bioio reads metadata with ome-types, whose version 0.7 cannot be imported beside xsdata 27.
std::string conversion_with_bioio(const FileFormat& format) {
  return fmt::format(R"(after `pip install bioio bioio-{0} bioio-ome-tiff "xsdata<27"`, convert )"
                     R"(in Python with bioio.BioImage("NAME.{0}").save("NAME.ome.tif"))",
                     format.name);
}

constexpr std::size_t head_size = 1024;

bool starts_as(const FileFormat& format, std::string_view head) {
  return std::ranges::any_of(format.signatures, [&](std::string_view signature) {
    const auto matches = [](char wanted, char found) { return wanted == '?' || wanted == found; };
    return !signature.empty() && signature.size() <= head.size() &&
           std::equal(signature.begin(), signature.end(), head.begin(), matches);
  });
}

// These come before the signatures: an MRC file starts with its width, which can be any bytes.
const FileFormat* format_by_header(const InputFile& file) {
  const std::string head = unpacked_head(file, head_size);
  const auto* format = std::ranges::find_if(
      file_formats, [&](const FileFormat& row) { return row.holds != nullptr && row.holds(head); });
  return format == std::end(file_formats) ? nullptr : format;
}

const FileFormat& format_by_content(const InputFile& file) {
  const std::string head = file.head(head_size);
  if (head.empty()) throw Error("the file is empty");
  if (const FileFormat* format = format_by_header(file)) return *format;
  std::vector<std::string_view> names;
  for (const FileFormat& format : file_formats) {
    if (starts_as(format, head)) return format;
    if (!format.signatures[0].empty() || format.holds != nullptr) names.push_back(format.name);
  }
  for (const FileFormat& format : vendor_formats) {
    if (!starts_as(format, head)) continue;
    throw Error(
        fmt::format("{} files are not read; {}", format.name, conversion_with_bioio(format)));
  }
  const auto header = std::filesystem::path(file.path()).replace_extension(".hdr");
  if (has_extension(file.path(), ".img") && holds_image(header))
    throw Error(
        fmt::format("it has no header; for an Analyze or NIfTI pair, give {}", header.string()));
  for (const char* extension : {".mhd", ".nhdr"}) {
    const auto detached = std::filesystem::path(file.path()).replace_extension(extension);
    if (detached != file.path() && holds_image(detached))
      throw Error(fmt::format("it has no header; give {}", detached.string()));
  }
  if (head.starts_with("PK\3\4"))
    throw Error("it is a ZIP archive; unpack it, and name the images in it");
  throw Error(fmt::format(
      "the content is not an image in a known format ({}, or a map such as jpeg 2000 or netcdf)",
      fmt::join(names, ", ")));
}

bool holds_volume_header(const InputFile& file) {
  const std::string head = unpacked_head(file, head_size);
  return !head.starts_with(gzip_signature) && starts_as(*format_by_extension(".nii"), head);
}

bool holds_mrc(const InputFile& file) {
  return is_mrc(unpacked_head(file, head_size));
}

bool holds_array(const InputFile& file) {
  return is_npy_image(file.head(head_size));
}

bool holds_raster(const InputFile& file) {
  return !gdal_format_of(file).empty();
}

// Other kinds of file have these too: linkers' maps, tables, DICOM slices, programs for machine
// tools. So each counts only with the content that it stands for.
constexpr std::pair<std::string_view, bool (*)(const InputFile&)> shared_extensions[] = {
    {".hdr", holds_volume_header},
    {".hdr.gz", holds_volume_header},
    {".map", holds_mrc},
    {".map.gz", holds_mrc},
    {".ccp4", holds_mrc},
    {".rec", holds_mrc},
    {".st", holds_mrc},
    {".ali", holds_mrc},
    {".npy", holds_array},
    {".img", holds_raster},
    {".dat", holds_raster},
    {".asc", holds_raster},
    {".flt", holds_raster},
    {".nc", holds_raster}};

void add_picture_sidecars(const std::filesystem::path& path, const ReadOptions& options,
                          StoredImage& stored) {
  Image& image = stored.image;
  std::vector<Band> bands(image.channels());
  // Pictures have no tags for a map, so their labels need another format to keep its place.
  if (read_map_sidecars(path, image.shape(), image.geometry, bands, stored.notices)) {
    stored.label_extension = ".tif";
    stored.orientation = 1;
  }
  const auto nodata =
      stored.meaning.take_bands(bands, image.type(), options.labels, stored.notices);
  if (std::isfinite(nodata.value_or(0))) image.nodata = nodata;
}

std::string why_unwritable(const std::filesystem::path& path) {
  std::vector<std::string_view> choices;
  for (const FileFormat& format : file_formats) {
    if (format.encode != nullptr) choices.push_back(format.extensions[0]);
  }
  const std::string advice = fmt::format("use {}", fmt::join(choices, " or "));
  const FileFormat* format = format_by_extension(path);
  if (format == nullptr) return "the extension names no format; " + advice;
  if (format->name == "jpeg") return "jpeg cannot hold values exactly; " + advice;
  return fmt::format("{} files are only read; {}", format->name, advice);
}

}  // namespace

bool has_extension(const std::filesystem::path& path, std::string_view extension) {
  return lower_case(path.filename().string()).ends_with(extension);
}

bool has_ome_extension(const std::filesystem::path& path) {
  const FileFormat* format = format_by_extension(path);
  return format != nullptr && format->name == "ome-tiff";
}

bool has_dicom_extension(const std::filesystem::path& path) {
  return format_by_extension(path) == &dicom_format;
}

std::string_view format_by_signature(const InputFile& file) {
  const std::string head = file.head(head_size);
  const auto* format = std::ranges::find_if(
      file_formats, [&](const FileFormat& row) { return starts_as(row, head); });
  return format == std::end(file_formats) ? "" : format->name;
}

bool is_dicom(const InputFile& file) {
  return starts_as(dicom_format, file.head(head_size));
}

bool has_image_extension(const std::filesystem::path& path) {
  for (const auto& [extension, holds] : shared_extensions) {
    if (!has_extension(path, extension)) continue;
    try {
      std::error_code absent;
      return is_regular_file(path, absent) && holds(InputFile(path));
    } catch (const Error&) {
      return false;
    }
  }
  return format_by_extension(path) != nullptr;
}

bool is_companion(const std::filesystem::path& path) {
  return has_extension(path, ".gif") || has_extension(path, ".npy") || has_extension(path, ".vrt");
}

std::vector<std::filesystem::path> take_companions(std::vector<std::filesystem::path>& images) {
  std::vector<std::filesystem::path> names;
  for (const std::filesystem::path& path : images) {
    if (is_companion(path)) names.push_back(path.filename());
  }
  const auto is_main = [](const std::filesystem::path& path) {
    return !is_companion(path) && !has_mark(path);
  };
  if (names.empty() || std::ranges::none_of(images, is_main)) return {};
  std::erase_if(images, is_companion);
  return names;
}

bool is_writable_extension(const std::filesystem::path& path) {
  const FileFormat* format = format_by_extension(path);
  return format != nullptr && format->encode != nullptr;
}

bool has_whole_image_extension(const std::filesystem::path& path) {
  const FileFormat* format = format_by_extension(path);
  return format != nullptr && format->decode != nullptr && format->decode != decode_tiff;
}

bool is_tiff_extension(const std::filesystem::path& path) {
  return is_writable_extension(path) && format_by_extension(path)->encode == encode_tiff;
}

bool is_zarr_extension(const std::filesystem::path& path) {
  return is_writable_extension(path) && format_by_extension(path)->encode == encode_zarr;
}

bool is_streamed_extension(const std::filesystem::path& path) {
  return is_tiff_extension(path) || is_zarr_extension(path);
}

std::string lost_geometry_notice(const std::filesystem::path& path, const Geometry& geometry) {
  const FileFormat* format = format_by_extension(path);
  const Placing placing = format != nullptr ? format->placing : Placing::nowhere;
  const auto notice = [&](std::string_view place, std::string_view remedy) {
    return fmt::format("{} cannot hold the image's {}; write {} to keep it", path.string(), place,
                       remedy);
  };
  if (geometry.georeference && placing != Placing::on_a_map)
    return notice("place on the map", ".tif");
  if (geometry.affine && placing != Placing::in_a_scanner &&
      !(placing == Placing::upright && zarr_holds_place(geometry)))
    return notice("position and orientation", ".nii.gz or .nrrd");
  return {};
}

bool holds_tiff(const std::filesystem::path& path) {
  std::error_code absent;
  return is_regular_file(path, absent) && naming_file(path, [&] {
           return format_by_content(InputFile(path)).decode == decode_tiff;
         });
}

bool has_unread_image_extension(const std::filesystem::path& path) {
  constexpr std::string_view extensions[] = {
      ".arw", ".avif", ".cr2", ".cr3", ".czi", ".dng", ".exr", ".fits", ".hdr", ".heic", ".heif",
      ".ico", ".jxl",  ".lif", ".mnc", ".nd2", ".nef", ".pcx", ".psd",  ".tga", ".vsi",  ".xcf"};
  return std::ranges::count(extensions, lower_case(path.extension().string())) > 0 &&
         !has_image_extension(path) && !is_raster_header(path);
}

std::string conversion_advice(const std::filesystem::path& path) {
  for (const FileFormat& format : vendor_formats) {
    if (has_extension(path, fmt::format(".{}", format.name))) return conversion_with_bioio(format);
  }
  return "convert them to PNG, TIFF or NIfTI";
}

bool holds_image(const std::filesystem::path& path) {
  if (std::error_code absent; !is_regular_file(path, absent)) return is_zarr_store(path);
  return naming_file(path, [&] {
    const InputFile file(path);
    const std::string head = file.head(head_size);
    const auto is_signed = [&](const FileFormat& format) {
      return format.holds == nullptr && starts_as(format, head);
    };
    return std::ranges::any_of(file_formats, is_signed) || format_by_header(file) != nullptr ||
           !gdal_format_of(file).empty();
  });
}

std::vector<std::filesystem::path> data_files_of(const std::filesystem::path& path) {
  try {
    if (auto files = files_of_slide(path); !files.empty()) return files;
    if (auto files = files_of_raster(path); !files.empty()) return files;
    if (has_extension(path, ".hdr") || has_extension(path, ".hdr.gz"))
      return {nifti_voxel_path(path)};
    const InputFile file(path);
    const auto decode = format_by_content(file).decode;
    if (decode == decode_nrrd) return {nrrd_voxel_path(file)};
    if (decode == decode_metaimage) return {metaimage_voxel_path(file)};
  } catch (const Error&) {
    // Reading it gives the reason.
  }
  return {};
}

ImageFile read(const std::filesystem::path& path, const ReadOptions& options) {
  return read_adjusted(path, options, [](StoredImage&) {});
}

ImageFile read_adjusted(const std::filesystem::path& path, const ReadOptions& options,
                        const std::function<void(StoredImage&)>& adjust) {
  const auto finish = [&](const FileFormat& format, StoredImage stored) {
    if (format.label_extension == ".png") add_picture_sidecars(path, options, stored);
    if (options.page && !format.has_pages) stored.image = page_of(stored.image, *options.page);
    const std::string_view own_extension = stored.label_extension;
    const bool lossy = stored.lossy;
    adjust(stored);
    ImageFile file = apply_reading_rules(std::move(stored), options);
    if (options.labels && lossy) {
      file.image = black_and_white(file.image);
      file.notices.emplace_back(threshold_notice);
    }
    file.format = format.name;
    file.label_extension = own_extension.empty() ? format.label_extension : own_extension;
    const Image& image = file.image;
    if (file.label_extension == ".png" && image.shape().frames * image.shape().depth > 1)
      file.label_extension = ".tif";
    set_spacing(file.image.geometry, image.shape(), options.spacing);
    return file;
  };
  check_axes(options.axes);
  return naming_file(path, [&] {
    if (is_zarr_store(path)) return finish(*format_by_extension(".zarr"), decode_zarr(path));
    if (std::error_code reported_on_opening; is_directory(path, reported_on_opening)) {
      return finish(dicom_format, decode_dicom_series(path, options));
    }
    const InputFile input(path);
    if (const auto parts = BlockParts::open(path, options))
      return finish({.name = parts->stored().format}, parts->decode_all(options.threads));
    const FileFormat& format = format_by_content(input);
    return finish(format, format.decode(input, options));
  });
}

void check_writable(const std::filesystem::path& path, const Shape& shape, PixelType type,
                    int channels) {
  if (!is_writable_extension(path)) throw FileError(path, why_unwritable(path));
  if (std::min({shape.frames, shape.depth, shape.height, shape.width, std::int64_t{channels}}) <
      1) {
    throw FileError(path, "an image without pixels cannot be written");
  }
  const FileFormat& format = *format_by_extension(path);
  if (format.obstacle == nullptr) return;
  if (const std::string obstacle = format.obstacle(shape, type, channels); !obstacle.empty()) {
    throw FileError(path, fmt::format("{} cannot hold {}{}", format.name, obstacle,
                                      format.name == "tiff" ? "" : "; use .tif"));
  }
}

StagedFile stage(const std::filesystem::path& path, const ImageView& image,
                 const Geometry& geometry, const WriteOptions& options, Marked marked) {
  check_writable(path, image.shape, image.type, image.channels);
  return naming_file(path, [&] {
    const bool store = is_zarr_extension(path);
    // The command has asked its guard. A folder may hold far more than the image that replaces it.
    if (std::error_code missing; store && marked == Marked::no && is_directory(path, missing) &&
                                 !is_empty(path, missing) && !is_unedited_store(path)) {
      throw FileError(
          path,
          "this folder is not an unedited output of isopleth; choose another name, or remove it",
          make_error_code(std::errc::file_exists));
    }
    StagedFile file(path, marked, store ? StagedFile::Kind::folder : StagedFile::Kind::file);
    const FileFormat& format = *format_by_extension(path);
    // A viewer would misplace uneven slices under an affine.
    if (!geometry.slice_positions.empty() && format.placing == Placing::in_a_scanner) {
      const Image even = on_even_slices(image, geometry);
      format.encode(file, even.view(), even.geometry, options);
    } else {
      format.encode(file, image, geometry, options);
    }
    seal_mark(file);
    file.finish();
    return file;
  });
}

void write(const std::filesystem::path& path, const ImageView& image, const Geometry& geometry,
           const WriteOptions& options) {
  stage(path, image, geometry, options).commit();
}

}  // namespace isopleth
