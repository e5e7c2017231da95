#include "io/tiff/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>
#include <utility>

#include "io/bytes.hpp"
#include "io/georeference.hpp"
#include "io/limits.hpp"
#include "io/resolution.hpp"
#include "io/sample_roles.hpp"
#include "io/tiff/block_cache.hpp"
#include "io/tiff/descriptions.hpp"
#include "io/tiff/instruments.hpp"
#include "io/tiff/ome.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

struct TiffDirectory {
  std::uint64_t offset = 0;
  Shape shape;
  std::uint32_t kind = 0;
  std::uint64_t shift = 0;

  double area() const { return static_cast<double>(shape.height) * shape.width; }
};

std::vector<TiffDirectory> list_tiff_directories(TiffHandle& tiff) {
  std::vector<TiffDirectory> directories;
  for (bool found = true;; found = TIFFReadDirectory(tiff.get()) == 1) {
    tiff.check(found);
    check_plane_count(directories.size() + 1.0);
    directories.push_back({TIFFCurrentDirOffset(tiff.get()),
                           {.height = tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                            .width = tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)},
                           tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE)});
    if (TIFFLastDirectory(tiff.get()) != 0) return directories;
  }
}

void enter_tiff_directory(TiffHandle& tiff, const TiffDirectory& directory) {
  if (TIFFCurrentDirOffset(tiff.get()) == directory.offset) return;
  tiff.check(TIFFSetSubDirectory(tiff.get(), directory.offset) == 1);
}

std::vector<TiffDirectory> full_tiff_pages(TiffHandle& tiff,
                                           const std::vector<TiffDirectory>& all) {
  std::vector<TiffDirectory> pages = all;
  std::erase_if(pages, [](const TiffDirectory& directory) {
    return (directory.kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
  });
  if (!pages.empty()) return pages;
  enter_tiff_directory(tiff, all[0]);
  std::uint16_t count = 0;
  if (std::uint64_t* offsets = nullptr;
      TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &count, &offsets) == 1) {
    throw Error(
        "only its preview is an ordinary TIFF page, as in a camera's raw file; export it as TIFF");
  }
  // A level that was cut out of a pyramid keeps its mark.
  return all;
}

// MetaMorph, and ImageJ beyond 4 GiB, write one directory, and then the raw pixels of all images.
void add_pages_without_directory(TiffHandle& tiff, const InputFile& file,
                                 std::string_view description, const Instrument& instrument,
                                 std::vector<TiffDirectory>& pages) {
  const TiffPage page = describe_tiff_page(tiff);
  const double values = pages[0].area() * page.samples;
  const double count = std::max<double>(described_images(description, values), instrument.planes);
  if (count <= 1 || page.tiled || page.converted || page.bits % 8 != 0 ||
      tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE) {
    if (instrument.planes > 1) throw Error("it is a compressed STK stack; save it uncompressed");
    return;
  }
  const double size = values * page.bits / 8;
  const double end = TIFFGetStrileOffset(tiff.get(), 0) + count * size;
  // A page that was saved by itself may still have the description of its ImageJ stack.
  if (end > file.size() && is_by_imagej(description)) return;
  check_fits_file(end, file.size(), page.shape);
  check_plane_count(count);
  check_fits_memory(count * (sizeof(TiffPage) + sizeof(TiffDirectory)), page.shape);
  pages.resize(static_cast<std::size_t>(count), TiffDirectory(pages[0]));
  for (std::size_t i = 0; i < pages.size(); ++i)
    pages[i].shift = i * static_cast<std::uint64_t>(size);
}

bool is_lossy_tiff_page(const TiffHandle& tiff, const InputFile& file) {
  const int compression = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION);
  if (compression != COMPRESSION_WEBP)
    return compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG;
  // No tag tells, but each block is a WebP file.
  std::string head(16, '\0');
  file.read_at(TIFFGetStrileOffset(tiff.get(), 0), head.data(), head.size());
  return head.ends_with("VP8 ") || head.ends_with("VP8X");
}

