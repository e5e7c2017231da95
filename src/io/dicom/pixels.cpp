#include "io/dicom/pixels.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>

#include "image/copy.hpp"
#include "image/parallel.hpp"
#include "image/pixel_type.hpp"
#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/dicom/decoder_process.hpp"
#include "io/limits.hpp"

namespace isopleth {
namespace {

void read_dicom_extents(const DicomFrame& frame, void* to) {
  const DicomFile& file = *frame.file;
  const InputFile input(file.path);
  auto* next = static_cast<char*>(to);
  for (const auto& [offset, size] : frame.extents) {
    if (!file.inflated.empty()) {
      std::memcpy(next, &file.inflated[offset], size);
    } else if (input.read_at(offset, next, size) != static_cast<std::int64_t>(size)) {
      throw_truncated();
    }
    next += size;
  }
}

template <class T>
void read_plain_dicom_frame(const DicomFrame& frame, const Shape& plane, std::span<T> to) {
  const DicomFile& file = *frame.file;
  read_dicom_extents(frame, to.data());
  if (file.data.big_endian != (std::endian::native == std::endian::big)) {
    for (T& value : to) value = with_bytes_swapped(value);
  }
  if (sizeof(T) == 1 && file.data.big_endian && file.in_words) {
    for (std::size_t i = 1; i < to.size(); i += 2) std::swap(to[i - 1], to[i]);
  }
  if (plane.pixels() == std::ssize(to)) return;
  if (shares_chroma(file)) {
    const std::vector<T> pairs(to.begin(), to.end());
    for (std::int64_t i = 0; i < plane.pixels(); ++i) {
      const T* pair = &pairs[i / 2 * 4];
      std::ranges::copy(std::array{pair[i % 2], pair[2], pair[3]}, &to[3 * i]);
    }
  } else if (file.data.word(DicomTag::planar) == 1) {
    const std::vector<T> planes(to.begin(), to.end());
    Strides strides = Strides::dense(plane, 1, sizeof(T));
    strides.channel = strides.z;
    copy_pixels(planes.data(), strides, to.data(), Strides::dense(plane, 3, sizeof(T)), plane, 3,
                sizeof(T));
  }
}

// Returns the bits of the values: a JPEG 2000 stream may have fewer than the header says.
int decode_dicom_frame(const DicomFrame& frame, const DicomFrameFormat& format,
                       std::unique_ptr<DicomDecoder>& decoder, void* to) {
  std::size_t size = 0;
  for (const DicomExtent& extent : frame.extents) size += extent.size;
  if (format.codec == DicomCodec::rle) {
    constexpr double rle_expansion = 64;
    check_fits_file(format.frame_size() / rle_expansion, size, {1, 1, format.rows, format.columns});
  }
  std::string compressed(size, '\0');
  read_dicom_extents(frame, compressed.data());
  // GDCM fills in what a cut JPEG lacks.
  if (format.codec != DicomCodec::rle && format.codec != DicomCodec::jpeg2000 &&
      compressed.rfind("\xff\xd9") == std::string::npos) {
    throw_truncated();
  }
  if (!decoder) decoder = std::make_unique<DicomDecoder>();
  decoder->decode(format, compressed, static_cast<std::byte*>(to));
  if (!compressed.starts_with("\xff\x4f\xff\x51")) return format.bits_stored;
  constexpr std::size_t precision_place = 42;
  return std::min<int>(format.bits_stored, (number_at(compressed, precision_place, 1) & 0x7F) + 1);
}

// The other bits may hold an overlay, and need not repeat the sign.
template <class T>
void keep_stored_bits(std::span<T> values, int bits, int high_bit) {
  if constexpr (std::is_integral_v<T>) {
    constexpr int all = 8 * sizeof(T);
    if (bits == all) return;
    const int above = all - 1 - std::clamp(high_bit, bits - 1, all - 1);
    for (T& value : values) value = static_cast<T>(value << above) >> (all - bits);
  }
}

// The inverse of the matrix in part 3 of the standard, which is that of JPEG.
template <class T>
void rgb_from_ybr(std::span<T> values, int bits) {
  const double middle = std::ldexp(1, bits - 1);
  const auto level = [&](double x) {
    return static_cast<T>(std::clamp(x + 0.5, 0.0, 2 * middle - 1));
  };
  for (std::size_t i = 0; i < values.size(); i += 3) {
    const auto luma = static_cast<double>(values[i]);
    const double blue = 1.772 * (values[i + 1] - middle);
    const double red = 1.402 * (values[i + 2] - middle);
    values[i] = level(luma + red);
    values[i + 1] = level(luma - 0.114 / 0.587 * blue - 0.299 / 0.587 * red);
    values[i + 2] = level(luma + blue);
  }
}

template <class T>
std::optional<T> dicom_padding(const DicomDataSet& data, bool limit) {
  using enum DicomTag;
  if constexpr (std::is_integral_v<T>) {
    const int word = data.word(limit ? padding_limit : padding, -1);
    if (word < 0) return std::nullopt;
    const int value = std::is_signed_v<T> ? static_cast<std::int16_t>(word) : word;
    return std::in_range<T>(value) ? std::optional<T>(value) : std::nullopt;
  } else {
    const std::string_view bytes =
        data.bytes(sizeof(T) == 4 ? (limit ? float_padding_limit : float_padding)
                                  : (limit ? double_padding_limit : double_padding));
    if (bytes.size() != sizeof(T)) return std::nullopt;
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
}

template <class T>
void leave_out_dicom_padding(const DicomStack& stack, Image& image) {
  const std::size_t area = stack.shape.height * stack.shape.width;
  for (std::size_t plane = 0; plane < stack.planes.size(); ++plane) {
    if (stack.planes[plane] == nullptr) {
      std::fill_n(&image.ensure_mask()[plane * area], area, 0);
      continue;
    }
    const DicomDataSet& data = stack.planes[plane]->file->data;
    const std::optional<T> padding = dicom_padding<T>(data, false);
    if (!padding || image.channels() > 1) continue;
    const T limit = dicom_padding<T>(data, true).value_or(*padding);
    const auto is_padding = [low = std::min(*padding, limit), high = std::max(*padding, limit)](
                                T value) { return (value >= low) & (value <= high); };
    const std::span<const T> values = image.values<T>().subspan(plane * area, area);
    if (std::ranges::none_of(values, is_padding)) continue;
    std::ranges::transform(values, &image.ensure_mask()[plane * area], std::not_fn(is_padding));
  }
}

template <class T>
void read_dicom_plane(const DicomFrame& frame, std::unique_ptr<DicomDecoder>& decoder,
                      std::span<T> to) {
  const DicomFrameFormat format = dicom_frame_format(*frame.file);
  if (frame.file->compressed) {
    keep_stored_bits(to, decode_dicom_frame(frame, format, decoder, to.data()), 0);
  } else {
    read_plain_dicom_frame(frame, {1, 1, format.rows, format.columns}, to);
    keep_stored_bits(to, format.bits_stored, frame.file->data.word(DicomTag::high_bit));
  }
  if (format.is_ybr != 0) rgb_from_ybr(to, format.bits_stored);
}

}  // namespace

Image read_dicom_planes(const DicomStack& stack, int threads) {
  const DicomFile& first = *stack.planes[0]->file;
  Image image =
      allocate_claimed(dicom_pixel_type(first), stack.shape, dicom_frame_format(first).samples);
  // Each worker may start a program, which takes as long as decoding about this many bytes.
  constexpr std::size_t task_size = 1 << 20;
  const int workers =
      worker_count(threads, std::min(stack.planes.size(), image.bytes().size() / task_size + 1));
  std::vector<std::unique_ptr<DicomDecoder>> decoders(workers);
  visit_type(image.type(), [&]<class T>(T) {
    const std::size_t count = image.values<T>().size() / stack.planes.size();
    run_tasks(stack.planes.size(), workers, [&](std::int64_t plane, int worker) {
      const std::span<T> to = image.values<T>().subspan(plane * count, count);
      const DicomFrame* frame = stack.planes[plane];
      if (frame == nullptr) return std::fill(to.begin(), to.end(), 0);
      naming_file(frame->file->path, [&] {
        if (dicom_pixel_type(*frame->file) != image.type() ||
            frame->file->data.text(DicomTag::photometric) !=
                first.data.text(DicomTag::photometric)) {
          throw Error("its pixels are of another type than those of " + first.path.string());
        }
        read_dicom_plane(*frame, decoders[worker], to);
      });
    });
    leave_out_dicom_padding<T>(stack, image);
  });
  return image;
}

}  // namespace isopleth
