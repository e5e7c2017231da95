#pragma once

#include <map>
#include <vector>

#include "estimate/lattice.hpp"
#include "grid/grid.hpp"

namespace isopleth {

/// The standard deviation of white noise inside the mask, from the diagonal differences of a
/// sample of 2x2 blocks. Edges in up to a fifth of the blocks hardly move it.
double estimate_noise(const Grid<float>& grid, const Mask& mask = {});

/// The noise of a frame.
struct Noise {
  /// Its standard deviation in each channel; empty for a clean frame.
  std::vector<double> sigmas;
  /// How far apart pixels must be for their noise to differ: above 1 in an enlarged image.
  std::int64_t lag = 1;
  /// Its share of the frame's variance, from 0 to 1.
  double share = 0;
  /// (value - origin) / unit is a float whose differences and their squares are safe.
  std::vector<double> origins;
  double unit = 1;
  /// Of the window whose majority clears speckle from the labels; 0 for none.
  int vote_radius = 0;

  bool clean() const { return sigmas.empty(); }
};

/// The noise of a frame that need not be in memory, and the size of its grain, from the diagonal
/// differences of squares of several sizes.
class NoiseGauge {
 public:
  explicit NoiseGauge(const Shape& shape);

  /// What the sample must hold around each node.
  const std::vector<Position>& offsets() const { return offsets_; }
  Noise measure(const LatticeSample& sample) const;

 private:
  void add_square(std::int64_t side);
  /// In units of `deviation`.
  double noise_at(const LatticeSample& sample, std::size_t channel, std::int64_t lag,
                  double deviation) const;

  std::vector<std::int64_t> lags_;
  std::vector<Position> offsets_{{}};
  /// For each side, the first of its three offsets.
  std::map<std::int64_t, std::size_t> squares_;
};

}  // namespace isopleth
