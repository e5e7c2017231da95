#include "io/stored_image.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "image/copy.hpp"
#include "image/pixel_type.hpp"
#include "io/limits.hpp"
#include "io/orientation.hpp"
#include "io/transparent_labels.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

using SampleModel = SampleMeaning::Model;

Image without_channels(const Image& source, int first, int count) {
  Image kept = image_like(source, source.type(), source.channels() - count);
  const std::size_t size = size_of(source.type());
  const auto copy = [&](int from, int to, int channels) {
    if (channels == 0) return;
    copy_pixels(source.bytes().data() + from * size, source.view().strides,
                kept.bytes().data() + to * size, kept.view().strides, source.shape(), channels,
                size);
  };
  copy(0, 0, first);
  copy(first + count, first, kept.channels() - first);
  return kept;
}

// An image without such a pixel gets no mask, which keeps it on the fast paths.
template <class T, class Predicate>
void mask_pixels_where(Image& image, Predicate is_left_out) {
  const T* values = image.values<T>().data();
  const std::int64_t pixels = image.shape().pixels();
  const int channels = image.channels();
  std::uint8_t* mask = nullptr;
  for (std::int64_t i = 0; i < pixels; ++i) {
    if (!is_left_out(values + i * channels)) continue;
    if (mask == nullptr) mask = image.ensure_mask().data();
    mask[i] = 0;
  }
}

template <class T>
T full_scale(int bits) {
  if constexpr (std::is_floating_point_v<T>) {
    return 1;
  } else {
    constexpr int all = 8 * sizeof(T);
    return std::numeric_limits<T>::max() >> (bits == 0 ? 0 : all - bits);
  }
}

template <class T>
void invert_gray(Image& image, int bits) {
  // A signed range mirrors onto itself about -1/2.
  const T white = std::is_integral_v<T> && std::is_signed_v<T> ? T(-1) : full_scale<T>(bits);
  if (const std::optional<double> nodata = std::exchange(image.nodata, std::nullopt)) {
    mask_pixels_where<T>(image, [&](const T* pixel) {
      return std::is_floating_point_v<T> ? *pixel == static_cast<T>(*nodata) : *pixel == *nodata;
    });
  }
  const std::span<T> values = image.values<T>();
  const int channels = image.channels();
  for (std::size_t i = 0; i < values.size(); i += channels) values[i] = white - values[i];
}

template <class T>
Image rgb_from_cmyk(Image cmyk, int bits) {
  using Real = std::conditional_t<sizeof(T) == 8, long double, double>;
  const auto full = static_cast<Real>(full_scale<T>(bits));
  const Real rounding = std::is_integral_v<T> ? 0.5 : 0;
  const std::span<T> values = cmyk.values<T>();
  const int channels = cmyk.channels();
  for (std::size_t i = 0; i < values.size(); i += channels) {
    const Real light = (full - values[i + 3]) / full;
    for (int c = 0; c < 3; ++c) {
      values[i + c] = static_cast<T>(std::min(full, (full - values[i + c]) * light + rounding));
    }
  }
  return without_channels(cmyk, 3, 1);
}

template <class Index, class Value>
Image look_up_colors(Image indices, const SampleMeaning& meaning) {
  const auto& palette = meaning.palette;
  const std::span<const Index> from = indices.values<Index>();
  if (const std::size_t highest = std::ranges::max(from); highest >= palette.size()) {
    throw Error(fmt::format("the file is corrupt: it uses color {} of a palette of {}", highest,
                            palette.size()));
  }
  mask_pixels_where<Index>(indices, [&](const Index* index) {
    return palette[*index][3] == 0 || (indices.nodata && *index == *indices.nodata);
  });
  indices.nodata.reset();
  const bool gray =
      std::ranges::all_of(palette, [](const auto& c) { return c[0] == c[1] && c[0] == c[2]; });
  Image colors = image_like(indices, pixel_type_of<Value>(), gray ? 1 : 3);
  Value* to = colors.values<Value>().data();
  for (const Index index : from) {
    const auto color = palette[index];
    *to++ = color[0];
    if (gray) continue;
    *to++ = color[1];
    *to++ = color[2];
  }
  return colors;
}

