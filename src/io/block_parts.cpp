#include "io/block_parts.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "image/copy.hpp"
#include "image/driver.hpp"
#include "io/codecs.hpp"
#include "io/limits.hpp"

namespace isopleth {
namespace {

// Copies what a block has of `box` into that box's image. Any thread may paste a block of its own.
void paste_block(const Image& block, const Box& place, Image& image, const Box& box,
                 std::once_flag& masked) {
  const Box piece = place.within(box);
  const auto paste = [&](const void* from, void* to, int channels, std::size_t size) {
    const Strides source = Strides::dense(place.shape(), channels, size);
    const Strides target = Strides::dense(box.shape(), channels, size);
    copy_pixels(static_cast<const std::byte*>(from) + piece.offset(source) - place.offset(source),
                source, static_cast<std::byte*>(to) + piece.offset(target) - box.offset(target),
                target, piece.shape(), channels, size);
  };
  paste(block.bytes().data(), image.bytes().data(), image.channels(), size_of(image.type()));
  // An image that leaves out nothing gets no mask, which keeps it on the fast paths.
  if (std::ranges::find(block.mask(), 0) == block.mask().end()) return;
  std::call_once(masked, [&] { image.ensure_mask(); });
  paste(block.mask().data(), image.ensure_mask().data(), 1, 1);
}

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

std::shared_ptr<BlockParts> BlockParts::open(const std::filesystem::path& path,
                                             const ReadOptions& options) {
  if (std::error_code absent; !is_regular_file(path, absent)) return nullptr;
  const InputFile file(raster_of_header(path));
  std::shared_ptr<BlockParts> parts = open_with_openslide(file, options);
  if (!parts) parts = open_with_gdal(file, options);
  if (parts && options.axes.find('c') != std::string::npos)
    parts->stored_.meaning.take_as_data(parts->stored_.channels);
  return parts;
}

void BlockParts::set_blocks(const Shape& own, std::int64_t side) {
  constexpr double most_bytes = 4 << 20;
  const Shape& shape = stored_.shape;
  const double pixels = std::min<double>(side * side, most_bytes / pixel_size());
  const auto group = [](double wanted, std::int64_t step, std::int64_t length) {
    return std::min(length, std::max<std::int64_t>(1, wanted / step) * step);
  };
  stored_.tiled = own.width < shape.width;
  Shape& block = stored_.block;
  block.width = group(std::sqrt(pixels), own.width, shape.width);
  block.height = group(pixels / block.width, own.height, shape.height);
}

std::int64_t BlockParts::blocks_across() const {
  return divide_up(stored_.shape.width, stored_.block.width);
}

std::int64_t BlockParts::block_count() const {
  return blocks_across() * divide_up(stored_.shape.height, stored_.block.height);
}

Box BlockParts::block_box(std::int64_t index) const {
  const Shape& block = stored_.block;
  return Box{.y = index / blocks_across() * block.height,
             .x = index % blocks_across() * block.width,
             .height = block.height,
             .width = block.width}
      .within({.height = stored_.shape.height, .width = stored_.shape.width});
}

Image BlockParts::load_block(std::int64_t index) const {
  if (index >= std::ssize(spooled_) || !spooled_[index].stored) {
    Image block = decode(block_box(index));
    file_.check_unchanged();
    return block;
  }
  Image block(stored_.type, block_box(index).shape(), stored_.channels);
  const auto take = [&](const Spool::Item& item, std::span<std::byte> to) {
    std::string bytes = spool_->take(item);
    bytes.resize(to.size());
    std::memcpy(to.data(), bytes.data(), to.size());
  };
  const Spooled& spooled = spooled_[index];
  take(spooled.samples, block.bytes());
  if (spooled.mask.size > 0 || spooled.samples.size == 0)
    take(spooled.mask, as_writable_bytes(block.ensure_mask()));
  return block;
}

StoredImage BlockParts::decode_all(int threads) const {
  const Shape& shape = stored_.shape;
  StoredImage all{allocate_claimed(stored_.type, shape, stored_.channels),
                  stored_.meaning,
                  1,
                  stored_.notices,
                  stored_.label_extension,
                  stored_.lossy};
  all.image.geometry = stored_.geometry;
  all.image.nodata = nodata_;
  std::once_flag masked;
  run_tasks(block_count(), worker_count(threads, block_count()), [&](std::int64_t index, int) {
    paste_block(load_block(index), block_box(index), all.image,
                {.height = shape.height, .width = shape.width}, masked);
  });
  return all;
}

Shape BlockParts::start_cache(double size) {
  // A box with a border reaches into so many.
  constexpr double fewest_blocks = 9;
  capacity_ = std::max(fewest_blocks, size / pixel_size() / stored_.block.pixels());
  return stored_.block;
}

void BlockParts::decode_ahead(const std::filesystem::path& output, const Execution& execution) {
  // Strips are those of raw files, which are read as fast as a copy would be.
  if (!stored_.tiled) return;
  std::error_code unknown;
  const auto disk = std::filesystem::space(output.parent_path() / ".", unknown);
  if (unknown) return;
  // Blocks that do not fit in half of the free space are decoded in each pass.
  std::atomic<std::int64_t> room = disk.available / 2;
  spool_ = std::make_unique<Spool>(output, 0);
  spooled_.resize(block_count());
  const int workers = worker_count(execution.threads, block_count());
  run_tasks(block_count(), workers, [&](std::int64_t index, int worker) {
    if (worker == 0) report_pass(execution, index, block_count());
    if (room <= 0) return;
    const Image block = naming_file(file_.path(), [&] { return load_block(index); });
    const std::int64_t left_out = std::ranges::count(block.mask(), 0);
    Spooled& spooled = spooled_[index];
    spooled.stored = true;
    if (left_out == block.shape().pixels()) return;
    spooled.samples = spool_->write(as_text(block.bytes()));
    if (left_out > 0) spooled.mask = spool_->write(as_text(as_bytes(block.mask())));
    room -= spooled.samples.size + spooled.mask.size;
  });
  end_pass(execution);
}

std::shared_ptr<BlockParts::Cached> BlockParts::find_block(std::int64_t index) const {
  const std::lock_guard lock(mutex_);
  const auto place =
      std::ranges::find(cache_, index, [](const auto& entry) { return entry.first; });
  if (place != cache_.end()) {
    cache_.splice(cache_.end(), cache_, place);
  } else {
    if (cache_.size() >= capacity_) cache_.pop_front();
    cache_.emplace_back(index, std::make_shared<Cached>());
  }
  return cache_.back().second;
}

Image BlockParts::read_samples(const Box& box) const {
  Image image = allocate_claimed(stored_.type, box.shape(), stored_.channels);
  image.nodata = nodata_;
  const Shape& block = stored_.block;
  std::vector<std::int64_t> waiting;
  std::once_flag masked;
  const auto paste = [&](std::int64_t index, bool may_wait) {
    const std::shared_ptr<Cached> cached = find_block(index);
    std::unique_lock lock(cached->mutex, std::try_to_lock);
    if (!lock && !may_wait) return waiting.push_back(index);
    if (!lock) lock.lock();
    if (cached->samples.bytes().empty()) cached->samples = load_block(index);
    lock.unlock();
    paste_block(cached->samples, block_box(index), image, box, masked);
  };
  // A thread waits for another's block only when it has none left to decode itself.
  for (std::int64_t y = box.y / block.height; y * block.height < box.y + box.height; ++y) {
    for (std::int64_t x = box.x / block.width; x * block.width < box.x + box.width; ++x)
      paste(y * blocks_across() + x, false);
  }
  for (const std::int64_t index : waiting) paste(index, true);
  return image;
}

}  // namespace isopleth
