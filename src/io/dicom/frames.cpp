#include "io/dicom/frames.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/bytes.hpp"
#include "io/input_file.hpp"
#include "io/limits.hpp"

namespace isopleth {
namespace {

// An enhanced file has these elements in groups: the frame's own, or those of all frames.
const DicomDataSet& dicom_group(const DicomFile& file, std::int64_t index, DicomTag group) {
  for (const DicomDataSet* groups :
       {&file.data.item(DicomTag::frame_groups, index), &file.data.item(DicomTag::shared_groups)}) {
    if (groups->has(group)) return groups->item(group);
  }
  return file.data;
}

std::optional<std::array<double, 2>> dicom_pixel_spacing(const DicomDataSet& measures) {
  for (const DicomTag tag : {DicomTag::pixel_spacing, DicomTag::imager_pixel_spacing}) {
    const std::vector<double> steps = measures.numbers(tag);
    if (steps.size() == 2 && steps[0] > 0 && steps[1] > 0) return std::array{steps[0], steps[1]};
  }
  return std::nullopt;
}

void place_dicom_frame(DicomFrame& frame, std::span<const double> offsets) {
  const DicomFile& file = *frame.file;
  const DicomDataSet& place = dicom_group(file, frame.index, DicomTag::plane_position);
  const std::vector<double> p = place.numbers(DicomTag::position);
  const std::vector<double> d =
      dicom_group(file, frame.index, DicomTag::plane_orientation).numbers(DicomTag::orientation);
  if (p.size() != 3 || d.size() != 6) return;
  // The texts are rounded, and ITK refuses directions that are not at a right angle.
  frame.along_row = normalized({d[0], d[1], d[2]});
  const Vector3 normal = normalized(cross(frame.along_row, {d[3], d[4], d[5]}));
  frame.along_column = cross(normal, frame.along_row);
  if (!std::isfinite(norm(normal))) return;
  double offset = 0;
  if (&place == &file.data && frame.index > 0 && !is_dicom_movie(file)) {
    offset = frame.index < std::ssize(offsets) ? offsets[frame.index] - offsets[0]
                                               : frame.index * frame.slice_distance;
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

bool is_dicom_movie(const DicomFile& file) {
  return file.data.has(DicomTag::frame_time) || file.data.has(DicomTag::frame_times);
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
      .spacing = dicom_pixel_spacing(measures),
      .thickness = std::abs(measures.number(slice_thickness).value_or(0)),
      .slice_distance = measures.number(slice_distance).value_or(key(slice_distance)),
      .time_key = {key(time_point), key(trigger_time), key(acquisition_number), key(echo_number),
                   key(instance_number),
                   static_cast<double>(dicom_group(file, index, frame_content).word(time_index))}};
  if (frame.rescale.slope == 0) frame.rescale.slope = 1;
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
