// The layouts of the private tags are those that tifffile, RosettaSciIO and OpenSlide read.

#include "io/tiff/instruments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "io/bytes.hpp"
#include "io/resolution.hpp"
#include "io/text.hpp"
#include "io/tiff/descriptions.hpp"

namespace isopleth {
namespace {

constexpr double nanometers_per_meter = 1e9;
constexpr double micrometers_per_meter = 1e6;

struct InstrumentTags {
  const TiffHandle& tiff;
  const TiffEntries& entries;
  std::string description = read_tiff_description(tiff);
  double width = tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
  double height = tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH);

  // The binary records are little-endian. Beyond the file's end they hold zeros.
  std::string record(std::uint64_t offset, std::size_t size) const {
    std::string bytes = entries.file().part(offset, size);
    bytes.resize(size);
    return bytes;
  }

  double millimeters_per_pixel() const {
    const bool metric = tiff.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT) == RESUNIT_CENTIMETER;
    return (metric ? millimeters_per_centimeter : millimeters_per_inch) /
           tiff.field<float>(TIFFTAG_XRESOLUTION);
  }
};

double double_at(std::string_view bytes, std::size_t offset) {
  return std::bit_cast<double>(std::uint64_t{number_at(bytes, offset + 4, 4)} << 32 |
                               number_at(bytes, offset, 4));
}

double fraction_at(std::string_view bytes) {
  return static_cast<double>(number_at(bytes, 0, 4)) / std::max(number_at(bytes, 4, 4), 1U);
}

double number_after(std::string_view text, std::string_view key) {
  return leading_number(text_between(text, key, "\r\n")).value_or(0);
}

// Nothing, unless the sizes and their unit are lengths.
Geometry calibration(double x, double y, std::string_view unit, double z = 0) {
  const auto is_size = [](double size) { return std::isnormal(size) && size > 0; };
  if (!is_size(x) || !is_size(y) || length_unit(unit).empty()) return {};
  Geometry geometry{{{z, y, x}}, length_unit(unit)};
  if (!is_size(z)) guess_z_spacing(geometry, true);
  return geometry;
}

Instrument electron_microscope(double x_meters, double y_meters, double data_bar = 0) {
  return {.measures = true,
          .geometry =
              calibration(x_meters * nanometers_per_meter, y_meters * nanometers_per_meter, "nm"),
          .data_bar = data_bar > 0 && data_bar < INT32_MAX ? std::lround(data_bar) : 0};
}

Instrument read_fei(const InstrumentTags& tags, std::uint16_t tag) {
  const std::string text = tags.entries.bytes(tag);
  const double columns = number_after(text, "\nResolutionX=");
  const double rows = number_after(text, "\nResolutionY=");
  // An editor that resizes the picture may keep the tag.
  if (columns > 0 && columns != tags.width) return {};
  return electron_microscope(number_after(text, "PixelWidth="), number_after(text, "PixelHeight="),
                             rows > 0 ? tags.height - rows : 0);
}

Instrument read_tescan(const InstrumentTags& tags, std::uint16_t tag) {
  const std::string text = tags.entries.bytes(tag);
  return electron_microscope(number_after(text, "PixelSizeX="), number_after(text, "PixelSizeY="),
                             number_after(text, "ImageStripSize="));
}

Instrument read_zeiss_sem(const InstrumentTags& tags, std::uint16_t tag) {
  const std::string text = tags.entries.bytes(tag);
  const auto words = split_at(text_between(text, "Image Pixel Size =", "\r\n"), " ");
  if (words.size() == 2) {
    const double size = leading_number(words[0]).value_or(0);
    return {.measures = true, .geometry = calibration(size, size, words[1])};
  }
  // Older versions have only the fourth line: the pixel of a picture 1,024 wide.
  const std::vector<std::string_view> lines = split_at(text, "\r\n");
  const double size = lines.size() > 3 ? exact_number(trimmed(lines[3])).value_or(0) : 0;
  return electron_microscope(size * 1024 / tags.width, size * 1024 / tags.width);
}

