#include "io/tiff/metadata.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <span>

#include "io/resolution.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

// Calls `visit(tag, type, member)` for each GeoTIFF tag.
template <class Reference, class Visit>
void for_each_geo_tag(Reference& reference, Visit visit) {
  visit(33550, TIFF_DOUBLE, reference.pixel_scale);
  visit(33922, TIFF_DOUBLE, reference.tie_points);
  visit(34264, TIFF_DOUBLE, reference.transformation);
  visit(34735, TIFF_SHORT, reference.keys);
  visit(34736, TIFF_DOUBLE, reference.key_numbers);
  visit(34737, TIFF_ASCII, reference.key_text);
  visit(50844, TIFF_DOUBLE, reference.camera_model);
}

// How libtiff hands out a tag depends on whether its version, or a library beside it, knows the
// tag.
template <class List>
List read_tiff_list(const TiffHandle& tiff, std::uint32_t tag, TIFFDataType type) {
  const TIFFField* field = TIFFFindField(tiff.get(), tag, type);
  if (field == nullptr) return {};
  typename List::value_type* values = nullptr;
  std::uint32_t count = 0;
  if (TIFFFieldPassCount(field) == 0) {
    if (type != TIFF_ASCII || TIFFGetField(tiff.get(), tag, &values) != 1) return {};
    count = std::strlen(reinterpret_cast<const char*>(values));
  } else if (TIFFFieldReadCount(field) == TIFF_VARIABLE2) {
    TIFFGetField(tiff.get(), tag, &count, &values);
  } else {
    std::uint16_t short_count = 0;
    TIFFGetField(tiff.get(), tag, &short_count, &values);
    count = short_count;
  }
  while (type == TIFF_ASCII && count > 0 && values[count - 1] == 0) --count;
  return List(values, values + count);
}

template <class List>
void write_tiff_list(TiffHandle& tiff, std::uint32_t tag, TIFFDataType type, const List& values) {
  if (values.empty()) return;
  if (TIFFFindField(tiff.get(), tag, TIFF_ANY) == nullptr) {
    static char name[] = "geographic tag";
    const bool counted = type != TIFF_ASCII;
    const short count = counted ? TIFF_VARIABLE2 : TIFF_VARIABLE;
    const TIFFFieldInfo info{tag, count, count, type, FIELD_CUSTOM, 1, counted, name};
    tiff.check(TIFFMergeFieldInfo(tiff.get(), &info, 1) == 0);
  }
  if (type == TIFF_ASCII) return tiff.set(tag, values.data());
  tiff.set(tag, static_cast<std::uint32_t>(values.size()), values.data());
}

std::optional<double> tiff_text_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  double value = 0;
  const bool parsed =
      std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
  return parsed ? std::optional(value) : std::nullopt;
}

// The value of a "key=value" line in ImageJ's description; empty if there is none.
std::string_view imagej_value(const TiffHandle& tiff, const std::string& key) {
  std::string_view text = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  const std::size_t line = text.find("\n" + key + "=");
  if (!text.starts_with("ImageJ=") || line == std::string_view::npos) return {};
  text.remove_prefix(line + key.size() + 2);
  return text.substr(0, text.find_first_of("\r\n"));
}

std::string imagej_unit(const TiffHandle& tiff) {
  const std::string_view unit = imagej_value(tiff, "unit");
  for (const char* micrometer : {"micron", "microns", "\\u00B5m", "\xb5m", "µm"}) {
    if (unit == micrometer) return "um";
  }
  return std::string(unit);
}

void write_tiff_resolution(TiffHandle& tiff, const Geometry& geometry, bool in_own_unit) {
  const auto [z, y, x] = *geometry.spacing;
  if (!std::isnormal(x) || !std::isnormal(y) || x < 0 || y < 0) return;
  double length = 1;
  int unit = RESUNIT_NONE;
  if (!in_own_unit && geometry.unit == "mm") {
    constexpr double rounding = 1e-3;
    const bool whole_dpi = std::abs(std::remainder(millimeters_per_inch / x, 1)) < rounding;
    length = whole_dpi ? millimeters_per_inch : millimeters_per_centimeter;
    unit = whole_dpi ? RESUNIT_INCH : RESUNIT_CENTIMETER;
  }
  tiff.set(TIFFTAG_XRESOLUTION, length / x);
  tiff.set(TIFFTAG_YRESOLUTION, length / y);
  tiff.set(TIFFTAG_RESOLUTIONUNIT, unit);
}

}  // namespace

