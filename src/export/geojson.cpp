// RFC 7946. In pixels, the properties and the plane are those that QuPath reads.

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "export/export.hpp"
#include "io/gdal/projection.hpp"
#include "io/mark.hpp"
#include "report/text.hpp"

namespace isopleth {
namespace {

template <class Coordinate>
void append_json_polygons(std::string& text, const Polygons<Coordinate>& polygons) {
  // Brackets, commas and two numbers of at most 24 characters.
  std::array<char, 64> room{};
  const auto append_point = [&](const std::array<Coordinate, 2>& point) {
    text.append(room.data(),
                fmt::format_to(room.data(), FMT_COMPILE("[{},{}],"), point[0], point[1]));
  };
  const auto close_list = [&] {
    text.back() = ']';
    text += ',';
  };
  const auto parts = polygons.parts();
  text += parts.size() == 1 ? R"("type":"Polygon","coordinates":)"
                            : R"("type":"MultiPolygon","coordinates":[)";
  for (const auto& rings : parts) {
    text += '[';
    for (const auto& ring : rings) {
      text += '[';
      for (const auto& point : polygons.points_of(ring)) append_point(point);
      append_point(polygons.points[ring.begin]);
      close_list();
    }
    close_list();
  }
  if (parts.size() > 1) close_list();
  text.pop_back();
}

// Up to its geometry's members.
std::string start_of_feature(const LabelExport& labels, const Outline& outline) {
  // A few labels are classes, which QuPath lets its user edit. Many are objects of one class, and
  // it copes with those only as detections.
  constexpr std::size_t most_classes = 32;
  const bool are_classes = labels.source.objects().size() <= most_classes * labels.shape().frames;
  const bool is_named = labels.names.contains(outline.label);
  const std::string name = json_text(labels.name(outline.label));
  std::string text =
      fmt::format(R"({{"type":"Feature","properties":{{"label":{},"name":{})", outline.label, name);
  if (labels.shape().frames > 1) text += fmt::format(R"(,"frame":{})", outline.frame);
  if (labels.shape().depth > 1) text += fmt::format(R"(,"slice":{})", outline.z);
  if (labels.geometry.georeference) return text + R"(},"geometry":{)";

  const bool has_class = are_classes || is_named;
  text += fmt::format(
      R"(,"objectType":"{}","classification":{{"name":{},"color":[{}]}}}},"geometry":{{)",
      are_classes ? "annotation" : "detection", has_class ? name : R"("Object")",
      fmt::join(LabelExport::color(has_class ? outline.label : 2), ","));
  if (labels.shape().frames * labels.shape().depth > 1)
    text += fmt::format(R"("plane":{{"c":-1,"z":{},"t":{}}},)", outline.z, outline.frame);
  return text;
}

}  // namespace

void write_geojson(StagedFile& file, const LabelExport& labels) {
  const std::optional<Georeference>& reference = labels.geometry.georeference;
  if (reference && reference->camera_model.empty() && well_known_text(*reference).empty())
    throw Error("its map names no coordinate system, which GeoJSON needs; export a .gpkg");
  const auto encode = [&](std::span<Outline> outlines) {
    std::vector<Polygons<double>> placed;
    if (reference) placed = on_the_globe(outlines, labels.shape(), *reference);
    for (std::size_t i = 0; i < outlines.size(); ++i) {
      std::string& text = outlines[i].bytes = start_of_feature(labels, outlines[i]);
      if (reference) {
        append_json_polygons(text, placed[i]);
      } else {
        append_json_polygons(text, outlines[i].polygons);
      }
      text += "}}";
    }
  };
  file.append(R"({"type":"FeatureCollection","features":[)");
  std::string_view separator = "\n";
  const double run_size = reference ? 400 : 150;
  for_each_outline(labels, file, run_size, encode, [&](std::span<const Outline> outlines) {
    // Only the last one can be large, and it is not copied.
    std::string text;
    for (const Outline& outline : outlines) {
      text += std::exchange(separator, ",\n");
      if (&outline != &outlines.back()) text += outline.bytes;
    }
    file.append(text);
    file.append(outlines.back().bytes);
  });
  file.append(file.marked() ? fmt::format("\n],\"generator\":\"{}\"}}\n", blank_mark) : "\n]}\n");
}

}  // namespace isopleth
