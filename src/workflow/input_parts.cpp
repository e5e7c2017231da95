#include "workflow/input_parts.hpp"

#include <algorithm>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "image/driver.hpp"
#include "image/view_source.hpp"
#include "io/tiff/parts.hpp"
#include "workflow/memory_limit.hpp"

namespace isopleth {
namespace {

void keep_heap_compact() {
#ifdef __GLIBC__
  // NOLINTBEGIN(concurrency-mt-unsafe)
  // Threads free each other's blocks. With a heap for each, every heap would keep its own peak.
  mallopt(M_ARENA_MAX, 1);
  // Decoded blocks use the heap again and again; buffers in huge pages would leave gaps in it.
  constexpr int largest_in_heap = 3 << 20;
  constexpr int most_kept_free = 16 << 20;
  mallopt(M_MMAP_THRESHOLD, largest_in_heap);
  mallopt(M_TRIM_THRESHOLD, most_kept_free);
  // NOLINTEND(concurrency-mt-unsafe)
#endif
}

class PartsSource : public TileSource {
 public:
  PartsSource(const Layout& layout, std::function<Image(const Box&)> read)
      : TileSource(layout), read_(std::move(read)) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Image part = read_(box);
    scratch.keep(part);
    Tile tile = tile_of(part.view(), scratch);
    tile.box = box;
    return tile;
  }

 private:
  std::function<Image(const Box&)> read_;
};

}  // namespace

void InputParts::add_mask(std::shared_ptr<TiffParts> file) {
  mask = std::move(file);
  // As read, as bytes, and as the image's own.
  whole_size = size_with(2) + (mask ? mask->whole_size() : 0);
}

void require_tissue_memory(const InputParts& parts, double added) {
  // They work on copies in floats; at least this much.
  constexpr double working_size = 3 * sizeof(float);
  require_memory(parts.size_with(added + working_size), parts.shape,
                 "without smooth and bias-field, it is not loaded whole");
}

std::optional<InputParts> open_input_parts(const std::vector<std::filesystem::path>& files,
                                           const ReadOptions& options) {
  InputParts parts;
  double channels = 0;
  bool one_type = true;
  for (const std::filesystem::path& file : files) {
    const auto& band = parts.bands.emplace_back(TiffParts::open(file, options));
    if (!band) return std::nullopt;
    parts.pixel_size += band->pixel_size();
    parts.whole_size += band->whole_size();
    channels += band->stored().channels();
    one_type = one_type && band->stored().type() == parts.bands[0]->stored().type();
  }
  parts.shape = parts.bands[0]->shape();
  parts.label_extension = parts.bands[0]->stored().label_extension;
  if (files.size() == 1) return parts;
  if (!one_type) parts.pixel_size = channels * sizeof(double);
  // The stack, with a band on its way there and their masks.
  parts.whole_size = parts.size_with(parts.pixel_size * (1 + 1 / channels) + 2);
  return parts;
}

Execution OpenedFile::rest_of(const Execution& execution, double bytes_per_thread) const {
  if (!streamed) return execution;
  return memory_budget().limit(execution, bytes_per_thread);
}

Layout start_reading(const InputParts& parts, const Execution& execution) {
  keep_heap_compact();
  std::vector<std::shared_ptr<TiffParts>> files = parts.bands;
  if (parts.mask) files.push_back(parts.mask);
  double stored_size = 0;
  for (const auto& file : files) stored_size += file->pixel_size();

  const MemoryBudget budget = memory_budget();
  const double cache = budget.cache * std::min(1.0, stored_size / parts.pixel_size);
  const auto largest = *std::ranges::max_element(files, {}, &TiffParts::pixel_size);
  Layout leading;
  for (const auto& file : files) {
    const Layout layout = file->start(cache * file->pixel_size() / stored_size);
    if (file == largest) leading = layout;
    file->settle_channels(layout, budget.limit(execution, tile_memory));
  }
  leading.shape = parts.shape;
  return leading;
}

SourcePtr source_of_parts(Layout layout, const Image& header,
                          std::function<Image(const Box&)> read) {
  const Layout pixel = ViewSource(header.view()).layout();
  layout.type = pixel.type;
  layout.channels = pixel.channels;
  return std::make_shared<PartsSource>(layout, std::move(read));
}

}  // namespace isopleth
