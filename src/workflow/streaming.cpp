#include "workflow/streaming.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "image/driver.hpp"
#include "image/view_source.hpp"
#include "io/limits.hpp"
#include "io/parts.hpp"
#include "isopleth/error.hpp"
#include "segment/methods.hpp"
#include "segment/study_passes.hpp"
#include "system/memory.hpp"
#include "system/process.hpp"

namespace isopleth {
namespace {

std::optional<double> chosen_memory_limit() {
  const std::string text = environment_variable("ISOPLETH_MEMORY");
  if (text.empty()) return std::nullopt;
  char* end = nullptr;
  const double megabytes = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(megabytes > 0)) {
    throw OptionError(fmt::format("ISOPLETH_MEMORY is '{}'; give megabytes, such as 1000", text));
  }
  return std::min(megabytes * 1e6, installed_memory());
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

Execution MemoryBudget::limit(Execution execution, double bytes_per_thread) const {
  const double cores = worker_count(0, INT_MAX);
  const double room =
      std::max(threads / bytes_per_thread, std::min(cores, all_cores / bytes_per_thread));
  execution.threads = worker_count(execution.threads, std::clamp<double>(room, 2, INT_MAX));
  return execution;
}

double MemoryBudget::cache_for(const Execution& execution) const {
  const double needed = limit(execution, tile_memory).threads * tile_memory / 2;
  return all_cores > 0 ? std::max(cache, needed) : cache;
}

MemoryBudget memory_budget() {
  constexpr double default_limit = 256e6;
  const std::optional<double> chosen = chosen_memory_limit();
  const double installed = installed_memory();
  const double limit = chosen.value_or(std::min(default_limit, installed / 2));
  // The rest is for the program itself, and for what the allocator keeps.
  return {.whole_images = 0.45 * limit,
          .cache = 0.25 * limit,
          .open_blocks = 0.1 * limit,
          .threads = 0.4 * limit,
          .all_cores = chosen ? 0 : installed / 8};
}

void require_memory(double bytes, const Shape& shape, std::string_view remedy) {
  try {
    check_fits_memory(bytes, shape);
  } catch (const Error& shortage) {
    throw Error(fmt::format("{}; {}", shortage.what(), remedy));
  }
}

void require_memory(const Image& image, double added) {
  const auto held = static_cast<double>(image.bytes().size() + image.mask().size());
  check_fits_memory(held + added * static_cast<double>(image.shape().pixels()), image.shape());
}

double fitting_memory(const SegmentOptions& options) {
  // A sparse hash map, and the sorted lists that it is merged through.
  constexpr double bytes_per_cell = 400;
  const int k = options.k.value_or(static_cast<int>(options.centers.size()));
  return labeling_memory(options.smooth || options.texture) +
         bytes_per_cell * summary_capacity(choose_method(options), 3, k);
}

void InputParts::add_mask(std::shared_ptr<FileParts> file) {
  mask = std::move(file);
  // As read, as bytes, and as the image's own.
  whole_size = size_with(2) + (mask ? mask->whole_size() : 0);
}

std::optional<InputParts> open_input_parts(const std::vector<std::filesystem::path>& files,
                                           const ReadOptions& options) {
  InputParts parts;
  double channels = 0;
  bool one_type = true;
  for (const std::filesystem::path& file : files) {
    const auto& band = parts.bands.emplace_back(FileParts::open(file, options));
    if (!band) return std::nullopt;
    parts.pixel_size += band->pixel_size();
    parts.whole_size += band->whole_size();
    channels += band->stored().channels;
    one_type = one_type && band->stored().type == parts.bands[0]->stored().type;
  }
  const auto finest =
      std::ranges::max(parts.bands, {}, [](const auto& band) { return band->shape().pixels(); });
  parts.shape = finest->shape();
  parts.geometry = finest->stored().geometry;
  parts.label_extension = parts.bands[0]->stored().label_extension;
  if (files.size() == 1) return parts;
  for (const auto& band : parts.bands) {
    if (band->shape() != parts.shape) parts.whole_size = parts.size_with(band->pixel_size());
  }
  if (!one_type) parts.pixel_size = channels * sizeof(double);
  // The stack, with a band on its way there and their masks.
  parts.whole_size = parts.size_with(parts.pixel_size * (1 + 1 / channels) + 2);
  return parts;
}

Execution OpenedFile::rest_of(const Execution& execution, double bytes_per_thread) const {
  if (!streamed) return execution;
  return memory_budget().limit(execution, bytes_per_thread);
}

Layout start_reading(const InputParts& parts, const Execution& execution,
                     const std::filesystem::path& output) {
  keep_heap_compact();
  std::vector<std::shared_ptr<FileParts>> files = parts.bands;
  if (parts.mask) files.push_back(parts.mask);
  double stored_size = 0;
  for (const auto& file : files) stored_size += file->pixel_size();

  const MemoryBudget budget = memory_budget();
  const double cache = budget.cache_for(execution) * std::min(1.0, stored_size / parts.pixel_size);
  const auto largest = *std::ranges::max_element(files, {}, [&](const auto& file) {
    return std::pair(file->shape().width == parts.shape.width, file->pixel_size());
  });
  Layout leading;
  for (const auto& file : files) {
    const Layout layout = file->start(cache * file->pixel_size() / stored_size);
    if (file == largest) leading = layout;
    if (!output.empty()) file->decode_ahead(output, budget.limit(execution, tile_memory));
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
