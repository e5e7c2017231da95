#include "io/dicom/stack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numbers>

#include "image/math.hpp"
#include "io/resolution.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

// Positions are decimal texts, often of only one or two places.
constexpr double same_position_millimeters = 0.01;
constexpr double step_tolerance = 0.1;

struct DicomSlice {
  /// The distance along the normal.
  double level;
  /// In time order; none if the slice is missing.
  std::vector<const DicomFrame*> frames;
};

std::string dicom_frame_name(const DicomFrame& frame) {
  if (frame.file->data.number(DicomTag::frames) > 1) return fmt::format("frame {}", frame.index);
  return frame.file->path.filename().string();
}

// Scan ranges may overlap. Where they do, the image of the longest range stays, or else the first.
void drop_overlapping_slices(std::vector<DicomSlice>& slices, std::vector<std::string>& notices) {
  const auto acquisition = [](const DicomFrame* frame) {
    return frame->file->data.text(DicomTag::acquisition_number);
  };
  std::map<std::string_view, int> lengths;
  std::size_t repeated = 0;
  for (const DicomSlice& slice : slices) {
    for (const DicomFrame* frame : slice.frames) ++lengths[acquisition(frame)];
    repeated += slice.frames.size() > 1 ? 1 : 0;
  }
  // Where most positions repeat, they are time points.
  if (repeated == 0 || 2 * repeated >= slices.size()) return;
  for (DicomSlice& slice : slices) {
    slice.frames = {std::ranges::max(
        slice.frames, {}, [&](const DicomFrame* frame) { return lengths[acquisition(frame)]; })};
  }
  notices.push_back(fmt::format(
      "{} of its {} positions were scanned more than once; the longest acquisition is used there",
      repeated, slices.size()));
}

std::vector<DicomSlice> sort_dicom_slices(const std::vector<DicomFrame>& frames,
                                          const Vector3& normal,
                                          std::vector<std::string>& notices) {
  std::vector<const DicomFrame*> sorted(frames.size());
  std::ranges::transform(frames, sorted.begin(), [](const DicomFrame& frame) { return &frame; });
  const auto level = [&](const DicomFrame* frame) { return dot(*frame->position, normal); };
  std::ranges::stable_sort(sorted, {}, level);
  std::vector<DicomSlice> slices;
  for (const DicomFrame* frame : sorted) {
    if (slices.empty() || level(frame) - slices.back().level > same_position_millimeters) {
      slices.push_back({level(frame)});
    }
    slices.back().frames.push_back(frame);
  }
  for (DicomSlice& slice : slices)
    std::ranges::stable_sort(slice.frames, {}, &DicomFrame::time_key);
  drop_overlapping_slices(slices, notices);
  for (const DicomSlice& slice : slices) {
    if (slice.frames.size() == slices[0].frames.size()) continue;
    throw Error(
        fmt::format("the series is incomplete or mixed: it has {} images at the position of {}, "
                    "but {} at that of {}",
                    slices[0].frames.size(), dicom_frame_name(*slices[0].frames[0]),
                    slice.frames.size(), dicom_frame_name(*slice.frames[0])));
  }
  return slices;
}

// The step that the series would have had after slice `i`. A longer one is a gap if it stands out
// from those beside it, or is a multiple of the usual one among slices of one thickness.
double expected_dicom_step(const std::vector<double>& steps, std::size_t i, double usual,
                           bool one_thickness) {
  if (one_thickness && std::abs(std::remainder(steps[i] / usual, 1)) < 2 * step_tolerance)
    return usual;
  const double beside = std::max(i > 0 ? steps[i - 1] : 0, i + 1 < steps.size() ? steps[i + 1] : 0);
  return std::max(beside, usual);
}

std::vector<DicomSlice> with_missing_slices(const std::vector<DicomSlice>& slices,
                                            std::vector<std::string>& notices) {
  constexpr double most_growth = 8;
  constexpr std::size_t most_named = 5;
  std::vector<double> steps(slices.size() - 1);
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] = slices[i + 1].level - slices[i].level;
  std::vector<double> rising = steps;
  std::ranges::sort(rising);
  const double usual = rising[(rising.size() - 1) / 2];
  const bool one_thickness = std::ranges::all_of(slices, [&](const DicomSlice& slice) {
    return slice.frames[0]->thickness == slices[0].frames[0]->thickness;
  });
  std::vector<DicomSlice> all{slices[0]};
  std::size_t gaps = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const double expected = expected_dicom_step(steps, i, usual, one_thickness);
    const double parts = std::floor(steps[i] / expected + 2 * step_tolerance);
    if (parts > 1) {
      const std::string gap = fmt::format(
          "{} missing in the gap of {:.4g} mm between {} and {}, at {:.6g} and {:.6g} mm",
          parts == 2 ? "1 slice is" : fmt::format("{} slices are", parts - 1), steps[i],
          dicom_frame_name(*slices[i].frames[0]), dicom_frame_name(*slices[i + 1].frames[0]),
          slices[i].level, slices[i + 1].level);
      if (all.size() + parts > most_growth * slices.size()) throw Error(gap);
      if (++gaps <= most_named) notices.push_back(gap + "; the gap is left out");
    }
    for (int part = 1; part < parts; ++part)
      all.push_back({slices[i].level + steps[i] * part / parts});
    all.push_back(slices[i + 1]);
  }
  if (gaps > most_named)
    notices.push_back(fmt::format("{} more gaps are left out", gaps - most_named));
  return all;
}

