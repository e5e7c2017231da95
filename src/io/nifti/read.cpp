#include <fmt/core.h>
#include <nifti2.h>

#include <cmath>
#include <cstring>

#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/compressed.hpp"
#include "io/nifti/forms.hpp"
#include "io/rescale.hpp"
#include "io/voxels.hpp"

namespace isopleth {
namespace {

// What we take from a header of either version. Its texts and extensions, which may name a patient,
// stay behind.
struct NiftiHeader {
  bool swapped = false;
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
  if (NIFTI_VERSION(stored) == 0) {
    throw Error("it is an Analyze 7.5 header, which leaves left and right open; save it as NIfTI");
  }
  const auto get = [&](auto value) { return swapped ? with_bytes_swapped(value) : value; };
  NiftiHeader header{.swapped = swapped,
                     .detached = !NIFTI_ONEFILE(stored),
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
  for (int i = 0; i < 5; ++i) forms.pixdim[i] = get(stored.pixdim[i]);
  for (int i = 0; i < 4; ++i) {
    forms.sform[0][i] = get(stored.srow_x[i]);
    forms.sform[1][i] = get(stored.srow_y[i]);
    forms.sform[2][i] = get(stored.srow_z[i]);
  }
  return header;
}

bool is_gzip_file(const InputFile& file) {
  return file.head(gzip_signature.size()) == gzip_signature;
}

NiftiHeader read_nifti_header(const InputFile& file) {
  std::string bytes = file.head(sizeof(nifti_2_header));
  if (is_gzip_file(file)) {
    constexpr std::size_t longest_packed_header = 1 << 17;
    bytes.resize(sizeof(nifti_2_header));
    bytes.resize(
        gunzip_start(file.head(longest_packed_header), std::as_writable_bytes(std::span(bytes))));
  }
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    const std::uint32_t size = number_at(bytes, 0, 4, order);
    const bool swapped = order != std::endian::native;
    if (size == sizeof(nifti_1_header)) return parse_nifti_version<nifti_1_header>(bytes, swapped);
    if (size == sizeof(nifti_2_header)) return parse_nifti_version<nifti_2_header>(bytes, swapped);
  }
  throw Error("it is a gzip file that holds no NIfTI volume; unpack it first");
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

std::filesystem::path nifti_voxel_path(std::filesystem::path header) {
  if (header.extension() == ".gz") return header.replace_extension().replace_extension(".img.gz");
  return header.replace_extension(header.extension() == ".HDR" ? ".IMG" : ".img");
}

}  // namespace

StoredImage decode_nifti(const InputFile& file, const ReadOptions&) {
  const NiftiHeader header = read_nifti_header(file);
  VoxelArray array = nifti_array(header);
  if (is_gzip_file(file)) array.packing = VoxelArray::Packing::gzip;
  const auto read = [&](const InputFile& voxels) { return read_voxels(voxels, array); };
  StoredImage stored{header.detached ? with_data_file(nifti_voxel_path(file.path()), read)
                                     : read(file)};
  if (header.datatype == DT_RGBA32) {
    stored.meaning.alpha_channel = 3;
  } else if (header.datatype != DT_RGB24) {
    stored.image = rescaled(stored.image, {&header.rescale, 1});
  }
  stored.image.geometry = geometry_from_nifti(header.forms, array.shape);
  return stored;
}

}  // namespace isopleth
