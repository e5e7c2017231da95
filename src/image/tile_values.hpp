#pragma once

// Kernels on a tile's values: conversion, ranges, and which pixels count.

#include <optional>
#include <vector>

#include "image/tile.hpp"

namespace isopleth {

/// `count` values of the tile from value `first` on, as doubles: in `buffer`, or in the tile
/// itself if it holds doubles.
const double* as_doubles(const Tile& tile, std::size_t first, std::size_t count, double* buffer);

/// `count` pixels of the tile from pixel `first` on, less `origin` (a value for each channel), as
/// one plane of floats for each channel. Planes start `plane_size` apart. A float must hold the
/// origin exactly, unless the values are wider than floats.
void as_float_planes(const Tile& tile, std::size_t first, std::size_t count, const double* origin,
                     float* planes, std::size_t plane_size);

struct ValueRange {
  double lowest = 0;
  double highest = 0;
};

/// For each channel of a tile that has pixels, none of them left out.
std::vector<ValueRange> channel_ranges(const Tile& tile);

/// The tile's `valid` bytes, with NaN, infinity and `nodata` left out too. Null if all count.
const std::uint8_t* find_valid(const Tile& tile, std::optional<double> nodata, Scratch& scratch);

/// The pixels of `tile` that count, as one row.
Tile valid_pixels(const Tile& tile, Scratch& scratch);

/// Sets the items of the pixels that are left out to 0. `valid` may be null.
void clear_left_out(const std::uint8_t* valid, std::size_t pixels, void* items,
                    std::size_t item_size);

}  // namespace isopleth
