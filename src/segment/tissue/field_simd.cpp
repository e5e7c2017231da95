#include <algorithm>

#include "filter/pointwise.hpp"
#include "image/simd.hpp"
#include "image/tile_values.hpp"
#include "segment/tissue/field.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "segment/tissue/field_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

void exponents_to_gains(float lowest, float highest, std::size_t count, float* values) {
  for (std::size_t i = 0; i < count; ++i) {
    const float raised = values[i] > lowest ? values[i] : lowest;
    values[i] = gain_of(raised < highest ? raised : highest);
  }
}

template <class T>
void divide_by_gains(const double* HWY_RESTRICT values, const float* HWY_RESTRICT gains,
                     std::size_t count, std::size_t stride, const ChannelField& field,
                     T* HWY_RESTRICT out) {
  const double black = field.black;
  const double padding = field.padding.value_or(black);
  const auto corrected = [=](double value, float gain) {
    return static_cast<T>(value == padding ? value : black + (value - black) * (1 / gain));
  };
  if (stride == 1) {
    for (std::size_t i = 0; i < count; ++i) out[i] = corrected(values[i], gains[i]);
  } else {
    for (std::size_t i = 0; i < count; ++i)
      out[i * stride] = corrected(values[i * stride], gains[i]);
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

// The gains of one channel along a row of `box`, somewhere in `buffer`.
const float* gains_in_row(const Field& field, std::size_t channel, const Box& box, std::int64_t row,
                          std::vector<float>& buffer) {
  if (field.channels.empty()) {
    buffer.assign(box.width, 1);
    return buffer.data();
  }
  const Box& span = field.box;
  const ChannelField& own = field.channels[channel];
  const std::int64_t z = std::clamp(box.z + row / box.height - span.z, 0L, span.depth - 1);
  const std::int64_t y = std::clamp(box.y + row % box.height - span.y, 0L, span.height - 1);
  buffer.resize(std::max(box.x + box.width, span.x + span.width));
  float* inside = buffer.data() + span.x;
  evaluate_surface_row(own.surface, {1, span.depth, span.height, span.width}, z * span.height + y,
                       inside);
  ISOPLETH_DISPATCH(exponents_to_gains)(own.lowest, own.highest, span.width, inside);
  std::fill(buffer.data(), inside, inside[0]);
  std::fill(inside + span.width, buffer.data() + buffer.size(), inside[span.width - 1]);
  return buffer.data() + box.x;
}

template <class T>
void remove_field(const Tile& tile, const Field& field, T* out) {
  const Box& box = tile.box;
  const std::size_t channels = tile.channels;
  const std::size_t length = box.width * channels;
  const ChannelField flat;
  std::vector<double> row_buffer(length);
  std::vector<float> gain_buffer;
  for (std::int64_t row = 0; row < box.depth * box.height; ++row, out += length) {
    if (tile.valid != nullptr &&
        std::ranges::max(std::span(tile.valid + row * box.width, box.width)) == 0) {
      std::fill_n(out, length, T{0});
      continue;
    }
    const double* values = as_doubles(tile, row * length, length, row_buffer.data());
    for (std::size_t c = 0; c < channels; ++c) {
      ISOPLETH_DISPATCH(divide_by_gains<T>)
      (values + c, gains_in_row(field, c, box, row, gain_buffer), box.width, channels,
       field.channels.empty() ? flat : field.channels[c], out + c);
    }
  }
}

class FieldGains : public TileSource {
 public:
  FieldGains(const Layout& layout, std::vector<Field> fields)
      : TileSource(layout), fields_(std::move(fields)) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const int channels = layout().channels;
    auto* out = scratch.take<float>(box.pixels() * channels);
    std::vector<float> buffer;
    for (std::int64_t row = 0; row < box.depth * box.height; ++row) {
      for (int c = 0; c < channels; ++c) {
        const float* gains = gains_in_row(fields_[box.frame], c, box, row, buffer);
        for (std::int64_t x = 0; x < box.width; ++x)
          out[(row * box.width + x) * channels + c] = gains[x];
      }
    }
    return {box, PixelType::float32, channels, out};
  }

 private:
  std::vector<Field> fields_;
};

}  // namespace

SourcePtr remove_fields(const SourcePtr& image, std::vector<Field> fields, PixelType type) {
  return map_pixels(image, type, image->layout().channels,
                    [fields = std::move(fields), type](const Tile& tile, void* out) {
                      const Field& field = fields[tile.box.frame];
                      if (type == PixelType::float32)
                        return remove_field(tile, field, static_cast<float*>(out));
                      remove_field(tile, field, static_cast<double*>(out));
                    });
}

SourcePtr field_gains(Layout layout, std::vector<Field> fields) {
  layout.type = PixelType::float32;
  return std::make_shared<FieldGains>(layout, std::move(fields));
}

}  // namespace isopleth
#endif
