#include "io/rescale.hpp"

#include <algorithm>
#include <cmath>

#include "image/pixel_type.hpp"
#include "io/stored_image.hpp"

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

}  // namespace isopleth