// The layout keeps the meaning once for all: a palette may be far larger than a page.
void add_tiff_pages(TiffHandle& tiff, const InputFile& file,
                    const std::vector<TiffDirectory>& chosen, TiffLayout& layout) {
  TiffPage page;
  for (const TiffDirectory& directory : chosen) {
    if (directory.offset != page.directory_offset) {
      enter_tiff_directory(tiff, directory);
      page = describe_tiff_page(tiff);
      const SampleMeaning meaning = std::exchange(page.meaning, {});
      if (layout.pages.empty()) {
        layout.meaning = meaning;
      } else if (page.samples != layout.pages[0].samples || page.type != layout.type() ||
                 meaning != layout.meaning) {
        throw Error(
            "its pages have one size but differ in type, channels or palette; choose one page");
      }
      layout.lossy = layout.lossy || is_lossy_tiff_page(tiff, file);
    }
    page.shift = directory.shift;
    layout.pages.push_back(page);
  }
}

std::optional<OmeImage> find_ome_image(const std::string& description, const InputFile& file,
                                       const std::vector<TiffDirectory>& all) {
  std::vector<Shape> shapes(all.size());
  std::ranges::transform(all, shapes.begin(), &TiffDirectory::shape);
  return read_ome(description, file.path().filename().string(), shapes);
}

std::vector<TiffDirectory> choose_ome_pages(const OmeImage& ome,
                                            const std::vector<TiffDirectory>& all,
                                            TiffLayout& layout) {
  if (ome.directories.empty()) throw Error(ome.problem + "; choose one page");
  const std::int64_t depth = ome.shape.depth;
  layout.axes = {ome.shape.frames, depth, ome.channels, depth * ome.channels,
                 ome.channels,     1,     ome.order};
  layout.notices = ome.notices;
  std::vector<TiffDirectory> chosen(ome.directories.size());
  std::ranges::transform(ome.directories, chosen.begin(), [&](std::int64_t i) { return all[i]; });
  return chosen;
}

// Axes that only count pages are renamed by counting them in another order.
void name_tiff_axes(std::string_view names, std::vector<std::string>& channel_names,
                    TiffLayout& layout) {
  const TiffAxes old = layout.axes;
  const int samples = layout.pages[0].samples;
  if (old.channels > 1 && samples > 1)
    throw Error("each of its channels is in color; choose one page");
  const AxisMap map = samples > 1 ? map_axes(names, layout.shape(), samples)
                                  : map_axes(names, layout.shape(), layout.channels(), old.order,
                                             old.declares_channels);
  if (!map.keeps('y') || !map.keeps('x') || (samples > 1 && !map.keeps('c'))) {
    layout.axis_map = map;
  } else {
    const std::array<std::int64_t, 5> lengths{old.frames, old.depth, 0, 0, old.channels};
    const std::array<std::int64_t, 5> steps{old.frame_step, old.z_step, 0, 0, old.channel_step};
    const auto [t, z, y, x, c] = map.source;
    if (!map.keeps('c')) channel_names.clear();
    layout.axes = {lengths[t], lengths[z], lengths[c], steps[t], steps[z], steps[c]};
  }
  // The palette of a hyperstack only says how to show its first channel.
  if (layout.axes.channels > 1) layout.meaning = {};
  if (names.find('c') != std::string::npos) layout.meaning.take_as_data(layout.channels());
}

// What the first directory says of the whole file.
struct TiffHeader {
  std::string description;
  bool by_tifffile = false;
  Instrument instrument;
  std::vector<TiffDirectory> all;
  std::optional<OmeImage> ome;
  /// Those that count as pages.
  std::vector<TiffDirectory> pages;
};

TiffHeader read_tiff_header(TiffHandle& tiff, const InputFile& file) {
  TiffHeader header{read_tiff_description(tiff)};
  header.by_tifffile =
      is_by_tifffile(header.description, tiff.field<const char*>(TIFFTAG_SOFTWARE, ""));
  header.instrument = read_instrument(tiff, {tiff, file});
  header.all = list_tiff_directories(tiff);
  header.ome = find_ome_image(header.description, file, header.all);
  header.pages = full_tiff_pages(tiff, header.all);
  if (header.all.size() == 1)
    add_pages_without_directory(tiff, file, header.description, header.instrument, header.pages);
  return header;
}