// The mean step from one slice to the next.
Vector3 dicom_slice_step(const std::vector<DicomSlice>& slices, const Vector3& normal, double pixel,
                         std::vector<std::string>& notices) {
  const Vector3 origin = *slices[0].frames[0]->position;
  const Vector3 span = *slices.back().frames[0]->position - origin;
  const double height = slices.back().level - slices[0].level;
  for (const DicomSlice& slice : slices) {
    const Vector3 expected =
        origin + (height > 0 ? (slice.level - slices[0].level) / height : 0) * span;
    for (const DicomFrame* frame : slice.frames) {
      if (norm(*frame->position - expected) <= pixel / 2) continue;
      throw Error(fmt::format("its slices make no volume: {} lies {:.3g} mm beside the others",
                              dicom_frame_name(*frame), norm(*frame->position - expected)));
    }
  }
  if (slices.size() == 1) {
    const DicomFrame& frame = *slices[0].frames[0];
    return (frame.thickness > 0 ? frame.thickness : 1) * normal;
  }
  const double drift = norm(span - height * normal);
  const double share = 1.0 / (slices.size() - 1);
  if (drift < pixel * step_tolerance) return share * height * normal;
  notices.push_back(fmt::format("its slices are stacked at a tilt of {:.1f} degrees",
                                math::atan2(drift, height) * 180 / std::numbers::pi));
  return share * span;
}

std::vector<double> uneven_dicom_positions(const std::vector<DicomSlice>& slices,
                                           std::vector<std::string>& notices) {
  const double mean = (slices.back().level - slices[0].level) / (slices.size() - 1);
  std::vector<double> positions{0};
  double shortest = mean;
  double longest = mean;
  bool even = true;
  for (std::size_t z = 1; z < slices.size(); ++z) {
    positions.push_back((slices[z].level - slices[0].level) / mean);
    even = even && std::abs(positions[z] - z) <= step_tolerance;
    shortest = std::min(shortest, slices[z].level - slices[z - 1].level);
    longest = std::max(longest, slices[z].level - slices[z - 1].level);
  }
  if (even) return {};
  notices.push_back(fmt::format(
      "its slice spacing is uneven, from {:.3g} to {:.3g} mm: NIfTI and NRRD outputs repeat slices "
      "on an even, upright grid so that they lie right; a TIFF has a page for each slice",
      shortest, longest));
  return positions;
}

void place_dicom_stack(const std::vector<DicomFrame>& frames, DicomStack& stack) {
  const DicomFrame& first = frames[0];
  for (const DicomFrame& frame : frames) {
    if (are_parallel_twins(first, frame)) continue;
    throw Error(fmt::format(
        "its frames make no volume: {} and {} differ in direction or size; choose one page",
        dicom_frame_name(first), dicom_frame_name(frame)));
  }
  const Vector3 normal = cross(first.along_row, first.along_column);
  std::vector<DicomSlice> slices = sort_dicom_slices(frames, normal, stack.notices);
  if (slices.size() > 2) slices = with_missing_slices(slices, stack.notices);
  stack.shape.depth = std::ssize(slices);
  stack.shape.frames = std::ssize(slices[0].frames);
  for (std::int64_t time = 0; time < stack.shape.frames; ++time) {
    for (const DicomSlice& slice : slices) {
      stack.planes.push_back(slice.frames.empty() ? nullptr : slice.frames[time]);
    }
  }
  if (stack.shape.frames > 1 && !is_dicom_movie(*first.file)) {
    stack.notices.push_back(
        fmt::format("the {} images at each position are taken as time points", stack.shape.frames));
  }
  const auto [y, x] = first.spacing.value_or(std::array{1.0, 1.0});
  const Vector3 step = dicom_slice_step(slices, normal, std::min(x, y), stack.notices);
  Geometry& geometry = stack.geometry;
  geometry.spacing = {slices.size() > 1 ? norm(step) : 1, y, x};
  geometry.affine = scale_world(affine_from(x * first.along_row, y * first.along_column, step,
                                            *slices[0].frames[0]->position),
                                lps_signs);
  if (slices.size() > 2) geometry.slice_positions = uneven_dicom_positions(slices, stack.notices);
}

}  // namespace

DicomStack stack_dicom_frames(const std::vector<DicomFrame>& frames) {
  const DicomFrame& first = frames[0];
  const DicomDataSet& data = first.file->data;
  DicomStack stack{{.height = data.word(DicomTag::rows), .width = data.word(DicomTag::columns)}};
  if (std::ranges::all_of(frames, [](const DicomFrame& f) { return f.position.has_value(); })) {
    place_dicom_stack(frames, stack);
  } else {
    (is_dicom_movie(*first.file) ? stack.shape.frames : stack.shape.depth) = std::ssize(frames);
    for (const DicomFrame& frame : frames) stack.planes.push_back(&frame);
    const double z = stack.shape.depth > 1 ? std::abs(first.slice_distance) : 1;
    if (first.spacing) stack.geometry.spacing = {z, (*first.spacing)[0], (*first.spacing)[1]};
    if (z == 0) guess_z_spacing(stack.geometry, true);
  }
  if (first.spacing) stack.geometry.unit = "mm";
  if (first.is_detector_spacing) {
    stack.notices.emplace_back(
        "it gives no magnification, so sizes are those on the detector, larger than in the "
        "patient");
  }
  if (std::ranges::any_of(frames, [](const DicomFrame& frame) {
        return frame.file->data.text(DicomTag::burned_in_text) == "YES";
      })) {
    stack.notices.emplace_back(
        "its pixels hold text that identifies the patient, which labels and pictures may show");
  }
  if (const auto time = data.number(DicomTag::frame_time); time > 0 && stack.shape.frames > 1) {
    stack.geometry.frame_interval = in_seconds(*time, "ms");
  }
  return stack;
}

}  // namespace isopleth
