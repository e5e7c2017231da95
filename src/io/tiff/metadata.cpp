#include "io/tiff/metadata.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <pugixml.hpp>

#include "io/georeference.hpp"
#include "io/resolution.hpp"
#include "io/text.hpp"
#include "io/tiff/descriptions.hpp"

namespace isopleth {
namespace {

// OpenSlide takes a resolution only in centimeters, so the user's unit follows these words.
constexpr const char* pyramid_description = "Pyramid with lengths in ";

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

// ImageJ takes any word for a unit.
std::string imagej_unit(std::string_view description, std::string_view key = "unit") {
  const std::string_view spelling = imagej_value(description, key);
  const std::string known = length_unit(spelling);
  return known.empty() ? std::string(spelling) : known;
}

// Nothing if the description has no calibration.
Geometry imagej_geometry(std::string_view description, double x, double y, bool has_tiff_unit) {
  const std::string unit = imagej_unit(description);
  const double z = std::abs(leading_number(imagej_value(description, "spacing")).value_or(0));
  if (unit.empty() && (z == 0 || has_tiff_unit)) return {};
  // ImageJ takes a print resolution for a calibration, and saves it as one.
  constexpr double rounding = 0.1;
  if (imagej_value(description, "unit") == "inch" && std::abs(std::remainder(x, 1)) < rounding)
    return {};
  Geometry geometry{{{std::isnormal(z) ? z : 1, y > 0 ? 1 / y : 1, x > 0 ? 1 / x : 1}},
                    unit.starts_with("pixel") ? "" : unit};
  // ImageJ omits a distance of 1. Other writers, which give this version, omit an unknown one.
  if (z == 0 && description.starts_with("ImageJ=1.11a")) guess_z_spacing(geometry, true);
  // The y and z axes may have units of their own, which become that of x.
  for (const int axis : {0, 1}) {
    const std::string own = imagej_unit(description, axis == 0 ? "zunit" : "yunit");
    if (own.empty() || own == geometry.unit) continue;
    const std::optional<double> from = millimeters_per_unit({.unit = own});
    const std::optional<double> to = millimeters_per_unit(geometry);
    if (from && to) {
      (*geometry.spacing)[axis] *= *from / *to;
    } else if (axis == 0) {
      guess_z_spacing(geometry, true);
    } else {
      geometry.unit.clear();
    }
  }
  return geometry;
}

std::optional<double> imagej_frame_interval(std::string_view description) {
  const double interval = leading_number(imagej_value(description, "finterval")).value_or(0);
  if (!std::isnormal(interval) || interval < 0) return std::nullopt;
  return in_seconds(interval, imagej_value(description, "tunit"));
}

std::string imagej_description(const Shape& shape, int channels, const Geometry& geometry) {
  std::string text =
      fmt::format("ImageJ=1.11a\nimages={}\n", shape.frames * shape.depth * channels);
  if (channels > 1) text += fmt::format("channels={}\nmode=grayscale\n", channels);
  text += fmt::format("slices={}\nframes={}\nhyperstack=true\n", shape.depth, shape.frames);
  if (geometry.spacing && !geometry.georeference) {
    const std::string unit = geometry.unit.substr(0, geometry.unit.find('\n'));
    text += has_slice_distance(geometry) ? fmt::format("spacing={}\n", (*geometry.spacing)[0])
                                         : "zunit=pixel\n";
    // "inch" would pass for a print resolution.
    text += fmt::format("unit={}\n", unit.empty() ? "pixel" : unit == "inch" ? "inches" : unit);
  }
  if (geometry.frame_interval) text += fmt::format("finterval={}\n", *geometry.frame_interval);
  return text;
}

void write_tiff_resolution(TiffHandle& tiff, const Geometry& geometry, bool in_own_unit) {
  const auto [z, y, x] = *geometry.spacing;
  if (!std::isnormal(x) || !std::isnormal(y) || x < 0 || y < 0) return;
  const auto unit = in_own_unit ? std::nullopt : millimeters_per_unit(geometry);
  const double length = unit ? millimeters_per_centimeter / *unit : 1;
  tiff.set(TIFFTAG_XRESOLUTION, length / x);
  tiff.set(TIFFTAG_YRESOLUTION, length / y);
  tiff.set(TIFFTAG_RESOLUTIONUNIT, unit ? RESUNIT_CENTIMETER : RESUNIT_NONE);
}

}  // namespace

std::string read_tiff_description(const TiffHandle& tiff) {
  return tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
}

Geometry read_tiff_geometry(const TiffHandle& tiff, const Geometry& instrument) {
  const double x = tiff.field<float>(TIFFTAG_XRESOLUTION);
  const double y = tiff.field<float>(TIFFTAG_YRESOLUTION);
  const int unit = tiff.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  const std::string description = read_tiff_description(tiff);
  Geometry geometry = imagej_geometry(description, x, y, unit != RESUNIT_NONE);
  if (geometry.unit.empty() && instrument.spacing) geometry = instrument;
  if (description.starts_with(pyramid_description) && unit == RESUNIT_CENTIMETER && x > 0 &&
      y > 0) {
    const std::string own = description.substr(std::strlen(pyramid_description));
    if (const std::optional<double> length = millimeters_per_unit({.unit = own})) {
      const double centimeter = millimeters_per_centimeter / *length;
      geometry = {{{1, centimeter / y, centimeter / x}}, own};
    }
  }
  if (!geometry.spacing) {
    geometry = geometry_from_resolution(x, y,
                                        unit == RESUNIT_INCH         ? millimeters_per_inch
                                        : unit == RESUNIT_CENTIMETER ? millimeters_per_centimeter
                                                                     : 0);
    guess_z_spacing(geometry, true);
  }
  Georeference reference;
  for_each_geo_tag(reference, [&]<class List>(std::uint32_t tag, int type, List& values) {
    values = read_tiff_list<List>(tiff, tag, static_cast<TIFFDataType>(type));
  });
  // The resolution of a map is that of its print.
  if (reference != Georeference{}) geometry = {.georeference = reference};
  geometry.frame_interval =
      instrument.frame_interval ? instrument.frame_interval : imagej_frame_interval(description);
  return geometry;
}

std::vector<Band> read_tiff_bands(const TiffHandle& tiff, int samples,
                                  std::vector<std::string>& notices) {
  Band all{gdal_number(read_tiff_list<std::string>(tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII))};
  const std::string description = read_tiff_description(tiff);
  // ImageJ's function 0 is a straight line.
  if (const std::string_view function = imagej_value(description, "cf"); function == "0") {
    all.rescale = {leading_number(imagej_value(description, "c1")).value_or(1),
                   leading_number(imagej_value(description, "c0")).value_or(0)};
  } else if (!function.empty()) {
    notices.emplace_back("its values are the stored ones, without ImageJ's calibration curve");
  }
  std::vector<Band> bands(samples, all);
  pugi::xml_document document;
  document.load_string(
      read_tiff_list<std::string>(tiff, TIFFTAG_GDAL_METADATA, TIFF_ASCII).c_str());
  for (const pugi::xml_node item : document.child("GDALMetadata").children("Item")) {
    const std::size_t sample = item.attribute("sample").as_uint(UINT_MAX);
    const std::string_view role = item.attribute("role").value();
    if (sample >= bands.size()) continue;
    Band& band = bands[sample];
    if (role == "scale") band.rescale.slope = gdal_number(item.child_value()).value_or(1);
    if (role == "offset") band.rescale.intercept = gdal_number(item.child_value()).value_or(0);
    if (role != "description") continue;
    // GDAL escapes the text twice.
    pugi::xml_document name;
    name.load_string(item.child_value(), pugi::parse_default | pugi::parse_fragment);
    band.name = name.child_value();
  }
  return bands;
}

void write_tiff_metadata(TiffHandle& tiff, const Shape& shape, int channel_pages,
                         const Geometry& geometry, std::optional<double> nodata,
                         const std::string& ome, bool tiled) {
  // TIFF itself has no axes beyond y and x, and its resolution is that of a print.
  const bool has_spacing = geometry.spacing && !geometry.georeference;
  const bool is_stack = shape.frames * shape.depth * channel_pages > 1;
  const bool is_metric_slide = tiled && !is_stack && has_spacing && millimeters_per_unit(geometry);
  const bool imagej =
      ome.empty() && (is_stack || (has_spacing && !geometry.unit.empty() && !is_metric_slide));
  std::string description = imagej ? imagej_description(shape, channel_pages, geometry) : ome;
  if (description.empty() && is_metric_slide) description = pyramid_description + geometry.unit;
  if (!description.empty()) tiff.set(TIFFTAG_IMAGEDESCRIPTION, description.c_str());
  if (has_spacing) write_tiff_resolution(tiff, geometry, imagej);
  if (geometry.georeference) {
    for_each_geo_tag(*geometry.georeference, [&](std::uint32_t tag, int type, const auto& values) {
      write_tiff_list(tiff, tag, static_cast<TIFFDataType>(type), values);
    });
  }
  if (nodata) write_tiff_list(tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII, fmt::format("{}", *nodata));
}

}  // namespace isopleth
