#pragma once

#include "estimate/lattice.hpp"
#include "grid/grid.hpp"

namespace isopleth {

/// Small neighborhoods of a frame, in random order.
struct Patches {
  /// From -1 to 1 along the axes of a `Pose`.
  std::vector<PerAxis> places;
  /// 1 near black, where noise is lower and a gain hardly shows. Such patches are judged apart.
  std::vector<std::uint8_t> dark;
  /// By channel and patch.
  std::vector<std::vector<double>> means;

  std::size_t size() const { return places.size(); }
};

/// The order and direction of axes in which all flips and transposes of a frame look the same.
struct Pose {
  /// Around the pixels that count.
  Box box;
  /// For each axis of the pose: which of (z, y, x) it is, 1 or -1, and the length of the box.
  std::array<int, 3> axes{0, 1, 2};
  std::array<int, 3> signs{1, 1, 1};
  Position lengths{};

  bool is_volume() const { return lengths[0] > 1; }
};

/// What a field is estimated from.
struct PatchSample {
  Pose pose;
  std::vector<Spread> spreads;
  /// Some thousands of any kind.
  Patches mixed;
  /// The flattest in each part of the frame, which are likely to hold one class.
  Patches flat;
};

/// A patch of the offsets around each node, of which there must be one.
PatchSample take_patches(const LatticeSample& sample);

/// Two patches, both dark or neither.
struct PatchPair {
  std::uint32_t a;
  std::uint32_t b;
};

/// Random pairs within the cells of a grid with `cells` along each axis.
std::vector<PatchPair> pair_patches(const Patches& patches, int cells);

}  // namespace isopleth