// In Windows's comment, as UTF-16.
Instrument read_hitachi(const InstrumentTags& tags, std::uint16_t tag) {
  const std::string text = from_utf16(tags.entries.bytes(tag), std::endian::little);
  const double size = number_after(text, "PixelSize=") / nanometers_per_meter;
  return size > 0 ? electron_microscope(size, size) : Instrument{};
}

// The resolution is that of the camera. In diffraction mode a pixel has no length.
Instrument read_jeol(const InstrumentTags& tags) {
  const std::string_view text = tags.description;
  const std::string_view optics =
      text.substr(std::min(text.find("<ImageFormingSystem"), text.size()));
  const double magnification = number_after(optics, "<SelectorValue>");
  if (text_between(text, "<EosMode>", "<") != "eosTEM" ||
      text_between(optics, "<ModeString>", "<") != "MAG" || magnification <= 0) {
    return {};
  }
  const double size = tags.millimeters_per_pixel() / millimeters_per_meter / magnification;
  return electron_microscope(size, size);
}

Instrument read_gatan(const InstrumentTags& tags, std::uint16_t tag) {
  constexpr std::uint16_t x_unit = 65003;
  const auto scale = [&](std::uint16_t number) {
    std::string bytes = tags.entries.bytes(number);
    if (tags.entries.order() == std::endian::big) std::ranges::reverse(bytes);
    return bytes.size() == sizeof(double) ? double_at(bytes, 0) : 0;
  };
  return {.geometry = calibration(scale(tag), scale(tag + 1), trimmed(tags.entries.bytes(x_unit)))};
}

Instrument read_olympus_sis(const InstrumentTags& tags, std::uint16_t tag) {
  constexpr std::size_t header_size = 60;
  constexpr std::size_t general_data = 1;
  const TiffEntries::Entry entry = *tags.entries.find(tag);
  const std::string value = tags.entries.bytes(tag);
  const std::uint64_t start = value.size() == 4 ? number_at(value, 0, 4) : entry.offset;
  const std::string header = tags.record(start, header_size);
  if (!header.starts_with("SIS0")) return {};
  const std::string list =
      tags.record(start + header_size, std::size_t{8} * number_at(header, 58, 2));
  for (std::size_t at = 0; at < list.size(); at += 8) {
    if (number_at(list, at, 2) != general_data) continue;
    const std::string data = tags.record(number_at(list, at + 4, 4), 28);
    const auto exponent = static_cast<std::int16_t>(number_at(data, 10, 2));
    // An image that was never calibrated has pixels of one meter.
    if (exponent >= 0) return {};
    const double unit = exact_number(fmt::format("1e{}", exponent + 6)).value_or(0);
    return {.geometry = calibration(double_at(data, 12) * unit, double_at(data, 20) * unit, "um")};
  }
  return {};
}

std::vector<std::string> lsm_channel_names(const InstrumentTags& tags, std::uint32_t offset) {
  constexpr std::uint32_t longest_record = 1 << 20;
  if (offset == 0) return {};
  const std::string header = tags.record(offset, 20);
  const std::string record = tags.record(offset, std::min(number_at(header, 0, 4), longest_record));
  std::vector<std::string> names;
  for (std::size_t at = number_at(header, 16, 4); at + 4 < record.size();) {
    const std::size_t size = number_at(record, at, 4);
    if (size == 0) break;
    names.emplace_back(trimmed(std::string_view(record).substr(at + 4, size)));
    at += 4 + size;
  }
  return names;
}

Instrument read_lsm(const InstrumentTags& tags, std::uint16_t tag) {
  const std::string info = tags.record(tags.entries.find(tag)->offset, 120);
  // The rows of a line scan are depths or times.
  if (number_at(info, 12, 4) != tags.height) return {.measures = true};
  const auto size = [&](std::size_t at) { return double_at(info, at) * micrometers_per_meter; };
  Instrument lsm{.measures = true,
                 .geometry = calibration(size(40), size(48), "um", size(56)),
                 .depth = number_at(info, 16, 4),
                 .channel_names = lsm_channel_names(tags, number_at(info, 108, 4))};
  if (const double interval = double_at(info, 112); std::isnormal(interval) && interval > 0)
    lsm.geometry.frame_interval = interval;
  return lsm;
}

