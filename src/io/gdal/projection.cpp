#include "io/gdal/projection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numbers>

#include "image/affine.hpp"
#include "image/map.hpp"
#include "image/math.hpp"
#include "io/georeference.hpp"
#include "io/text.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

// A TIFF of one pixel with the reference's tags, in this machine's byte order.
std::string geotiff_of(const Georeference& reference) {
  constexpr std::uint32_t header_size = 8;
  const auto append = [](std::string& to, auto... numbers) {
    (to.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  };
  std::string values;
  std::string entries;
  std::uint16_t count = 0;
  const auto add = [&]<class List>(std::uint16_t tag, std::uint16_t type, const List& list) {
    if (list.empty()) return;
    std::string bytes(reinterpret_cast<const char*>(list.data()), std::span(list).size_bytes());
    if (std::is_same_v<List, std::string>) bytes += '\0';
    append(entries, tag, type, static_cast<std::uint32_t>(bytes.size() / sizeof list[0]));
    ++count;
    bytes.resize(std::max<std::size_t>(4, bytes.size() + bytes.size() % 2));
    if (bytes.size() > 4) append(entries, static_cast<std::uint32_t>(header_size + values.size()));
    (bytes.size() > 4 ? values : entries) += bytes;
  };
  // The width, the height, the bits, the color model, and the place and size of the only strip.
  for (const std::uint16_t tag : {256, 257, 258, 262, 273, 279})
    add(tag, 3, std::vector<std::uint16_t>{1});
  for_each_geo_tag(reference, add);
  std::string file = std::endian::native == std::endian::little ? "II" : "MM";
  append(file, std::uint16_t{42}, static_cast<std::uint32_t>(header_size + values.size()));
  file += values;
  append(file, count);
  return file + entries + std::string(4, '\0');
}

// GDAL reads GeoTIFF's keys only from a file, so it gets one in memory.
class ReferenceDataset {
 public:
  ReferenceDataset(const GdalSession& gdal, const Georeference& reference)
      : gdal_(gdal),
        bytes_(geotiff_of(reference)),
        name_(fmt::format("/vsimem/isopleth-{}.tif", static_cast<void*>(this))) {
    gdal.own(gdal.function<void*(const char*, char*, std::uint64_t, int)>("VSIFileFromMemBuffer")(
                 name_.c_str(), bytes_.data(), bytes_.size(), 0),
             "VSIFCloseL");
    // An open file outlives its name.
    const GdalHandle name(name_.data(), gdal.function<void(void*)>("VSIUnlink"));
    dataset_ = gdal.open(name_);
  }

  void* get() const { return dataset_.get(); }
  /// Null if there is none.
  void* system() const {
    void* own = gdal_.function<void*(void*)>("GDALGetSpatialRef")(get());
    return own != nullptr ? own : gdal_.function<void*(void*)>("GDALGetGCPSpatialRef")(get());
  }

 private:
  const GdalSession& gdal_;
  std::string bytes_;
  std::string name_;
  GdalHandle dataset_{nullptr, nullptr};
};

// From a raster's pixels to points in space, on the ellipsoid of its own datum.
class Globe {
 public:
  Globe(const GdalSession& gdal, void* system, const Affine& affine)
      : gdal_(gdal), affine_(affine) {
    const auto number = [&](const char* name) {
      return gdal.function<double(void*, void*)>(name)(system, nullptr);
    };
    equator_ = number("OSRGetSemiMajor");
    pole_ = number("OSRGetSemiMinor");
    turns_per_unit_ = number("OSRGetAngularUnits") / (2 * std::numbers::pi);
    if (gdal.function<int(void*)>("OSRIsGeographic")(system) != 0) return;
    meters_ = number("OSRGetLinearUnits");
    const GdalHandle base = gdal.own(gdal.function<void*(void*)>("OSRCloneGeogCS")(system),
                                     "OSRDestroySpatialReference");
    constexpr int longitude_first = 0;
    gdal.function<void(void*, int)>("OSRSetAxisMappingStrategy")(base.get(), longitude_first);
    inverse_ = {
        gdal.function<void*(void*, void*)>("OCTNewCoordinateTransformation")(system, base.get()),
        gdal.function<void(void*)>("OCTDestroyCoordinateTransformation")};
  }

  double meters() const { return meters_; }

  // NaN for those off the globe.
  std::vector<Vector3> points(std::vector<double> x, std::vector<double> y) const {
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Vector3 place = world_point(affine_, x[i], y[i], 0);
      x[i] = place[0];
      y[i] = place[1];
    }
    std::vector<int> found(x.size(), meters_ == 0 ? 1 : 0);
    if (inverse_) {
      gdal_.function<int(void*, int, double*, double*, double*, int*)>("OCTTransformEx")(
          inverse_.get(), static_cast<int>(x.size()), x.data(), y.data(), nullptr, found.data());
    }
    std::vector<Vector3> points(x.size(), {NAN, NAN, NAN});
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (found[i] == 0 || !std::isfinite(x[i] + y[i])) continue;
      const math::Direction east = math::direction(x[i] * turns_per_unit_);
      const math::Direction north = math::direction(y[i] * turns_per_unit_);
      const double out = equator_ * north.cos;
      const double up = pole_ * north.sin;
      const double scale = 1 / std::sqrt(out * out + up * up);
      points[i] = scale * Vector3{equator_ * out * east.cos, equator_ * out * east.sin, pole_ * up};
    }
    return points;
  }

 private:
  const GdalSession& gdal_;
  Affine affine_;
  double equator_;
  double pole_;
  double turns_per_unit_;
  double meters_ = 0;
  GdalHandle inverse_{nullptr, nullptr};
};

