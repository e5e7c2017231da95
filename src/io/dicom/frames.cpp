#include "io/dicom/frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/bytes.hpp"
#include "io/input_file.hpp"
#include "io/limits.hpp"
#include "io/resolution.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

DicomCodec dicom_codec(const DicomFile& file) {
  using enum DicomCodec;
  constexpr std::string_view root = "1.2.840.10008.1.2.";
  constexpr std::pair<std::string_view, DicomCodec> codecs[] = {
      {"4.50", jpeg},      {"4.51", jpeg},      {"4.57", jpeg_lossless}, {"4.70", jpeg_lossless},
      {"4.80", jpeg_ls},   {"4.81", jpeg_ls},   {"4.90", jpeg2000},      {"4.91", jpeg2000},
      {"4.201", jpeg2000}, {"4.202", jpeg2000}, {"4.203", jpeg2000},     {"5", rle}};
  if (!file.compressed) return none;
  for (const auto& [ending, codec] : codecs) {
    if (file.syntax == fmt::format("{}{}", root, ending)) return codec;
  }
  const bool video = file.syntax.starts_with(fmt::format("{}4.10", root));
  throw Error(fmt::format("its DICOM transfer syntax {}{} cannot be read", file.syntax,
                          video ? " (MPEG video)" : ""));
}

void refuse_dicom_tiles(const DicomDataSet& data) {
  if (data.text(DicomTag::image_type).find("MOSAIC") != std::string_view::npos) {
    throw Error("it is a Siemens mosaic, with many slices in one picture; convert it to NIfTI");
  }
  if (data.has(DicomTag::slide_columns) && data.number(DicomTag::frames) > 1) {
    throw Error("it is a DICOM slide in tiles; convert it to TIFF");
  }
}

// An enhanced file has these elements in groups: the frame's own, or those of all frames.
const DicomDataSet& dicom_group(const DicomFile& file, std::int64_t index, DicomTag group) {
  for (const DicomDataSet* groups :
       {&file.data.item(DicomTag::frame_groups, index), &file.data.item(DicomTag::shared_groups)}) {
    if (groups->has(group)) return groups->item(group);
  }
  return file.data;
}

using PixelSteps = std::optional<std::array<double, 2>>;

PixelSteps positive_steps(const std::vector<double>& steps) {
  const auto positive = [](double step) { return step > 0 && std::isnormal(step); };
  if (steps.size() != 2 || !std::ranges::all_of(steps, positive)) return std::nullopt;
  return std::array{steps[0], steps[1]};
}

// That of the regions that show tissue, not a trace over time, if they all agree.
PixelSteps ultrasound_spacing(const DicomDataSet& data) {
  using enum DicomTag;
  constexpr int tissue_format = 1;
  constexpr int centimeters = 3;
  PixelSteps found;
  // Each frame asks, so a long list would take quadratic time.
  constexpr std::size_t most_regions = 32;
  for (std::size_t i = 0; i < most_regions; ++i) {
    const DicomDataSet& region = data.item(ultrasound_regions, i);
    if (region.word(region_format) != tissue_format || region.word(region_unit_x) != centimeters ||
        region.word(region_unit_y) != centimeters) {
      continue;
    }
    const auto passes = [&](DicomTag edge, DicomTag length) {
      return std::cmp_greater(region.binary<std::uint32_t>(edge).value_or(0), data.word(length));
    };
    // The picture was reduced, and its regions were left as they were.
    if (passes(region_right, columns) && passes(region_bottom, rows)) return std::nullopt;
    const auto step = [&](DicomTag tag) {
      return millimeters_per_centimeter * std::abs(region.binary<double>(tag).value_or(0));
    };
    const PixelSteps steps = positive_steps({step(region_step_y), step(region_step_x)});
    if (found && steps != found) return std::nullopt;
    found = steps;
  }
  return found;
}

// How much larger than the patient a radiograph is on its detector; 0 if the file does not say.
double dicom_magnification(const DicomDataSet& data) {
  const auto number = [&](DicomTag tag) { return data.number(tag).value_or(0); };
  for (const double factor :
       {number(DicomTag::magnification),
        number(DicomTag::source_to_detector) / number(DicomTag::source_to_patient)}) {
    if (std::isfinite(factor) && factor >= 1) return factor;
  }
  return 0;
}

void measure_dicom_frame(DicomFrame& frame, const DicomDataSet& measures) {
  const DicomDataSet& data = frame.file->data;
  frame.spacing = positive_steps(measures.numbers(DicomTag::pixel_spacing));
  const PixelSteps detector = positive_steps(data.numbers(DicomTag::imager_pixel_spacing));
  // A pixel spacing that repeats the detector's has not been calibrated (part 3, 10.7.1.1).
  if (detector && frame.spacing.value_or(*detector) == detector) {
    const double factor = dicom_magnification(data);
    frame.is_detector_spacing = factor == 0;
    frame.spacing = detector;
    for (double& step : *frame.spacing) step /= std::max(factor, 1.0);
  }
  if (!frame.spacing) frame.spacing = ultrasound_spacing(data);
}

