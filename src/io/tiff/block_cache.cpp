#include "io/tiff/block_cache.hpp"

#include <algorithm>
#include <utility>

#include "image/copy.hpp"
#include "io/limits.hpp"

namespace isopleth {
namespace {

// Of the capacity: the share of the largest strip that is decoded whole. Bands are as much smaller.
constexpr double whole_strip_share = 1.0 / 8;
// The capacity grows to this many times the blocks of a box, so that the next box finds them.
constexpr double boxes_held = 1.5;
// What the lists and the allocator spend on a block.
constexpr double block_overhead = 256;

Strides tiff_block_strides(const TiffPage& page, const TiffBlock& block) {
  return Strides::dense(block.shape, block.samples, size_of(page.type));
}

}  // namespace

TiffBlockCache::TiffBlockCache(const InputFile& file, const TiffLayout& layout, double capacity)
    : file_(file),
      layout_(layout),
      largest_strip_(capacity * whole_strip_share /
                     (layout.pages[0].planar ? layout.channels() : layout.axes.channels)),
      capacity_(capacity) {}

TiffPage TiffBlockCache::as_cached(const TiffPage& page) const {
  TiffPage cut = page;
  const auto row_size = static_cast<double>(tiff_block_strides(page, page.block(0)).y);
  if (page.has_rows && row_size * page.block_shape.height > largest_strip_) {
    cut.block_shape.height = std::max(1.0, largest_strip_ * whole_strip_share / row_size);
  }
  return cut;
}

bool TiffBlockCache::is_mask(const TiffPage& page) const {
  return layout_.mask && &page == &*layout_.mask;
}

TiffBlockCache::DecoderPtr TiffBlockCache::new_decoder(const TiffPage& page, bool for_rows) const {
  return std::make_unique<TiffBlockDecoder>(
      file_, is_mask(page) ? std::nullopt : layout_.sparse_value, for_rows);
}

// Call with the mutex held.
TiffBlockCache::BlockPtr TiffBlockCache::find(const TiffPage& page, std::int64_t index) {
  if (const auto place = places_.find({&page, index}); place != places_.end()) {
    blocks_.splice(blocks_.end(), blocks_, place->second);
    return blocks_.back();
  }
  const TiffBlock part = as_cached(page).block(index);
  check_fits_memory(1.0 * part.shape.height * part.shape.width * part.samples * size_of(page.type),
                    part.shape);
  auto block = std::make_shared<Block>();
  block->page = &page;
  block->index = index;
  block->size = tiff_block_strides(page, part).z;
  places_[{&page, index}] = blocks_.insert(blocks_.end(), block);
  held_ += block->size + block_overhead;
  return block;
}

void TiffBlockCache::decode_block(Block& block) {
  const TiffPage& page = *block.page;
  std::vector<DecoderPtr>& idle = idle_decoders_[is_mask(page)];
  DecoderPtr decoder;
  if (const std::lock_guard lock(mutex_); !idle.empty()) {
    decoder = std::move(idle.back());
    idle.pop_back();
  }
  if (!decoder) decoder = new_decoder(page, false);
  auto samples = std::make_unique_for_overwrite<std::byte[]>(block.size);
  decoder->decode(page, block.index, samples.get(),
                  tiff_block_strides(page, page.block(block.index)));
  block.samples = std::move(samples);
  const std::lock_guard lock(mutex_);
  idle.push_back(std::move(decoder));
}

// The reader's mutex guards the samples of its bands.
void TiffBlockCache::decode_band(Block& block, std::int64_t channel) {
  const TiffPage& page = *block.page;
  const TiffPage bands = as_cached(page);
  const TiffBlock wanted = bands.block(block.index);
  std::unique_lock lock(mutex_);
  RowReader& reader = row_readers_[channel + wanted.first_sample];
  const auto bands_held = static_cast<std::int64_t>(
      capacity_ / 2 / (wanted.shape.pixels() * layout_.channels() * size_of(page.type)));
  lock.unlock();

  const std::lock_guard reading(reader.mutex);
  if (block.samples) return;
  DecoderPtr decoder = reader.decoder ? std::move(reader.decoder) : new_decoder(page, true);
  // The bands on the way are kept: another thread, or a flipped image, is about to want them.
  const std::int64_t strip_rows = wanted.y % page.block_shape.height;
  std::int64_t index = block.index - std::min(bands_held, strip_rows / bands.block_shape.height);
  if (reader.page == &page && reader.next_index <= block.index) {
    index = std::max(index, reader.next_index);
  }
  for (; index <= block.index; ++index) {
    lock.lock();
    const BlockPtr passed = index < block.index ? find(page, index) : nullptr;
    lock.unlock();
    Block& band = passed ? *passed : block;
    if (band.samples) continue;
    auto samples = std::make_unique_for_overwrite<std::byte[]>(band.size);
    const TiffBlock rows = bands.block(index);
    decoder->decode_rows(page, rows, samples.get(), tiff_block_strides(page, rows));
    band.samples = std::move(samples);
  }
  reader.decoder = std::move(decoder);
  reader.page = &page;
  reader.next_index = index;
}

bool TiffBlockCache::make_ready(const Demand& demand, bool may_wait) {
  Block& block = *demand.block;
  if (as_cached(*block.page).block_shape != block.page->block_shape) {
    decode_band(block, demand.channel);
    return true;
  }
  std::unique_lock lock(block.mutex, std::try_to_lock);
  if (!lock && !may_wait) return false;
  if (!lock) lock.lock();
  if (!block.samples) decode_block(block);
  return true;
}

Image TiffBlockCache::read(const Box& box) {
  Image image = allocate_claimed(layout_.type(), box.shape(), layout_.channels());
  const Strides strides = image.view().strides;
  std::byte* mask = layout_.mask ? as_writable_bytes(image.ensure_mask()).data() : nullptr;

  std::vector<Demand> demands;
  double needed = 0;
  const auto demand = [&](const TiffPage& page, std::int64_t channel, std::byte* origin,
                          const Strides& to) {
    for (const std::int64_t index : as_cached(page).blocks_under(box)) {
      demands.push_back({find(page, index), channel, origin, to});
      needed += demands.back().block->size + block_overhead;
    }
  };
  {
    const std::lock_guard lock(mutex_);
    for (std::int64_t z = 0; z < box.depth; ++z) {
      for (std::int64_t channel = 0; channel < layout_.axes.channels; ++channel) {
        demand(layout_.page(box.frame, box.z + z, channel), channel,
               &image.bytes()[z * strides.z + channel * strides.channel], strides);
      }
    }
    if (layout_.mask) demand(*layout_.mask, -1, mask, Strides::dense(box.shape(), 1, 1));
    capacity_ = std::max(capacity_, boxes_held * needed);
    for (; held_ > capacity_; blocks_.pop_front()) {
      held_ -= blocks_.front()->size + block_overhead;
      places_.erase({blocks_.front()->page, blocks_.front()->index});
    }
  }

  // A thread waits for another's block only when it has none left to decode itself.
  for (const bool may_wait : {false, true}) {
    for (Demand& wanted : demands) {
      if (!wanted.block || !make_ready(wanted, may_wait)) continue;
      const BlockPtr block = std::move(wanted.block);
      const TiffBlock part = as_cached(*block->page).block(block->index);
      const Box piece = part.box().within(box);
      const Strides from = tiff_block_strides(*block->page, part);
      const Strides& to = wanted.strides;
      copy_pixels(block->samples.get() + piece.offset(from) - part.box().offset(from), from,
                  wanted.origin + (piece.y - box.y) * to.y + (piece.x - box.x) * to.x +
                      part.first_sample * to.channel,
                  to, piece.shape(), part.samples, from.channel);
    }
  }
  return image;
}

}  // namespace isopleth
