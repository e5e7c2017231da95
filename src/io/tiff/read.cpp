#include <algorithm>
#include <memory>
#include <utility>

#include "image/driver.hpp"
#include "image/tile.hpp"
#include "io/codecs.hpp"
#include "io/limits.hpp"
#include "io/parts.hpp"
#include "io/tiff/block_cache.hpp"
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

class TiffParts : public FileParts {
 public:
  TiffParts(const std::filesystem::path& path, const ReadOptions& options)
      : FileParts(path, options), file_(path), layout_(read_tiff_layout(file_, options)) {
    const TiffPage& page = layout_.pages[0];
    stored_ = {"tiff",
               layout_.shape(),
               layout_.type(),
               layout_.channels(),
               layout_.mask.has_value(),
               page.block_shape,
               page.tiled,
               layout_.meaning,
               layout_.orientation,
               layout_.geometry,
               layout_.notices,
               layout_.label_extension,
               layout_.lossy};
  }

  bool needs_whole_image() const { return layout_.axis_map != AxisMap{}; }

 private:
  Shape start_cache(double size) override {
    cache_ = std::make_unique<TiffBlockCache>(file_, layout_, size);
    return cache_->as_cached(layout_.pages[0]).block_shape;
  }

  Image read_samples(const Box& stored) const override {
    Image samples = cache_->read(stored);
    layout_.leave_out(stored, samples);
    return samples;
  }

  InputFile file_;
  TiffLayout layout_;
  std::unique_ptr<TiffBlockCache> cache_;
};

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

std::shared_ptr<FileParts> open_tiff_parts(const std::filesystem::path& path,
                                           const ReadOptions& options) {
  const auto parts = std::make_shared<TiffParts>(path, options);
  return parts->needs_whole_image() ? nullptr : parts;
}

}  // namespace isopleth
