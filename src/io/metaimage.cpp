// MetaImage, ITK's own format: lines of "Key = Value", then the voxels or the name of their file.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "image/affine.hpp"
#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/mark.hpp"
#include "io/resolution.hpp"
#include "io/text.hpp"
#include "io/voxels.hpp"

namespace isopleth {
namespace {

// The first name of a type is the one that is written. MET_LONG has 32 bits on every system.
constexpr std::pair<std::string_view, PixelType> meta_types[] = {
    {"MET_UCHAR", PixelType::uint8},       {"MET_CHAR", PixelType::int8},
    {"MET_USHORT", PixelType::uint16},     {"MET_SHORT", PixelType::int16},
    {"MET_UINT", PixelType::uint32},       {"MET_INT", PixelType::int32},
    {"MET_ULONG", PixelType::uint32},      {"MET_LONG", PixelType::int32},
    {"MET_ULONG_LONG", PixelType::uint64}, {"MET_LONG_LONG", PixelType::int64},
    {"MET_FLOAT", PixelType::float32},     {"MET_DOUBLE", PixelType::float64},
    {"MET_UCHAR", PixelType::boolean}};

constexpr std::pair<std::string_view, std::string_view> meta_synonyms[] = {
    {"position", "offset"},
    {"origin", "offset"},
    {"rotation", "transformmatrix"},
    {"orientation", "transformmatrix"},
    {"elementbyteordermsb", "binarydatabyteordermsb"}};

/// The fields up to ElementDataFile, which is the last. Keys may be in any case.
class MetaHeader {
 public:
  explicit MetaHeader(const InputFile& file);

  /// Where attached data starts.
  std::uint64_t size() const { return size_; }
  /// Empty if the field is absent.
  std::string text(std::string_view key) const {
    const auto field = fields_.find(lower_case(std::string(key)));
    return field == fields_.end() ? std::string() : field->second;
  }
  bool flag(std::string_view key, bool absent) const;
  /// As many as in `absent`, which stands in for a missing field.
  template <class T>
  std::vector<T> numbers(std::string_view key, std::vector<T> absent) const;
  bool is_attached() const { return lower_case(text("ElementDataFile")) == "local"; }

