#include "io/tiff/parts.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "image/driver.hpp"
#include "image/tile.hpp"
#include "io/codecs.hpp"
#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/orientation.hpp"
#include "io/tiff/block_decoder.hpp"
#include "io/tiff/layout.hpp"

namespace isopleth {
namespace {

// A page, and the place of its first value in the image.
struct PlacedTiffPage {
  const TiffPage* page;
  std::byte* origin;
  Strides strides;
  std::int64_t first_block;
};

std::vector<PlacedTiffPage> place_tiff_pages(const TiffLayout& layout, Image& image) {
  std::vector<PlacedTiffPage> placed;
  std::int64_t blocks = 0;
  const auto place = [&](const TiffPage& page, void* origin, const Strides& strides) {
    placed.push_back({&page, static_cast<std::byte*>(origin), strides, blocks});
    blocks += page.block_count();
  };
  const Strides strides = image.view().strides;
  for (std::int64_t frame = 0; frame < layout.axes.frames; ++frame) {
    for (std::int64_t z = 0; z < layout.axes.depth; ++z) {
      for (std::int64_t channel = 0; channel < layout.axes.channels; ++channel) {
        const std::size_t start = frame * strides.frame + z * strides.z + channel * strides.channel;
        place(layout.page(frame, z, channel), &image.bytes()[start], strides);
      }
    }
  }
  if (layout.mask)
    place(*layout.mask, image.ensure_mask().data(), Strides::dense(image.shape(), 1, 1));
  return placed;
}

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
Shape tiff_grain(const TiffPage& page, double pixel_size, double working_size, double cache_size) {
  const double most_pixels =
      std::min(2.0 * written_side * written_side, cache_size * largest_grain_share / working_size);
  Shape grain = page.block_shape;
  if (!page.tiled) {
    const double rows = cache_size / cached_block_rows / (pixel_size * page.shape.width);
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

StoredImage decode_tiff(const InputFile& file, const ReadOptions& options) {
  const TiffLayout layout = read_tiff_layout(file, options);
  StoredImage stored{allocate_claimed(layout.type(), layout.shape(), layout.channels()),
                     layout.meaning,
                     layout.orientation,
                     layout.notices,
                     layout.label_extension,
                     layout.lossy,
                     layout.axis_map};
  stored.image.geometry = layout.geometry;

  const std::vector<PlacedTiffPage> pages = place_tiff_pages(layout, stored.image);
  const std::int64_t blocks = pages.back().first_block + pages.back().page->block_count();
  // A task takes neighboring blocks, so that threads seldom write to the same page of memory.
  constexpr std::int64_t task_size = 1 << 20;
  const std::int64_t tasks =
      std::clamp<std::int64_t>(stored.image.bytes().size() / task_size, 1, blocks);
  const std::int64_t task_blocks = divide_up(blocks, tasks);
  const int workers = worker_count(options.threads, tasks);
  // Those of a worker: for the image, and for the mask, whose absent blocks are 0.
  std::vector<std::array<std::unique_ptr<TiffBlockDecoder>, 2>> decoders(workers);
  run_tasks(tasks, workers, [&](std::int64_t task, int worker) {
    for (std::int64_t i = task * task_blocks; i < std::min(blocks, (task + 1) * task_blocks); ++i) {
      const auto& [page, origin, strides, first_block] =
          *(std::ranges::upper_bound(pages, i, {}, &PlacedTiffPage::first_block) - 1);
      const bool is_mask = layout.mask && page == &*layout.mask;
      auto& decoder = decoders[worker][is_mask];
      if (!decoder)
        decoder =
            std::make_unique<TiffBlockDecoder>(file, is_mask ? std::nullopt : layout.sparse_value);
      const TiffBlock block = page->block(i - first_block);
      const std::size_t start =
          block.y * strides.y + block.x * strides.x + block.first_sample * strides.channel;
      decoder->decode(*page, i - first_block, origin + start, strides);
    }
  });
  const Shape shape = layout.shape();
  layout.leave_out({.height = shape.height, .width = shape.width}, stored.image);
  return stored;
}

std::shared_ptr<TiffParts> TiffParts::open(const std::filesystem::path& path,
                                           const ReadOptions& options) {
  if (!holds_tiff(path)) return nullptr;
  check_axes(options.axes);
  auto parts = naming_file(path, [&] { return std::make_shared<TiffParts>(path, options); });
  return parts->layout_.axis_map == AxisMap{} ? parts : nullptr;
}

TiffParts::TiffParts(const std::filesystem::path& path, const ReadOptions& options)
    : file_(path), options_(options), layout_(read_tiff_layout(file_, options)) {}

Shape TiffParts::shape() const {
  return upright_shape(layout_.shape(), layout_.orientation);
}

double TiffParts::pixel_size() const {
  return static_cast<double>(layout_.channels() * size_of(layout_.type())) + (layout_.mask ? 1 : 0);
}

double TiffParts::rescaled_size() const {
  return layout_.meaning.rescales() ? layout_.channels() * sizeof(double) : 0;
}

double TiffParts::whole_size() const {
  const SampleMeaning& meaning = layout_.meaning;
  // Each rule that applies makes a copy, which may have a mask.
  double size = pixel_size();
  if (meaning.alpha_channel) size += pixel_size() + 2;
  if (meaning.model == SampleMeaning::Model::palette && !options_.labels) size += 8;
  if (meaning.model != SampleMeaning::Model::values) size += pixel_size();
  size += rescaled_size();
  if (layout_.orientation != 1) size *= 2;
  if (layout_.channels() == 3) size += pixel_size() / 3;
  // A few blocks are in the works, both compressed and decoded.
  constexpr double blocks_at_once = 4;
  const Shape& block = layout_.pages[0].block_shape;
  const Shape all = shape();
  return size * all.frames * all.depth * all.height * all.width +
         blocks_at_once * pixel_size() * block.height * block.width;
}

Layout TiffParts::start(double cache_size) {
  naming_file(file_.path(), [&] { check_pixel_count(shape()); });
  cache_ = std::make_unique<TiffBlockCache>(file_, layout_, cache_size);
  const TiffPage page = cache_->as_cached(layout_.pages[0]);
  const Shape block = upright_shape(page.block_shape, layout_.orientation);
  Layout layout{shape(), layout_.type(), layout_.channels()};
  layout.grain =
      upright_shape(tiff_grain(page, pixel_size(), pixel_size() + rescaled_size(), cache_size),
                    layout_.orientation);
  const double columns = cache_size / cached_block_rows / (pixel_size() * block.height);
  const std::int64_t step =
      page.tiled && columns >= 2 * written_side && written_side % block.width == 0 ? written_side
                                                                                   : block.width;
  layout.panel_width = std::max<std::int64_t>(1, static_cast<std::int64_t>(columns) / step) * step;
  return layout;
}

void TiffParts::settle_channels(const Layout& layout, const Execution& execution) {
  // A mask means the same in gray and in color.
  if (options_.labels || layout_.meaning.keeps_channels) return;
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

Image TiffParts::read_samples(const Box& stored) const {
  Image samples = cache_->read(stored);
  layout_.leave_out(stored, samples);
  return samples;
}

ImageFile TiffParts::header() const {
  constexpr Box first{.height = 1, .width = 1};
  return naming_file(file_.path(), [&] {
    StoredImage stored{read_samples(stored_box(first, shape(), layout_.orientation)),
                       layout_.meaning, layout_.orientation, layout_.notices};
    stored.image.geometry = layout_.geometry;
    stored.axis_map = AxisMap{};
    const ImageFile ruled = apply_reading_rules(std::move(stored), options_);
    ImageFile file{read(first), "tiff", std::string(layout_.label_extension), ruled.notices};
    file.image.geometry = ruled.image.geometry;
    set_spacing(file.image.geometry, shape(), options_.spacing);
    return file;
  });
}

Image TiffParts::read(const Box& box) const {
  return naming_file(file_.path(), [&] {
    Image image = interpret_samples(read_samples(stored_box(box, shape(), layout_.orientation)),
                                    layout_.meaning, options_.labels);
    if (gray_as_rgb_) image = gray_from_equal_channels(image);
    return turn_upright(image, layout_.orientation, 1);
  });
}

}  // namespace isopleth
