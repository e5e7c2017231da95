#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>

#include "image/copy.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/dicom/decoder_process.hpp"
#include "io/dicom/stack.hpp"
#include "io/limits.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

void read_dicom_extents(const DicomFile& file, std::span<const DicomExtent> extents, void* to) {
  const InputFile input(file.path);
  auto* next = static_cast<char*>(to);
  for (const auto& [offset, size] : extents) {
    if (!file.inflated.empty()) {
      std::memcpy(next, &file.inflated[offset], size);
    } else if (input.read_at(offset, next, size) != static_cast<std::int64_t>(size)) {
      throw_truncated();
    }
    next += size;
  }
}

// Bytes in big-endian words. A frame of an odd size shares a word with the next, or with the pad.
void read_swapped_pairs(const DicomFrame& frame, char* to) {
  const auto [offset, size] = frame.extents[0];
  const DicomExtent all = frame.file->pixels[0];
  const std::uint64_t lead = (offset - all.offset) % 2;
  const DicomExtent whole{offset - lead, (lead + size + 1) / 2 * 2};
  if (whole.offset + whole.size > all.offset + all.size) throw_truncated();
  std::string words(whole.size, '\0');
  read_dicom_extents(*frame.file, {&whole, 1}, words.data());
  for (std::uint64_t i = 0; i < size; ++i) to[i] = words[(lead + i) ^ 1];
}

