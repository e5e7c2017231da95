#include <nifti2.h>

#include <algorithm>
#include <cstring>

#include "io/codecs.hpp"
#include "io/nifti/forms.hpp"
#include "io/voxels.hpp"

namespace isopleth {
namespace {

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
                .gzip = has_extension(file.path(), ".gz"),
                .threads = options.threads});
}

}  // namespace isopleth
