#pragma once

#include <mutex>
#include <vector>

#include "image/tile.hpp"
#include "isopleth/sizes.hpp"

namespace isopleth {

/// Adds up the areas of classes on a map whose pixels vary in size. The sums are integers, so
/// neither the order nor the cut of the tiles changes them.
class GroundAreas {
 public:
  GroundAreas(GroundSizes ground, std::size_t classes);

  /// From any thread.
  void add(const Tile& labels);
  ClassSizes sizes(std::int64_t frames) const;

 private:
  GroundSizes ground_;
  /// In square meters.
  double quantum_;
  std::mutex mutex_;
  /// For label 0 too.
  std::vector<std::int64_t> sums_;
};

}  // namespace isopleth