template <class T>
void read_plain_dicom_frame(const DicomFrame& frame, const Shape& plane, std::span<T> to) {
  const DicomFile& file = *frame.file;
  if (sizeof(T) == 1 && file.data.big_endian && file.in_words) {
    read_swapped_pairs(frame, reinterpret_cast<char*>(to.data()));
  } else {
    read_dicom_extents(file, frame.extents, to.data());
  }
  if (file.data.big_endian != (std::endian::native == std::endian::big)) {
    for (T& value : to) value = with_bytes_swapped(value);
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

// Part 5, annex G: each byte of each sample, the most significant first, is a plane in PackBits.
// GDCM mixes up those of wide colors.
void decode_dicom_rle(const DicomFrameFormat& format, std::string_view packed, char* to) {
  const std::size_t width = format.bits_allocated / 8;
  const std::size_t planes = width * format.samples;
  const std::size_t area = format.frame_size() / planes;
  if (number_at(packed, 0, 4) != planes)
    throw Error("the file is corrupt: a compressed frame is not of the size in its header");
  for (std::size_t plane = 0; plane < planes; ++plane) {
    const std::size_t byte = plane % width;
    char* first =
        to + plane - byte + (std::endian::native == std::endian::big ? byte : width - 1 - byte);
    const std::string_view runs =
        packed.substr(0, plane + 1 < planes ? number_at(packed, 4 * plane + 8, 4) : packed.size());
    for (std::size_t done = 0, next = number_at(packed, 4 * plane + 4, 4); done < area;) {
      const std::size_t code = number_at(runs, next++, 1);
      if (code == 128) continue;
      const bool literal = code < 128;
      const std::size_t count = std::min(literal ? code + 1 : 257 - code, area - done);
      const std::size_t stored = literal ? count : 1;
      if (next + stored > runs.size()) throw_truncated();
      for (std::size_t i = 0; i < count; ++i)
        first[(done + i) * planes] = runs[next + (literal ? i : 0)];
      done += count;
      next += stored;
    }
  }
}

// Returns the bits of the values: a JPEG 2000 stream may have fewer than the header says.
int decode_dicom_frame(const DicomFrame& frame, const DicomFrameFormat& format,
                       std::unique_ptr<DicomDecoder>& decoder, void* to) {
  std::size_t size = 0;
  for (const DicomExtent& extent : frame.extents) size += extent.size;
  std::string compressed(size, '\0');
  read_dicom_extents(*frame.file, frame.extents, compressed.data());
  if (format.codec == DicomCodec::rle) {
    decode_dicom_rle(format, compressed, static_cast<char*>(to));
    return format.bits_stored;
  }
  // GDCM fills in what a cut JPEG lacks.
  if (format.codec != DicomCodec::jpeg2000 && compressed.rfind("\xff\xd9") == std::string::npos) {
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
    return data.binary<T>(sizeof(T) == 4 ? (limit ? float_padding_limit : float_padding)
                                         : (limit ? double_padding_limit : double_padding));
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

// An entry for each bit pattern of a stored value. Values beyond the file's table take its ends.
std::vector<std::uint16_t> dicom_table(const DicomDataSet& data, DicomTag descriptor_tag,
                                       DicomTag table_tag, PixelType type) {
  const std::vector<std::uint16_t> descriptor = data.words(descriptor_tag);
  const std::string_view bytes = data.bytes(table_tag);
  if (descriptor.size() != 3 || bytes.empty() || size_of(type) > 2) {
    throw Error("its lookup table is segmented or missing, and cannot be read");
  }
  const int count = descriptor[0] == 0 ? 1 << 16 : descriptor[0];
  std::vector<std::uint16_t> entries = data.words(table_tag);
  if (std::ssize(entries) < count && descriptor[2] == 8) {
    entries.resize(bytes.size());
    std::ranges::transform(bytes, entries.begin(), [](std::uint8_t byte) { return byte; });
  }
  if (std::ssize(entries) < count)
    throw Error("the file is corrupt: its lookup table is too short");
  const bool is_signed = type == PixelType::int8 || type == PixelType::int16;
  const int first = is_signed ? static_cast<std::int16_t>(descriptor[1]) : descriptor[1];
  const int patterns = 1 << 8 * size_of(type);
  std::vector<std::uint16_t> table(patterns);
  for (int pattern = 0; pattern < patterns; ++pattern) {
    const int value = is_signed && pattern >= patterns / 2 ? pattern - patterns : pattern;
    table[pattern] = entries[std::clamp(value - first, 0, count - 1)];
  }
  return table;
}

SampleMeaning dicom_palette(const DicomDataSet& data, PixelType type) {
  const auto table = [&](DicomTag tag) {
    return dicom_table(data, DicomTag::red_descriptor, tag, type);
  };
  const auto red = table(DicomTag::red_table);
  const auto green = table(DicomTag::green_table);
  const auto blue = table(DicomTag::blue_table);
  SampleMeaning meaning{.model = SampleMeaning::Model::palette};
  for (std::size_t i = 0; i < red.size(); ++i)
    meaning.palette.push_back({red[i], green[i], blue[i], UINT8_MAX});
  return meaning;
}

const DicomDataSet& modality_table_of(const DicomFrame& frame) {
  return frame.file->data.item(DicomTag::modality_table);
}

Image through_modality_tables(const Image& stored, const DicomStack& stack) {
  Image image = image_like(stored, PixelType::uint16, 1);
  const std::size_t area = stack.shape.height * stack.shape.width;
  const DicomDataSet* source = nullptr;
  std::vector<std::uint16_t> table;
  for (std::size_t plane = 0; plane < stack.planes.size(); ++plane) {
    if (const DicomFrame* frame = stack.planes[plane];
        frame != nullptr && &modality_table_of(*frame) != source) {
      source = &modality_table_of(*frame);
      table = dicom_table(*source, DicomTag::table_descriptor, DicomTag::table, stored.type());
    }
    const auto look_up = [&]<class T>(T) {
      std::ranges::transform(stored.values<T>().subspan(plane * area, area),
                             &image.values<std::uint16_t>()[plane * area],
                             [&](T pattern) { return table[pattern]; });
    };
    size_of(stored.type()) == 1 ? look_up(std::uint8_t{}) : look_up(std::uint16_t{});
  }
  return image;
}

// Mirrors the rescaled values within the range that the first plane could have.
void invert_dicom_rescales(std::vector<Rescale>& rescales, const DicomFrameFormat& format) {
  const double ends = format.is_signed != 0 ? -1 : std::ldexp(1, format.bits_stored) - 1;
  const double white = ends * rescales[0].slope + 2 * rescales[0].intercept;
  for (Rescale& rescale : rescales) rescale = {-rescale.slope, white - rescale.intercept};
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

StoredImage interpret_dicom_values(Image values, const DicomStack& stack, bool labels) {
  const DicomFrame& first = *stack.planes[0];
  const DicomDataSet& data = first.file->data;
  const DicomFrameFormat format = dicom_frame_format(*first.file);
  const std::string_view model = data.text(DicomTag::photometric);
  StoredImage stored{std::move(values), {.bits = format.bits_stored}, 1, stack.notices};
  stored.image.geometry = stack.geometry;
  stored.lossy = format.codec == DicomCodec::jpeg;
  if (model == "PALETTE COLOR") stored.meaning = dicom_palette(data, stored.image.type());
  if (model == "PALETTE COLOR" || format.samples > 1) return stored;

  std::vector<Rescale> rescales(stack.planes.size());
  if (const auto descriptor = modality_table_of(first).words(DicomTag::table_descriptor);
      descriptor.size() == 3) {
    stored.image = through_modality_tables(stored.image, stack);
    stored.meaning.bits = std::clamp<int>(descriptor[2], 1, 16);
  } else {
    std::ranges::transform(stack.planes, rescales.begin(), [&](const DicomFrame* frame) {
      return (frame != nullptr ? *frame : first).rescale;
    });
  }
  if (model == "MONOCHROME1") {
    if (std::ranges::count(rescales, Rescale{}) == std::ssize(rescales)) {
      stored.meaning.model = SampleMeaning::Model::min_is_white;
      // A mask often inherits the header of its image.
      stored.meaning.labels_as_stored = true;
    } else if (!labels) {
      invert_dicom_rescales(rescales, format);
      stored.notices.emplace_back(inversion_notice);
    }
  }
  stored.image = rescaled(stored.image, rescales);
  return stored;
}

}  // namespace isopleth
