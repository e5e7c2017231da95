// A ZIP archive with a file for each ROI, laid out as ImageJ's RoiDecoder reads it.

#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "export/export.hpp"
#include "io/mark.hpp"

namespace isopleth {
namespace {

// Stored entries, as in PKWARE's APPNOTE. Debian's minizip leaves a broken directory beyond 65,535
// entries, and libzip holds all of them in memory.
class ZipWriter {
 public:
  explicit ZipWriter(StagedFile& file) : file_(file) {}

  void add(std::string_view name, std::string_view content) {
    if (content.size() >= UINT32_MAX) throw Error("a label's outline is too long for a ROI");
    const std::uint64_t offset = written_ + pending_.size();
    const bool is_far = offset >= UINT32_MAX;
    std::string shared;
    constexpr int first_of_1980 = 0x21;
    append_each<std::uint16_t>(shared,
                               {is_far ? zip64_version : plain_version, 0, 0, 0, first_of_1980});
    append_each<std::uint32_t>(shared, {libdeflate_crc32(0, content.data(), content.size()),
                                        content.size(), content.size()});
    append_each<std::uint16_t>(shared, {name.size()});
    pending_.append("PK\3\4").append(shared).append(2, '\0').append(name);
    if (constexpr std::size_t large = 1 << 20; content.size() < large) {
      pending_ += content;
    } else {
      flush();
      file_.append(content);
      written_ += content.size();
    }

    directory_ += "PK\1\2";
    append_each<std::uint16_t>(directory_, {zip64_version});
    directory_ += shared;
    append_each<std::uint16_t>(directory_, {is_far ? 12U : 0U, 0, 0, 0});
    append_each<std::uint32_t>(directory_, {0, offset});
    directory_ += name;
    if (is_far) {
      append_each<std::uint16_t>(directory_, {1, sizeof offset});
      append_each<std::uint64_t>(directory_, {offset});
    }
    ++count_;
  }

  void flush() {
    file_.append(pending_);
    written_ += pending_.size();
    pending_.clear();
  }

  void finish(std::string_view comment) {
    flush();
    file_.append(directory_);
    const std::uint64_t size = directory_.size();
    std::string end;
    if (count_ >= UINT16_MAX || written_ + size >= UINT32_MAX) {
      constexpr int rest_of_record = 44;
      append_each<std::uint64_t>(end += "PK\6\6", {rest_of_record});
      append_each<std::uint16_t>(end, {zip64_version, zip64_version});
      append_each<std::uint64_t>(end, {0, count_, count_, size, written_});
      append_each<std::uint32_t>(end += "PK\6\7", {0});
      append_each<std::uint64_t>(end, {written_ + size});
      append_each<std::uint32_t>(end, {1});
    }
    append_each<std::uint16_t>(end += "PK\5\6", {0, 0, count_, count_});
    append_each<std::uint32_t>(end, {size, written_});
    append_each<std::uint16_t>(end, {comment.size()});
    file_.append(end.append(comment));
  }

 private:
  static constexpr std::uint64_t plain_version = 10;
  static constexpr std::uint64_t zip64_version = 45;

  // A field's highest value sends the reader to the ZIP64 record.
  template <class Field>
  static void append_each(std::string& bytes, std::initializer_list<std::uint64_t> values) {
    for (const std::uint64_t value : values)
      append_number<Field>(bytes,
                           std::min<std::uint64_t>(value, std::numeric_limits<Field>::max()));
  }

