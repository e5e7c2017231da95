#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace isopleth {

/// A raster's place on the Earth, as GeoTIFF's tags hold it. A tag that is absent is empty.
struct Georeference {
  std::vector<double> pixel_scale;
  std::vector<double> tie_points;
  std::vector<double> transformation;
  /// The coordinate reference system: a directory of keys, and the values that they point to.
  std::vector<std::uint16_t> keys;
  std::vector<double> key_numbers;
  std::string key_text;
  /// The rational polynomial camera model of a satellite scene that is not rectified.
  std::vector<double> camera_model;

  bool operator==(const Georeference&) const = default;
};

/// How large a map's pixels are on the ground, at the nodes of a square lattice. Between the nodes
/// their sizes change linearly.
struct GroundSizes {
  /// In square meters, and in meters along a row.
  struct Node {
    double area = 0;
    double width = 0;
  };
  /// The nodes in each row and column. The first lies on the center of the first pixel.
  int side = 0;
  /// The nodes for each pixel, along (y, x).
  std::array<double, 2> density{};
  std::vector<Node> nodes = {};
};

/// The first three rows of the matrix that takes a voxel's (x, y, z, 1) to its center in the world.
using Affine = std::array<std::array<double, 4>, 3>;

/// The two transforms of a NIfTI header, which may differ, as the file has them.
struct NiftiForms {
  int qform_code = 0;
  int sform_code = 0;
  std::array<double, 3> quaternion{};
  std::array<double, 3> offset{};
  /// The handedness of the qform, then the steps along x, y, z and time.
  std::array<double, 5> pixdim{1, 1, 1, 1, 1};
  Affine sform{};
  int units = 0;
  double time_offset = 0;
  /// The number of axes, which may end with some of length 1; 0 if the voxels are vectors.
  int axes = 0;
};

/// Where an image lies in the world. It passes unchanged from an input to its labels.
struct Geometry {
  /// The size of a pixel along (z, y, x); z is 1 for a 2-D image.
  std::optional<std::array<double, 3>> spacing;
  /// The unit of `spacing`, such as "mm"; empty when unknown.
  std::string unit;
  std::optional<Georeference> georeference = {};
  /// The file gives no distance between its slices, so the z of `spacing` is a pixel's width.
  bool z_spacing_guessed = false;
  /// The place in a scanner, in `unit`, with axes to the patient's right, front and head (RAS).
  std::optional<Affine> affine = {};
  /// For slices that are not evenly spaced, the z to give `affine` for each one; it rises from 0.
  std::vector<double> slice_positions = {};
  /// The seconds between time points.
  std::optional<double> frame_interval = {};
  /// A NIfTI output repeats these for as long as they agree with `spacing` and `affine`.
  std::optional<NiftiForms> nifti = {};
  /// The anatomical space in which a NRRD file gave `affine`, for a NRRD output to use too.
  std::string nrrd_space = {};
  /// It is a whole slide, so a TIFF output is a tiled pyramid, as slide viewers need.
  bool is_slide = false;
  /// For a map that is not true to scale, such as one in degrees. `spacing` is that at its center.
  std::optional<GroundSizes> ground = {};
};

}  // namespace isopleth