Instrument read_metamorph_stack(const InstrumentTags& tags, std::uint16_t tag) {
  enum Setting : std::uint8_t { is_calibrated = 3, x_size, y_size, unit_name, known_settings };
  constexpr std::uint64_t most_settings = 1 << 16;
  const TiffEntries::Entry planes = *tags.entries.find(tag);
  const double z = fraction_at(tags.record(planes.offset, 8));
  Instrument stack{
      .measures = true, .planes = static_cast<std::int64_t>(planes.count), .depth = z > 0 ? 0 : 1};
  // The tag before it lists pairs of a setting and its value, or the place of its value.
  const std::optional<TiffEntries::Entry> list = tags.entries.find(tag - 1);
  if (!list || list->type != TIFF_LONG) return stack;
  const std::string pairs = tags.record(list->offset, 8 * std::min(list->count, most_settings));
  std::array<std::uint32_t, known_settings> values{};
  for (std::size_t at = 0; at < pairs.size(); at += 8) {
    if (const std::uint32_t id = number_at(pairs, at, 4); id < known_settings)
      values[id] = number_at(pairs, at + 4, 4);
  }
  if (std::ranges::count(std::span(values).subspan(is_calibrated), 0) > 0) return stack;
  const std::string unit = tags.record(values[unit_name], 64);
  stack.geometry = calibration(fraction_at(tags.record(values[x_size], 8)),
                               fraction_at(tags.record(values[y_size], 8)),
                               trimmed(std::string_view(unit).substr(4, number_at(unit, 0, 4))), z);
  return stack;
}

Instrument read_metamorph_series(const InstrumentTags& tags) {
  const auto property = [&](std::string_view name) {
    const std::string key = fmt::format(R"(id="spatial-calibration-{}")", name);
    return text_between(text_between(tags.description, key, ">"), R"(value=")", "\"");
  };
  if (property("state") != "on") return {};
  return {.geometry = calibration(leading_number(property("x")).value_or(0),
                                  leading_number(property("y")).value_or(0), property("units"))};
}

Instrument slide_scanner(double size, std::string_view unit) {
  return {.is_slide = true, .geometry = calibration(size, size, unit)};
}

Instrument identify_instrument(const InstrumentTags& tags) {
  constexpr std::uint16_t hamamatsu_slide = 65420;
  const std::string_view text = tags.description;
  if (text.starts_with("Aperio")) return slide_scanner(number_after(text, "|MPP ="), "um");
  if (is_qptiff(text) || tags.entries.find(hamamatsu_slide))
    return slide_scanner(tags.millimeters_per_pixel(), "mm");
  if (text.find("DPUfsImport") != std::string_view::npos) return {.is_slide = true};
  if (text.find("<TemReporter") != std::string_view::npos) return read_jeol(tags);
  if (text.starts_with("<MetaData>")) return read_metamorph_series(tags);
  constexpr std::pair<std::uint16_t, decltype(&read_fei)> readers[] = {
      {34412, read_lsm},   {33629, read_metamorph_stack}, {34682, read_fei},
      {34680, read_fei},   {34118, read_zeiss_sem},       {50431, read_tescan},
      {65009, read_gatan}, {33560, read_olympus_sis},     {40092, read_hitachi}};
  for (const auto& [tag, read] : readers) {
    if (tags.entries.find(tag)) return read(tags, tag);
  }
  return {};
}

}  // namespace

Instrument read_instrument(const TiffHandle& tiff, const TiffEntries& entries) {
  const InstrumentTags tags{tiff, entries};
  Instrument instrument = identify_instrument(tags);
  if (static_cast<double>(instrument.data_bar) >= tags.height) instrument.data_bar = 0;
  return instrument;
}

}  // namespace isopleth
