// Debian has teem only as a large shared library, which would slow every start, and its errors go
// through global state.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "image/affine.hpp"
#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/input_file.hpp"
#include "io/mark.hpp"
#include "io/resolution.hpp"
#include "io/text.hpp"
#include "io/voxels.hpp"
#include "isopleth/error.hpp"
#include "isopleth/image.hpp"

namespace isopleth {
namespace {

// With the empty line that ends it. A detached header needs none.
std::string nrrd_header_text(const InputFile& file) {
  constexpr std::uint64_t longest_header = 1 << 26;
  for (std::uint64_t count = 1 << 12; count <= longest_header; count *= 4) {
    std::string text = file.head(count);
    if (const std::size_t end = std::min(text.find("\n\n"), text.find("\n\r\n"));
        end != std::string::npos) {
      return text.substr(0, text.find('\n', end + 1) + 1);
    }
    if (count >= file.size()) return text;
  }
  throw Error("the file is corrupt: its header has no end");
}

/// The fields of a NRRD header. Its comments and key/value pairs, which may name a patient, are
/// dropped.
class NrrdHeader {
 public:
  explicit NrrdHeader(const InputFile& file);

  /// Where attached data starts.
  std::uint64_t size() const { return size_; }
  /// Names are in lower case and without spaces. The value of an absent field is empty.
  std::string_view text(std::string_view name) const;
  /// In lower case and without quotes.
  std::vector<std::string> words(std::string_view name) const;
  /// From "none (1,0,0) (0,1,0)"; "none" gives an empty one.
  std::vector<std::vector<double>> vectors(std::string_view name) const;