std::vector<TiffDirectory> choose_tiff_pages(const TiffHeader& header,
                                             std::optional<std::int64_t> page, TiffLayout& layout) {
  std::vector<TiffDirectory> chosen = header.pages;
  const std::int64_t count = std::ssize(chosen);
  if (page) {
    if (*page < 0 || *page >= count)
      throw Error(fmt::format("there is no page {}: its pages are 0 to {}", *page, count - 1));
    return {chosen[*page]};
  }
  if (header.ome && (count > 1 || !header.ome->directories.empty()))
    return choose_ome_pages(*header.ome, header.all, layout);
  const Shape largest = std::ranges::max(chosen, {}, &TiffDirectory::area).shape;
  if (std::erase_if(chosen, [&](const TiffDirectory& d) { return d.shape != largest; }) > 0 &&
      !header.instrument.is_slide) {
    layout.notices.push_back(
        fmt::format("its {} pages differ in size; only those of {} x {} pixels were read", count,
                    largest.width, largest.height));
  }
  return chosen;
}

// Arranges the chosen pages, the first of which the handle is at. Gives the letters for their axes.
std::string count_tiff_pages(const TiffHandle& tiff, const TiffHeader& header,
                             const ReadOptions& options, TiffLayout& layout) {
  if (options.page || header.ome) return std::string(axes_to_read(options));
  const std::string description = read_tiff_description(tiff);
  const std::int64_t pages = std::ssize(layout.pages);
  const TiffPage& page = layout.pages[0];
  const std::int64_t depth = header.instrument.depth;
  layout.axes = depth > 0 && pages % depth == 0
                    ? TiffAxes{.frames = pages / depth, .depth = depth, .frame_step = depth}
                    : described_axes(description, pages, page.samples);
  std::string names = axis_names(description, options.axes);
  if (layout.axes.declares_channels || !names.empty()) return names;
  if (layout.axes.channels > 1) {
    throw Error(
        "its array does not say which axes are time, z and channels; give the axes, such as "
        "tzcyx, or choose one page");
  }
  if (page.planar && (page.samples == 3 || page.samples == 4)) {
    layout.notices.push_back(
        fmt::format("its {} planes were taken as channels; if they are slices, give the axes {}",
                    page.samples, pages > 1 ? "tzyx" : "zyx"));
  }
  return names;
}

std::vector<std::string> tiff_channel_names(TiffHandle& tiff, const InputFile& file,
                                            const TiffHeader& header, const TiffLayout& layout) {
  if (header.ome) return header.ome->channel_names;
  if (layout.axes.channels == 1) return header.instrument.channel_names;
  if (!is_qptiff(header.description)) return imagej_channel_names({tiff, file}, layout.channels());
  std::vector<std::string> names;
  for (const TiffPage& page : layout.pages) {
    enter_tiff_directory(tiff, {page.directory_offset});
    pugi::xml_document document;
    document.load_string(read_tiff_description(tiff).c_str());
    names.emplace_back(document.document_element().child_value("Name"));
  }
  enter_tiff_directory(tiff, {layout.pages[0].directory_offset});
  return names;
}

// By its scanner, or as a tiled pyramid. The handle is at the first page.
bool is_tiff_slide(const TiffHandle& tiff, const TiffHeader& header, const TiffPage& page) {
  const auto is_level = [&](const TiffDirectory& other) {
    return other.shape.width < page.shape.width && other.shape.height < page.shape.height;
  };
  std::uint16_t levels = 0;
  std::uint64_t* offsets = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &levels, &offsets);
  return header.instrument.is_slide ||
         (page.tiled && (levels > 0 || std::ranges::any_of(header.all, is_level)));
}

