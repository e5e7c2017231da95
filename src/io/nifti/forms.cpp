#include "io/nifti/forms.hpp"

#include <algorithm>
#include <cmath>

#include "image/affine.hpp"
#include "io/resolution.hpp"

namespace isopleth {
namespace {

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

}  // namespace

Geometry geometry_from_nifti(const NiftiForms& forms, const Shape& shape) {
  Geometry geometry{.nifti = forms};
  if (forms.sform_code > 0 && is_placement(forms.sform)) {
    geometry.affine = forms.sform;
  } else if (forms.qform_code > 0 && is_placement(qform_affine(forms))) {
    geometry.affine = qform_affine(forms);
  }
  const auto [hand, x, y, z, time] = forms.pixdim;
  const int unit = XYZT_TO_SPACE(forms.units);
  // Scanner coordinates are millimeters by custom, so many writers name no unit.
  if (unit == NIFTI_UNITS_MM || geometry.affine) geometry.unit = "mm";
  if (unit == NIFTI_UNITS_METER) geometry.unit = "m";
  if (unit == NIFTI_UNITS_MICRON) geometry.unit = "um";
  geometry.spacing = {shape.depth > 1 ? nifti_step(z) : 1, nifti_step(y), nifti_step(x)};
  if (geometry.unit.empty() && geometry.spacing == std::array{1.0, 1.0, 1.0}) {
    geometry.spacing.reset();
  }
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
    if (stored.affine == geometry.affine && stored.spacing == geometry.spacing &&
        stored.unit == geometry.unit) {
      return *geometry.nifti;
    }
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
  }
  if (geometry.frame_interval) {
    forms.pixdim[4] = *geometry.frame_interval;
    forms.units |= NIFTI_UNITS_SEC;
  }
  return forms;
}

}  // namespace isopleth
