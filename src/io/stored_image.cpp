#include "io/stored_image.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <limits>
#include <utility>

#include "image/copy.hpp"
#include "image/pixel_type.hpp"
#include "io/drawn_masks.hpp"
#include "io/limits.hpp"
#include "io/orientation.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

template <class T>
PixelType rescaled_type(std::span<const T> values, std::span<const Rescale> rescales) {
  const auto is_whole = [](const Rescale& r) {
    return r.slope == std::trunc(r.slope) && r.intercept == std::trunc(r.intercept);
  };
  if (!std::is_integral_v<T> || !std::ranges::all_of(rescales, is_whole)) return PixelType::float64;
  const std::size_t share = values.size() / rescales.size();
  double low = 0;
  double high = 0;
  for (std::size_t part = 0; part < rescales.size(); ++part) {
    T least = values[part * share];
    T most = least;
    for (const T value : values.subspan(part * share, share)) {
      least = std::min(least, value);
      most = std::max(most, value);
    }
    for (const double end : {static_cast<double>(least), static_cast<double>(most)}) {
      low = std::min(low, end * rescales[part].slope + rescales[part].intercept);
      high = std::max(high, end * rescales[part].slope + rescales[part].intercept);
    }
  }
  if (low >= INT16_MIN && high <= INT16_MAX) return PixelType::int16;
  if (low >= 0 && high <= UINT16_MAX) return PixelType::uint16;
  return low >= INT32_MIN && high <= INT32_MAX ? PixelType::int32 : PixelType::float64;
}

template <class From, class To>
void rescale_values(std::span<const From> from, std::span<To> to,
                    std::span<const Rescale> rescales) {
  const std::size_t share = from.size() / rescales.size();
  for (std::size_t part = 0; part < rescales.size(); ++part) {
    const auto [slope, intercept] = rescales[part];
    for (std::size_t i = part * share; i < (part + 1) * share; ++i) {
      to[i] = static_cast<To>(static_cast<double>(from[i]) * slope + intercept);
    }
  }
}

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
bool is_nodata(T value, std::optional<double> nodata) {
  if (!nodata) return false;
  return std::is_floating_point_v<T> ? value == static_cast<T>(*nodata) : value == *nodata;
}

// ImageJ stores signed values as unsigned ones.
constexpr Rescale signed_in_imagej{1, INT16_MIN};

// The type follows from the header alone, so that it is the same for each part of an image.
template <class T>
Image apply_bands(Image image, std::span<const Band> bands) {
  if (std::ranges::any_of(bands, [](const Band& band) { return band.nodata.has_value(); })) {
    mask_pixels_where<T>(image, [&](const T* pixel) {
      return std::ranges::any_of(
          bands, [&](const Band& band) { return is_nodata(*pixel++, band.nodata); });
    });
  }
  const auto all_have = [&](const Rescale& rescale) {
    return std::ranges::count(bands, rescale, &Band::rescale) == std::ssize(bands);
  };
  if (all_have({})) return image;
  if (image.type() == PixelType::uint16 && all_have(signed_in_imagej))
    return rescaled(image, {&signed_in_imagej, 1});
  Image real = image_like(image, PixelType::float64, image.channels());
  const T* from = image.values<T>().data();
  double* to = real.values<double>().data();
  for (std::int64_t i = 0; i < image.shape().pixels(); ++i) {
    for (const Band& band : bands)
      *to++ = static_cast<double>(*from++) * band.rescale.slope + band.rescale.intercept;
  }
  return real;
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
    mask_pixels_where<T>(image, [&](const T* pixel) { return is_nodata(*pixel, nodata); });
  }
  const std::span<T> values = image.values<T>();
  const int channels = image.channels();
  for (std::size_t i = 0; i < values.size(); i += channels) values[i] = white - values[i];
}

