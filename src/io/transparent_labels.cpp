#include "io/transparent_labels.hpp"

#include <algorithm>

#include "image/copy.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"

namespace isopleth {

Image with_transparent_background(const Image& labels) {
  const std::span<const std::uint8_t> visible = labels.mask();
  if (visible.empty()) return labels;
  const Image drawn = nonzero_mask(labels.view());
  if (std::ranges::count(drawn.values<std::uint8_t>(), 0) != std::ranges::count(visible, 0))
    return labels;
  ImageView all = labels.view();
  all.mask = {};
  Image filled = copy_image(all);
  filled.geometry = labels.geometry;
  clear_left_out(visible.data(), visible.size(), filled.bytes().data(),
                 size_of(filled.type()) * filled.channels());
  return filled;
}

}  // namespace isopleth
