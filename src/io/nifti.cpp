#include <fmt/core.h>
#include <nifti1.h>
#include <nifti2.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "image/affine.hpp"
#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/compressed.hpp"
#include "io/resolution.hpp"
#include "io/stored_image.hpp"
#include "io/voxels.hpp"
#include "isopleth/image.hpp"

namespace isopleth {
namespace {

constexpr std::pair<int, PixelType> nifti_types[] = {
    {DT_UINT8, PixelType::uint8},     {DT_INT8, PixelType::int8},
    {DT_UINT16, PixelType::uint16},   {DT_INT16, PixelType::int16},
    {DT_UINT32, PixelType::uint32},   {DT_INT32, PixelType::int32},
    {DT_UINT64, PixelType::uint64},   {DT_INT64, PixelType::int64},
    {DT_FLOAT32, PixelType::float32}, {DT_FLOAT64, PixelType::float64},
    {DT_RGB24, PixelType::uint8},     {DT_RGBA32, PixelType::uint8},
    {DT_UINT8, PixelType::boolean}};

double nifti_step(double pixdim) {
  return std::isnormal(pixdim) ? std::abs(pixdim) : 1;
}

Affine qform_affine(const NiftiForms& forms) {
  Vector3 axis{forms.quaternion};
  // Single precision leaves this much where a half turn has 0.
  constexpr double rounding = 1e-7;
  const double rest = 1 - dot(axis, axis);
  if (rest < rounding) axis = normalized(axis);
  const double a = rest < rounding ? 0 : std::sqrt(rest);
  const auto turn = [&](const Vector3& v) {
    return v + 2 * a * cross(axis, v) + 2 * cross(axis, cross(axis, v));
  };
  const auto [hand, x, y, z, time] = forms.pixdim;
  return affine_from(turn({nifti_step(x), 0, 0}), turn({0, nifti_step(y), 0}),
                     turn({0, 0, hand < 0 ? -nifti_step(z) : nifti_step(z)}), {forms.offset});
}

// A qform has no shear: it keeps the plane of the slices and stacks them upright.
void set_qform(NiftiForms& forms, const Affine& affine) {
  const Vector3 x = normalized(affine_column(affine, 0));
  const Vector3 z = normalized(cross(x, affine_column(affine, 1)));
  const Vector3 y = cross(z, x);
  // Each row is the quaternion times four times one of its parts; the largest part divides best.
  const double products[4][4] = {{1 + x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0]},
                                 {y[2] - z[1], 1 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2]},
                                 {z[0] - x[2], x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1]},
                                 {x[1] - y[0], z[0] + x[2], y[2] + z[1], 1 - x[0] - y[1] + z[2]}};
  int best = 0;
  for (int i = 1; i < 4; ++i) best = products[i][i] > products[best][best] ? i : best;
  const double divisor = (products[best][0] < 0 ? -2 : 2) * std::sqrt(products[best][best]);
  forms.pixdim[0] = determinant(affine) < 0 ? -1 : 1;
  for (int i = 0; i < 3; ++i) {
    forms.quaternion[i] = products[best][i + 1] / divisor;
    forms.offset[i] = affine[i][3];
    forms.pixdim[i + 1] = norm(affine_column(affine, i));
  }
}

// The sform then scales the head to a standard one, and only the qform has its true size.
bool warps_to_template(const NiftiForms& forms) {
  return forms.qform_code == NIFTI_XFORM_SCANNER_ANAT && forms.sform_code >= NIFTI_XFORM_TALAIRACH;
}

// The lengths of a voxel along x, y and z that the header's pixdim gives.
Vector3 nifti_steps(const NiftiForms& forms) {
  return {nifti_step(forms.pixdim[1]), nifti_step(forms.pixdim[2]), nifti_step(forms.pixdim[3])};
}

