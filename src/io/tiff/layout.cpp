#include "io/tiff/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "io/limits.hpp"
#include "io/resolution.hpp"
#include "io/sidecars.hpp"
#include "io/tiff/descriptions.hpp"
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

// Beyond 4 GiB, ImageJ writes one directory, and then the raw pixels of all images in a row.
void add_pages_without_directory(TiffHandle& tiff, const InputFile& file,
                                 std::string_view description, std::vector<TiffDirectory>& pages) {
  const TiffPage page = describe_tiff_page(tiff);
  const double values = pages[0].area() * page.samples;
  const double count = described_images(description, values);
  if (count <= 1 || page.tiled || page.converted || page.bits % 8 != 0 ||
      tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE) {
    return;
  }
  const double size = values * page.bits / 8;
  const double end = TIFFGetStrileOffset(tiff.get(), 0) + count * size;
  // A page that was saved by itself may still have the description of its ImageJ stack.
  if (end > file.size() && !description.starts_with('{')) return;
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

void take_ome_geometry(const OmeImage& ome, TiffLayout& layout) {
  layout.label_extension = ".ome.tif";
  if (ome.geometry.spacing && !layout.geometry.georeference) {
    layout.geometry = ome.geometry;
    if (layout.axes.depth == 1) {
      (*layout.geometry.spacing)[0] = 1;
      layout.geometry.z_spacing_guessed = false;
    }
  }
  if (layout.axes.frames > 1) layout.geometry.frame_interval = ome.geometry.frame_interval;
}

// Axes that only count pages are renamed by counting them in another order.
void name_tiff_axes(std::string_view names, TiffLayout& layout) {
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
    layout.axes = {lengths[t], lengths[z], lengths[c], steps[t], steps[z], steps[c]};
  }
  // The palette of a hyperstack only says how to show its first channel.
  if (layout.axes.channels > 1) layout.meaning = {};
  if (names.find('c') != std::string::npos) layout.meaning.take_as_data(layout.channels());
}

// GIS programs mark missing values with the lowest float, but declare it with too few digits.
double unrounded_float_limit(double nodata) {
  constexpr double rounding = 2e-6;
  return std::abs(std::abs(nodata) / FLT_MAX - 1) < rounding ? std::copysign(FLT_MAX, nodata)
                                                             : nodata;
}

}  // namespace

TiffLayout read_tiff_layout(const InputFile& file, const ReadOptions& options) {
  const std::optional<std::int64_t> page = options.page;
  TiffHandle tiff(file);
  const std::string description = read_tiff_description(tiff);
  const bool labels_as_stored =
      stores_plain_numbers(description, tiff.field<const char*>(TIFFTAG_SOFTWARE, ""));
  const std::vector<TiffDirectory> all = list_tiff_directories(tiff);
  const std::optional<OmeImage> ome = find_ome_image(description, file, all);
  std::vector<TiffDirectory> chosen = full_tiff_pages(tiff, all);
  if (all.size() == 1) add_pages_without_directory(tiff, file, description, chosen);
  const TiffDirectory first = chosen[0];
  const std::int64_t count = std::ssize(chosen);
  TiffLayout layout;
  if (page) {
    if (*page < 0 || *page >= count) {
      throw Error(fmt::format("there is no page {}: its pages are 0 to {}", *page, count - 1));
    }
    chosen = {chosen[*page]};
  } else if (ome && (count > 1 || !ome->directories.empty())) {
    chosen = choose_ome_pages(*ome, all, layout);
  } else {
    const Shape largest = std::ranges::max(chosen, {}, &TiffDirectory::area).shape;
    if (std::erase_if(chosen, [&](const TiffDirectory& d) { return d.shape != largest; }) > 0 &&
        !is_slide_description(description)) {
      layout.notices.push_back(
          fmt::format("its {} pages differ in size; only those of {} x {} pixels were read", count,
                      largest.width, largest.height));
    }
  }
  add_tiff_pages(tiff, file, chosen, layout);
  layout.meaning.labels_as_stored = labels_as_stored;

  enter_tiff_directory(tiff, chosen[0]);
  std::string names(axes_to_read(options));
  if (!page && !ome) {
    const std::string own = read_tiff_description(tiff);
    layout.axes = described_axes(own, std::ssize(chosen), layout.pages[0].samples);
    names = axis_names(own, names);
    if (!layout.axes.declares_channels && names.empty() && layout.axes.channels > 1) {
      throw Error(
          "its array does not say which axes are time, z and channels; give the axes, such as "
          "tzcyx, or choose one page");
    }
  }
  name_tiff_axes(names, layout);
  layout.orientation = tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  layout.nodata = read_tiff_nodata(tiff);
  layout.geometry = read_tiff_geometry(tiff, layout.axes.depth > 1);

  // Often only the first page describes the whole stack.
  if (first.offset != chosen[0].offset && first.shape == chosen[0].shape) {
    enter_tiff_directory(tiff, first);
    const Geometry stack = read_tiff_geometry(tiff, false);
    if (!layout.nodata) layout.nodata = read_tiff_nodata(tiff);
    if (!layout.geometry.georeference) layout.geometry.georeference = stack.georeference;
    if (layout.geometry.unit.empty() && stack.spacing) {
      layout.geometry.spacing = stack.spacing;
      layout.geometry.unit = stack.unit;
    }
  }
  if (ome && (!page || (chosen[0].shape.width == ome->shape.width)))
    take_ome_geometry(*ome, layout);
  if (read_map_sidecars(file.path(), layout.geometry, layout.nodata, layout.notices))
    guess_z_spacing(layout.geometry, layout.axes.depth > 1);
  if (layout.nodata && layout.type() == PixelType::float32)
    layout.nodata = unrounded_float_limit(*layout.nodata);
  // Writers mark a fourth band as alpha unless they are told otherwise.
  if (layout.meaning.alpha_channel && (layout.geometry.georeference || layout.pages[0].bits > 8)) {
    layout.notices.push_back(
        fmt::format("channel {} is marked as alpha: it only leaves out the pixels where it is 0",
                    *layout.meaning.alpha_channel));
  }
  // A map's transform refers to the stored rows and columns.
  if (layout.geometry.georeference) layout.orientation = ORIENTATION_TOPLEFT;

  const auto mask = std::ranges::find_if(all, [&](const TiffDirectory& directory) {
    return directory.kind == FILETYPE_MASK && directory.shape == first.shape;
  });
  if (count == 1 && mask != all.end()) {
    enter_tiff_directory(tiff, *mask);
    TiffPage bits = describe_tiff_page(tiff);
    bits.meaning = {};
    if (bits.samples == 1 && size_of(bits.type) == 1) layout.mask = bits;
  }
  return layout;
}

}  // namespace isopleth