  StagedFile& file_;
  std::string pending_;
  std::string directory_;
  std::uint64_t written_ = 0;
  std::uint64_t count_ = 0;
};

template <class Number>
void append_roi_numbers(std::string& bytes, std::initializer_list<std::int64_t> values) {
  for (const std::int64_t value : values)
    append_number<Number, std::endian::big>(bytes, static_cast<Number>(value));
}

// Of valid UTF-8.
std::string roi_text(std::string_view text) {
  std::string units;
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<std::uint8_t>(text[at++]);
    const int length = std::countl_one(lead);
    std::int64_t code = lead & 0x7f >> length;
    for (int i = 1; i < length; ++i) code = code << 6 | (text[at++] & 0x3f);
    if (code > 0xffff) append_roi_numbers<std::uint16_t>(units, {0xd7c0 + (code >> 10)});
    append_roi_numbers<std::uint16_t>(units, {code > 0xffff ? 0xdc00 + (code & 0x3ff) : code});
  }
  return units;
}

// A path of Java's, which ImageJ fills by the even-odd rule.
std::string composite_path(const Polygons<std::int32_t>& polygons) {
  enum Step : std::uint8_t { move_to = 0, line_to = 1, close = 4 };
  std::string path;
  path.reserve(sizeof(float) * (3 * polygons.points.size() + polygons.rings.size()));
  for (const auto& ring : polygons.rings) {
    for (Step step = move_to; const auto [x, y] : polygons.points_of(ring))
      append_roi_numbers<float>(path, {std::exchange(step, line_to), x, y});
    append_roi_numbers<float>(path, {close});
  }
  return path;
}

// Slices and time points count from 1, as in ImageJ.
std::string roi_entry_name(const Outline& outline, const Shape& shape) {
  std::string name = std::to_string(outline.label);
  if (shape.depth > 1) name += fmt::format("-z{}", outline.z + 1);
  if (shape.frames > 1) name += fmt::format("-t{}", outline.frame + 1);
  return name;
}

std::string encode_roi(const LabelExport& labels, const Outline& outline) {
  constexpr int version = 228;
  constexpr std::int64_t header_size = 64;
  enum Type : std::uint8_t { rectangle = 1, traced = 8 };
  const auto& points = outline.polygons.points;
  const auto bounds = [&](int axis) {
    const auto [low, high] =
        std::ranges::minmax(points, {}, [=](auto point) { return point[axis]; });
    return std::pair(low[axis], high[axis]);
  };
  const auto [left, right] = bounds(0);
  const auto [top, bottom] = bounds(1);
  // A polygon has one ring, in numbers of 16 bits. A composite shape has floats.
  const bool is_polygon = outline.polygons.rings.size() == 1 &&
                          std::max<std::int64_t>({right, bottom, std::ssize(points)}) <= INT16_MAX;
  std::string path;
  if (is_polygon) {
    for (const auto [x, y] : points) append_roi_numbers<std::int16_t>(path, {x - left});
    for (const auto [x, y] : points) append_roi_numbers<std::int16_t>(path, {y - top});
  } else {
    path = composite_path(outline.polygons);
  }
  const Shape& shape = labels.shape();
  const bool is_hyperstack = shape.depth > 1 && shape.frames > 1;
  const bool is_stack = !is_hyperstack && shape.depth * shape.frames > 1;
  const auto [red, green, blue] = LabelExport::color(outline.label);
  const std::int64_t second_header = header_size + std::ssize(path);

  std::string bytes = "Iout";
  append_roi_numbers<std::uint16_t>(
      bytes, {version, (is_polygon ? traced : rectangle) << 8, top, left, bottom, right,
              is_polygon ? std::ssize(points) : 0});
  bytes.resize(36);
  append_roi_numbers<std::uint32_t>(bytes, {is_polygon ? 0 : std::ssize(path) / 4});
  append_roi_numbers<std::uint8_t>(bytes, {0xff, red, green, blue});
  bytes.resize(56);
  append_roi_numbers<std::uint32_t>(bytes,
                                    {is_stack ? outline.z + outline.frame + 1 : 0, second_header});

  const std::string name =
      roi_text(labels.names.contains(outline.label) ? labels.name(outline.label)
                                                    : roi_entry_name(outline, shape));
  bytes.reserve(second_header + header_size + name.size());
  bytes += path;
  append_roi_numbers<std::uint32_t>(
      bytes, {0, 0, is_hyperstack ? outline.z + 1 : 0, is_hyperstack ? outline.frame + 1 : 0,
              second_header + header_size, std::ssize(name) / 2});
  bytes.resize(second_header + header_size);
  bytes += name;
  return bytes;
}

}  // namespace

void write_imagej_rois(StagedFile& file, const LabelExport& labels) {
  constexpr std::int64_t exact_in_floats = 1 << 24;
  if (std::max(labels.shape().width, labels.shape().height) > exact_in_floats)
    throw Error(fmt::format("ImageJ's ROIs reach no further than {} pixels", exact_in_floats));
  ZipWriter zip(file);
  const auto encode = [&](std::span<Outline> outlines) {
    for (Outline& outline : outlines) outline.bytes = encode_roi(labels, outline);
  };
  constexpr double run_size = 150;
  for_each_outline(labels, file, run_size, encode, [&](std::span<const Outline> outlines) {
    for (const Outline& outline : outlines)
      zip.add(roi_entry_name(outline, labels.shape()) + ".roi", outline.bytes);
    zip.flush();
  });
  zip.finish(file.marked() ? blank_mark : "");
}

}  // namespace isopleth
