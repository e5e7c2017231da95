#include <fmt/core.h>

#include <algorithm>

#include "io/dicom/frames.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

DicomCodec dicom_codec(const DicomFile& file) {
  using enum DicomCodec;
  constexpr std::string_view root = "1.2.840.10008.1.2.";
  constexpr std::pair<std::string_view, DicomCodec> codecs[] = {
      {"4.50", jpeg},      {"4.51", jpeg},      {"4.57", jpeg_lossless}, {"4.70", jpeg_lossless},
      {"4.80", jpeg_ls},   {"4.81", jpeg_ls},   {"4.90", jpeg2000},      {"4.91", jpeg2000},
      {"4.201", jpeg2000}, {"4.202", jpeg2000}, {"4.203", jpeg2000},     {"5", rle}};
  if (!file.compressed) return none;
  for (const auto& [ending, codec] : codecs) {
    if (file.syntax == fmt::format("{}{}", root, ending)) return codec;
  }
  const bool video = file.syntax.starts_with(fmt::format("{}4.10", root));
  throw Error(fmt::format("its DICOM transfer syntax {}{} cannot be read", file.syntax,
                          video ? " (MPEG video)" : ""));
}

void refuse_dicom_tiles(const DicomDataSet& data) {
  if (data.text(DicomTag::image_type).find("MOSAIC") != std::string_view::npos) {
    throw Error("it is a Siemens mosaic, with many slices in one picture; convert it to NIfTI");
  }
  if (data.has(DicomTag::slide_columns) && data.number(DicomTag::frames) > 1) {
    throw Error("it is a DICOM slide in tiles; convert it to TIFF");
  }
}

}  // namespace

DicomFrameFormat dicom_frame_format(const DicomFile& file) {
  const DicomDataSet& data = file.data;
  refuse_dicom_tiles(data);
  const std::string_view model = data.text(DicomTag::photometric);
  const int bits = data.word(DicomTag::bits_allocated);
  const DicomFrameFormat format{.rows = data.word(DicomTag::rows),
                                .columns = data.word(DicomTag::columns),
                                .samples = data.word(DicomTag::samples, 1),
                                .bits_allocated = bits,
                                .bits_stored = data.word(DicomTag::bits_stored, bits),
                                .is_signed = data.word(DicomTag::is_signed) != 0,
                                .is_ybr = model.starts_with("YBR_FULL"),
                                .codec = dicom_codec(file)};
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64) {
    throw Error(fmt::format("DICOM pixels of {} bits cannot be read", bits));
  }
  const bool gray = model.empty() || model.starts_with("MONOCHROME") || model == "PALETTE COLOR";
  const bool color = model == "RGB" || model == "YBR_ICT" || model == "YBR_RCT" || format.is_ybr;
  if (format.samples != (gray ? 1 : 3) || !(gray || color)) {
    throw Error(
        fmt::format("DICOM pixels of {} samples as '{}' cannot be read", format.samples, model));
  }
  if (format.is_ybr != 0 && (format.is_signed != 0 || bits > 16))
    throw Error("DICOM colors as YBR cannot be read if they are signed or of more than 16 bits");
  if (format.frame_size() == 0 || format.bits_stored < 1 || format.bits_stored > bits ||
      size_of(dicom_pixel_type(file)) * 8 != static_cast<std::size_t>(bits)) {
    throw Error(fmt::format("the file is corrupt: it claims {} x {} pixels of {} in {} bits",
                            format.columns, format.rows, format.bits_stored, bits));
  }
  return format;
}

PixelType dicom_pixel_type(const DicomFile& file) {
  using enum PixelType;
  if (file.data.has(DicomTag::float_pixels)) return float32;
  if (file.data.has(DicomTag::double_pixels)) return float64;
  const bool is_signed = file.data.word(DicomTag::is_signed) != 0;
  const int bits = file.data.word(DicomTag::bits_allocated);
  if (bits == 8) return is_signed ? int8 : uint8;
  if (bits == 16) return is_signed ? int16 : uint16;
  if (bits == 32) return is_signed ? int32 : uint32;
  return is_signed ? int64 : uint64;
}

bool shares_chroma(const DicomFile& file) {
  if (file.compressed || file.data.text(DicomTag::photometric) != "YBR_FULL_422") return false;
  // Programs that decompress a file often leave this name on its full samples.
  return file.pixels[0].size < dicom_frame_format(file).frame_size() *
                                   std::max(file.data.number(DicomTag::frames).value_or(1), 1.0);
}

}  // namespace isopleth