// Nuclear medicine has the place of its reconstructed slices with its detector (part 3, C.8.4.11).
const DicomDataSet& dicom_plane(const DicomFile& file, std::int64_t index, DicomTag group) {
  const bool reconstructed =
      file.data.text(DicomTag::image_type).find("RECON") != std::string_view::npos;
  const DicomDataSet& detector = file.data.item(DicomTag::detectors);
  return reconstructed && detector.has(DicomTag::position) ? detector
                                                           : dicom_group(file, index, group);
}

void place_dicom_frame(DicomFrame& frame, std::span<const double> offsets) {
  const DicomFile& file = *frame.file;
  const DicomDataSet& place = dicom_plane(file, frame.index, DicomTag::plane_position);
  const std::vector<double> p = place.numbers(DicomTag::position);
  const std::vector<double> d =
      dicom_plane(file, frame.index, DicomTag::plane_orientation).numbers(DicomTag::orientation);
  if (p.size() != 3 || d.size() != 6) return;
  // The texts are rounded, and ITK refuses directions that are not at a right angle.
  frame.along_row = normalized({d[0], d[1], d[2]});
  const Vector3 normal = normalized(cross(frame.along_row, {d[3], d[4], d[5]}));
  frame.along_column = cross(normal, frame.along_row);
  if (!std::isfinite(norm(normal))) return;
  // A gated scan runs through its slices once for each phase.
  const int slice = file.data.word(DicomTag::slice_vector, frame.index + 1, frame.index) - 1;
  double offset = 0;
  const bool of_first_frame =
      &place == &file.data || &place == &file.data.item(DicomTag::detectors);
  if (of_first_frame && slice > 0 && !is_dicom_movie(file)) {
    offset =
        slice < std::ssize(offsets) ? offsets[slice] - offsets[0] : slice * frame.slice_distance;
    if (offset == 0) return;
  }
  frame.position = Vector3{p[0], p[1], p[2]} + offset * normal;
}

// A frame of several fragments is known by the marker that starts a JPEG or JPEG 2000 stream.
std::vector<std::vector<DicomExtent>> group_dicom_fragments(const DicomFile& file, double frames) {
  if (frames == 1) return {file.pixels};
  check_plane_count(std::min<double>(frames, file.pixels.size()));
  std::vector<std::vector<DicomExtent>> groups;
  const InputFile input(file.path);
  for (const DicomExtent& fragment : file.pixels) {
    std::string start(4, '\0');
    input.read_at(fragment.offset, start.data(), start.size());
    if (groups.empty() || file.pixels.size() == frames || start.starts_with("\xff\xd8\xff") ||
        start == "\xff\x4f\xff\x51") {
      groups.emplace_back();
    }
    groups.back().push_back(fragment);
  }
  if (groups.size() != frames) {
    throw Error(fmt::format("the file is truncated or corrupt: it has {} of its {} frames",
                            groups.size(), frames));
  }
  return groups;
}

}  // namespace

DicomFrameFormat dicom_frame_format(const DicomFile& file) {
  const DicomDataSet& data = file.data;
  refuse_dicom_tiles(data);
  const std::string_view model = data.text(DicomTag::photometric);
  const int bits = data.word(DicomTag::bits_allocated);
  const DicomFrameFormat format{.rows = data.word(DicomTag::rows),
                                .columns = data.word(DicomTag::columns),
                                .samples = data.word(DicomTag::samples, 1),
                                .bits_allocated = bits,
                                .bits_stored = data.word(DicomTag::bits_stored, bits),
                                .is_signed = data.word(DicomTag::is_signed) != 0,
                                .is_ybr = model.starts_with("YBR_FULL"),
                                .codec = dicom_codec(file)};
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64) {
    throw Error(fmt::format("DICOM pixels of {} bits cannot be read", bits));
  }
  const bool gray = model.empty() || model.starts_with("MONOCHROME") || model == "PALETTE COLOR";
  const bool color = model == "RGB" || model == "YBR_ICT" || model == "YBR_RCT" || format.is_ybr;
  if (format.samples != (gray ? 1 : 3) || !(gray || color)) {
    throw Error(
        fmt::format("DICOM pixels of {} samples as '{}' cannot be read", format.samples, model));
  }
  if (format.is_ybr != 0 && (format.is_signed != 0 || bits > 16))
    throw Error("DICOM colors as YBR cannot be read if they are signed or of more than 16 bits");
  if (format.frame_size() == 0 || format.bits_stored < 1 || format.bits_stored > bits ||
      size_of(dicom_pixel_type(file)) * 8 != static_cast<std::size_t>(bits)) {
    throw Error(fmt::format("the file is corrupt: it claims {} x {} pixels of {} in {} bits",
                            format.columns, format.rows, format.bits_stored, bits));
  }
  return format;
}