TiffAxes read_tiff_axes(const TiffHandle& tiff, std::int64_t pages) {
  const auto length = [&](const char* key) {
    const double value = tiff_text_number(imagej_value(tiff, key)).value_or(1);
    return value >= 1 && value <= INT32_MAX ? static_cast<std::int64_t>(value) : 1;
  };
  if (length("images") > pages && pages == 1 &&
      tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1) != length("images")) {
    throw Error(
        fmt::format("it is an ImageJ stack of {} images with a directory for the first only; "
                    "save it as BigTIFF, or choose page 0",
                    length("images")));
  }
  const std::int64_t channels = length("channels");
  const std::int64_t depth = length("slices");
  const std::int64_t frames = length("frames");
  if (static_cast<double>(channels) * depth * frames != pages) return {.depth = pages};
  return {frames, depth, channels, channels * depth, channels, 1};
}

Geometry read_tiff_geometry(const TiffHandle& tiff, bool is_volume) {
  const double x = tiff.field<float>(TIFFTAG_XRESOLUTION);
  const double y = tiff.field<float>(TIFFTAG_YRESOLUTION);
  const int unit = tiff.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  const std::string own_unit = imagej_unit(tiff);
  const double z = std::abs(tiff_text_number(imagej_value(tiff, "spacing")).value_or(0));
  Geometry geometry;
  if (!own_unit.empty() || (z > 0 && unit == RESUNIT_NONE)) {
    geometry.spacing = {is_volume && std::isnormal(z) ? z : 1, y > 0 ? 1 / y : 1,
                        x > 0 ? 1 / x : 1};
    if (!own_unit.starts_with("pixel")) geometry.unit = own_unit;
  } else {
    geometry = geometry_from_resolution(x, y,
                                        unit == RESUNIT_INCH         ? millimeters_per_inch
                                        : unit == RESUNIT_CENTIMETER ? millimeters_per_centimeter
                                                                     : 0);
    // Plain TIFF has no distance between pages; cubes are the neutral guess.
    if (is_volume && geometry.spacing) (*geometry.spacing)[0] = (*geometry.spacing)[2];
  }
  Georeference reference;
  for_each_geo_tag(reference, [&]<class List>(std::uint32_t tag, TIFFDataType type, List& values) {
    values = read_tiff_list<List>(tiff, tag, type);
  });
  if (reference != Georeference{}) geometry.georeference = reference;
  return geometry;
}

std::optional<double> read_tiff_nodata(const TiffHandle& tiff) {
  return tiff_text_number(read_tiff_list<std::string>(tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII));
}

void write_tiff_metadata(TiffHandle& tiff, const Shape& shape, const Geometry& geometry,
                         std::optional<double> nodata) {
  // TIFF itself has no axes beyond y and x, and no units but inches and centimeters.
  const std::int64_t pages = shape.frames * shape.depth;
  const bool has_unit = geometry.spacing && !geometry.unit.empty();
  const bool imagej = pages > 1 || (has_unit && geometry.unit != "mm");
  if (imagej) {
    std::string text =
        fmt::format("ImageJ=1.11a\nimages={}\nslices={}\nframes={}\nhyperstack=true\n", pages,
                    shape.depth, shape.frames);
    if (geometry.spacing) {
      const std::string unit = geometry.unit.substr(0, geometry.unit.find('\n'));
      text +=
          fmt::format("spacing={}\nunit={}\n", (*geometry.spacing)[0], has_unit ? unit : "pixel");
    }
    tiff.set(TIFFTAG_IMAGEDESCRIPTION, text.c_str());
  }
  if (geometry.spacing) write_tiff_resolution(tiff, geometry, imagej);
  if (geometry.georeference) {
    for_each_geo_tag(*geometry.georeference,
                     [&](std::uint32_t tag, TIFFDataType type, const auto& values) {
                       write_tiff_list(tiff, tag, type, values);
                     });
  }
  if (nodata) write_tiff_list(tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII, fmt::format("{}", *nodata));
}

}  // namespace isopleth
