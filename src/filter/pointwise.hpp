#pragma once

// Filters whose pixels each depend on one pixel of their input.

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "image/tile.hpp"

namespace isopleth {

/// Writes a new pixel for each pixel of a tile. Those that are left out may hold anything.
using PixelFunction = std::function<void(const Tile& tile, void* out)>;

/// A filter whose pixels, of `channels` values of `type`, each depend on one pixel of `input`.
SourcePtr map_pixels(SourcePtr input, PixelType type, int channels, PixelFunction function);

/// The listed channels, in that order; one may be listed several times.
SourcePtr pick_channels(const SourcePtr& input, const std::vector<int>& channels);

/// The luma of three channels, or the mean of any other number, in the input's type.
/// Integers are rounded half up, and floats too if `round_floats`.
SourcePtr to_gray(const SourcePtr& input, bool round_floats);

/// Values less a whole `offset`, as doubles; exact for 64-bit integers near it.
SourcePtr subtract_offset(const SourcePtr& input, double offset);

/// The same pixels, of which those with a value outside these bounds are left out.
SourcePtr keep_range(const SourcePtr& input, double lowest, double highest);

/// (value - mean) / deviation, with one of each for a channel, as floats that keep the digits.
SourcePtr to_z_scores(const SourcePtr& input, const std::vector<double>& means,
                      const std::vector<double>& deviations);

/// Each pixel over its Euclidean length, as float32. One that is all 0 stays so.
SourcePtr to_unit_length(const SourcePtr& input);

/// (value - offset) / step as uint8, rounded half up and clipped.
SourcePtr to_levels(const SourcePtr& input, double offset, double step);

/// The straight pieces through the ascending points (from[i], to[i]), continued past both ends.
double follow_pieces(double value, std::span<const double> from, std::span<const double> to);

/// `follow_pieces` on every value, as doubles.
SourcePtr map_pieces(const SourcePtr& input, const std::vector<double>& from,
                     const std::vector<double>& to);

/// Three sRGB channels, in which `white` is the full value, as CIE Lab (D65) in float32.
SourcePtr to_lab(const SourcePtr& input, double white);

/// The way back for one color, not clipped.
std::array<double, 3> lab_to_rgb(const std::array<double, 3>& lab, double white);

}  // namespace isopleth
