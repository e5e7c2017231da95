#include "grid/grid.hpp"

#include <mutex>

#include "image/driver.hpp"
#include "image/tile.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"

namespace isopleth {

Planes read_planes(const TileSource& source, const Box& part, const ConvertPixels& convert,
                   const Execution& execution) {
  Layout layout = source.layout();
  layout.shape = part.shape();
  Planes planes;
  for (int c = 0; c < layout.channels; ++c) planes.channels.emplace_back(layout.shape);

  std::once_flag mask_made;
  const Region region{{part.frame, part.z, part.y, part.x}, layout.shape};
  region.pass(layout, execution).run([&](const Box& box, Scratch& scratch, int) {
    const Tile tile = source.read(region.in_image(box), scratch);
    if (tile.valid != nullptr)
      std::call_once(mask_made, [&] { planes.valid = Mask(layout.shape, 1); });
    auto* values = scratch.take<float>(box.width * layout.channels);
    for (std::int64_t row = 0; row < box.depth * box.height; ++row) {
      const std::int64_t z = box.z + row / box.height;
      const std::int64_t y = box.y + row % box.height;
      const std::uint8_t* valid = tile.valid == nullptr ? nullptr : tile.valid + row * box.width;
      convert(tile, row * box.width, box.width, values, box.width);
      for (int c = 0; c < layout.channels; ++c) {
        float* out = &planes.channels[c].at(z, y, box.x);
        std::copy_n(values + c * box.width, box.width, out);
        clear_left_out(valid, box.width, out, sizeof(float));
      }
      if (valid == nullptr) continue;
      std::transform(valid, valid + box.width, &planes.valid.at(z, y, box.x),
                     [](std::uint8_t counts) { return counts != 0; });
    }
  });
  return planes;
}

Planes read_planes(const TileSource& source, const Execution& execution, std::int64_t frame) {
  const std::vector<double> zeros(source.layout().channels);
  const auto convert = [&](const Tile& tile, std::size_t first, std::size_t count, float* planes,
                           std::size_t plane_size) {
    as_float_planes(tile, first, count, zeros.data(), planes, plane_size);
  };
  return read_planes(source, frame_box(source.layout().shape, frame), convert, execution);
}

Planes read_planes(const ImageView& image, const Execution& execution) {
  return read_planes(ViewSource(image), execution);
}

void for_ranges(std::int64_t count, std::int64_t item_pixels, const Execution& execution,
                const std::function<void(std::int64_t first, std::int64_t last)>& work) {
  constexpr std::int64_t range_pixels = 1 << 17;
  const std::int64_t step =
      std::max<std::int64_t>(1, range_pixels / std::max<std::int64_t>(1, item_pixels));
  const std::int64_t ranges = divide_up(count, step);
  run_tasks(ranges, worker_count(execution.threads, ranges), [&](std::int64_t index, int) {
    work(index * step, std::min(count, (index + 1) * step));
  });
}

}  // namespace isopleth
