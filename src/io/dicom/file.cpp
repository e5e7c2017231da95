// The structure is that of parts 5 and 10 of the DICOM standard. GDCM aborts on some cut headers
// and accepts cut pixels, so it only decodes compressed frames.

#include "io/dicom/file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/compressed.hpp"
#include "io/text.hpp"

namespace isopleth {
namespace {

constexpr std::uint32_t dicom_open_length = 0xFFFF'FFFF;
constexpr std::uint32_t dicom_item = 0xFFFE'E000;
constexpr std::uint32_t dicom_item_end = 0xFFFE'E00D;
constexpr std::uint32_t dicom_sequence_end = 0xFFFE'E0DD;

struct DicomHead {
  std::uint32_t tag = 0;
  /// The value representation; empty in implicit syntax.
  std::string kind;
  std::uint32_t length = 0;
};

bool is_dicom_kind(std::string_view letters) {
  return std::ranges::all_of(letters, [](char c) { return c >= 'A' && c <= 'Z'; });
}

bool is_wanted_dicom_sequence(DicomTag tag) {
  using enum DicomTag;
  constexpr std::array wanted{
      frame_content, plane_position, plane_orientation,    modality_table,     pixel_measures,
      shared_groups, frame_groups,   value_transformation, ultrasound_regions, detectors};
  return std::ranges::count(wanted, tag) > 0;
}

bool is_wanted_dicom_value(const DicomHead& head, DicomPatient patient) {
  constexpr std::array<std::uint32_t, 8> groups{0x02, 0x08, 0x18, 0x20, 0x28, 0x48, 0x54, 0x3004};
  using enum DicomTag;
  // The others are read again for each frame, so long ones would take quadratic time.
  constexpr std::array lists{red_table,    green_table,      blue_table,
                             table,        frame_offsets,    frame_times,
                             slice_vector, time_slot_vector, time_slice_vector};
  const std::uint32_t longest =
      std::ranges::count(lists, DicomTag{head.tag}) > 0 ? 1 << 17 : 1 << 10;
  constexpr std::uint32_t patient_group = 0x10;
  const bool is_wanted = head.tag >> 16 == patient_group
                             ? patient == DicomPatient::read
                             : std::ranges::count(groups, head.tag >> 16) > 0;
  return is_wanted && head.kind != "SQ" && head.length <= longest;
}

class DicomParser {
 public:
  DicomParser(const InputFile& input, DicomFile& file, DicomPatient patient)
      : input_(input), file_(file), patient_(patient), size_(input.size()) {}

  void parse() {
    constexpr std::string_view big_syntax = "1.2.840.10008.1.2.2";
    constexpr std::string_view deflated_syntax = "1.2.840.10008.1.2.1.99";
    if (input_.head(dicom_preamble + 4).ends_with("DICM")) place_ = dicom_preamble + 4;
    while (number_at(peek(2), 0, 2) == 2)
      read_element(file_.data, read_head(looks_explicit()), true, 1);
    file_.syntax = file_.data.text(DicomTag::transfer_syntax);
    if (file_.syntax == big_syntax) order_ = std::endian::big;
    if (file_.syntax == deflated_syntax) {
      window_ = inflate_all(std::string_view(input_.contents()).substr(place_));
      size_ = window_.size();
      window_start_ = place_ = 0;
    }
    // Some files name one syntax and use the other, so the bytes decide.
    read_elements(file_.data, size_, looks_explicit(), 0);
    if (file_.syntax == deflated_syntax) file_.inflated = std::move(window_);
  }

 private:
  std::string_view peek(std::size_t count) {
    constexpr std::size_t window_size = 1 << 13;
    if (count > size_ - place_) throw_truncated();
    if (place_ + count > window_start_ + window_.size()) {
      window_start_ = place_;
      window_.resize(std::min<std::uint64_t>(std::max(count, window_size), size_ - place_));
      if (input_.read_at(place_, window_.data(), window_.size()) != std::ssize(window_))
        throw_truncated();
    }
    return std::string_view(window_).substr(place_ - window_start_, count);
  }

  DicomExtent skip(std::uint64_t count) {
    if (count > size_ - place_) throw_truncated();
    place_ += count;
    return {place_ - count, count};
  }

  std::uint32_t read_number(std::size_t size) {
    const std::uint32_t value = number_at(peek(size), 0, size, order_);
    skip(size);
    return value;
  }

  bool looks_explicit() { return is_dicom_kind(peek(6).substr(4)); }

  DicomHead read_head(bool is_explicit) {
    constexpr std::array<std::string_view, 13> long_kinds{"OB", "OD", "OF", "OL", "OV", "OW", "SQ",
                                                          "SV", "UC", "UN", "UR", "UT", "UV"};
    DicomHead head{read_number(2) << 16};
    head.tag |= read_number(2);
    std::size_t length_size = 4;
    if (is_explicit && head.tag < dicom_item && is_dicom_kind(peek(2))) {
      head.kind = peek(2);
      if (std::ranges::count(long_kinds, head.kind) == 0) length_size = 2;
      skip(length_size);
    }
    head.length = read_number(length_size);
    return head;
  }