// Those of the affine, but as pixdim has them where the two differ by rounding only.
Vector3 affine_steps(const NiftiForms& forms, const Affine& affine, const Shape& shape) {
  constexpr double rounding = 1e-4;
  Vector3 steps = nifti_steps(forms);
  for (int axis = 0; axis < (shape.depth > 1 ? 3 : 2); ++axis) {
    const double length = norm(affine_column(affine, axis));
    if (std::abs(length / steps[axis] - 1) > rounding) steps[axis] = length;
  }
  return steps;
}

// The affine is the sform, or else the qform.
Geometry geometry_from_nifti(const NiftiForms& forms, const Shape& shape) {
  Geometry geometry{.nifti = forms};
  if (forms.sform_code > 0 && is_placement(forms.sform)) {
    geometry.affine = forms.sform;
  } else if (forms.qform_code > 0 && is_placement(qform_affine(forms))) {
    geometry.affine = qform_affine(forms);
  }
  const Vector3 steps = geometry.affine && !warps_to_template(forms)
                            ? affine_steps(forms, *geometry.affine, shape)
                            : nifti_steps(forms);
  const double time = forms.pixdim[4];
  const int unit = XYZT_TO_SPACE(forms.units);
  // Scanner coordinates are millimeters by custom, so many writers name no unit.
  geometry.unit = std::string(unit == NIFTI_UNITS_METER                   ? "m"
                              : unit == NIFTI_UNITS_MICRON                ? "um"
                              : unit == NIFTI_UNITS_MM || geometry.affine ? "mm"
                                                                          : "");
  geometry.spacing = {shape.depth > 1 ? steps[2] : 1, steps[1], steps[0]};
  if (geometry.unit.empty() && geometry.spacing == std::array{1.0, 1.0, 1.0}) {
    geometry.spacing.reset();
  }
  if (!geometry.affine && !std::isnormal(forms.pixdim[3]))
    guess_z_spacing(geometry, shape.depth > 1);
  for (const auto& [code, seconds] :
       {std::pair{NIFTI_UNITS_SEC, 1.0}, {NIFTI_UNITS_MSEC, 1e-3}, {NIFTI_UNITS_USEC, 1e-6}}) {
    if (XYZT_TO_TIME(forms.units) == code && shape.frames > 1 && std::isnormal(time)) {
      geometry.frame_interval = std::abs(time) * seconds;
    }
  }
  return geometry;
}

NiftiForms nifti_from_geometry(const Geometry& geometry, const Shape& shape) {
  if (geometry.nifti) {
    const Geometry stored = geometry_from_nifti(*geometry.nifti, shape);
    // With another spacing, in any unit, an image keeps its place, and so its header.
    const double ratio =
        millimeters_per_unit(stored).value_or(1) / millimeters_per_unit(geometry).value_or(1);
    const bool same = stored.affine
                          ? scale_world(*stored.affine, {ratio, ratio, ratio}) == geometry.affine
                          : !geometry.affine && stored.spacing == geometry.spacing &&
                                stored.unit == geometry.unit;
    if (same) return *geometry.nifti;
  }
  NiftiForms forms;
  double scale = 1;
  if (const std::optional<double> millimeters = millimeters_per_unit(geometry)) {
    constexpr double micrometers_per_millimeter = 1000;
    const bool small = *millimeters < 1;
    forms.units = small ? NIFTI_UNITS_MICRON : NIFTI_UNITS_MM;
    scale = *millimeters * (small ? micrometers_per_millimeter : 1);
  }
  if (geometry.affine) {
    forms.qform_code = forms.sform_code = NIFTI_XFORM_SCANNER_ANAT;
    // A slice of a volume in a template's space is in that space too.
    if (geometry.nifti && geometry.nifti->sform_code > 0) {
      forms.qform_code = forms.sform_code = geometry.nifti->sform_code;
    }
    forms.sform = scale_world(*geometry.affine, {scale, scale, scale});
    set_qform(forms, forms.sform);
  } else if (geometry.spacing) {
    for (int i = 0; i < 3; ++i) forms.pixdim[3 - i] = (*geometry.spacing)[i] * scale;
    if (geometry.z_spacing_guessed) forms.pixdim[3] = 0;
  }
  if (geometry.frame_interval) {
    forms.pixdim[4] = *geometry.frame_interval;
    forms.units |= NIFTI_UNITS_SEC;
  }
  return forms;
}

