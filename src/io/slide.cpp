// The slides that only OpenSlide reads rightly.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/block_parts.hpp"
#include "io/codecs.hpp"
#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/optional_library.hpp"
#include "io/text.hpp"
#include "io/tiff/metadata.hpp"
#include "io/visible_files.hpp"

namespace isopleth {
namespace {

const OptionalLibrary& openslide_library() {
  static const OptionalLibrary library({"OpenSlide",
                                        "openslide",
                                        "ISOPLETH_OPENSLIDE",
                                        {"openslide_bin"},
                                        0,
                                        1,
                                        "slides",
                                        "libopenslide0"});
  return library;
}

bool is_hamamatsu_list(const std::filesystem::path& path) {
  return has_extension(path, ".vms") || has_extension(path, ".vmu");
}

// Ventana records how its tiles overlap in the directory of the largest level.
bool has_tile_joints(TiffHandle& tiff, const InputFile& file) {
  constexpr int most_directories = 32;
  for (int i = 0; i < most_directories; ++i) {
    const std::string xml = TiffEntries(tiff, file).bytes(TIFFTAG_XMLPACKET);
    if (xml.find("<TileJointInfo") != std::string::npos) return true;
    if ((i == 0 && xml.find("<iScan") == std::string::npos) || TIFFReadDirectory(tiff.get()) != 1)
      break;
  }
  return false;
}

// What libtiff cannot make of a TIFF; empty if it is enough.
std::string_view tiff_beyond_libtiff(const InputFile& file) {
  constexpr std::uint16_t hamamatsu_slide = 65420;
  constexpr std::uint32_t longest_jpeg_side = 65500;
  // Its offsets have more bits than TIFF has room for.
  if (has_extension(file.path(), ".ndpi") && file.size() > UINT32_MAX) return "a large NDPI slide";
  TiffHandle tiff(file);
  const std::string description = read_tiff_description(tiff);
  const int compression = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION);
  if (description.starts_with("Aperio") && (compression == 33003 || compression == 33005))
    return "a JPEG 2000 slide";
  if (std::max(tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
               tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)) > longest_jpeg_side &&
      TiffEntries(tiff, file).find(hamamatsu_slide))
    return "a large NDPI slide";
  const bool trestle = description.find("OverlapsXY=") != std::string::npos;
  return trestle || has_tile_joints(tiff, file) ? "a slide whose tiles overlap" : "";
}

class SlideParts : public BlockParts {
 public:
  SlideParts(const std::filesystem::path& path, const ReadOptions& options, const Library& library)
      : BlockParts(path, options),
        library_(library),
        slide_(library.function<void*(const char*)>("openslide_open")(path.string().c_str()),
               library.function<void(void*)>("openslide_close")) {
    constexpr std::int64_t block_side = 512;
    if (!slide_) throw Error("OpenSlide does not know it as a slide; are all its files there?");
    check();
    stored_ = {.format = "slide", .channels = 3, .has_mask = true};
    library.function<void(void*, std::int64_t*, std::int64_t*)>("openslide_get_level0_dimensions")(
        slide_.get(), &stored_.shape.width, &stored_.shape.height);
    if (stored_.shape.width < 1 || stored_.shape.height < 1) throw Error("it has no pixels");
    const auto tile = [&](const char* name) {
      return std::clamp<std::int64_t>(number(name).value_or(1), 1, INT32_MAX);
    };
    set_blocks({.height = tile("openslide.level[0].tile-height"),
                .width = tile("openslide.level[0].tile-width")},
               block_side);
    const std::optional<double> y = number("openslide.mpp-y");
    const std::optional<double> x = number("openslide.mpp-x");
    if (y && x) stored_.geometry = {{{1, *y, *x}}, "um"};
    stored_.geometry.is_slide = true;
  }

 private:
  void check() const {
    if (const char* error =
            library_.function<const char*(void*)>("openslide_get_error")(slide_.get()))
      throw Error(fmt::format("OpenSlide reports: {}", error));
  }

  std::optional<double> number(const char* property) const {
    const char* text = library_.function<const char*(void*, const char*)>(
        "openslide_get_property_value")(slide_.get(), property);
    const double value = exact_number(text != nullptr ? text : "").value_or(0);
    return std::isnormal(value) && value > 0 ? std::optional(value) : std::nullopt;
  }

  Image decode(const Box& box) const override {
    Image block = allocate_claimed(PixelType::uint8, box.shape(), 3);
    std::vector<std::uint32_t> argb(box.pixels());
    using Size = std::int64_t;
    library_.function<void(void*, std::uint32_t*, Size, Size, std::int32_t, Size, Size)>(
        "openslide_read_region")(slide_.get(), argb.data(), box.x, box.y, 0, box.width, box.height);
    check();
    std::uint8_t* rgb = block.values<std::uint8_t>().data();
    std::uint8_t* shown = block.ensure_mask().data();
    for (const std::uint32_t pixel : argb) {
      const std::uint32_t alpha = pixel >> 24;
      *shown++ = alpha > 0 ? 1 : 0;
      // Where a tile ends within a pixel, the color has been multiplied by its share.
      const bool partial = alpha > 0 && alpha < UINT8_MAX;
      for (const int shift : {16, 8, 0}) {
        const std::uint32_t value = pixel >> shift & UINT8_MAX;
        *rgb++ = partial ? (value * UINT8_MAX + alpha / 2) / alpha : value;
      }
    }
    return block;
  }

  const Library& library_;
  std::unique_ptr<void, void (*)(void*)> slide_;
};

}  // namespace

std::shared_ptr<BlockParts> open_with_openslide(const InputFile& file, const ReadOptions& options) {
  const std::filesystem::path& path = file.path();
  std::string_view kind;
  if (has_extension(path, ".mrxs") || is_hamamatsu_list(path)) {
    kind = "a slide of several files";
  } else if (!options.page && format_by_signature(file) == "tiff") {
    kind = tiff_beyond_libtiff(file);
  }
  if (kind.empty()) return nullptr;
  return std::make_shared<SlideParts>(path, options,
                                      openslide_library().require(fmt::format("reading {}", kind)));
}

std::vector<std::filesystem::path> files_of_slide(const std::filesystem::path& path) {
  constexpr std::uint64_t longest_list = 1 << 16;
  if (has_extension(path, ".mrxs"))
    return files_if_folder(std::filesystem::path(path).replace_extension());
  if (!is_hamamatsu_list(path)) return {};
  std::vector<std::filesystem::path> files;
  const std::string list = InputFile(path).head(longest_list);
  for (const std::string_view line : split_at(list, "\r\n")) {
    const std::string_view name = trimmed(text_between(line, "=", ""));
    if (!name.empty()) files.push_back(path.parent_path() / name);
  }
  return files;
}

}  // namespace isopleth