GroundSizes measure_lattice(const Globe& globe, const Shape& shape, int side) {
  const double rows = std::max(shape.height - 1.0, 1.0);
  const double columns = std::max(shape.width - 1.0, 1.0);
  std::vector<double> x;
  std::vector<double> y;
  for (int node = 0; node < side * side; ++node) {
    const int row = node / side;
    const double at_x = columns * (node % side) / (side - 1);
    const double at_y = rows * row / (side - 1);
    x.insert(x.end(), {at_x - 0.5, at_x + 0.5, at_x, at_x});
    y.insert(y.end(), {at_y, at_y, at_y - 0.5, at_y + 0.5});
  }
  const std::vector<Vector3> points = globe.points(std::move(x), std::move(y));
  GroundSizes ground{side, {(side - 1) / rows, (side - 1) / columns}};
  for (std::size_t i = 0; i < points.size(); i += 4) {
    const Vector3 across = points[i + 1] - points[i];
    // Floats drop the digits in which versions of PROJ and C libraries differ.
    ground.nodes.push_back({static_cast<float>(norm(cross(across, points[i + 3] - points[i + 2]))),
                            static_cast<float>(norm(across))});
  }
  return ground;
}

bool is_on_globe(const GroundSizes::Node& node) {
  return std::isfinite(node.area);
}

bool predicts(const GroundSizes& coarse, const GroundSizes& fine) {
  constexpr double tolerance = 1e-4;
  for (int node = 0; node < fine.side * fine.side; ++node) {
    const int row = node / fine.side;
    const double area =
        pixel_on_ground(coarse, row / fine.density[0], node % fine.side / fine.density[1]).area;
    if (!(std::abs(area - fine.nodes[node].area) <= tolerance * area)) return false;
  }
  return true;
}

// Nodes in the corners of a world map or a full disk take the sizes of the nearest ones on it.
void fill_nodes_off_globe(GroundSizes& ground) {
  while (!std::ranges::all_of(ground.nodes, is_on_globe)) {
    const std::vector<GroundSizes::Node> before = ground.nodes;
    for (int node = 0; node < std::ssize(before); ++node) {
      const int column = node % ground.side;
      for (const int other : {column > 0 ? node - 1 : node, node - ground.side, node + ground.side,
                              column + 1 < ground.side ? node + 1 : node}) {
        if (other >= 0 && other < std::ssize(before) && !is_on_globe(ground.nodes[node]))
          ground.nodes[node] = before[other];
      }
    }
  }
}

}  // namespace

std::string well_known_text(const Georeference& reference) {
  if (reference.keys.empty()) return {};
  const GdalSession gdal("its coordinate system");
  return gdal.text_of_system(ReferenceDataset(gdal, reference).system());
}

