#include "io/tiff/metadata.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "io/georeference.hpp"
#include "io/resolution.hpp"
#include "io/text.hpp"
#include "io/tiff/descriptions.hpp"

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

// ImageJ takes any word for a unit.
std::string imagej_unit(std::string_view description, std::string_view key = "unit") {
  const std::string_view spelling = imagej_value(description, key);
  const std::string known = length_unit(spelling);
  return known.empty() ? std::string(spelling) : known;
}

// The y and z axes may have units of their own, which become that of x.
void convert_imagej_units(std::string_view description, bool is_volume, Geometry& geometry) {
  for (int axis = is_volume ? 0 : 1; axis < 2; ++axis) {
    const std::string unit = imagej_unit(description, axis == 0 ? "zunit" : "yunit");
    if (unit.empty() || unit == geometry.unit) continue;
    const std::optional<double> from = millimeters_per_unit({.unit = unit});
    const std::optional<double> to = millimeters_per_unit(geometry);
    if (from && to) {
      (*geometry.spacing)[axis] *= *from / *to;
    } else if (axis == 0) {
      guess_z_spacing(geometry, is_volume);
    } else {
      geometry.unit.clear();
    }
  }
}

std::optional<double> imagej_frame_interval(std::string_view description) {
  const double interval = leading_number(imagej_value(description, "finterval")).value_or(0);
  if (!std::isnormal(interval) || interval < 0) return std::nullopt;
  return in_seconds(interval, imagej_value(description, "tunit"));
}

std::string imagej_description(const Shape& shape, const Geometry& geometry) {
  std::string text = fmt::format("ImageJ=1.11a\nimages={}\nslices={}\nframes={}\nhyperstack=true\n",
                                 shape.frames * shape.depth, shape.depth, shape.frames);
  if (geometry.spacing && !geometry.georeference) {
    const std::string unit = geometry.unit.substr(0, geometry.unit.find('\n'));
    text +=
        fmt::format("spacing={}\nunit={}\n", (*geometry.spacing)[0], unit.empty() ? "pixel" : unit);
  }
  if (geometry.frame_interval) text += fmt::format("finterval={}\n", *geometry.frame_interval);
  return text;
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

std::string read_tiff_description(const TiffHandle& tiff) {
  return tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
}

Geometry read_tiff_geometry(const TiffHandle& tiff, bool is_volume) {
  const double x = tiff.field<float>(TIFFTAG_XRESOLUTION);
  const double y = tiff.field<float>(TIFFTAG_YRESOLUTION);
  const int unit = tiff.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  const std::string description = read_tiff_description(tiff);
  const std::string own_unit = imagej_unit(description);
  const double z = std::abs(leading_number(imagej_value(description, "spacing")).value_or(0));
  Geometry geometry;
  if (!own_unit.empty() || (z > 0 && unit == RESUNIT_NONE)) {
    geometry.spacing = {is_volume && std::isnormal(z) ? z : 1, y > 0 ? 1 / y : 1,
                        x > 0 ? 1 / x : 1};
    if (!own_unit.starts_with("pixel")) geometry.unit = own_unit;
    convert_imagej_units(description, is_volume, geometry);
  } else {
    geometry = geometry_from_resolution(x, y,
                                        unit == RESUNIT_INCH         ? millimeters_per_inch
                                        : unit == RESUNIT_CENTIMETER ? millimeters_per_centimeter
                                                                     : 0);
    if (const std::optional<double> size = aperio_pixel_size(description)) {
      geometry = {{{1, *size, *size}}, "um"};
    }
    guess_z_spacing(geometry, is_volume);
  }
  Georeference reference;
  for_each_geo_tag(reference, [&]<class List>(std::uint32_t tag, TIFFDataType type, List& values) {
    values = read_tiff_list<List>(tiff, tag, type);
  });
  // The resolution of a map is that of its print.
  if (reference != Georeference{}) {
    geometry = map_geometry(reference);
    guess_z_spacing(geometry, is_volume);
  }
  geometry.frame_interval = imagej_frame_interval(description);
  return geometry;
}

std::optional<double> read_tiff_nodata(const TiffHandle& tiff) {
  return leading_number(read_tiff_list<std::string>(tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII));
}

void write_tiff_metadata(TiffHandle& tiff, const Shape& shape, const Geometry& geometry,
                         std::optional<double> nodata, const std::string& ome) {
  // TIFF itself has no axes beyond y and x, and no units but inches and centimeters.
  const bool has_spacing = geometry.spacing && !geometry.georeference;
  const bool own_unit = has_spacing && !geometry.unit.empty() && geometry.unit != "mm";
  const bool imagej = ome.empty() && (shape.frames * shape.depth > 1 || own_unit);
  const std::string description = imagej ? imagej_description(shape, geometry) : ome;
  if (!description.empty()) tiff.set(TIFFTAG_IMAGEDESCRIPTION, description.c_str());
  if (has_spacing) write_tiff_resolution(tiff, geometry, imagej);
  if (geometry.georeference) {
    for_each_geo_tag(*geometry.georeference,
                     [&](std::uint32_t tag, TIFFDataType type, const auto& values) {
                       write_tiff_list(tiff, tag, type, values);
                     });
  }
  if (nodata) write_tiff_list(tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII, fmt::format("{}", *nodata));
}

}  // namespace isopleth