 private:
  std::map<std::string, std::string, std::less<>> fields_;
  std::uint64_t size_ = 0;
};

NrrdHeader::NrrdHeader(const InputFile& file) {
  const std::string header = nrrd_header_text(file);
  size_ = header.size();
  for (const std::string_view line : split_at(header, "\r\n")) {
    const std::size_t colon = line.find(':');
    if (line[0] == '#' || colon == std::string_view::npos || line.substr(colon, 2) == ":=")
      continue;
    std::string name = lower_case(std::string(line.substr(0, colon)));
    std::erase(name, ' ');
    fields_[name] = trimmed(line.substr(colon + 1));
  }
  if (size_ == file.size() && text("datafile").empty())
    throw Error("the file is truncated, or no empty line parts its header from its data");
}

std::string_view NrrdHeader::text(std::string_view name) const {
  const auto field = fields_.find(name);
  return field == fields_.end() ? std::string_view() : field->second;
}

std::vector<std::string> NrrdHeader::words(std::string_view name) const {
  const std::string value = lower_case(std::string(text(name)));
  const std::vector<std::string_view> parts = split_at(value, " \t\"");
  return {parts.begin(), parts.end()};
}

std::vector<std::vector<double>> NrrdHeader::vectors(std::string_view name) const {
  std::vector<std::vector<double>> vectors;
  for (std::string_view rest = text(name); !(rest = trimmed(rest)).empty();) {
    const bool none = !rest.starts_with('(');
    const std::size_t end = std::min(rest.find_first_of(none ? " \t" : ")"), rest.size() - 1);
    std::vector<double>& vector = vectors.emplace_back();
    for (const std::string_view part : split_at(none ? "" : rest.substr(1, end), ",)")) {
      vector.push_back(leading_number(part).value_or(NAN));
    }
    if (!vector.empty() && std::isnan(vector[0])) vector.clear();
    rest.remove_prefix(end + 1);
  }
  return vectors;
}

struct NrrdSpace {
  std::string_view name;
  std::string_view initials;
  /// For `scale_world`, to or from RAS.
  Vector3 signs;
};

/// The first is the default, and stands in for the spaces that name no anatomy, as in ITK.
constexpr NrrdSpace nrrd_spaces[] = {{"left-posterior-superior", "lps", lps_signs},
                                     {"right-anterior-superior", "ras", {1, 1, 1}},
                                     {"left-anterior-superior", "las", {-1, 1, 1}}};

/// What the axes of a NRRD file are, and where they lie.
struct NrrdAxes {
  /// With its shape and channels only.
  VoxelArray array;
  bool has_alpha = false;
  Geometry geometry;
};

struct NrrdAxis {
  std::int64_t length = 1;
  std::string kind;
  std::vector<double> direction;
  double spacing = NAN;
  /// The center of the first sample, for a file without a space.
  double start = NAN;
};

std::vector<NrrdAxis> list_nrrd_axes(const NrrdHeader& header) {
  const std::vector<std::string> sizes = header.words("sizes");
  if (sizes.empty() || leading_number(header.text("dimension")) != sizes.size()) {
    throw Error("the file is truncated or corrupt: its header lacks a size for each axis");
  }
  // Which axis a short list leaves out cannot be known.
  const auto one_for_each_axis = [&](auto list, const char* name) {
    if (list.empty()) list.resize(sizes.size());
    if (list.size() == sizes.size()) return list;
    throw Error(fmt::format("the file is truncated or corrupt: it has {} axes, but {} {}",
                            sizes.size(), list.size(), name));
  };
  const auto words = [&](const char* name) { return one_for_each_axis(header.words(name), name); };
  const auto numbers = [&](const char* name) {
    std::vector<double> values;
    for (const std::string& word : words(name))
      values.push_back(word.empty() || word == "none" ? NAN : header_number<double>(word, name));
    return values;
  };
  const auto kinds = words("kinds");
  const auto centers = words(header.text("centers").empty() ? "centerings" : "centers");
  const auto spacings = numbers("spacings");
  const auto lows = numbers("axismins");
  const auto highs = numbers("axismaxs");
  const auto directions = one_for_each_axis(header.vectors("spacedirections"), "space directions");
  std::vector<NrrdAxis> axes;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto length = header_number<std::int64_t>(sizes[i], "sizes");
    // The ends of an axis are the edges of its outer samples, unless those are nodes.
    const bool nodes = centers[i] == "node";
    const double spacing = std::isnan(spacings[i])
                               ? (highs[i] - lows[i]) / (length - (nodes ? 1.0 : 0.0))
                               : spacings[i];
    axes.push_back({length, kinds[i] == "???" || kinds[i] == "none" ? "" : kinds[i], directions[i],
                    spacing, lows[i] + (nodes ? 0 : spacing / 2)});
  }
  return axes;
}

Vector3 nrrd_point(std::vector<double> coordinates) {
  coordinates.resize(3);
  return {coordinates[0], coordinates[1], coordinates[2]};
}

void place_nrrd_axes(const NrrdHeader& header, const std::vector<NrrdAxis>& space,
                     Geometry& geometry) {
  if (space.size() < 2) return;
  const Vector3 x = nrrd_point(space[0].direction);
  const Vector3 y = nrrd_point(space[1].direction);
  const Vector3 normal =
      space[0].direction.size() == 2 ? Vector3{0, 0, 1} : normalized(cross(x, y));
  const auto origin = header.vectors("spaceorigin");
  const Affine affine =
      affine_from(x, y, space.size() > 2 ? nrrd_point(space[2].direction) : normal,
                  origin.empty() ? Vector3{} : nrrd_point(origin[0]));
  if (!is_placement(affine)) return;
  const std::string name = lower_case(std::string(header.text("space")));
  geometry.affine = scale_world(affine, nrrd_spaces[0].signs);
  for (const NrrdSpace& known : nrrd_spaces) {
    if (!name.starts_with(known.name) && !name.starts_with(known.initials)) continue;
    geometry.affine = scale_world(affine, known.signs);
    geometry.nrrd_space = known.name;
    geometry.unit = "mm";
  }
  geometry.spacing = {norm(affine_column(affine, 2)), norm(y), norm(x)};
}

// For a file without a space, which may still give each axis a spacing and a start.
void measure_nrrd_axes(const std::vector<NrrdAxis>& space, Geometry& geometry) {
  Affine affine{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
  for (std::size_t i = 0; i < space.size(); ++i) {
    affine[i][i] = space[i].spacing;
    affine[i][3] = space[i].start;
    if (!std::isnormal(space[i].spacing)) continue;
    if (!geometry.spacing) geometry.spacing = {1, 1, 1};
    (*geometry.spacing)[2 - i] = std::abs(space[i].spacing);
  }
  if (geometry.spacing && is_placement(affine))
    geometry.affine = scale_world(affine, nrrd_spaces[0].signs);
  if (space.size() > 2 && !std::isnormal(space[2].spacing))
    guess_z_spacing(geometry, space[2].length > 1);
}

Geometry nrrd_geometry(const NrrdHeader& header, const std::vector<NrrdAxis>& space) {
  Geometry geometry;
  place_nrrd_axes(header, space, geometry);
  const std::vector<std::string> units = header.words(geometry.affine ? "spaceunits" : "units");
  if (!geometry.affine) measure_nrrd_axes(space, geometry);
  if (!geometry.spacing) return geometry;
  if (space.size() < 3 || space[2].length == 1) (*geometry.spacing)[0] = 1;
  if (!units.empty()) geometry.unit = length_unit(units[0]);
  return geometry;
}

// ITK writes time as a fourth direction.
std::optional<double> nrrd_frame_interval(const NrrdHeader& header, const NrrdAxis& time) {
  const bool directed = time.direction.size() == 4;
  const double step = std::abs(directed ? time.direction[3] : time.spacing);
  const std::vector<std::string> units = header.words(directed ? "spaceunits" : "units");
  if (!std::isnormal(step) || units.empty()) return std::nullopt;
  return in_seconds(step, units.back());
}

NrrdAxes read_nrrd_axes(const NrrdHeader& header) {
  const std::vector<NrrdAxis> axes = list_nrrd_axes(header);
  const auto is_measured = [](const NrrdAxis& axis) {
    return !axis.direction.empty() || !std::isnan(axis.spacing);
  };
  const auto measured = std::ranges::count_if(axes, is_measured);
  const bool directed = !header.text("spacedirections").empty();
  NrrdAxes found;
  VoxelArray& array = found.array;
  std::vector<NrrdAxis> space;
  std::optional<NrrdAxis> time;
  for (const NrrdAxis& axis : axes) {
    // Two spacings followed by none are slices at an unknown distance.
    const bool others_are_space = measured > 2 || (measured == 2 && (directed || space.empty()));
    const bool spatial = axis.kind.empty() ? is_measured(axis) || !others_are_space
                                           : axis.kind == "domain" || axis.kind == "space";
    const bool in_order = !time && (axis.kind != "time" || space.size() >= 2);
    if (spatial && space.size() < 3 && in_order) {
      space.push_back(axis);
    } else if ((spatial || axis.kind == "time") && in_order) {
      time = axis;
    } else if (!spatial && axis.kind != "time" && array.channels == 1) {
      array.channels = static_cast<int>(std::clamp<std::int64_t>(axis.length, 0, INT32_MAX));
      array.channel_place = time ? channels_last : static_cast<int>(space.size());
      found.has_alpha = axis.kind == "rgba-color" && axis.length == 4;
    } else if (axis.length != 1) {
      throw Error("its axes are not x, y, z and time in this order, with one for the channels");
    }
  }
  found.geometry = nrrd_geometry(header, space);
  if (time) found.geometry.frame_interval = nrrd_frame_interval(header, *time);
  space.resize(3);
  array.shape = {time ? time->length : 1, space[2].length, space[1].length, space[0].length};
  return found;
}

PixelType nrrd_type(const NrrdHeader& header) {
  using enum PixelType;
  constexpr std::pair<PixelType, std::string_view> spellings[] = {
      {int8, "signed char,int8,int8_t"},
      {uint8, "uchar,unsigned char,uint8,uint8_t"},
      {int16, "short,short int,signed short,signed short int,int16,int16_t"},
      {uint16, "ushort,unsigned short,unsigned short int,uint16,uint16_t"},
      {int32, "int,signed int,int32,int32_t"},
      {uint32, "uint,unsigned int,uint32,uint32_t"},
      {int64, "longlong,long long,long long int,signed long long,signed long long int"},
      {int64, "int64,int64_t"},
      {uint64, "ulonglong,unsigned long long,unsigned long long int,uint64,uint64_t"},
      {float32, "float"},
      {float64, "double"}};
  const std::string name = lower_case(std::string(header.text("type")));
  for (const auto& [type, names] : spellings) {
    if (std::ranges::count(split_at(names, ","), name) > 0) return type;
  }
  throw Error(fmt::format("its NRRD type '{}' cannot be read", name));
}

std::uint64_t skip_nrrd_lines(const InputFile& file, std::uint64_t offset, std::int64_t lines) {
  for (std::array<char, 4096> chunk{}; lines > 0;) {
    const std::int64_t count = file.read_at(offset, chunk.data(), chunk.size());
    if (count <= 0) throw_truncated();
    for (std::int64_t i = 0; i < count && lines > 0; ++i, ++offset) lines -= chunk[i] == '\n';
  }
  return offset;
}

Image read_nrrd_data(const InputFile& file, const NrrdHeader& header, VoxelArray array) {
  const auto number = [&](const char* name) {
    return header.text(name).empty() ? 0 : header_number<std::int64_t>(header.text(name), name);
  };
  array.offset = skip_nrrd_lines(file, array.offset, number("lineskip"));
  const std::string encoding = lower_case(std::string(header.text("encoding")));
  if (const std::int64_t skip = number("byteskip"); skip >= 0) {
    array.skip = skip;
  } else if (encoding == "raw") {
    array.move_to_end(file);
  } else {
    throw Error(fmt::format("the NRRD encoding '{}' allows no negative byte skip", encoding));
  }
  if (encoding == "ascii" || encoding == "text" || encoding == "txt") {
    return read_text_voxels(file, array);
  }
  if (encoding == "gzip" || encoding == "gz") {
    array.packing = Packing::gzip;
  } else if (encoding == "bzip2" || encoding == "bz2") {
    array.packing = Packing::bzip2;
  } else if (encoding != "raw") {
    throw Error(fmt::format("its NRRD encoding '{}' cannot be read", encoding));
  }
  const std::string order = lower_case(std::string(header.text("endian")));
  if (size_of(array.type) > 1 && order != "big" && order != "little") {
    throw Error("the file is truncated or corrupt: its header gives no byte order");
  }
  array.swapped = (order == "big") != (std::endian::native == std::endian::big);
  return read_voxels(file, array);
}

// ITK wants as many coordinates as there are axes, so a plane that lies askew gets a third axis.
int nrrd_space_axes(const Shape& shape, const Geometry& geometry) {
  if (shape.depth > 1 || shape.frames > 1) return 3;
  if (!geometry.affine) return 2;
  const bool flat = (*geometry.affine)[2] == std::array{0.0, 0.0, 1.0, 0.0};
  return flat && geometry.nrrd_space.empty() && geometry.unit.empty() ? 2 : 3;
}

std::string nrrd_units(const Geometry& geometry, int space_axes, bool timed) {
  std::string text;
  for (int i = 0; i < space_axes; ++i) text += fmt::format(" \"{}\"", geometry.unit);
  if (timed) text += geometry.frame_interval ? " \"s\"" : " \"\"";
  return text;
}

std::string nrrd_placement(const ImageView& image, const Geometry& geometry, int space_axes) {
  const bool timed = image.shape.frames > 1;
  const NrrdSpace* space = std::ranges::find(nrrd_spaces, geometry.nrrd_space, &NrrdSpace::name);
  // ITK takes every space with time for the first.
  if (space == std::end(nrrd_spaces) || timed) space = nrrd_spaces;
  const Affine affine = scale_world(*geometry.affine, space->signs);
  const auto vector = [&](int column) {
    const Vector3 point = affine_column(affine, column);
    return fmt::format(" ({}{})", fmt::join(point.begin(), point.begin() + space_axes, ","),
                       timed ? ",0" : "");
  };
  // An anatomical space would be read as millimeters.
  std::string text = geometry.unit.empty() && geometry.nrrd_space.empty()
                         ? fmt::format("space dimension: {}", space_axes + (timed ? 1 : 0))
                         : fmt::format("space: {}{}", space->name, timed ? "-time" : "");
  text += image.channels > 1 ? "\nspace directions: none" : "\nspace directions:";
  for (int axis = 0; axis < space_axes; ++axis) text += vector(axis);
  if (timed) text += fmt::format(" (0,0,0,{})", geometry.frame_interval.value_or(1));
  text += fmt::format("\nspace origin:{}\n", vector(3));
  if (!millimeters_per_unit(geometry)) return text;
  return text + fmt::format("space units:{}\n", nrrd_units(geometry, space_axes, timed));
}

std::string nrrd_spacings(const ImageView& image, const Geometry& geometry, int space_axes) {
  const bool timed = image.shape.frames > 1;
  std::string text = image.channels > 1 ? "spacings: nan" : "spacings:";
  for (int i = 0; i < space_axes; ++i) {
    const bool unknown = i == 2 && geometry.z_spacing_guessed;
    text += unknown ? " nan" : fmt::format(" {}", (*geometry.spacing)[2 - i]);
  }
  if (timed) text += fmt::format(" {}", geometry.frame_interval.value_or(1));
  if (!millimeters_per_unit(geometry)) return text + '\n';
  return text + fmt::format("\nunits:{}{}\n", image.channels > 1 ? " \"\"" : "",
                            nrrd_units(geometry, space_axes, timed));
}

}  // namespace

std::filesystem::path nrrd_voxel_path(const InputFile& file) {
  const NrrdHeader header(file);
  const std::string_view name = header.text("datafile");
  return name.empty() ? file.path() : named_data_file(file, name);
}

StoredImage decode_nrrd(const InputFile& file, const ReadOptions&) {
  const NrrdHeader header(file);
  NrrdAxes axes = read_nrrd_axes(header);
  axes.array.type = nrrd_type(header);
  StoredImage stored;
  if (const std::string_view name = header.text("datafile"); name.empty()) {
    axes.array.offset = header.size();
    stored.image = read_nrrd_data(file, header, axes.array);
  } else {
    stored.image = with_data_file(named_data_file(file, name), [&](const InputFile& data) {
      return read_nrrd_data(data, header, axes.array);
    });
  }
  stored.image.geometry = axes.geometry;
  if (axes.has_alpha) stored.meaning.alpha_channel = 3;
  return stored;
}

std::string nrrd_header(const ImageView& image, const Geometry& geometry, bool marked,
                        std::string_view keys) {
  const Geometry placed = for_itk_readers(geometry);
  std::vector<std::int64_t> sizes;
  std::vector<std::string_view> kinds;
  const auto add_axis = [&](std::int64_t size, std::string_view kind) {
    sizes.push_back(size);
    kinds.push_back(kind);
  };
  const int space_axes = nrrd_space_axes(image.shape, placed);
  const bool rgb = image.channels == 3 && image.type == PixelType::uint8;
  if (image.channels > 1) add_axis(image.channels, rgb ? "RGB-color" : "vector");
  add_axis(image.shape.width, "domain");
  add_axis(image.shape.height, "domain");
  if (space_axes == 3) add_axis(image.shape.depth, "domain");
  if (image.shape.frames > 1) add_axis(image.shape.frames, "time");
  return fmt::format(
      "NRRD0004\n{}type: {}\ndimension: {}\nsizes: {}\nkinds: {}\n{}endian: {}\nencoding: "
      "gzip\n{}\n",
      marked ? fmt::format("# {}\n", blank_mark) : "", c_type_name(image.type), sizes.size(),
      fmt::join(sizes, " "), fmt::join(kinds, " "),
      placed.affine    ? nrrd_placement(image, placed, space_axes)
      : placed.spacing ? nrrd_spacings(image, placed, space_axes)
                       : "",
      std::endian::native == std::endian::big ? "big" : "little", keys);
}

void encode_nrrd(StagedFile& file, const ImageView& image, const Geometry& geometry,
                 const WriteOptions& options) {
  file.append(nrrd_header(image, geometry, file.marked()));
  write_voxels(file, "", image, {.packing = Packing::gzip, .threads = options.threads});
}

}  // namespace isopleth
