#include "report/pictures.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "filter/channels.hpp"
#include "image/pixel_type.hpp"
#include "image/view_source.hpp"
#include "io/palette.hpp"
#include "report/display.hpp"

namespace isopleth {
namespace {

// Of 256: how much of an overlay's pixel is its label's color.
constexpr int tint_strength = 120;

template <class Function>
void with_label_values(const Image& labels, Function function) {
  if (labels.type() == PixelType::uint8) return function(labels.values<std::uint8_t>());
  function(labels.values<std::uint16_t>());
}

template <class T>
T nearest_value_of_type(double value) {
  if constexpr (std::is_integral_v<T>) {
    if (value >= static_cast<double>(std::numeric_limits<T>::max()))
      return std::numeric_limits<T>::max();
    value =
        std::max(std::floor(value + 0.5), static_cast<double>(std::numeric_limits<T>::lowest()));
  }
  return static_cast<T>(value);
}

Image tint(const ImageView& image, const Image& labels, const Execution& execution) {
  const Image gray = [&] {
    Image shown = display_image(image, execution);
    if (shown.channels() == 1) return shown;
    return render(*to_gray(std::make_shared<ViewSource>(shown.view()), false), execution);
  }();
  Image picture(PixelType::uint8, gray.shape(), 3);
  with_label_values(labels, [&](auto values) {
    std::vector<Color> colors(std::size_t{std::ranges::max(values)} + 1);
    for (std::size_t label = 0; label < colors.size(); ++label) colors[label] = label_color(label);
    const std::uint8_t* brightness = gray.values<std::uint8_t>().data();
    std::uint8_t* out = picture.values<std::uint8_t>().data();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const int kept = brightness[i] * (256 - tint_strength);
      for (const int part : colors[values[i]]) *out++ = (kept + part * tint_strength) >> 8;
    }
  });
  return picture;
}

}  // namespace

Image overlay_picture(const Image& image, const Image& labels, const Execution& execution) {
  if (image.shape().depth * image.shape().frames == 1) return tint(image.view(), labels, execution);
  return tint(middle_slices(image.view(), image.geometry).view(),
              middle_slices(labels.view(), image.geometry), execution);
}

Image quantized_image(const Image& labels, const Centers& centers, PixelType type) {
  const std::size_t channels = centers.empty() ? 1 : centers[0].size();
  Image quantized(type, labels.shape(), static_cast<int>(channels));
  visit_type(type, [&]<class T>(T) {
    std::vector<T> table(channels, std::numeric_limits<T>::quiet_NaN());
    for (const std::vector<double>& center : centers) {
      for (const double value : center) table.push_back(nearest_value_of_type<T>(value));
    }
    with_label_values(labels, [&](auto values) {
      T* out = quantized.values<T>().data();
      for (const std::size_t label : values) {
        for (std::size_t c = 0; c < channels; ++c) *out++ = table[label * channels + c];
      }
    });
  });
  return quantized;
}

Image class_mask(const Image& labels, int label) {
  Image mask(PixelType::uint8, labels.shape());
  with_label_values(labels, [&](auto values) {
    std::ranges::transform(values, mask.values<std::uint8_t>().data(),
                           [label](int value) { return value == label ? 255 : 0; });
  });
  return mask;
}

}  // namespace isopleth