 private:
  std::map<std::string, std::string> fields_;
  std::uint64_t size_ = 0;
};

MetaHeader::MetaHeader(const InputFile& file) {
  constexpr std::uint64_t longest_header = 1 << 20;
  const std::string head = file.head(longest_header);
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (head.starts_with(byte_order_mark)) size_ = byte_order_mark.size();
  while (!fields_.contains("elementdatafile")) {
    if (size_ >= head.size())
      throw Error("the file is truncated or corrupt: its header has no ElementDataFile");
    const std::size_t end = std::min(head.find_first_of("\r\n", size_), head.size());
    const std::string_view line = std::string_view(head).substr(size_, end - size_);
    size_ = end + (head.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    const std::size_t sign = line.find_first_of("=:");
    if (sign == std::string_view::npos) continue;
    std::string key = lower_case(std::string(trimmed(line.substr(0, sign))));
    for (const auto& [other, usual] : meta_synonyms) {
      if (key == other) key = usual;
    }
    fields_[key] = trimmed(line.substr(sign + 1));
  }
}

bool MetaHeader::flag(std::string_view key, bool absent) const {
  const std::string value = lower_case(text(key));
  if (value.empty()) return absent;
  if (value == "true" || value == "t" || value == "1") return true;
  if (value == "false" || value == "f" || value == "0") return false;
  throw Error(fmt::format("the file is corrupt: its {} is neither True nor False", key));
}

template <class T>
std::vector<T> MetaHeader::numbers(std::string_view key, std::vector<T> absent) const {
  const std::string value = text(key);
  if (value.empty()) return absent;
  std::vector<T> found;
  for (const std::string_view word : split_at(value, " \t"))
    found.push_back(header_number<T>(word, key));
  if (found.size() == absent.size()) return found;
  throw Error(fmt::format("the file is corrupt: its {} has {} numbers, not {}", key, found.size(),
                          absent.size()));
}

PixelType meta_type(const MetaHeader& header) {
  const std::string name = header.text("ElementType");
  for (const auto& [known, type] : meta_types) {
    const std::string plain = lower_case(std::string(known));
    if (lower_case(name) == plain || lower_case(name) == plain + "_array") return type;
  }
  throw Error(fmt::format("its MetaImage type '{}' cannot be read", name));
}

Geometry meta_geometry(const MetaHeader& header, int axes, const Shape& shape) {
  const auto has = [&](std::string_view key) { return !header.text(key).empty(); };
  const std::vector<double> ones(axes, 1);
  const std::vector<double> zeros(axes, 0);
  std::vector<double> identity(static_cast<std::size_t>(axes) * axes);
  for (int i = 0; i < axes; ++i) identity[i * axes + i] = 1;
  const char* step_key = has("ElementSpacing") ? "ElementSpacing" : "ElementSize";
  const std::vector<double> steps = header.numbers(step_key, ones);
  const std::vector<double> origin = header.numbers("Offset", zeros);
  const std::vector<double> directions = header.numbers("TransformMatrix", identity);
  const bool placed = has("Offset") || has("TransformMatrix");
  // What ITK writes for a picture of which it knows nothing.
  const bool plain = axes == 2 && steps == ones && origin == zeros && directions == identity;
  if ((!placed && !has(step_key)) || (plain && !has("DistanceUnits"))) return {};

  Affine affine{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
  const int space = std::min(axes, 3);
  for (int i = 0; i < space; ++i) {
    for (int axis = 0; axis < space; ++axis)
      affine[i][axis] = directions[axis * axes + i] * steps[axis];
    affine[i][3] = origin[i];
  }
  if (!is_placement(affine)) return {};
  Geometry geometry{
      {{shape.depth > 1 ? std::abs(steps[2]) : 1, std::abs(steps[1]), std::abs(steps[0])}},
      has("DistanceUnits") ? length_unit(header.text("DistanceUnits")) : "mm"};
  if (placed) geometry.affine = scale_world(affine, lps_signs);
  if (placed && axes > 2 && geometry.unit == "mm") geometry.nrrd_space = "left-posterior-superior";
  if (!placed && header.text("SliceDistance") == "unknown")
    guess_z_spacing(geometry, shape.depth > 1);
  if (axes == 4 && steps[3] != 1 && std::isnormal(steps[3]))
    geometry.frame_interval = std::abs(steps[3]);
  return geometry;
}

Image read_meta_data(const InputFile& file, const MetaHeader& header, VoxelArray array) {
  const std::int64_t start = header.numbers<std::int64_t>("HeaderSize", {0})[0];
  if (start > 0) array.offset = start;
  if (!header.flag("BinaryData", true)) return read_text_voxels(file, array);
  if (header.flag("CompressedData", false)) {
    array.packing = Packing::zlib;
  } else if (start < 0) {
    array.move_to_end(file);
  }
  array.swapped =
      header.flag("BinaryDataByteOrderMSB", false) != (std::endian::native == std::endian::big);
  return read_voxels(file, array);
}

// A plane that lies askew in space needs a third axis to say so.
int meta_axes(const Shape& shape, const Geometry& geometry) {
  if (shape.frames > 1) return 4;
  const bool flat = !geometry.affine || ((*geometry.affine)[2] == std::array{0.0, 0.0, 1.0, 0.0} &&
                                         geometry.nrrd_space.empty());
  return shape.depth == 1 && flat ? 2 : 3;
}

std::string meta_placement(const Geometry& geometry, int axes) {
  if (!geometry.affine && !geometry.spacing) return {};
  std::string text;
  std::array<double, 4> steps{1, 1, 1, geometry.frame_interval.value_or(1)};
  const auto first = [axes](const auto& values) {
    return fmt::format("{}", fmt::join(values.begin(), values.begin() + axes, " "));
  };
  if (geometry.affine) {
    const Affine affine = scale_world(*geometry.affine, lps_signs);
    text = "TransformMatrix =";
    for (int axis = 0; axis < std::min(axes, 3); ++axis) {
      const Vector3 step = affine_column(affine, axis);
      const double length = steps[axis] = norm(step);
      text += ' ' + first(std::array{step[0] / length, step[1] / length, step[2] / length, 0.0});
    }
    text += fmt::format("{}\nOffset = {}\n", axes == 4 ? " 0 0 0 1" : "",
                        first(std::array{affine[0][3], affine[1][3], affine[2][3], 0.0}));
  } else {
    std::ranges::reverse_copy(*geometry.spacing, steps.begin());
    // The format has no way to leave out one spacing, but it allows keys of one's own.
    if (geometry.z_spacing_guessed) text = "SliceDistance = unknown\n";
  }
  return text + fmt::format("ElementSpacing = {}\nDistanceUnits = {}\n", first(steps),
                            millimeters_per_unit(geometry) ? geometry.unit : "?");
}

}  // namespace

bool is_metaimage(std::string_view head) {
  const std::string text = '\n' + lower_case(std::string(head.substr(0, head.find('\0'))));
  const auto has_key = [&](std::string_view key) {
    return trimmed(text_between(text, key, "\n")).starts_with('=');
  };
  return has_key("\nobjecttype") || has_key("\nndims") || has_key("\ndimsize");
}

std::filesystem::path metaimage_voxel_path(const InputFile& file) {
  const MetaHeader header(file);
  return header.is_attached() ? file.path() : named_data_file(file, header.text("ElementDataFile"));
}

StoredImage decode_metaimage(const InputFile& file, const ReadOptions&) {
  const MetaHeader header(file);
  const int axes = header.numbers<int>("NDims", {0})[0];
  if (axes < 2 || axes > 4) throw Error(fmt::format("it has {} axes; 2 to 4 can be read", axes));
  if (header.text("DimSize").empty()) throw Error("the file is corrupt: its header has no DimSize");
  std::vector<std::int64_t> lengths = header.numbers("DimSize", std::vector<std::int64_t>(axes));
  lengths.resize(4, 1);
  const VoxelArray array{.type = meta_type(header),
                         .shape = {lengths[3], lengths[2], lengths[1], lengths[0]},
                         .channels = header.numbers<int>("ElementNumberOfChannels", {1})[0],
                         .offset = header.is_attached() ? header.size() : 0};
  const Geometry geometry = meta_geometry(header, axes, array.shape);
  const auto read = [&](const InputFile& data) { return read_meta_data(data, header, array); };
  StoredImage stored{header.is_attached() ? read(file)
                                          : with_data_file(metaimage_voxel_path(file), read)};
  stored.image.geometry = geometry;
  return stored;
}

void encode_metaimage(StagedFile& file, const ImageView& image, const Geometry& geometry,
                      const WriteOptions& options) {
  const auto [frames, depth, height, width] = image.shape;
  const std::array lengths{width, height, depth, frames};
  const int axes = meta_axes(image.shape, geometry);
  file.append(
      fmt::format("ObjectType = Image\n{}NDims = {}\nBinaryData = True\n"
                  "BinaryDataByteOrderMSB = {}\nCompressedData = True\n"
                  "CompressedDataSize = ",
                  file.marked() ? fmt::format("Comment = {}\n", blank_mark) : "", axes,
                  std::endian::native == std::endian::big ? "True" : "False"));
  // ITK needs that size, which is known only at the end.
  const std::uint64_t size_place = file.size();
  file.append(fmt::format(
      "{:16}\n{}DimSize = {}\nElementNumberOfChannels = {}\nElementType = {}\n"
      "ElementDataFile = LOCAL\n",
      "", meta_placement(for_itk_readers(geometry), axes),
      fmt::join(lengths.begin(), lengths.begin() + axes, " "), image.channels,
      std::ranges::find(meta_types, image.type, &std::pair<std::string_view, PixelType>::second)
          ->first));
  const std::uint64_t start = file.size();
  write_voxels(file, "", image, {.packing = Packing::zlib, .threads = options.threads});
  file.write_at(size_place, std::to_string(file.size() - start));
}

}  // namespace isopleth
