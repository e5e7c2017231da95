#include "image/view_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "image/copy.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

Layout layout_of(const ImageView& view) {
  const Shape& shape = view.shape;
  if (std::min({shape.frames, shape.depth, shape.height, shape.width}) < 0) {
    throw Error("an image cannot have a negative length");
  }
  if (view.channels < 1 || view.channels > max_channels) {
    throw Error(fmt::format("the image has {} channels; the limit is 1 to {}", view.channels,
                            max_channels));
  }
  if (view.data == nullptr && shape.pixels() > 0) throw Error("the image view has no data");

  Layout layout{shape, view.type == PixelType::boolean ? PixelType::uint8 : view.type,
                view.channels};
  // A transposed image is read in blocks that use whole cache lines along its fastest axis.
  const auto line = std::max<std::int64_t>(8, 64 / (size_of(view.type) * view.channels));
  const auto across = std::abs(view.strides.x);
  const bool z_faster = shape.depth > 1 && std::abs(view.strides.z) < across;
  const bool y_faster = shape.height > 1 && std::abs(view.strides.y) < across;
  if (z_faster || y_faster) {
    layout.grain = {
        .depth = z_faster ? 2 * line : 1, .height = z_faster ? 1 : 4 * line, .width = 64};
  }
  return layout;
}

const void* dense_values(const void* data, const Strides& strides, const Shape& shape, int channels,
                         std::size_t value_size, Scratch& scratch) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(data) % value_size == 0;
  if (aligned && is_dense(strides, shape, channels, value_size)) return data;
  void* copy = scratch.take_bytes(shape.pixels() * channels * value_size);
  copy_pixels(data, strides, copy, Strides::dense(shape, channels, value_size), shape, channels,
              value_size);
  return copy;
}

}  // namespace

ViewSource::ViewSource(const ImageView& view) : TileSource(layout_of(view)), view_(view) {}

Tile ViewSource::read(const Box& box, Scratch& scratch) const {
  Tile tile = tile_of(crop(view_, box), scratch);
  tile.box = box;
  return tile;
}

Tile ViewSource::read_unchecked(const Box& box, Scratch& scratch) const {
  if (!is_float(view_.type) || view_.mask.data != nullptr || view_.nodata)
    return read(box, scratch);
  const ImageView part = crop(view_, box);
  return {box, part.type, part.channels,
          dense_values(part.data, part.strides, part.shape, part.channels, size_of(part.type),
                       scratch)};
}

ImageView crop(const ImageView& view, const Box& box) {
  ImageView part = view;
  part.shape = box.shape();
  part.data = static_cast<const std::byte*>(view.data) + box.offset(view.strides);
  if (view.mask.data != nullptr) part.mask.data += box.offset(view.mask.strides);
  return part;
}

Tile tile_of(const ImageView& view, Scratch& scratch) {
  const Shape& shape = view.shape;
  Tile tile{{.depth = shape.depth, .height = shape.height, .width = shape.width},
            view.type,
            view.channels};
  tile.data =
      dense_values(view.data, view.strides, shape, view.channels, size_of(view.type), scratch);
  if (view.type == PixelType::boolean) {
    const std::size_t count = tile.box.pixels() * tile.channels;
    auto* bits = scratch.take<std::uint8_t>(count);
    std::transform(tile.values<std::uint8_t>(), tile.values<std::uint8_t>() + count, bits,
                   [](std::uint8_t byte) { return byte != 0; });
    tile.type = PixelType::uint8;
    tile.data = bits;
  }
  if (view.mask.data != nullptr) {
    tile.valid = static_cast<const std::uint8_t*>(
        dense_values(view.mask.data, view.mask.strides, shape, 1, 1, scratch));
  }
  tile.valid = find_valid(tile, view.nodata, scratch);
  return tile;
}

void* ImageSink::memory(const Box& box, Scratch& scratch) {
  if (is_dense(strides_, box.shape(), image_.channels(), strides_.channel)) {
    return image_.bytes().data() + box.offset(strides_);
  }
  return scratch.take_bytes(box.pixels() * strides_.x);
}

void ImageSink::store(const Box& box, const void* pixels) {
  std::byte* place = image_.bytes().data() + box.offset(strides_);
  if (place == pixels) return;
  copy_pixels(pixels, Strides::dense(box.shape(), image_.channels(), strides_.channel), place,
              strides_, box.shape(), image_.channels(), strides_.channel);
}

Image render(const TileSource& source, const Execution& execution) {
  const Layout& layout = source.layout();
  Image image(layout.type, layout.shape, layout.channels);
  ImageSink sink(image);
  const Strides mask_strides = Strides::dense(layout.shape, 1, 1);
  std::once_flag mask_made;
  TilePass(layout, execution).run([&](const Box& box, Scratch& scratch, int) {
    const Tile tile = source.read(box, scratch);
    sink.store(box, tile.data);
    if (tile.valid == nullptr) return;
    std::call_once(mask_made, [&] { image.ensure_mask(); });
    copy_pixels(tile.valid, Strides::dense(box.shape(), 1, 1),
                image.ensure_mask().data() + box.offset(mask_strides), mask_strides, box.shape(), 1,
                1);
  });
  return image;
}

Image nonzero_mask(const ImageView& image, const Execution& execution) {
  ImageView view = image;
  // Pure red is drawn, although two of its channels are 0.
  if (view.nodata == 0) view.nodata.reset();
  const ViewSource source(view);
  Image mask(PixelType::uint8, image.shape);
  ImageSink sink(mask);
  TilePass(source.layout(), execution).run([&](const Box& box, Scratch& scratch, int) {
    auto* marks = static_cast<std::uint8_t*>(sink.memory(box, scratch));
    const Tile tile = source.read(box, scratch);
    std::memset(marks, 1, box.pixels());
    if (tile.channels == 1) {
      clear_left_out(find_valid(tile, 0.0, scratch), box.pixels(), marks, 1);
    } else {
      visit_type(tile.type, [&]<class T>(T) {
        const T* pixel = tile.values<T>();
        for (std::size_t i = 0; i < box.pixels(); ++i, pixel += tile.channels)
          marks[i] = std::count(pixel, pixel + tile.channels, T{0}) < tile.channels;
      });
      clear_left_out(tile.valid, box.pixels(), marks, 1);
    }
    sink.store(box, marks);
  });
  return mask;
}

void intersect_mask(Image& image, std::span<const std::uint8_t> mask) {
  if (mask.empty()) return;
  const std::span<std::uint8_t> own = image.ensure_mask();
  for (std::size_t first = 0; first < own.size(); first += mask.size()) {
    clear_left_out(mask.data(), mask.size(), own.data() + first, 1);
  }
}

}  // namespace isopleth
