#include "io/parts.hpp"

#include <algorithm>

#include "image/driver.hpp"
#include "io/block_parts.hpp"
#include "io/codecs.hpp"
#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/orientation.hpp"
#include "io/visible_files.hpp"
#include "io/zarr.hpp"

namespace isopleth {
namespace {

// The side of the tiles that are written. Tiles that match them are compressed without a wait.
constexpr std::int64_t written_side = 512;
// Borders reach into the rows of blocks above and below, and the next row is already starting.
constexpr double cached_block_rows = 4;
// Of the cache: the share of the largest tile that a thread works on.
constexpr double largest_grain_share = 1.0 / 24;
// Threads that work side by side on fewer strips than this would wait for each other's decoding.
constexpr std::int64_t fewest_shared_strips = 8;

struct ColorFound {};

// In stored rows and columns.
Shape grain_of(const StoredHeader& stored, const Shape& block, double pixel_size,
               double working_size, double cache_size) {
  const double most_pixels =
      std::min(2.0 * written_side * written_side, cache_size * largest_grain_share / working_size);
  Shape grain = block;
  if (!stored.tiled) {
    const double rows = cache_size / cached_block_rows / (pixel_size * stored.shape.width);
    const std::int64_t strips = std::min<double>(rows, written_side) / grain.height;
    if (strips >= fewest_shared_strips || grain.pixels() > most_pixels) {
      grain = {.height = std::max<std::int64_t>(1, strips) * grain.height,
               .width = std::min(written_side, grain.width)};
    }
  }
  while (grain.pixels() > std::max(1.0, most_pixels)) {
    std::int64_t& longer = grain.height >= grain.width ? grain.height : grain.width;
    longer = (longer + 1) / 2;
  }
  return grain;
}

}  // namespace

std::shared_ptr<FileParts> FileParts::open(const std::filesystem::path& path,
                                           const ReadOptions& options) {
  check_axes(options.axes);
  return naming_file(path, [&]() -> std::shared_ptr<FileParts> {
    const std::shared_ptr<FileParts> parts =
        is_zarr_store(path) ? open_zarr_parts(path, options) : BlockParts::open(path, options);
    if (!parts) return holds_tiff(path) ? open_tiff_parts(path, options) : nullptr;
    const AxisMap axes = map_axes(axes_to_read(options), parts->shape(), parts->stored_.channels);
    return options.page.value_or(0) == 0 && axes == AxisMap{} ? parts : nullptr;
  });
}

Shape FileParts::shape() const {
  return upright_shape(stored_.shape, stored_.orientation);
}

double FileParts::pixel_size() const {
  return static_cast<double>(stored_.channels * size_of(stored_.type)) + (stored_.has_mask ? 1 : 0);
}

double FileParts::rescaled_size() const {
  return stored_.meaning.rescales() ? stored_.channels * sizeof(double) : 0;
}

double FileParts::whole_size() const {
  const SampleMeaning& meaning = stored_.meaning;
  // Each rule that applies makes a copy, which may have a mask.
  double size = pixel_size();
  if (meaning.alpha_channel) size += pixel_size() + 2;
  if (meaning.model == SampleMeaning::Model::palette && !options_.labels) size += 8;
  if (meaning.model != SampleMeaning::Model::values) size += pixel_size();
  size += rescaled_size();
  if (stored_.orientation != 1) size *= 2;
  if (stored_.channels == 3) size += pixel_size() / 3;
  // A few blocks are in the works, both compressed and decoded.
  constexpr double blocks_at_once = 4;
  const Shape& block = stored_.block;
  const Shape all = shape();
  return size * all.frames * all.depth * all.height * all.width +
         blocks_at_once * pixel_size() * block.height * block.width;
}

Layout FileParts::start(double cache_size) {
  naming_file(path_, [&] { check_pixel_count(shape()); });
  const Shape cached = start_cache(cache_size);
  const Shape block = upright_shape(cached, stored_.orientation);
  Layout layout{shape(), stored_.type, stored_.channels};
  layout.grain = upright_shape(
      grain_of(stored_, cached, pixel_size(), pixel_size() + rescaled_size(), cache_size),
      stored_.orientation);
  const double columns = cache_size / cached_block_rows / (pixel_size() * block.height);
  const std::int64_t step =
      stored_.tiled && columns >= 2 * written_side && written_side % block.width == 0 ? written_side
                                                                                      : block.width;
  layout.panel_width = std::max<std::int64_t>(1, static_cast<std::int64_t>(columns) / step) * step;
  return layout;
}

void FileParts::settle_channels(const Layout& layout, const Execution& execution) {
  // A mask means the same in gray and in color.
  if (options_.labels || stored_.meaning.keeps_channels) return;
  if (!is_gray_as_rgb(read({.height = 1, .width = 1}))) return;
  try {
    TilePass(layout, execution).run([&](const Box& box, Scratch&, int) {
      if (!is_gray_as_rgb(read(box))) throw ColorFound();
    });
    gray_as_rgb_ = true;
  } catch (const ColorFound&) {
    gray_as_rgb_ = false;
  }
}

ImageFile FileParts::header() const {
  constexpr Box first{.height = 1, .width = 1};
  return naming_file(path_, [&] {
    StoredImage stored{read_samples(stored_box(first, shape(), stored_.orientation)),
                       stored_.meaning, stored_.orientation, stored_.notices};
    stored.image.geometry = stored_.geometry;
    stored.axis_map = AxisMap{};
    const ImageFile ruled = apply_reading_rules(std::move(stored), options_);
    ImageFile file{read(first), std::string(stored_.format), std::string(stored_.label_extension),
                   ruled.notices};
    file.image.geometry = ruled.image.geometry;
    set_spacing(file.image.geometry, shape(), options_.spacing);
    return file;
  });
}

Image FileParts::read(const Box& box) const {
  return naming_file(path_, [&] {
    Image image = interpret_samples(read_samples(stored_box(box, shape(), stored_.orientation)),
                                    stored_.meaning, options_.labels);
    if (gray_as_rgb_) image = gray_from_equal_channels(image);
    return turn_upright(image, stored_.orientation, 1);
  });
}

}  // namespace isopleth