PixelType dicom_pixel_type(const DicomFile& file) {
  using enum PixelType;
  if (file.data.has(DicomTag::float_pixels)) return float32;
  if (file.data.has(DicomTag::double_pixels)) return float64;
  const bool is_signed = file.data.word(DicomTag::is_signed) != 0;
  const int bits = file.data.word(DicomTag::bits_allocated);
  if (bits == 8) return is_signed ? int8 : uint8;
  if (bits == 16) return is_signed ? int16 : uint16;
  if (bits == 32) return is_signed ? int32 : uint32;
  return is_signed ? int64 : uint64;
}

bool shares_chroma(const DicomFile& file) {
  if (file.compressed || file.data.text(DicomTag::photometric) != "YBR_FULL_422") return false;
  // Programs that decompress a file often leave this name on its full samples.
  return file.pixels[0].size < dicom_frame_format(file).frame_size() *
                                   std::max(file.data.number(DicomTag::frames).value_or(1), 1.0);
}

bool is_dicom_movie(const DicomFile& file) {
  using enum DicomTag;
  const DicomDataSet& data = file.data;
  return data.has(frame_time) || data.has(frame_times) ||
         (!data.has(slice_vector) && (data.has(time_slot_vector) || data.has(time_slice_vector)));
}

DicomFrame describe_dicom_frame(const DicomFile& file, std::int64_t index,
                                std::span<const double> offsets) {
  using enum DicomTag;
  const DicomDataSet& measures = dicom_group(file, index, pixel_measures);
  const DicomDataSet& values = dicom_group(file, index, value_transformation);
  const auto key = [&](DicomTag tag) { return file.data.number(tag).value_or(0); };
  DicomFrame frame{
      .file = &file,
      .index = index,
      .rescale = {values.number(slope).value_or(key(dose_scaling)),
                  values.number(intercept).value_or(0)},
      .thickness = std::abs(measures.number(slice_thickness).value_or(0)),
      .slice_distance = measures.number(slice_distance).value_or(key(slice_distance)),
      // The trigger time starts anew with each heartbeat, so it only orders one acquisition.
      .time_key = {key(time_point), key(acquisition_number), key(acquisition_date),
                   key(acquisition_time), key(trigger_time), key(echo_number), key(instance_number),
                   static_cast<double>(dicom_group(file, index, frame_content).word(time_index))}};
  if (frame.rescale.slope == 0) frame.rescale.slope = 1;
  measure_dicom_frame(frame, measures);
  place_dicom_frame(frame, offsets);
  return frame;
}

std::vector<DicomFrame> list_dicom_frames(const DicomFile& file) {
  const DicomFrameFormat format = dicom_frame_format(file);
  const auto count = static_cast<std::int64_t>(
      std::clamp<double>(file.data.number(DicomTag::frames).value_or(1), 1, INT32_MAX));
  std::vector<std::vector<DicomExtent>> extents;
  if (file.compressed) {
    extents = group_dicom_fragments(file, count);
  } else {
    if (shares_chroma(file) && format.rows % 2 * format.columns % 2 != 0)
      throw Error("the file is corrupt: its pixels come in pairs, but their number is odd");
    const std::uint64_t size = format.frame_size() * (shares_chroma(file) ? 2 : 3) / 3;
    check_fits_file(static_cast<double>(size) * count, file.pixels[0].size,
                    {1, count, format.rows, format.columns});
    check_plane_count(count);
    check_fits_memory(static_cast<double>(count) * sizeof(DicomFrame), "frames");
    for (std::int64_t i = 0; i < count; ++i)
      extents.push_back({{file.pixels[0].offset + i * size, size}});
  }
  const std::vector<double> offsets = file.data.numbers(DicomTag::frame_offsets);
  std::vector<DicomFrame> frames;
  for (std::int64_t i = 0; i < count; ++i) {
    frames.push_back(describe_dicom_frame(file, i, offsets));
    frames.back().extents = std::move(extents[i]);
  }
  return frames;
}

bool are_parallel_twins(const DicomFrame& a, const DicomFrame& b) {
  // Half a pixel across 512.
  constexpr double tolerance = 1e-3;
  const auto same = [&](DicomTag tag) { return a.file->data.word(tag) == b.file->data.word(tag); };
  const auto [a_y, a_x] = a.spacing.value_or(std::array{1.0, 1.0});
  const auto [b_y, b_x] = b.spacing.value_or(std::array{1.0, 1.0});
  return a.position && b.position && same(DicomTag::rows) && same(DicomTag::columns) &&
         same(DicomTag::samples) &&
         std::max({norm(a.along_row - b.along_row), norm(a.along_column - b.along_column),
                   std::abs(a_x / b_x - 1), std::abs(a_y / b_y - 1)}) < tolerance;
}

}  // namespace isopleth
