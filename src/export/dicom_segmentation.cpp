// The Segmentation object of DICOM's part 3 (A.51), of the type BINARY, in explicit little-endian
// syntax.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "export/export.hpp"
#include "filter/pointwise.hpp"
#include "io/codecs.hpp"
#include "io/dicom/series.hpp"
#include "io/mark.hpp"

namespace isopleth {
namespace {

// Elements in the order of their tags, whatever the order in which they are set.
class DicomElements {
 public:
  DicomElements& text(DicomTag tag, std::string_view kind, std::string_view value) {
    const bool is_long = kind == "SQ" || kind == "OB";
    const std::size_t size = value.size() + value.size() % 2;
    std::string& bytes = elements_[tag] = head(tag, kind, size, is_long).append(value);
    if (size > value.size()) bytes += kind == "UI" ? '\0' : ' ';
    return *this;
  }

  template <class Number>
  DicomElements& numbers(DicomTag tag, std::string_view kind, const std::vector<Number>& values) {
    std::string bytes;
    for (const Number value : values) append_number<Number>(bytes, value);
    return text(tag, kind, bytes);
  }
  DicomElements& word(DicomTag tag, std::size_t value) {
    return numbers(tag, "US", std::vector{static_cast<std::uint16_t>(value)});
  }
  DicomElements& pointer(DicomTag tag, DicomTag target) {
    return text(tag, "AT", tag_bytes(target));
  }
  // Ten digits keep within the 16 characters of a decimal string.
  DicomElements& decimals(DicomTag tag, const std::vector<double>& values) {
    std::vector<std::string> texts;
    texts.reserve(values.size());
    for (const double value : values)
      texts.push_back(fmt::format("{:.10g}", std::abs(value) < 1e-20 ? 0 : value));
    return text(tag, "DS", fmt::format("{}", fmt::join(texts, "\\")));
  }
  // `items` are results of `item`, joined.
  DicomElements& sequence(DicomTag tag, std::string_view items) { return text(tag, "SQ", items); }
  DicomElements& sequence(DicomTag tag, const DicomElements& only) {
    return sequence(tag, only.item());
  }

  std::string bytes() const {
    std::string all;
    for (const auto& [tag, element] : elements_) all += element;
    return all;
  }
  std::string item() const {
    const std::string content = bytes();
    std::string all("\xfe\xff\x00\xe0", 4);
    append_number<std::uint32_t>(all, content.size());
    return all + content;
  }

  static std::string head(DicomTag tag, std::string_view kind, std::size_t size, bool is_long) {
    std::string bytes = tag_bytes(tag).append(kind);
    append_number<std::uint16_t>(bytes, is_long ? 0 : size);
    if (is_long) append_number<std::uint32_t>(bytes, size);
    return bytes;
  }

 private:
  static std::string tag_bytes(DicomTag tag) {
    std::string bytes;
    append_number<std::uint16_t>(bytes, static_cast<std::uint32_t>(tag) >> 16);
    append_number<std::uint16_t>(bytes, static_cast<std::uint32_t>(tag) & 0xffff);
    return bytes;
  }

