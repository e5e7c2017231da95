#pragma once

#include <span>
#include <vector>

#include "image/tile.hpp"

namespace isopleth {

/// Values less a whole `offset`, as doubles; exact for 64-bit integers near it.
SourcePtr subtract_offset(const SourcePtr& input, double offset);

/// (value - offset) / step as uint8, rounded half up and clipped.
SourcePtr to_levels(const SourcePtr& input, double offset, double step);

/// The straight pieces through the ascending points (from[i], to[i]), continued past both ends.
double follow_pieces(double value, std::span<const double> from, std::span<const double> to);

/// `follow_pieces` on every value, as doubles.
SourcePtr map_pieces(const SourcePtr& input, const std::vector<double>& from,
                     const std::vector<double>& to);

}  // namespace isopleth