template <class T>
Image rgb_from_cmyk(Image cmyk, int bits) {
  const T white = full_scale<T>(bits);
  const auto full = static_cast<double>(white);
  const double rounding = std::is_integral_v<T> ? 0.5 : 0;
  const std::span<T> values = cmyk.values<T>();
  const int channels = cmyk.channels();
  for (std::size_t i = 0; i < values.size(); i += channels) {
    const double light = (full - values[i + 3]) / full;
    for (int c = 0; c < 3; ++c) {
      const double value = (full - values[i + c]) * light + rounding;
      values[i + c] = value < full ? static_cast<T>(value) : white;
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
  std::vector<Band> bands = meaning.bands;
  if (meaning.alpha_channel) {
    const int alpha = *meaning.alpha_channel;
    mask_pixels_where<T>(image, [alpha](const T* pixel) { return pixel[alpha] == 0; });
    image = without_channels(image, alpha, 1);
    if (!bands.empty()) bands.erase(bands.begin() + alpha);
  }
  image = apply_bands<T>(std::move(image), bands);
  if (std::ranges::any_of(bands, [](const Band& band) { return !band.name.empty(); })) {
    for (Band& band : bands) image.channel_names.push_back(std::move(band.name));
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

Image rescaled(Image stored, std::span<const Rescale> rescales) {
  if (std::ranges::all_of(rescales, [](const Rescale& r) { return r == Rescale{}; })) return stored;
  return visit_type(stored.type(), [&]<class T>(T) {
    const std::span<const T> from = stored.values<T>();
    const PixelType type = rescaled_type(from, rescales);
    Image image = type == stored.type() ? stored : image_like(stored, type, stored.channels());
    if (type == PixelType::int16) rescale_values(from, image.values<std::int16_t>(), rescales);
    if (type == PixelType::uint16) rescale_values(from, image.values<std::uint16_t>(), rescales);
    if (type == PixelType::int32) rescale_values(from, image.values<std::int32_t>(), rescales);
    if (type == PixelType::float64) rescale_values(from, image.values<double>(), rescales);
    return image;
  });
}

std::optional<double> SampleMeaning::take_bands(std::vector<Band> found, PixelType type,
                                                bool labels, std::vector<std::string>& notices) {
  bands = std::move(found);
  bool shifted = true;
  for (Band& band : bands) {
    // GIS programs mark missing values with the lowest float, but declare it with too few digits.
    constexpr double rounding = 2e-6;
    if (type == PixelType::float32 &&
        std::abs(std::abs(band.nodata.value_or(0)) / FLT_MAX - 1) < rounding)
      band.nodata = std::copysign(FLT_MAX, *band.nodata);
    // Labels and masks may have inherited the calibration of their image.
    if ((labels && band.rescale != signed_in_imagej) || !std::isnormal(band.rescale.slope) ||
        !std::isfinite(band.rescale.intercept)) {
      band.rescale = {};
    }
    shifted = shifted && band.rescale == signed_in_imagej;
  }
  if (rescales()) {
    model = Model::values;
    if (!shifted) notices.emplace_back("its values were converted by the file's scale and offset");
    return std::nullopt;
  }
  const std::optional<double> nodata = bands.at(0).nodata;
  const bool is_nan = std::isnan(nodata.value_or(0));
  if (!is_nan && std::ranges::count(bands, nodata, &Band::nodata) != std::ssize(bands)) return {};
  for (Band& band : bands) {
    if (band.nodata == nodata) band.nodata.reset();
  }
  return nodata;
}

bool SampleMeaning::rescales() const {
  return std::ranges::any_of(bands, [](const Band& band) { return band.rescale != Rescale{}; });
}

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
  // A map's transparency is where it has no data.
  const std::optional<int> alpha = stored.meaning.alpha_channel;
  const bool sheet = options.labels && !stored.image.geometry.georeference &&
                     (alpha || !stored.meaning.transparent_color.empty());
  if (sheet && alpha) clear_faint_edges(stored.image, *alpha);
  Image image = interpret_samples(std::move(stored.image), stored.meaning, options.labels);
  image = with_axes(image, *stored.axis_map);
  if (!stored.meaning.keeps_channels && is_gray_as_rgb(image))
    image = gray_from_equal_channels(image);
  if (options.labels) image = with_transparent_background(image, sheet);
  file.image = turn_upright(image, stored.orientation, options.threads);
  return file;
}

}  // namespace isopleth
