#pragma once

// A meter takes the pieces of one object from the top down. Its `finish` writes the object's cells
// of the table, returns the next cell, and leaves it ready for another object.

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "grid/moments.hpp"
#include "measure/bands.hpp"

namespace isopleth {

/// What the shapes of all objects are measured with.
struct ShapeSettings {
  ShapeSettings(const Shape& shape, const Geometry& geometry);
  std::vector<std::string> columns() const;

  bool volume;
  PerAxis spacing;
  std::vector<double> pixel_sizes;
  /// The length of perimeter that one entry of a line of each direction stands for.
  std::array<double, 5> crofton_weights{};
  /// From a pixel's place to the map's or the scanner's coordinates, which have these names.
  Affine placement{};
  std::vector<std::string> coordinates;
  std::vector<double> slice_positions;
  /// If set, each object is measured with the spacing at its centroid.
  std::optional<GroundSizes> ground;
};

class ShapeMeter {
 public:
  struct Point {
    std::int64_t y;
    std::int64_t x;
  };

  explicit ShapeMeter(const ShapeSettings& settings) : settings_(settings) {}
  void add(const Piece& piece);
  double* finish(double* out);

 private:
  struct Sums {
    /// Of coordinates counted from `origin`, the object's first pixel.
    Moments moments;
    std::array<std::int32_t, 3> origin{};
    /// The box, from `low` up to `high`.
    std::array<std::int32_t, 3> low{};
    std::array<std::int32_t, 3> high{};
    double boundary = 0;
    /// Of the pixels' sizes where they vary, and of their slices' positions.
    double size = 0;
    double slice_position = 0;
    /// For each direction of `crofton_weights`, how often a step stays inside.
    std::array<std::int64_t, 5> inner_steps{};
  };

  void count_inner_steps(const Piece& piece);
  void close_slice();
  double crofton_perimeter(const std::array<double, 5>& weights) const;
  double* write_outline(const PerAxis& spacing, double perimeter, double* out);
  double largest_span_in_volume(const PerAxis& center);

  const ShapeSettings& settings_;
  Sums sums_;
  /// The convex hull of the pixels' centers in the last slice: its left side, and its right side
  /// with x negated. `corners_` has those of the slices before.
  std::array<std::vector<Point>, 2> sides_;
  std::vector<PerAxis> corners_;
  std::array<std::vector<Point>, 2> grown_sides_;
  std::vector<Point> hull_;
};

/// Optical density, from an image's values.
class Absorbance {
 public:
  Absorbance(PixelType type, double white);
  double of(double value) const;

 private:
  double white_;
  std::vector<double> table_;
};

/// The values of one channel.
class IntensityMeter {
 public:
  static constexpr std::array<const char*, 6> kinds{"mean", "std", "min", "max", "median", "sum"};

  /// `absorbance` may be null.
  IntensityMeter(int channel, const Absorbance* absorbance)
      : channel_(channel), absorbance_(absorbance) {}
  void add(std::span<const PlacedRun> runs, const Tile& pixels);
  /// For an object whose pixels all count, and have one value.
  void add_flat(std::span<const PlacedRun> runs, const Tile& pixels);
  std::int64_t count() const { return sums_.count; }
  double mean_absorbance() const { return sums_.absorbance / static_cast<double>(sums_.count); }
  double* finish(double* out);

 private:
  struct Sums {
    std::int64_t count = 0;
    /// The first value. The sums are of differences from it, which keeps their digits.
    double origin = 0;
    double sum = 0;
    double squares = 0;
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
    double absorbance = 0;
  };

  template <class T>
  void add_typed(std::span<const PlacedRun> runs, const Tile& pixels);
  void count_levels();
  void thin_values();
  double median();

  int channel_;
  const Absorbance* absorbance_;
  Sums sums_;
  /// For the median: the first `held_` values. A large object moves those of a small integer type
  /// to `level_counts_`. Of another type it keeps every `stride_`-th, in the first `thinned_`.
  std::vector<double> values_;
  std::size_t held_ = 0;
  std::vector<std::int64_t> level_counts_;
  int lowest_level_ = 0;
  std::size_t thinned_ = 0;
  std::int64_t stride_ = 1;
};

/// The gray-level co-occurrences of one channel, as the Image Biomarker Standardisation Initiative
/// defines them: at a distance of one pixel, with all directions merged into one matrix.
class TextureMeter {
 public:
  static std::span<const char* const> kinds();

  TextureMeter(int channel, bool whole_numbers)
      : channel_(channel), whole_numbers_(whole_numbers) {}
  /// `lowest` and `highest` are the whole object's values.
  void add(const Piece& piece, const Tile& pixels, double lowest, double highest);
  double* finish(double* out);

 private:
  static constexpr int most_levels = 32;

  void find_levels(const Piece& piece, const Tile& pixels, double lowest, double highest);

  int channel_;
  bool whole_numbers_;
  int level_count_ = 0;
  /// Levels count from 1, and 0 is a pixel that has no value.
  std::array<std::array<std::int64_t, most_levels + 1>, most_levels + 1> pairs_{};
  /// Of the piece at hand, and where each run's start.
  std::vector<std::uint8_t> levels_;
  std::vector<std::size_t> starts_;
};

}  // namespace isopleth
