#include <algorithm>

#include "image/pixel_type.hpp"
#include "io/dicom/pixels.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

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