// What we take from a header of either version. Its texts and extensions, which may name a patient,
// stay behind.
struct NiftiHeader {
  bool swapped = false;
  /// Analyze 7.5, from which NIfTI-1 took the places of all fields but those of the forms.
  bool analyze = false;
  /// The voxels are in a file of their own.
  bool detached = false;
  std::array<std::int64_t, 8> lengths{};
  int datatype = 0;
  double voxel_offset = 0;
  Rescale rescale;
  NiftiForms forms;
};

template <class Stored>
NiftiHeader parse_nifti_version(std::string_view bytes, bool swapped) {
  Stored stored;
  if (bytes.size() < sizeof stored) throw_truncated();
  std::memcpy(&stored, bytes.data(), sizeof stored);
  const auto get = [&](auto value) { return swapped ? with_bytes_swapped(value) : value; };
  const bool analyze = NIFTI_VERSION(stored) == 0;
  NiftiHeader header{.swapped = swapped,
                     .analyze = analyze,
                     .detached = analyze || !NIFTI_ONEFILE(stored),
                     .datatype = get(stored.datatype),
                     .voxel_offset = static_cast<double>(get(stored.vox_offset))};
  constexpr int extension_flags = 4;
  if (!header.detached && header.voxel_offset < sizeof stored) {
    header.voxel_offset = sizeof stored + extension_flags;
  }
  const std::int64_t axes = get(stored.dim[0]);
  if (axes < 1 || axes > 7) throw Error(fmt::format("the file is corrupt: it has {} axes", axes));
  for (int i = 1; i < 8; ++i) header.lengths[i] = i <= axes ? get(stored.dim[i]) : 1;
  if (const double slope = get(stored.scl_slope); std::isnormal(slope)) {
    const double intercept = get(stored.scl_inter);
    header.rescale = {slope, std::isfinite(intercept) ? intercept : 0};
  }
  NiftiForms& forms = header.forms;
  forms = {.qform_code = get(stored.qform_code),
           .sform_code = get(stored.sform_code),
           .quaternion = {get(stored.quatern_b), get(stored.quatern_c), get(stored.quatern_d)},
           .offset = {get(stored.qoffset_x), get(stored.qoffset_y), get(stored.qoffset_z)},
           .units = get(stored.xyzt_units),
           .time_offset = get(stored.toffset)};
  if (header.lengths[5] == 1 && header.lengths[6] == 1 && header.lengths[7] == 1) forms.axes = axes;
  for (int i = 0; i < 4; ++i) {
    forms.sform[0][i] = get(stored.srow_x[i]);
    forms.sform[1][i] = get(stored.srow_y[i]);
    forms.sform[2][i] = get(stored.srow_z[i]);
  }
  if (analyze) {
    // Its unit is a text, where NIfTI has the intent.
    constexpr std::size_t unit_at = 56;
    const bool micrometers = length_unit(trimmed(bytes.substr(unit_at, 4))) == "um";
    forms = {.units = micrometers ? NIFTI_UNITS_MICRON : NIFTI_UNITS_MM, .axes = forms.axes};
    // Writers state four axes, and some leave those that they do not use at 0.
    std::replace(header.lengths.begin() + 3, header.lengths.end(), 0, 1);
  }
  for (int i = analyze ? 1 : 0; i < 5; ++i) forms.pixdim[i] = get(stored.pixdim[i]);
  return header;
}