  std::uint64_t end_of(const DicomHead& head) const {
    return head.length == dicom_open_length ? UINT64_MAX : place_ + head.length;
  }

  [[noreturn]] void fail() const {
    throw Error(fmt::format("the file is corrupt: its DICOM structure breaks at byte {}", place_));
  }

  void read_elements(DicomDataSet& set, std::uint64_t end, bool is_explicit, int depth) {
    constexpr int deepest = 64;
    if (depth > deepest) fail();
    set.big_endian = order_ == std::endian::big;
    while (place_ < end) {
      const DicomHead head = read_head(is_explicit);
      if (head.tag == dicom_item_end && depth > 0) return;
      const DicomTag tag{head.tag};
      if (depth == 0 && tag >= DicomTag::float_pixels && tag <= DicomTag::pixels) {
        set.elements[tag] = {};
        return read_pixels(head);
      }
      read_element(set, head, is_explicit, depth);
    }
  }

  void read_element(DicomDataSet& set, const DicomHead& head, bool is_explicit, int depth) {
    // A run of zeros would pass for empty elements.
    if (head.tag == 0 && head.length == 0) fail();
    const DicomTag tag{head.tag};
    const bool wanted = is_wanted_dicom_sequence(tag);
    if (!wanted && head.length != dicom_open_length) {
      if (is_wanted_dicom_value(head, patient_)) set.elements[tag].bytes = peek(head.length);
      skip(head.length);
      return;
    }
    for (const std::uint64_t end = end_of(head); place_ < end;) {
      const DicomHead item = read_head(false);
      if (item.tag == dicom_sequence_end) break;
      if (item.tag != dicom_item) fail();
      if (!wanted && item.length != dicom_open_length) {
        skip(item.length);
        continue;
      }
      DicomDataSet content;
      read_elements(content, end_of(item), is_explicit && head.kind != "UN", depth + 1);
      if (wanted) set.elements[tag].items.push_back(std::move(content));
    }
  }

  void read_pixels(const DicomHead& head) {
    file_.in_words = head.kind == "OW";
    file_.compressed = head.length == dicom_open_length;
    if (!file_.compressed) return file_.pixels.push_back(skip(head.length));
    // The first item is a table of offsets, which may be empty.
    skip(read_head(false).length);
    for (DicomHead item; (item = read_head(false)).tag != dicom_sequence_end;) {
      if (item.tag != dicom_item) fail();
      file_.pixels.push_back(skip(item.length));
    }
  }

  const InputFile& input_;
  DicomFile& file_;
  DicomPatient patient_;
  std::uint64_t size_;
  std::uint64_t place_ = 0;
  std::endian order_ = std::endian::little;
  std::string window_;
  std::uint64_t window_start_ = 0;
};

}  // namespace

std::string_view DicomDataSet::bytes(DicomTag tag) const {
  const auto element = elements.find(tag);
  return element == elements.end() ? std::string_view() : element->second.bytes;
}

std::string_view DicomDataSet::text(DicomTag tag) const {
  return trimmed(bytes(tag));
}

std::vector<double> DicomDataSet::numbers(DicomTag tag) const {
  std::vector<double> values;
  for (const std::string_view part : split_at(text(tag), "\\")) {
    values.push_back(leading_number(part).value_or(NAN));
    if (!std::isfinite(values.back())) return {};
  }
  return values;
}

std::optional<double> DicomDataSet::number(DicomTag tag) const {
  const std::optional<double> value = leading_number(text(tag));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::vector<std::uint16_t> DicomDataSet::words(DicomTag tag) const {
  const std::string_view stored = bytes(tag);
  std::vector<std::uint16_t> values(stored.size() / 2);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = number_at(stored, 2 * i, 2, big_endian ? std::endian::big : std::endian::little);
  }
  return values;
}

int DicomDataSet::word(DicomTag tag, int absent, std::size_t index) const {
  const std::string_view stored = bytes(tag);
  if (stored.size() / 2 <= index) return absent;
  return number_at(stored, 2 * index, 2, big_endian ? std::endian::big : std::endian::little);
}

const DicomDataSet& DicomDataSet::item(DicomTag tag, std::size_t index) const {
  static const DicomDataSet none;
  const auto element = elements.find(tag);
  if (element == elements.end() || index >= element->second.items.size()) return none;
  return element->second.items[index];
}

DicomFile parse_dicom(const std::filesystem::path& path, DicomPatient patient) {
  return naming_file(path, [&] {
    DicomFile file{path};
    const InputFile input(path);
    if (!is_dicom(input)) throw Error(input.size() == 0 ? "the file is empty" : "it is not DICOM");
    DicomParser(input, file, patient).parse();
    if (file.pixels.empty() && file.data.has(DicomTag::bits_allocated)) throw_truncated();
    return file;
  });
}

}  // namespace isopleth
