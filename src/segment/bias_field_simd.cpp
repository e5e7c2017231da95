#include <algorithm>

#include "filter/pointwise.hpp"
#include "image/simd.hpp"
#include "image/tile_values.hpp"
#include "segment/bias_field.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "segment/bias_field_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

// In doubles, because a transposed image adds the terms in another order.
void inverse_gains(const double* HWY_RESTRICT by_power, double lowest, double highest,
                   const double* HWY_RESTRICT xs, std::size_t count, double* HWY_RESTRICT out) {
  for (std::size_t i = 0; i < count; ++i) {
    double exponent = by_power[max_field_degree];
    for (int power = max_field_degree - 1; power >= 0; --power)
      exponent = exponent * xs[i] + by_power[power];
    out[i] = exponent > lowest ? exponent : lowest;
  }
  for (std::size_t i = 0; i < count; ++i) out[i] = out[i] < highest ? out[i] : highest;
  for (std::size_t i = 0; i < count; ++i) out[i] = gain_of(-out[i]);
}

template <class T>
void scale_from_black(const double* HWY_RESTRICT values, const double* HWY_RESTRICT factors,
                      std::size_t count, std::size_t stride, double black, T* HWY_RESTRICT out) {
  const auto scale = [&](auto step) HWY_ATTR {
    for (std::size_t i = 0; i < count; ++i)
      out[i * step] = static_cast<T>(black + (values[i * step] - black) * factors[i]);
  };
  if (stride == 1) return scale(std::integral_constant<std::size_t, 1>());
  scale(stride);
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

/// 1 over a field's gains, along the rows of a box.
class RowGains {
 public:
  RowGains(const std::vector<BiasField>& fields, const Box& box)
      : field_(fields[box.frame % fields.size()]), box_(box), xs_(box.width), row_(box.width, 1) {
    if (field_.flat()) return;
    for (std::int64_t x = 0; x < box.width; ++x)
      xs_[x] = held_across(box.x + x - field_.box.x, field_.box.width);
  }

  const BiasField& field() const { return field_; }

  /// The channels of a row must be asked for in order.
  const double* at(std::int64_t row, std::size_t channel) {
    if (channel >= field_.gains.size()) return row_.data();
    const Box& span = field_.box;
    const double z = held_across(box_.z + row / box_.height - span.z, span.depth);
    const double y = held_across(box_.y + row % box_.height - span.y, span.height);
    const BiasField::LogGain& gain = field_.gains[channel];
    std::array<double, max_field_degree + 1> by_power{gain.constant};
    for (std::size_t i = 0; i < gain.coefficients.size(); ++i) {
      double term = gain.coefficients[i];
      for (int power = 0; power < field_.powers[i][0]; ++power) term *= z;
      for (int power = 0; power < field_.powers[i][1]; ++power) term *= y;
      by_power[field_.powers[i][2]] += term;
    }
    const auto evaluate = ISOPLETH_DISPATCH(inverse_gains);
    evaluate(by_power.data(), gain.lowest, gain.highest, xs_.data(), xs_.size(), row_.data());
    return row_.data();
  }

 private:
  static double held_across(std::int64_t place, std::int64_t length) {
    return across(std::clamp<std::int64_t>(place, 0, length - 1), length);
  }

  const BiasField& field_;
  Box box_;
  std::vector<double> xs_;
  std::vector<double> row_;
};

template <class T>
void remove_field(const Tile& tile, RowGains gains, T* out) {
  const BiasField& field = gains.field();
  const std::size_t width = tile.box.width;
  const std::size_t channels = tile.channels;
  const std::size_t length = width * channels;
  std::vector<double> buffer(length);
  for (std::int64_t row = 0; row < tile.box.depth * tile.box.height; ++row, out += length) {
    if (tile.valid != nullptr &&
        std::ranges::max(std::span(tile.valid + row * width, width)) == 0) {
      std::fill_n(out, length, T{0});
      continue;
    }
    const double* values = as_doubles(tile, row * length, length, buffer.data());
    for (std::size_t c = 0; c < channels; ++c) {
      const auto scale = ISOPLETH_DISPATCH(scale_from_black<T>);
      scale(values + c, gains.at(row, c), width, channels, field.flat() ? 0 : field.of(c).black,
            out + c);
    }
    for (std::size_t i = 0; i < length && !field.padding.empty(); i += channels) {
      if (values[i] == field.padding[0] &&
          std::ranges::equal(std::span(values + i, channels), field.padding))
        std::copy_n(values + i, channels, out + i);
    }
  }
}

class FieldGains : public TileSource {
 public:
  FieldGains(const Layout& layout, std::vector<BiasField> fields)
      : TileSource(layout), fields_(std::move(fields)) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const int channels = layout().channels;
    auto* out = scratch.take<float>(box.pixels() * channels);
    RowGains gains(fields_, box);
    for (std::int64_t row = 0; row < box.depth * box.height; ++row) {
      for (int c = 0; c < channels; ++c) {
        const double* inverses = gains.at(row, c);
        for (std::int64_t x = 0; x < box.width; ++x)
          out[(row * box.width + x) * channels + c] = static_cast<float>(1 / inverses[x]);
      }
    }
    return {box, PixelType::float32, channels, out};
  }

 private:
  std::vector<BiasField> fields_;
};

}  // namespace

SourcePtr remove_fields(const SourcePtr& image, std::vector<BiasField> fields, PixelType type) {
  return map_pixels(image, type, image->layout().channels,
                    [fields = std::move(fields), type](const Tile& tile, void* out) {
                      if (type == PixelType::float32)
                        return remove_field(tile, {fields, tile.box}, static_cast<float*>(out));
                      remove_field(tile, {fields, tile.box}, static_cast<double*>(out));
                    });
}

SourcePtr field_gains(Layout layout, std::vector<BiasField> fields) {
  layout.type = PixelType::float32;
  return std::make_shared<FieldGains>(layout, std::move(fields));
}

}  // namespace isopleth
#endif
