#pragma once

#include <optional>

#include "io/parts.hpp"

// Maps of one area whose pixel sizes are whole multiples of each other, as Sentinel-2's bands are.

namespace isopleth {

struct PlacedGrid {
  Shape shape;
  Geometry geometry;
};

/// True if each pixel of `coarse` is a block of several of `fine`. Those at the far edges may
/// reach beyond it.
bool is_nested(const PlacedGrid& fine, const PlacedGrid& coarse);

/// Reads a coarser image on the `target` grid, by repeating its pixels. Null unless they nest.
ReadBox enlarging(ReadBox read, const PlacedGrid& own, const PlacedGrid& target);
/// The same for a mask of bytes, which may also be finer: it then keeps the pixels that it keeps
/// whole.
ReadBox fitting_mask(ReadBox read, const PlacedGrid& own, const PlacedGrid& target);

/// An image in memory on the `target` grid, by one of those two. None unless they nest.
std::optional<Image> on_nested_grid(const Image& image, const PlacedGrid& target,
                                    decltype(&enlarging) resampling);

}  // namespace isopleth