NiftiHeader read_nifti_header(const InputFile& file) {
  const std::string bytes = unpacked_head(file, sizeof(nifti_2_header));
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    const std::uint32_t size = number_at(bytes, 0, 4, order);
    const bool swapped = order != std::endian::native;
    if (size == sizeof(nifti_1_header)) return parse_nifti_version<nifti_1_header>(bytes, swapped);
    if (size == sizeof(nifti_2_header)) return parse_nifti_version<nifti_2_header>(bytes, swapped);
  }
  throw Error("it is a gzip file that holds no NIfTI, Analyze, MGH or MRC volume; unpack it first");
}

VoxelArray nifti_array(const NiftiHeader& header) {
  const auto* type =
      std::ranges::find(nifti_types, header.datatype, &std::pair<int, PixelType>::first);
  if (type == std::end(nifti_types)) {
    const bool complex = header.datatype == DT_COMPLEX64 || header.datatype == DT_COMPLEX128;
    throw Error(complex ? "its values are complex; save their magnitude"
                        : fmt::format("its NIfTI data type {} cannot be read", header.datatype));
  }
  const auto& n = header.lengths;
  const int colors = header.datatype == DT_RGB24 ? 3 : header.datatype == DT_RGBA32 ? 4 : 1;
  const double components = static_cast<double>(n[5]) * n[6] * n[7];
  if (colors > 1 && components != 1) throw Error("each of its vector components is in color");
  constexpr double largest_offset = 1e15;
  if (!(header.voxel_offset >= 0 && header.voxel_offset < largest_offset)) {
    throw Error(fmt::format("the file is corrupt: its voxels start at {}", header.voxel_offset));
  }
  return {.type = type->second,
          .shape = {n[4], n[3], n[2], n[1]},
          .channels = static_cast<int>(std::clamp<double>(colors * components, 0, INT32_MAX)),
          .channel_place = colors > 1 ? 0 : channels_last,
          .swapped = header.swapped,
          .skip = static_cast<std::uint64_t>(header.voxel_offset)};
}

bool is_nifti_rgb(const ImageView& image) {
  return image.channels == 3 && image.type == PixelType::uint8;
}

template <class Stored>
std::string nifti_header_bytes(const ImageView& image, const NiftiForms& forms, bool labels,
                               std::string_view magic) {
  constexpr int extension_flags = 4;
  Stored stored{};
  stored.sizeof_hdr = sizeof stored;
  std::memcpy(stored.magic, magic.data(), sizeof stored.magic);
  stored.vox_offset = sizeof stored + extension_flags;

  const bool rgb = is_nifti_rgb(image);
  const int components = rgb ? 1 : image.channels;
  const auto [frames, depth, height, width] = image.shape;
  // Only a third axis makes ITK read the place of a slice in space.
  const bool placed = forms.axes == 0 && (forms.qform_code > 0 || forms.sform_code > 0);
  const int axes = components > 1 ? 5 : frames > 1 ? 4 : depth > 1 || placed ? 3 : 2;
  const std::int64_t lengths[] = {
      std::max(axes, forms.axes), width, height, depth, frames, components, 1, 1};
  for (int i = 0; i < 8; ++i) {
    stored.dim[i] = lengths[i];
    stored.pixdim[i] = i < std::ssize(forms.pixdim) ? forms.pixdim[i] : 1;
  }
  stored.datatype =
      rgb ? DT_RGB24
          : std::ranges::find(nifti_types, image.type, &std::pair<int, PixelType>::second)->first;
  stored.bitpix = 8 * size_of(image.type) * (rgb ? 3 : 1);
  stored.intent_code = components > 1 ? NIFTI_INTENT_VECTOR
                       : labels       ? NIFTI_INTENT_LABEL
                                      : NIFTI_INTENT_NONE;
  stored.scl_slope = 1;

  stored.xyzt_units = forms.units;
  stored.toffset = forms.time_offset;
  stored.qform_code = forms.qform_code;
  stored.sform_code = forms.sform_code;
  stored.quatern_b = forms.quaternion[0];
  stored.quatern_c = forms.quaternion[1];
  stored.quatern_d = forms.quaternion[2];
  stored.qoffset_x = forms.offset[0];
  stored.qoffset_y = forms.offset[1];
  stored.qoffset_z = forms.offset[2];
  for (int i = 0; i < 4; ++i) {
    stored.srow_x[i] = forms.sform[0][i];
    stored.srow_y[i] = forms.sform[1][i];
    stored.srow_z[i] = forms.sform[2][i];
  }
  return std::string(reinterpret_cast<const char*>(&stored), sizeof stored)
      .append(extension_flags, '\0');
}

}  // namespace

