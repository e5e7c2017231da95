#pragma once

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes.hpp"

namespace isopleth {

/// Group and element, as in part 6 of the DICOM standard.
enum class DicomTag : std::uint32_t {
  transfer_syntax = 0x0002'0010,
  image_type = 0x0008'0008,
  instance_uid = 0x0008'0018,
  acquisition_date = 0x0008'0022,
  acquisition_time = 0x0008'0032,
  modality = 0x0008'0060,
  slice_thickness = 0x0018'0050,
  echo_number = 0x0018'0086,
  slice_distance = 0x0018'0088,
  trigger_time = 0x0018'1060,
  frame_time = 0x0018'1063,
  frame_times = 0x0018'1065,
  source_to_detector = 0x0018'1110,
  source_to_patient = 0x0018'1111,
  magnification = 0x0018'1114,
  imager_pixel_spacing = 0x0018'1164,
  ultrasound_regions = 0x0018'6011,
  region_format = 0x0018'6012,
  region_right = 0x0018'601C,
  region_bottom = 0x0018'601E,
  region_unit_x = 0x0018'6024,
  region_unit_y = 0x0018'6026,
  region_step_x = 0x0018'602C,
  region_step_y = 0x0018'602E,
  series_uid = 0x0020'000E,
  series_number = 0x0020'0011,
  acquisition_number = 0x0020'0012,
  instance_number = 0x0020'0013,
  position = 0x0020'0032,
  orientation = 0x0020'0037,
  time_point = 0x0020'0100,
  frame_content = 0x0020'9111,
  plane_position = 0x0020'9113,
  plane_orientation = 0x0020'9116,
  time_index = 0x0020'9128,
  samples = 0x0028'0002,
  photometric = 0x0028'0004,
  planar = 0x0028'0006,
  frames = 0x0028'0008,
  rows = 0x0028'0010,
  columns = 0x0028'0011,
  pixel_spacing = 0x0028'0030,
  bits_allocated = 0x0028'0100,
  bits_stored = 0x0028'0101,
  high_bit = 0x0028'0102,
  is_signed = 0x0028'0103,
  padding = 0x0028'0120,
  padding_limit = 0x0028'0121,
  float_padding = 0x0028'0122,
  double_padding = 0x0028'0123,
  float_padding_limit = 0x0028'0124,
  double_padding_limit = 0x0028'0125,
  burned_in_text = 0x0028'0301,
  intercept = 0x0028'1052,
  slope = 0x0028'1053,
  red_descriptor = 0x0028'1101,
  red_table = 0x0028'1201,
  green_table = 0x0028'1202,
  blue_table = 0x0028'1203,
  modality_table = 0x0028'3000,
  table_descriptor = 0x0028'3002,
  table = 0x0028'3006,
  pixel_measures = 0x0028'9110,
  value_transformation = 0x0028'9145,
  slide_columns = 0x0048'0006,
  detectors = 0x0054'0022,
  time_slot_vector = 0x0054'0070,
  slice_vector = 0x0054'0080,
  time_slice_vector = 0x0054'0100,
  frame_offsets = 0x3004'000C,
  dose_scaling = 0x3004'000E,
  shared_groups = 0x5200'9229,
  frame_groups = 0x5200'9230,
  float_pixels = 0x7FE0'0008,
  double_pixels = 0x7FE0'0009,
  pixels = 0x7FE0'0010,
};

/// Elements as their file has them. The getters say how to take the bytes, as implicit syntax
/// needs.
struct DicomDataSet {
  struct Element {
    std::string bytes;
    std::vector<DicomDataSet> items;
  };

  std::map<DicomTag, Element> elements;
  bool big_endian = false;

  bool has(DicomTag tag) const { return elements.contains(tag); }
  // Each of these is empty for an absent element.
  std::string_view bytes(DicomTag tag) const;
  std::string_view text(DicomTag tag) const;
  /// Decimal or integer strings; empty unless all are finite numbers.
  std::vector<double> numbers(DicomTag tag) const;
  std::optional<double> number(DicomTag tag) const;
  /// Binary values of 16 bits.
  std::vector<std::uint16_t> words(DicomTag tag) const;
  int word(DicomTag tag, int absent = 0, std::size_t index = 0) const;
  /// One binary number of this type.
  template <class T>
  std::optional<T> binary(DicomTag tag) const {
    T value;
    if (bytes(tag).size() != sizeof value) return std::nullopt;
    std::memcpy(&value, bytes(tag).data(), sizeof value);
    return big_endian == (std::endian::native == std::endian::big) ? value
                                                                   : with_bytes_swapped(value);
  }
  /// An item of a sequence; an empty one if there is none.
  const DicomDataSet& item(DicomTag tag, std::size_t index = 0) const;
};

struct DicomExtent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// A file's elements, and where its pixels are. Private groups are skipped.
struct DicomFile {
  std::filesystem::path path;
  DicomDataSet data;
  /// The UID of the transfer syntax.
  std::string syntax;
  /// One extent of plain values, or the fragments of compressed frames. None without an image.
  std::vector<DicomExtent> pixels;
  bool compressed = false;
  /// Plain values are stored as words of 16 bits, whatever their own size.
  bool in_words = false;
  /// If the file is deflated, all that follows its meta information; extents then refer to this.
  std::string inflated;
};

/// The patient's group is read only for an output that must name the patient.
enum class DicomPatient : bool { skip, read };

/// Throws FileError, also if the file ends before its pixels do.
DicomFile parse_dicom(const std::filesystem::path& path, DicomPatient patient = DicomPatient::skip);

}  // namespace isopleth
