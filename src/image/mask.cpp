#include "image/mask.hpp"

#include <algorithm>
#include <cstring>

#include "image/driver.hpp"
#include "image/validity.hpp"
#include "image/view_source.hpp"

namespace isopleth {

Image nonzero_mask(const ImageView& image, const Execution& execution) {
  const ViewSource source(image);
  Image mask(PixelType::uint8, image.shape);
  ImageSink sink(mask);
  TilePass(source.layout(), execution).run([&](const Box& box, Scratch& scratch, int) {
    auto* marks = static_cast<std::uint8_t*>(sink.memory(box, scratch));
    std::memset(marks, 1, box.pixels());
    clear_left_out(find_valid(source.read(box, scratch), 0.0, scratch), box.pixels(), marks, 1);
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