std::filesystem::path nifti_voxel_path(std::filesystem::path header) {
  const bool packed = header.extension() == ".gz";
  if (packed) header.replace_extension();
  std::filesystem::path first =
      header.replace_extension(header.extension() == ".HDR" ? ".IMG" : ".img");
  // Either file may have been gzipped without the other.
  std::filesystem::path second = header += ".gz";
  if (packed) std::swap(first, second);
  return !stamp_of(first) && stamp_of(second) ? second : first;
}

bool is_analyze(std::string_view head) {
  nifti_1_header header;
  if (head.size() < sizeof header) return false;
  std::memcpy(&header, head.data(), sizeof header);
  const int size = sizeof header;
  return NIFTI_VERSION(header) == 0 &&
         (header.sizeof_hdr == size || header.sizeof_hdr == with_bytes_swapped(size));
}

StoredImage decode_nifti(const InputFile& file, const ReadOptions&) {
  const NiftiHeader header = read_nifti_header(file);
  VoxelArray array = nifti_array(header);
  const auto read = [&](const InputFile& voxels) {
    // Bare voxels may happen to start as a gzip file does.
    if (!header.detached || has_extension(voxels.path(), ".gz")) array.packing = packing_of(voxels);
    return read_voxels(voxels, array);
  };
  StoredImage stored{header.detached ? with_data_file(nifti_voxel_path(file.path()), read)
                                     : read(file)};
  if (header.datatype == DT_RGBA32) {
    stored.meaning.alpha_channel = 3;
  } else if (header.datatype != DT_RGB24) {
    stored.image = rescaled(stored.image, {&header.rescale, 1});
  }
  if (header.analyze) {
    stored.notices.emplace_back(
        "an Analyze file leaves left and right open, so outputs keep the order and size of its "
        "voxels, but state no orientation");
  }
  const NiftiForms& forms = header.forms;
  const Geometry& geometry = stored.image.geometry = geometry_from_nifti(forms, array.shape);
  if (geometry.affine && affine_steps(forms, *geometry.affine, array.shape) != nifti_steps(forms)) {
    stored.notices.push_back(fmt::format(
        "its sform and its pixdim give different voxel sizes; sizes follow the {}",
        warps_to_template(forms) ? "pixdim, as the sform leads to a template" : "sform"));
  }
  return stored;
}

void encode_nifti(StagedFile& file, const ImageView& image, const Geometry& geometry,
                  const WriteOptions& options) {
  const auto [frames, depth, height, width] = image.shape;
  const NiftiForms forms = nifti_from_geometry(geometry, image.shape);
  // More programs read the first version, whose lengths have 16 bits.
  const std::string header =
      std::max({frames, depth, height, width, std::int64_t{image.channels}}) <= INT16_MAX
          ? nifti_header_bytes<nifti_1_header>(image, forms, options.labels, {"n+1\0", 4})
          : nifti_header_bytes<nifti_2_header>(image, forms, options.labels,
                                               {"n+2\0\r\n\x1a\n", 8});
  write_voxels(file, header, image,
               {.planar = !is_nifti_rgb(image),
                .packing = has_extension(file.path(), ".gz") ? Packing::gzip : Packing::raw,
                .threads = options.threads});
}

}  // namespace isopleth