// The geometry, and what is known of each sample. The handle is at the first chosen page.
std::vector<Band> read_tiff_calibration(TiffHandle& tiff, const InputFile& file,
                                        const TiffHeader& header, TiffLayout& layout) {
  const TiffPage& page = layout.pages[0];
  const TiffDirectory& first = header.pages[0];
  const bool like_first = page.shape == first.shape;
  const Geometry instrument = like_first ? header.instrument.geometry : Geometry{};
  if (like_first) layout.data_bar = header.instrument.data_bar;
  Geometry& geometry = layout.geometry = read_tiff_geometry(tiff, instrument);
  std::vector<Band> bands = read_tiff_bands(tiff, page.samples, layout.notices);
  // Often only the first page describes the whole stack.
  if (first.offset != page.directory_offset && like_first) {
    enter_tiff_directory(tiff, first);
    const Geometry stack = read_tiff_geometry(tiff, instrument);
    if (bands[0] == Band{}) bands = read_tiff_bands(tiff, page.samples, layout.notices);
    if (!geometry.georeference) geometry.georeference = stack.georeference;
    if (geometry.unit.empty() && stack.spacing) {
      geometry.spacing = stack.spacing;
      geometry.unit = stack.unit;
    }
  }
  if (const auto& ome = header.ome; ome && (page.shape.width == ome->shape.width || like_first)) {
    layout.label_extension = ".ome.tif";
    if (ome->geometry.spacing && !geometry.georeference) geometry = ome->geometry;
    geometry.frame_interval = ome->geometry.frame_interval;
  }
  if (read_map_sidecars(file.path(), page.shape, geometry, bands, layout.notices))
    guess_z_spacing(geometry, true);
  geometry.is_slide = !geometry.georeference && is_tiff_slide(tiff, header, page);
  if (layout.axes.frames == 1) geometry.frame_interval.reset();
  if (layout.axes.depth == 1 && geometry.spacing) {
    (*geometry.spacing)[0] = 1;
    geometry.z_spacing_guessed = false;
  }
  return bands;
}

ReadBox first_plane_of(const InputFile& file, const TiffLayout& layout) {
  constexpr double cache_size = 1 << 24;
  return std::bind_front(&TiffBlockCache::read,
                         std::make_shared<TiffBlockCache>(file, layout, cache_size));
}

// GDAL writes 24 bits in one order and libtiff in the other, and no tag tells. In the wrong one,
// neighbors differ far more.
bool has_big_endian_triples(const InputFile& file, const TiffLayout& layout) {
  if (layout.geometry.georeference) return true;
  const std::vector<double> sample = sample_values(first_plane_of(file, layout), layout.shape(), 0);
  const auto turned = [](double value) {
    return static_cast<double>(
        with_bytes_swapped(static_cast<std::uint32_t>(std::llround(value))) >> 8);
  };
  double as_read = 0;
  double as_turned = 0;
  for (std::size_t i = 1; i < sample.size(); ++i) {
    as_read += std::abs(sample[i] - sample[i - 1]);
    as_turned += std::abs(turned(sample[i]) - turned(sample[i - 1]));
  }
  return 2 * as_turned < as_read;
}

// Decides what is data, and what only says how to show it.
void settle_tiff_meaning(const InputFile& file, const TiffHeader& header, bool labels,
                         TiffLayout& layout) {
  using enum SampleMeaning::Model;
  SampleMeaning& meaning = layout.meaning;
  const TiffPage& page = layout.pages[0];
  const bool imagej = is_by_imagej(header.description);
  meaning.labels_as_stored = header.by_tifffile;
  if (imagej && meaning.model == min_is_white) meaning.model = values;
  if (meaning.model == palette &&
      (imagej || header.ome || header.instrument.measures || is_color_map(meaning.palette))) {
    meaning.model = values;
    meaning.palette.clear();
  }
  if (header.instrument.measures && page.planar) meaning.take_as_data(page.samples);
  // Writers mark a fourth band as alpha unless they are told otherwise.
  const bool is_picture = !layout.geometry.georeference && page.bits <= 8 &&
                          !(page.planar && header.by_tifffile) && !header.ome;
  if (!meaning.alpha_channel || is_picture || layout.axis_map != AxisMap{}) return;
  settle_alpha(meaning, labels, layout.shape(), page.samples, first_plane_of(file, layout),
               layout.notices);
}

