#pragma once

#include <span>
#include <vector>

#include "segment/tissue/content.hpp"
#include "segment/tissue/stencil.hpp"

namespace isopleth {

/// A small patch without an edge, which is likely to hold one class.
struct Probe {
  /// From -1 to 1 across the box of the content.
  PerAxis place{};
  /// Near black, where noise is lower and a gain hardly shows. Such probes are judged apart.
  bool dark = false;
};

/// What a field is estimated from.
struct Probes {
  Box box;
  /// In random order.
  std::vector<Probe> all;
  /// For each channel, the mean of each probe.
  std::vector<std::vector<double>> values;
  /// For each channel, nearly the lowest value of the content, and how far above it the others go.
  std::vector<double> lows;
  std::vector<double> spreads;
};

/// The flattest patches in each part of the content.
Probes take_probes(const Planes& planes, const Content& content, std::span<const Neighbor> stencil);

/// The index of the cell around `place` on a grid of `cells` along each axis, shifted by a share
/// of a cell. It is below (cells + 1)³.
std::size_t cell_around(const PerAxis& place, int cells, double shift);

}  // namespace isopleth
