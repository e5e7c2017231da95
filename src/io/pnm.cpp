#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/limits.hpp"

namespace isopleth {
namespace {

class PnmText {
 public:
  explicit PnmText(std::string_view text) : rest_(text) {}

  std::uint32_t number(std::size_t most_digits = std::string_view::npos) {
    while (rest_.starts_with('#') || starts_with_space()) skip_separator();
    if (rest_.empty()) throw_truncated();
    std::uint32_t value = 0;
    const char* start = rest_.data();
    const auto [end, error] =
        std::from_chars(start, start + std::min(most_digits, rest_.size()), value);
    rest_.remove_prefix(end - start);
    if (error != std::errc() || rest_.starts_with('.'))
      throw Error("the file is corrupt: a whole number was expected");
    return value;
  }

  /// The `size` bytes after the separator that ends the header.
  std::string_view raster(std::size_t size) {
    // A header written as text on Windows ends in two characters.
    if (rest_.starts_with("\r\n") && rest_.size() == size + 2) rest_.remove_prefix(1);
    skip_separator();
    if (rest_.size() < size) throw_truncated();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  /// The first character after any spaces, or 0.
  char next() {
    while (starts_with_space()) skip_separator();
    return rest_.empty() ? '\0' : rest_[0];
  }

 private:
  bool starts_with_space() const {
    return !rest_.empty() && (rest_[0] == ' ' || (rest_[0] >= '\t' && rest_[0] <= '\r'));
  }

  void skip_separator() {
    const std::size_t last = rest_.starts_with('#') ? rest_.find_first_of("\r\n") : 0;
    rest_.remove_prefix(last < rest_.size() ? last + 1 : rest_.size());
  }

  std::string_view rest_;
};

template <class T>
void read_pnm_values(PnmText& text, bool plain, std::uint32_t highest, Image& image) {
  const std::span<T> values = image.values<T>();
  const bool bitmap = image.type() == PixelType::boolean;
  const auto check = [highest](std::uint32_t value) {
    if (value <= highest) return value;
    throw Error(fmt::format("the file is corrupt: it has a value of {}, and a maximum of {}", value,
                            highest));
  };
  if (plain) {
    for (T& value : values) value = check(bitmap ? text.number(1) : text.number());
  } else if (bitmap) {
    const Shape& shape = image.shape();
    const std::size_t row_size = (shape.width + 7) / 8;
    const std::string_view rows = text.raster(row_size * shape.height);
    for (std::int64_t y = 0; y < shape.height; ++y) {
      unpack_bits(&rows[y * row_size], 1, shape.width, &values[y * shape.width]);
    }
  } else {
    std::memcpy(values.data(), text.raster(values.size_bytes()).data(), values.size_bytes());
    T most = 0;
    for (T& value : values) {
      if (sizeof(T) == 2 && std::endian::native == std::endian::little)
        value = value << 8 | value >> 8;
      most = std::max(most, value);
    }
    check(most);
  }
  // In a bitmap, 1 is black.
  if (bitmap) {
    for (T& value : values) value ^= 1;
  }
}

}  // namespace

StoredImage decode_pnm(const InputFile& file, const ReadOptions&) {
  const std::string bytes = file.contents();
  const int kind = static_cast<int>(number_at(bytes, 1, 1)) - '0';
  const bool plain = kind <= 3;
  const bool bitmap = kind % 3 == 1;
  const int channels = kind % 3 == 0 ? 3 : 1;
  PnmText text(std::string_view(bytes).substr(2));
  Shape shape;
  shape.width = text.number();
  shape.height = text.number();
  const std::uint32_t highest = bitmap ? 1 : text.number();
  if (highest < 1 || highest > UINT16_MAX) {
    throw Error(fmt::format("the file is corrupt: its maximum is {}, not 1 to 65535", highest));
  }
  const bool deep = highest > UINT8_MAX;
  const double pixel_size = bitmap ? 0.125 : channels * (deep && !plain ? 2 : 1);
  check_fits_file(pixel_size * shape.width * shape.height, bytes.size(), shape);

  StoredImage stored;
  if (deep) {
    stored.image = allocate_claimed(PixelType::uint16, shape, channels);
    read_pnm_values<std::uint16_t>(text, plain, highest, stored.image);
  } else {
    stored.image =
        allocate_claimed(bitmap ? PixelType::boolean : PixelType::uint8, shape, channels);
    read_pnm_values<std::uint8_t>(text, plain, highest, stored.image);
  }
  const char after = text.next();
  if (plain && after >= '0' && after <= '9')
    throw Error("the file is corrupt: it has more numbers than its header says");
  if (after == 'P') {
    stored.notices.emplace_back("the file holds several images; only the first was read");
  }
  return stored;
}

}  // namespace isopleth
