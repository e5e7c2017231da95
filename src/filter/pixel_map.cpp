#include "filter/pixel_map.hpp"

#include <utility>

namespace isopleth {
namespace {

class PixelMap : public TileSource {
 public:
  PixelMap(const Layout& layout, SourcePtr input, PixelFunction function)
      : TileSource(layout), input_(std::move(input)), function_(std::move(function)) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Tile tile = input_->read(box, scratch);
    void* out = scratch.take_bytes(box.pixels() * layout().channels * size_of(layout().type));
    function_(tile, out);
    return {box, layout().type, layout().channels, out, tile.valid};
  }

 private:
  SourcePtr input_;
  PixelFunction function_;
};

}  // namespace

SourcePtr map_pixels(SourcePtr input, PixelType type, int channels, PixelFunction function) {
  Layout layout = input->layout();
  layout.type = type;
  layout.channels = channels;
  return std::make_shared<PixelMap>(layout, std::move(input), std::move(function));
}

}  // namespace isopleth