void find_tiff_masks(TiffHandle& tiff, const TiffHeader& header, TiffLayout& layout) {
  const TiffPage& page = layout.pages[0];
  // For GDAL, a tile that is absent holds zeros.
  if (header.instrument.is_slide && page.tiled && layout.axes.frames * layout.axes.depth == 1) {
    enter_tiff_directory(tiff, {page.directory_offset});
    for (std::int64_t i = 0; i < page.block_count(); ++i) {
      if (is_sparse(tiff, i)) layout.unscanned.push_back(i);
    }
  }
  const auto mask = std::ranges::find_if(header.all, [&](const TiffDirectory& directory) {
    return directory.kind == FILETYPE_MASK && directory.shape == page.shape;
  });
  if (header.pages.size() > 1 || mask == header.all.end()) return;
  enter_tiff_directory(tiff, *mask);
  TiffPage bits = describe_tiff_page(tiff);
  bits.meaning = {};
  if (bits.samples == 1 && size_of(bits.type) == 1) layout.mask = bits;
}

}  // namespace

void TiffLayout::leave_out(const Box& box, Image& samples) const {
  if (nodata && std::isfinite(*nodata)) samples.nodata = nodata;
  const auto clear = [&](const Box& part) {
    const std::span<std::uint8_t> marks = samples.ensure_mask();
    for (std::size_t plane = 0; plane < marks.size(); plane += box.height * box.width) {
      for (std::int64_t y = part.y - box.y; y < part.y - box.y + part.height; ++y)
        std::fill_n(&marks[plane + y * box.width + part.x - box.x], part.width, 0);
    }
  };
  const std::int64_t bar = std::max(box.y, pages[0].shape.height - data_bar);
  if (bar < box.y + box.height)
    clear({.y = bar, .x = box.x, .height = box.y + box.height - bar, .width = box.width});
  if (unscanned.empty()) return;
  for (const std::int64_t index : pages[0].blocks_under(box)) {
    if (std::ranges::binary_search(unscanned, index))
      clear(pages[0].block(index).box().within(box));
  }
}

TiffLayout read_tiff_layout(const InputFile& file, const ReadOptions& options) {
  TiffHandle tiff(file);
  const TiffHeader header = read_tiff_header(tiff, file);
  TiffLayout layout;
  const std::vector<TiffDirectory> chosen = choose_tiff_pages(header, options.page, layout);
  add_tiff_pages(tiff, file, chosen, layout);
  enter_tiff_directory(tiff, chosen[0]);
  layout.orientation = tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  const std::string letters = count_tiff_pages(tiff, header, options, layout);
  std::vector<std::string> names = tiff_channel_names(tiff, file, header, layout);
  name_tiff_axes(letters, names, layout);

  std::vector<Band> bands = read_tiff_calibration(tiff, file, header, layout);
  // A map's transform refers to the stored rows and columns.
  if (layout.geometry.georeference) layout.orientation = ORIENTATION_TOPLEFT;
  bands.resize(layout.channels(), Band(bands[0]));
  for (std::size_t c = 0; names.size() == bands.size() && c < names.size(); ++c)
    bands[c].name = names[c];
  const std::optional<double> declared = bands[0].nodata;
  layout.nodata = layout.meaning.take_bands(bands, layout.type(), options.labels, layout.notices);
  layout.sparse_value = layout.nodata ? layout.nodata : declared;
  if (layout.pages[0].bits == 24 && TIFFIsBigEndian(tiff.get()) == 0 &&
      has_big_endian_triples(file, layout)) {
    for (TiffPage& page : layout.pages) page.big_endian_triples = true;
  }
  settle_tiff_meaning(file, header, options.labels, layout);
  find_tiff_masks(tiff, header, layout);
  if (layout.data_bar > 0) {
    layout.notices.push_back(
        fmt::format("its last {} rows are a data bar, and were left out", layout.data_bar));
  }
  return layout;
}

}  // namespace isopleth