NamedSystem identify_system(const std::string& definition) {
  // PROJ's confidence in a system that differs only in its names.
  constexpr int equivalent = 70;
  // GDAL would take any other text for the name of a file, or for a URL.
  const bool is_short = definition.starts_with("EPSG:") || definition.starts_with("+proj");
  if (!is_short && !definition.ends_with(']')) return {};
  const GdalSession gdal("its coordinate system");
  const GdalHandle system(gdal.function<void*(const char*)>("OSRNewSpatialReference")(
                              is_short ? nullptr : definition.c_str()),
                          gdal.function<void(void*)>("OSRDestroySpatialReference"));
  if (!system || (is_short && gdal.function<int(void*, const char*)>("OSRSetFromUserInput")(
                                  system.get(), definition.c_str()) != 0))
    return {};
  const auto is = [&](const char* kind) {
    return gdal.function<int(void*)>(kind)(system.get()) != 0;
  };
  NamedSystem named{gdal.text_of_system(system.get()), 0, is("OSRIsProjected")};
  if (is("OSRIsCompound") || !(named.projected || is("OSRIsGeographic"))) return named;
  int count = 0;
  int* confidences = nullptr;
  void** matches = gdal.function<void**(void*, char**, int*, int**)>("OSRFindMatches")(
      system.get(), nullptr, &count, &confidences);
  const GdalHandle list(matches, gdal.function<void(void*)>("OSRFreeSRSArray"));
  const GdalHandle numbers(confidences, gdal.function<void(void*)>("VSIFree"));
  const auto authority = [&](const char* part) {
    const char* text = gdal.function<const char*(void*, const char*)>(part)(matches[0], nullptr);
    return std::string_view(text != nullptr ? text : "");
  };
  // A system without a datum matches many equally well.
  if (count > 0 && confidences[0] >= equivalent &&
      (count == 1 || confidences[1] < confidences[0]) && authority("OSRGetAuthorityName") == "EPSG")
    named.code = leading_number<int>(authority("OSRGetAuthorityCode")).value_or(0);
  return named;
}

LongitudeLatitude::LongitudeLatitude(const Georeference& reference) {
  const GdalSession gdal("finding its longitude and latitude");
  const ReferenceDataset dataset(gdal, reference);
  if (dataset.system() == nullptr && reference.camera_model.empty())
    throw Error("it names no coordinate system, so it has no longitude and latitude");
  const char* const options[] = {"DST_SRS=EPSG:4326", nullptr};
  transformer_ = gdal.own(gdal.function<void*(void*, void*, const char* const*)>(
                              "GDALCreateGenImgProjTransformer2")(dataset.get(), nullptr, options),
                          "GDALDestroyGenImgProjTransformer");
}

void LongitudeLatitude::transform(std::span<double> x, std::span<double> y) const {
  constexpr std::size_t batch = 1 << 16;
  const GdalSession gdal;
  for (std::size_t first = 0; first < x.size(); first += batch) {
    const std::size_t count = std::min(batch, x.size() - first);
    std::vector<double> heights(count);
    std::vector<int> found(count);
    gdal.function<int(void*, int, int, double*, double*, double*, int*)>("GDALGenImgProjTransform")(
        transformer_.get(), 0, static_cast<int>(count), &x[first], &y[first], heights.data(),
        found.data());
    if (std::ranges::count(found, 0) > 0) throw Error("some of its pixels lie off the globe");
  }
}

MapSurvey survey_map(const Georeference& reference, const Shape& shape) {
  constexpr int finest_side = 257;
  const GdalSession gdal("measuring on the ground");
  const ReferenceDataset dataset(gdal, reference);
  void* system = dataset.system();
  if (system == nullptr || (gdal.function<int(void*)>("OSRIsGeographic")(system) == 0 &&
                            gdal.function<int(void*)>("OSRIsProjected")(system) == 0))
    return {};
  const Globe globe(gdal, system, map_affine(reference).value());
  GroundSizes ground = measure_lattice(globe, shape, 3);
  for (bool settled = false; !settled && ground.side < finest_side;) {
    GroundSizes finer = measure_lattice(globe, shape, 2 * ground.side - 1);
    if (std::ranges::none_of(finer.nodes, is_on_globe)) return {{}, globe.meters()};
    settled = predicts(ground, finer);
    ground = std::move(finer);
  }
  fill_nodes_off_globe(ground);
  return {std::move(ground), globe.meters()};
}

}  // namespace isopleth
