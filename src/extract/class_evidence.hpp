#pragma once

#include <vector>

#include "grid/grid.hpp"

namespace isopleth {

/// What the classes of the parts' pixels say about which parts are the object.
class ClassEvidence {
 public:
  /// `classes` has the size of `parts`, or half of it.
  ClassEvidence(const Grid<std::uint32_t>& parts, const Grid<std::uint16_t>& classes);

  /// Takes the histograms of object and background from each part's chance to be the object.
  void estimate(std::span<const float> chances);

  /// Adds, for each pixel of each part, `weight` times the log ratio of its class in the two.
  void add_to(std::span<float> totals, float weight) const;

  /// From 0 if the two histograms are alike, to 1 if they share no class.
  float separation() const;

  /// The same measure between the parts that only the wider of two choices has, and those in
  /// neither.
  float foreignness(std::span<const float> wider, std::span<const float> narrower) const;

 private:
  struct Count {
    std::uint32_t part;
    std::uint32_t label;
    float pixels;
  };
  std::vector<Count> counts_;
  std::vector<float> object_;
  std::vector<float> background_;
};

}  // namespace isopleth
