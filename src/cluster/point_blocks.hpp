#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cluster/clustering.hpp"
#include "summary/points.hpp"

namespace isopleth {

/// Sums are taken block by block, so their order is the same at any vector width or thread count.
constexpr std::size_t points_per_block = 32;

/// Each point's nearest center. The lists of points are padded to whole blocks.
struct Assignment {
  std::vector<std::int32_t> labels;
  std::vector<std::int32_t> previous_labels;
  std::vector<double> squared_distances;
  /// For each block, a bit for each point whose label differs from its previous one.
  std::vector<std::uint32_t> moved;
  /// For each block, the sum of weights times squared distances.
  std::vector<double> block_errors;

  double error() const;
};

/// Points laid out for SIMD: block by block, and channel by channel within a block.
/// The points and the effort must outlive it.
class PointBlocks {
 public:
  PointBlocks(const Points& points, Effort& effort);

  const Points& points() const { return points_; }
  Effort& effort() const { return effort_; }
  std::size_t size() const { return weights_.size() / points_per_block; }
  const double* values(std::size_t block) const {
    return &values_[block * points_per_block * points_.channels];
  }
  /// The padding of the last block repeats the last point with weight 0.
  const double* weights(std::size_t block) const { return &weights_[block * points_per_block]; }

  /// A block's points lie within `radius` of `middle`. Where neighbors in the list are alike, that
  /// rules most centers out for the whole block.
  std::span<const double> middle(std::size_t block) const { return balls_[block]; }
  double radius(std::size_t block) const { return balls_.weights[block]; }

  /// Ties go to the first center. The labels that `assignment` had become its previous ones.
  void assign(const Points& centers, Assignment& assignment) const;

  /// Updates the distances and errors of `assignment`, but not its labels, for one more center.
  void approach(std::span<const double> center, Assignment& assignment) const;

  /// The distance (not squared) of each point from `center`, padded to whole blocks.
  void measure(std::span<const double> center, std::vector<double>& distances) const;

 private:
  /// False if there are too few blocks or centers to gain by it.
  bool enclose_blocks(std::size_t centers) const;

  const Points& points_;
  Effort& effort_;
  std::vector<double> values_;
  std::vector<double> weights_;
  /// Made on first use.
  mutable Points balls_;
};

}  // namespace isopleth