  std::map<DicomTag, std::string> elements_;
};

// Those that only a segmentation needs, named as in part 6.
namespace seg_tag {
constexpr DicomTag meta_length{0x0002'0000}, meta_version{0x0002'0001}, meta_class{0x0002'0002},
    meta_instance{0x0002'0003}, implementation{0x0002'0012};
constexpr DicomTag character_set{0x0008'0005}, sop_class{0x0008'0016}, study_date{0x0008'0020},
    content_date{0x0008'0023}, study_time{0x0008'0030}, content_time{0x0008'0033},
    accession_number{0x0008'0050}, manufacturer{0x0008'0070}, referring_physician{0x0008'0090},
    code_value{0x0008'0100}, coding_scheme{0x0008'0102}, code_meaning{0x0008'0104},
    series_description{0x0008'103E}, model_name{0x0008'1090}, referenced_series{0x0008'1115},
    referenced_instances{0x0008'114A}, referenced_class{0x0008'1150},
    referenced_instance{0x0008'1155}, referenced_frame{0x0008'1160}, source_images{0x0008'2112},
    derivation_images{0x0008'9124}, derivation_code{0x0008'9215};
constexpr DicomTag patient_name{0x0010'0010}, patient_id{0x0010'0020}, id_issuer{0x0010'0021},
    birth_date{0x0010'0030}, patient_sex{0x0010'0040};
constexpr DicomTag serial_number{0x0018'1000}, software_versions{0x0018'1020};
constexpr DicomTag study_uid{0x0020'000D}, study_id{0x0020'0010}, patient_orientation{0x0020'0020},
    frame_of_reference{0x0020'0052}, position_reference{0x0020'1040}, stack_id{0x0020'9056},
    in_stack_position{0x0020'9057}, index_values{0x0020'9157}, organization_uid{0x0020'9164},
    index_pointer{0x0020'9165}, group_pointer{0x0020'9167}, organizations{0x0020'9221},
    dimension_indexes{0x0020'9222};
constexpr DicomTag locations_preserved{0x0028'135A}, lossy{0x0028'2110},
    reference_purpose{0x0040'A170};
constexpr DicomTag segmentation_type{0x0062'0001}, segments{0x0062'0002},
    property_category{0x0062'0003}, segment_label{0x0062'0005}, segment_number{0x0062'0004},
    algorithm_type{0x0062'0008}, algorithm_name{0x0062'0009}, segment_identification{0x0062'000A},
    referenced_segment{0x0062'000B}, display_color{0x0062'000D}, property_type{0x0062'000F},
    segments_overlap{0x0062'0013};
constexpr DicomTag content_label{0x0070'0080}, content_description{0x0070'0081},
    content_creator{0x0070'0084};
}  // namespace seg_tag

constexpr std::string_view segmentation_class = "1.2.840.10008.5.1.4.1.1.66.4";
constexpr std::string_view explicit_little_endian = "1.2.840.10008.1.2.1";
constexpr std::string_view dicom_utf8 = "ISO_IR 192";

// UIDs that follow from the content: a 128-bit FNV-1a hash, as a UUID of version 8 (RFC 9562).
class UidMaker {
 public:
  void add(std::string_view bytes) {
    constexpr Wide prime = Wide{1} << 88 | 0x13b;
    for (const unsigned char byte : bytes) hash_ = (hash_ ^ byte) * prime;
  }
  std::string uid(std::string_view role) const {
    UidMaker own = *this;
    own.add(role);
    constexpr Wide fixed_bits = Wide{0xf} << 76 | Wide{3} << 62;
    return fmt::format("2.25.{}", (own.hash_ & ~fixed_bits) | Wide{8} << 76 | Wide{2} << 62);
  }

 private:
  using Wide = __uint128_t;
  Wide hash_ = Wide{0x6c62272e07bb0142} << 64 | 0x62b821756295c58d;
};

DicomElements dicom_code(std::string_view scheme, std::string_view value,
                         std::string_view meaning) {
  return DicomElements()
      .text(seg_tag::code_value, "SH", value)
      .text(seg_tag::coding_scheme, "SH", scheme)
      .text(seg_tag::code_meaning, "LO", meaning);
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

std::vector<std::uint16_t> dicom_lab(const Color& color) {
  const auto pixel = ImageView::dense(color.data(), {.height = 1, .width = 1}, 3);
  const Image image = render(*to_lab(std::make_shared<ViewSource>(pixel), 255), {1});
  const std::span<const float> lab = image.values<float>();
  const auto scaled = [](double share) {
    return static_cast<std::uint16_t>(std::lround(std::clamp(share, 0.0, 1.0) * UINT16_MAX));
  };
  return {scaled(lab[0] / 100.0), scaled((lab[1] + 128.0) / 255), scaled((lab[2] + 128.0) / 255)};
}

class SegmentationWriter {
 public:
  explicit SegmentationWriter(const LabelExport& labels)
      : labels_(labels),
        stack_(labels.series->stack),
        first_(*stack_.planes[0]),
        source_(parse_dicom(first_.file->path, DicomPatient::read).data),
        is_placed_(stack_.geometry.affine && first_.spacing &&
                   !source_.text(seg_tag::frame_of_reference).empty()) {
    // Readers take the volume's extent from the frames, so the first segment has all its slices.
    for (std::int64_t z = 0; z < labels.shape().depth; ++z) frames_[{0, z}];
    const Runs runs = labels.read_volume();
    for (std::int64_t row = 0; row < runs.rows(); ++row) {
      const auto y = static_cast<std::int32_t>(row % runs.shape.height);
      for (const Run& run : runs.row(row))
        frames_[{run.label - 1, row / runs.shape.height}].push_back({y, run.begin, run.end});
    }
  }

  void write(StagedFile& file) {
    const std::uint64_t bits = frames_.size() * labels_.shape().height * labels_.shape().width;
    const std::uint64_t size = divide_up(bits, 16U) * 2;
    if (size >= UINT32_MAX || labels_.source.objects().size() > UINT16_MAX)
      throw Error("it has too many labels for a DICOM segmentation, which holds 4 GiB of masks");
    copy_patient_and_study();
    describe_pixels();
    describe_segments();
    describe_frames();
    const DicomElements meta = identify();

    std::string start(file.marked() ? blank_mark : "");
    start.resize(dicom_preamble);
    const std::vector length{static_cast<std::uint32_t>(meta.bytes().size())};
    file.append(start + "DICM" +
                DicomElements().numbers(seg_tag::meta_length, "UL", length).bytes() + meta.bytes() +
                data_.bytes() + DicomElements::head(DicomTag::pixels, "OB", size, true));
    write_bits(file);
  }

 private:
  void copy_patient_and_study() {
    using namespace seg_tag;
    if (source_.text(study_uid).empty() || source_.text(DicomTag::series_uid).empty())
      throw Error("its DICOM image names no study or no series, so nothing can refer to it");
    constexpr std::pair<DicomTag, std::string_view> copied[] = {
        {study_date, "DA"},          {study_time, "TM"},   {accession_number, "SH"},
        {referring_physician, "PN"}, {patient_name, "PN"}, {patient_id, "LO"},
        {id_issuer, "LO"},           {birth_date, "DA"},   {patient_sex, "CS"},
        {study_uid, "UI"},           {study_id, "SH"}};
    for (const auto& [tag, kind] : copied) data_.text(tag, kind, source_.text(tag));
    if (is_placed_) {
      data_.text(frame_of_reference, "UI", source_.text(frame_of_reference))
          .text(position_reference, "LO", source_.text(position_reference));
    } else {
      data_.text(patient_orientation, "CS", source_.text(patient_orientation));
    }
    character_set_ = source_.text(character_set);
    const auto is_plain = [](const auto& named) { return is_plain_ascii(named.second); };
    if (character_set_.empty() && !std::ranges::all_of(labels_.names, is_plain) &&
        std::ranges::all_of(copied,
                            [&](auto each) { return is_plain_ascii(source_.text(each.first)); }))
      character_set_ = dicom_utf8;
    if (!character_set_.empty()) data_.text(character_set, "CS", character_set_);
    // The time of writing would change the bytes with each run.
    const auto of_study = [&](DicomTag tag, std::string_view absent) {
      return source_.text(tag).empty() ? absent : source_.text(tag);
    };
    data_.text(content_date, "DA", of_study(study_date, "19700101"))
        .text(content_time, "TM", of_study(study_time, "000000"));
  }

  void describe_pixels() {
    using enum DicomTag;
    data_.text(image_type, "CS", "DERIVED\\PRIMARY")
        .word(samples, 1)
        .text(photometric, "CS", "MONOCHROME2")
        .text(frames, "IS", std::to_string(frames_.size()))
        .word(rows, labels_.shape().height)
        .word(columns, labels_.shape().width)
        .word(bits_allocated, 1)
        .word(bits_stored, 1)
        .word(high_bit, 0)
        .word(is_signed, 0)
        .text(seg_tag::lossy, "CS", source_.text(seg_tag::lossy) == "01" ? "01" : "00")
        .text(seg_tag::segmentation_type, "CS", "BINARY")
        .text(seg_tag::segments_overlap, "CS", "NO");
    DicomElements shared;
    if (is_placed_) {
      const Vector3& x = first_.along_row;
      const Vector3& y = first_.along_column;
      const double step = std::abs(dot(cross(x, y), affine_column(in_patient(), 2)));
      DicomElements measures;
      measures.decimals(pixel_spacing, {(*first_.spacing)[0], (*first_.spacing)[1]})
          .decimals(slice_thickness, {first_.thickness > 0 ? first_.thickness : step});
      if (stack_.geometry.slice_positions.empty()) measures.decimals(slice_distance, {step});
      shared.sequence(pixel_measures, measures)
          .sequence(plane_orientation,
                    DicomElements().decimals(orientation, {x[0], x[1], x[2], y[0], y[1], y[2]}));
    }
    data_.sequence(shared_groups, shared);
  }

  void describe_segments() {
    using namespace seg_tag;
    constexpr std::size_t longest_name = 64;
    const std::size_t count = labels_.source.objects().size();
    const DicomElements tissue = dicom_code("SCT", "85756007", "Tissue");
    std::string items;
    // Without any label there is one empty segment, as the standard wants one.
    for (std::size_t i = 0; i < std::max<std::size_t>(count, 1); ++i) {
      const std::int64_t label = count > 0 ? labels_.label(i) : 1;
      const std::string name = labels_.name(label);
      if (name.size() > longest_name || name.find('\\') != std::string::npos) {
        throw OptionError(fmt::format(
            "in DICOM, the name of label {} can have 64 bytes and no backslash", label));
      }
      DicomElements segment;
      if (!is_plain_ascii(name) && character_set_ != dicom_utf8)
        segment.text(character_set, "CS", dicom_utf8);
      items += segment.sequence(property_category, tissue)
                   .word(segment_number, i + 1)
                   .text(segment_label, "LO", name)
                   .text(algorithm_type, "CS", "SEMIAUTOMATIC")
                   .text(algorithm_name, "LO", "Label map")
                   .numbers(display_color, "US", dicom_lab(LabelExport::color(label)))
                   .sequence(property_type, tissue)
                   .item();
    }
    data_.sequence(segments, items);
    if (count > 0 &&
        (labels_.label(0) != 1 || std::cmp_not_equal(labels_.label(count - 1), count))) {
      labels_.notices.push_back(fmt::format(
          "DICOM allows no gaps between numbers, so its labels are the segments 1 to {}, in order",
          count));
    }
  }

  Affine in_patient() const { return scale_world(*stack_.geometry.affine, lps_signs); }

  static DicomElements reference_to(const DicomFile& file) {
    const std::string_view kind = file.data.text(seg_tag::sop_class);
    const std::string_view instance = file.data.text(DicomTag::instance_uid);
    if (kind.empty() || instance.empty())
      throw FileError(file.path, "it has no SOP class or instance UID, so nothing can refer to it");
    return DicomElements()
        .text(seg_tag::referenced_class, "UI", kind)
        .text(seg_tag::referenced_instance, "UI", instance);
  }

  // The groups that all frames on one slice have.
  DicomElements slice_groups(std::int64_t z) const {
    using namespace seg_tag;
    const DicomFrame* frame = stack_.planes[z];
    DicomElements groups;
    if (is_placed_) {
      const std::vector<double>& uneven = stack_.geometry.slice_positions;
      const Vector3 place = frame != nullptr
                                ? *frame->position
                                : world_point(in_patient(), 0, 0, uneven.empty() ? z : uneven[z]);
      groups.sequence(DicomTag::plane_position,
                      DicomElements().decimals(DicomTag::position, {place[0], place[1], place[2]}));
    }
    // A slice that is missing from the series.
    if (frame == nullptr) return groups.sequence(derivation_images, "");
    DicomElements image = reference_to(*frame->file);
    if (frame->file->data.number(DicomTag::frames) > 1)
      image.text(referenced_frame, "IS", std::to_string(frame->index + 1));
    image.text(locations_preserved, "CS", "YES")
        .sequence(reference_purpose,
                  dicom_code("DCM", "121322", "Source image for image processing operation"));
    return groups.sequence(
        derivation_images,
        DicomElements()
            .sequence(source_images, image)
            .sequence(derivation_code, dicom_code("DCM", "113076", "Segmentation")));
  }

  void describe_frames() {
    using namespace seg_tag;
    std::vector<DicomElements> slices;
    std::set<const DicomFile*> files;
    std::string instances;
    for (std::int64_t z = 0; z < labels_.shape().depth; ++z) {
      slices.push_back(slice_groups(z));
      const DicomFrame* frame = stack_.planes[z];
      if (frame != nullptr && files.insert(frame->file).second)
        instances += reference_to(*frame->file).item();
    }
    data_.sequence(referenced_series,
                   DicomElements()
                       .sequence(referenced_instances, instances)
                       .text(DicomTag::series_uid, "UI", source_.text(DicomTag::series_uid)));
    std::string items;
    for (const auto& [place, spans] : frames_) {
      const std::vector indexes{place.first + 1, static_cast<std::uint32_t>(place.second + 1)};
      DicomElements content;
      content.numbers(index_values, "UL", indexes);
      if (!is_placed_)
        content.text(stack_id, "SH", "1").numbers(in_stack_position, "UL", std::vector{indexes[1]});
      items += DicomElements(slices[place.second])
                   .sequence(DicomTag::frame_content, content)
                   .sequence(segment_identification,
                             DicomElements().word(referenced_segment, indexes[0]))
                   .item();
    }
    data_.sequence(DicomTag::frame_groups, items);
  }

  // Adds the UIDs, which depend on all else, and returns the file's meta information.
  DicomElements identify() {
    using namespace seg_tag;
    data_.text(sop_class, "UI", segmentation_class)
        .text(DicomTag::modality, "CS", "SEG")
        .text(DicomTag::series_number, "IS", "300")
        .text(DicomTag::instance_number, "IS", "1")
        .text(series_description, "LO", "Segmentation, for research")
        .text(content_label, "CS", "SEGMENTATION")
        .text(content_description, "LO", "For research, not for diagnosis")
        .text(content_creator, "PN", "")
        .text(manufacturer, "LO", "isopleth")
        .text(model_name, "LO", "isopleth")
        .text(serial_number, "LO", "0")
        .text(software_versions, "LO", ISOPLETH_VERSION);
    UidMaker maker;
    const std::string program = maker.uid("isopleth");
    maker.add(data_.bytes());
    for (const auto& [place, spans] : frames_) {
      std::string bytes;
      append_number<std::uint64_t>(bytes, spans.size());
      for (const auto [y, begin, end] : spans) {
        for (const std::int32_t each : {y, begin, end}) append_number<std::uint16_t>(bytes, each);
      }
      maker.add(bytes);
    }
    const auto organization = DicomElements().text(organization_uid, "UI", maker.uid("dimensions"));
    const auto dimension = [&](DicomTag index, DicomTag group) {
      return DicomElements(organization)
          .pointer(index_pointer, index)
          .pointer(group_pointer, group)
          .item();
    };
    data_.text(DicomTag::instance_uid, "UI", maker.uid("this instance"))
        .text(DicomTag::series_uid, "UI", maker.uid("the series of it"))
        .sequence(organizations, organization)
        .sequence(dimension_indexes,
                  dimension(referenced_segment, segment_identification) +
                      (is_placed_ ? dimension(DicomTag::position, DicomTag::plane_position)
                                  : dimension(in_stack_position, DicomTag::frame_content)));
    return DicomElements()
        .text(meta_version, "OB", {"\0\1", 2})
        .text(meta_class, "UI", segmentation_class)
        .text(meta_instance, "UI", maker.uid("this instance"))
        .text(DicomTag::transfer_syntax, "UI", explicit_little_endian)
        .text(implementation, "UI", program);
  }

  // From the lowest bit up, and with no gap between frames.
  void write_bits(StagedFile& file) const {
    const std::int64_t height = labels_.shape().height;
    const std::int64_t width = labels_.shape().width;
    std::string bytes;
    std::int64_t used = 0;
    for (const auto& [place, spans] : frames_) {
      bytes.resize(divide_up(used + height * width, 16) * 2);
      for (const auto [y, begin, end] : spans) {
        for (std::int64_t bit = used + y * width + begin; bit < used + y * width + end; ++bit)
          bytes[bit / 8] = static_cast<char>(bytes[bit / 8] | 1 << bit % 8);
      }
      used += height * width;
      file.append(std::string_view(bytes).substr(0, used / 16 * 2));
      bytes.erase(0, used / 16 * 2);
      used %= 16;
    }
    file.append(bytes);
  }

  const LabelExport& labels_;
  const DicomStack& stack_;
  const DicomFrame& first_;
  DicomDataSet source_;
  // Its slices have a place in the patient, as those of a radiograph or an ultrasound have not.
  bool is_placed_;
  // By object and slice.
  std::map<std::pair<std::uint32_t, std::int64_t>, std::vector<RowSpan>> frames_;
  std::string_view character_set_;
  DicomElements data_;
};

}  // namespace

void write_dicom_segmentation(StagedFile& file, const LabelExport& labels) {
  if (labels.series->stack.shape.frames > 1)
    labels.notices.emplace_back("the segmentation refers to the first time point of the series");
  SegmentationWriter(labels).write(file);
}

}  // namespace isopleth
