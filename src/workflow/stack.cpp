#include "workflow/stack.hpp"

#include <algorithm>

#include "filter/pointwise.hpp"
#include "image/copy.hpp"
#include "image/view_source.hpp"

namespace isopleth {

Image stack_channels(const std::vector<Image>& images, const Execution& execution) {
  const Image& first = images.front();
  const bool one_type =
      std::ranges::all_of(images, [&](const Image& image) { return image.type() == first.type(); });
  const bool one_nodata =
      std::ranges::all_of(images, [&](const Image& image) { return image.nodata == first.nodata; });
  int channels = 0;
  for (const Image& image : images) channels += image.channels();

  Image stack(one_type ? first.type() : PixelType::float64, first.shape(), channels);
  stack.geometry = first.geometry;
  // Bands that share a nodata value are read as they would be from one file.
  if (one_nodata) stack.nodata = first.nodata;
  const Strides strides = stack.view().strides;
  std::byte* place = stack.bytes().data();
  for (Image image : images) {
    if (one_nodata) image.nodata.reset();
    if (!one_type || image.nodata) {
      const SourcePtr source = std::make_shared<ViewSource>(image.view());
      image = render(*(one_type ? source : subtract_offset(source, 0)), execution);
    }
    copy_pixels(image.bytes().data(), image.view().strides, place, strides, stack.shape(),
                image.channels(), strides.channel);
    intersect_mask(stack, image.mask());
    place += image.channels() * strides.channel;
  }
  return stack;
}

}  // namespace isopleth
