#pragma once

// What lies around and behind the things in an image.

#include <functional>
#include <span>

#include "estimate/lattice.hpp"
#include "grid/surface.hpp"

namespace isopleth {

/// Shares of the padding's value. With 0, it must be exact.
struct PaddingTolerance {
  /// All of it is this near to its value, blurred rim and all.
  float all = 0;
  /// Most of it is this near.
  float most = 0;
};

/// Clears in `inside` the constant that turning, registering or an aperture leaves around a
/// picture. That has the value of a corner, and lies only at the ends of rows, whereas a plain
/// background also shows between the objects.
void leave_out_padding(std::span<const Grid<float>> channels, Mask& inside,
                       const PaddingTolerance& tolerance = {});

/// The same constant for an image that is not in memory, such as the zeros outside a head; empty if
/// there is none. The sample's first 8 offsets after the node must surround it.
std::vector<double> find_padding(const LatticeSample& sample);

/// Marks those pixels of a reduced channel that show the background, given its last estimate.
using FindBackground =
    std::function<Mask(const Grid<float>& values, const Surface& last, const Mask& inside)>;

/// A smooth surface through the background of each channel. It alternates between fitting the
/// channel `guide` and finding its background anew.
std::vector<Surface> fit_background(std::span<const Grid<float>> channels, std::size_t guide,
                                    const Mask& inside, const FindBackground& find);

}  // namespace isopleth