Image colors_from_palette(const Image& indices, const SampleMeaning& meaning) {
  const bool deep = std::ranges::any_of(meaning.palette, [](const auto& c) {
    return std::max({c[0], c[1], c[2]}) > UINT8_MAX;
  });
  const auto look_up = [&]<class Index>(Index) {
    return deep ? look_up_colors<Index, std::uint16_t>(indices, meaning)
                : look_up_colors<Index, std::uint8_t>(indices, meaning);
  };
  return size_of(indices.type()) == 1 ? look_up(std::uint8_t{}) : look_up(std::uint16_t{});
}

template <class T>
Image interpret_typed_samples(Image image, const SampleMeaning& meaning, bool labels) {
  if (const auto& key = meaning.transparent_color; !key.empty()) {
    mask_pixels_where<T>(image, [&](const T* pixel) {
      return std::equal(key.begin(), key.end(), pixel, [](T a, T b) { return a == b; });
    });
  }
  if (meaning.alpha_channel) {
    const int alpha = *meaning.alpha_channel;
    mask_pixels_where<T>(image, [alpha](const T* pixel) { return pixel[alpha] == 0; });
    image = without_channels(image, alpha, 1);
  }
  if (meaning.model == SampleModel::cmyk) return rgb_from_cmyk<T>(image, meaning.bits);
  if (meaning.inverts(labels)) invert_gray<T>(image, meaning.bits);
  return image;
}

template <class T>
bool has_three_equal_channels(const Image& image) {
  if (image.channels() != 3) return false;
  const auto same = [](T a, T b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  const std::span<const T> values = image.values<T>();
  const std::span<const std::uint8_t> mask = image.mask();
  for (std::size_t i = 0; i < values.size(); i += 3) {
    const bool equal = same(values[i], values[i + 1]) && same(values[i], values[i + 2]);
    if (!equal && (mask.empty() || mask[i / 3] != 0)) return false;
  }
  return true;
}

}  // namespace

Image image_like(const Image& source, PixelType type, int channels) {
  const double added = static_cast<double>(source.shape().pixels()) * channels * size_of(type);
  check_fits_memory(added + source.bytes().size() + 2 * source.mask().size(), source.shape());
  Image image = allocate_claimed(type, source.shape(), channels);
  if (!source.mask().empty()) std::ranges::copy(source.mask(), image.ensure_mask().begin());
  image.nodata = source.nodata;
  image.geometry = source.geometry;
  return image;
}

Image interpret_samples(Image samples, const SampleMeaning& meaning, bool labels) {
  Image image = visit_type(samples.type(), [&]<class T>(T) {
    return interpret_typed_samples<T>(std::move(samples), meaning, labels);
  });
  if (meaning.model == SampleModel::palette && !labels) return colors_from_palette(image, meaning);
  return image;
}

bool is_gray_as_rgb(const Image& image) {
  return visit_type(image.type(), [&]<class T>(T) { return has_three_equal_channels<T>(image); });
}

Image gray_from_equal_channels(const Image& image) {
  return without_channels(image, 1, 2);
}

ImageFile apply_reading_rules(StoredImage stored, const ReadOptions& options) {
  ImageFile file;
  file.notices = std::move(stored.notices);
  if (!stored.axis_map) {
    const std::string_view axes = axes_to_read(options);
    stored.axis_map = map_axes(axes, stored.image.shape(), stored.image.channels());
    if (axes.find('c') != axes.npos) stored.meaning.take_as_data(stored.image.channels());
  }
  if (!stored.axis_map->keeps('c')) stored.meaning.take_as_data(max_channels);
  if (stored.meaning.model == SampleModel::min_is_white) {
    file.notices.emplace_back(stored.meaning.inverts(options.labels)
                                  ? inversion_notice
                                  : "the file is min-is-white; its labels are taken as stored");
  }
  Image image = interpret_samples(std::move(stored.image), stored.meaning, options.labels);
  image = with_axes(image, *stored.axis_map);
  if (!stored.meaning.keeps_channels && is_gray_as_rgb(image))
    image = gray_from_equal_channels(image);
  if (options.labels) image = with_transparent_background(image);
  file.image = turn_upright(image, stored.orientation, options.threads);
  return file;
}

}  // namespace isopleth
