#pragma once

#include "grid/grid.hpp"
#include "grid/runs.hpp"

namespace isopleth {

/// Which pixels touch: those that share a side (4 in 2-D, 6 in 3-D), or any corner too (8, 26).
enum class Connectivity { sides, corners };

/// Gives each connected set of runs with one label a label of its own, in reading order.
void connect_runs(Runs& runs, Connectivity connectivity, const Execution& execution = {});

/// The connected parts of a mask, numbered in reading order.
Parts label_components(const Mask& mask, Connectivity connectivity,
                       const Execution& execution = {});
/// The connected parts of each label above 0, numbered in reading order.
Parts label_components(const Grid<std::uint32_t>& labels, Connectivity connectivity,
                       const Execution& execution = {});

/// The parts outside the mask, connected by their sides, that reach no edge of the image.
Runs find_holes(const Mask& mask, const Execution& execution = {});

/// Sets the pixels of the runs to 1.
void add_runs(const Runs& runs, Mask& mask);

/// Sets to 1 the holes of at most `largest` pixels.
void fill_holes(Mask& mask, std::int64_t largest = INT64_MAX, const Execution& execution = {});

}  // namespace isopleth
