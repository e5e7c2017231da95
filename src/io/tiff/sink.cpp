#include "io/tiff/sink.hpp"

#include <utility>

#include "image/copy.hpp"
#include "io/codecs.hpp"
#include "io/mark.hpp"

namespace isopleth {

TiffSink::TiffSink(const Shape& shape, PixelType type, int channels, Spool& spool)
    : content_{shape, type, channels, std::nullopt},
      page_(plan_tiff_page(content_)),
      spool_(spool),
      packed_(shape.frames * shape.depth * page_.block_count()) {}

Strides TiffSink::strides_of(const Box& box) const {
  return Strides::dense(box.shape(), content_.channels, size_of(content_.type));
}

void TiffSink::copy(const void* from, const Strides& from_strides, void* to,
                    const Strides& to_strides, const Box& box) const {
  copy_pixels(from, from_strides, to, to_strides, box.shape(), content_.channels,
              size_of(content_.type));
}

void* TiffSink::memory(const Box& box, Scratch& scratch) {
  return scratch.take_bytes(box.pixels() * strides_of(box).x);
}

void TiffSink::store(const Box& box, const void* pixels) {
  const Strides strides = strides_of(box);
  for (Box plane = box; plane.z < box.z + box.depth; ++plane.z) {
    plane.depth = 1;
    const std::int64_t first = (box.frame * content_.shape.depth + plane.z) * page_.block_count();
    for (const std::int64_t index : page_.blocks_under(box)) {
      const Box piece = plane.within(page_.block(index).box());
      add_piece(first + index, piece,
                static_cast<const std::byte*>(pixels) + piece.offset(strides) - box.offset(strides),
                strides);
    }
  }
}

void TiffSink::add_piece(std::int64_t index, const Box& piece, const std::byte* pixels,
                         const Strides& strides) {
  const Shape whole = page_.block(index % page_.block_count()).shape;
  if (piece.shape() == whole) {
    return pack(index, [&](const Box& block, std::byte* to, const Strides& to_strides) {
      copy(pixels, strides, to, to_strides, block);
    });
  }
  std::string bytes(strides_of(piece).z, '\0');
  copy(pixels, strides, bytes.data(), strides_of(piece), piece);
  Spool::Item item = spool_.hold(std::move(bytes));

  std::unique_lock lock(mutex_);
  OpenBlock& open = open_[index];
  open.pieces.emplace_back(piece, std::move(item));
  open.pixels += piece.shape().pixels();
  if (open.pixels < whole.pixels()) return;
  OpenBlock complete = std::move(open_.extract(index).mapped());
  lock.unlock();
  pack(index, [&](const Box& block, std::byte* to, const Strides& to_strides) {
    for (auto& [part, kept] : complete.pieces) {
      copy(spool_.take(std::move(kept)).data(), strides_of(part),
           to + part.offset(to_strides) - block.offset(to_strides), to_strides, part);
    }
  });
}

void TiffSink::pack(std::int64_t index, decltype(TiffContent::fill) fill) {
  TiffContent content = content_;
  content.fill = std::move(fill);
  const Spool::Item item = spool_.write(pack_tiff_block(content, index));
  packed_[index] = {item.offset, item.size};
}

StagedFile TiffSink::stage(const std::filesystem::path& path, const Geometry& geometry,
                           const WriteOptions& options, Marked marked) {
  content_.packed = [this](std::int64_t index) {
    return spool_.take({packed_[index][0], packed_[index][1]});
  };
  return naming_file(path, [&] {
    StagedFile file(path, marked);
    write_tiff_blocks(file, content_, geometry, options);
    seal_mark(file);
    file.finish();
    return file;
  });
}

}  // namespace isopleth
