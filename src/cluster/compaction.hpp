#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "summary/points.hpp"

namespace isopleth {

/// Fewer points that stand for many: the part with the greatest squared error is cut in two at the
/// mean of its widest channel, again and again. The points must be on a safe scale and outlive it.
class Compaction {
 public:
  explicit Compaction(const Points& points);

  /// Cuts on until there are `count` parts or none can be cut, and gives their means and weights.
  /// `count` must not fall from one call to the next.
  Points refine_to(std::size_t count);

  /// The parts' means, or all points, in an order in which neighbors are alike.
  Points parts_in_order() const;
  Points points_in_order() const;

  std::vector<std::uint32_t> part_of_each_point() const;

  /// The index of the point that is nearest to the mean of a part.
  std::size_t most_central(std::size_t part) const;

 private:
  struct Part {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    /// The squared error when the sums were last taken over points; rounding is relative to it.
    double summed_error = 0;
  };

  std::span<double> errors_of(std::size_t part);
  void add_up(std::size_t part);
  bool take_away(std::size_t part, std::size_t removed);
  void queue(std::size_t part);
  void cut(std::size_t part);

  const Points& points_;
  /// Point indices; each part is a range of them.
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> spare_;
  std::vector<Part> parts_;
  Points means_;
  /// Each part's squared error in each channel.
  std::vector<double> errors_;
  /// The squared error and index of each part that can be cut.
  std::vector<std::pair<double, std::uint32_t>> heap_;
};

}  // namespace isopleth
