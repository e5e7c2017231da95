#include "grid/watershed.hpp"

#include <fmt/format.h>

#include <limits>

#include "grid/components.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

// Flooding with one first-in, first-out queue for each level, on a grid with a wall around it.
class Flood {
 public:
  static constexpr std::uint32_t wall = std::numeric_limits<std::uint32_t>::max();

  Flood(const Grid<float>& heights, const Mask& mask, int levels)
      : shape_(heights.shape()), margin_z_(shape_.depth > 1 ? 1 : 0), starts_(levels + 1) {
    const Shape padded{.depth = shape_.depth + 2 * margin_z_,
                       .height = shape_.height + 2,
                       .width = shape_.width + 2};
    if (padded.pixels() >= wall)
      throw Error(fmt::format("{} pixels are too many to split; crop the image", heights.size()));
    labels_ = Grid<std::uint32_t>(padded, wall);
    levels_ = Grid<std::uint16_t>(padded, 0);
    round_heights(heights, mask);
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    ends_ = starts_;
    queue_ = Grid<std::uint32_t>({.height = 1, .width = starts_.back() + std::int64_t{1}});
  }

  // Calls `visit(index in the image, place in the padded grid)` for each pixel.
  template <class Visit>
  void for_pixels(Visit visit) const {
    const std::int64_t width = shape_.width;
    for (std::int64_t row = 0; row < shape_.depth * shape_.height; ++row) {
      const auto first = static_cast<std::uint32_t>(
          &labels_.at(row / shape_.height + margin_z_, row % shape_.height + 1, 1) -
          labels_.data());
      for (std::uint32_t x = 0; x < width; ++x) visit(row * width + x, first + x);
    }
  }

  int level_count() const { return static_cast<int>(starts_.size()) - 1; }
  double levels_per_unit() const { return scale_; }
  std::uint32_t label(std::uint32_t place) const { return labels_[place]; }

  void seed(std::uint32_t place, std::uint32_t label) {
    labels_[place] = label;
    queue_[ends_[levels_[place]]++] = place;
  }

  // Each pixel inside, by level and then in reading order; and where each level's pixels end.
  std::pair<Grid<std::uint32_t>, std::vector<std::uint32_t>> sorted_places() const {
    std::pair sorted(Grid<std::uint32_t>(queue_.shape()), starts_);
    for_pixels([&](std::size_t, std::uint32_t place) {
      if (labels_[place] != wall) sorted.first[sorted.second[levels_[place]]++] = place;
    });
    return sorted;
  }

  // Spreads from the pixels that wait at `level`, and calls `meet(label, label)` where two basins
  // touch under water.
  template <class Meet>
  void drain(int level, Meet meet) {
    const auto row = static_cast<std::uint32_t>(labels_.width());
    const auto slice = static_cast<std::uint32_t>(labels_.height()) * row;
    while (starts_[level] < ends_[level] || !below_.empty()) {
      if (starts_[level] == ends_[level]) std::swap(below_, spilling_);
      const auto spread = [&](std::uint32_t place) {
        const std::uint32_t own = labels_[place];
        const auto reach = [&](std::uint32_t next) {
          const std::uint32_t other = labels_[next];
          if (other == own) return;
          if (other != 0) {
            if (other != wall && levels_[next] <= level) meet(own, other);
          } else if (levels_[next] >= level) {
            seed(next, own);
          } else {
            labels_[next] = own;
            below_.push_back(next);
          }
        };
        for (const std::uint32_t next : {place - row, place - 1, place + 1, place + row})
          reach(next);
        if (margin_z_ == 0) return;
        reach(place - slice);
        reach(place + slice);
      };
      for (const std::uint32_t place : spilling_) spread(place);
      spilling_.clear();
      while (starts_[level] < ends_[level]) spread(queue_[starts_[level]++]);
    }
  }

 private:
  void round_heights(const Grid<float>& heights, const Mask& mask) {
    const auto inside = [bytes = mask.data()](std::size_t i) { return !bytes || bytes[i] != 0; };
    float lowest = std::numeric_limits<float>::max();
    float highest = -lowest;
    for (std::size_t i = 0, count = heights.size(); i < count; ++i) {
      if (!inside(i)) continue;
      lowest = std::min(lowest, heights[i]);
      highest = std::max(highest, heights[i]);
    }
    if (highest > lowest) scale_ = (level_count() - 1) / (double{highest} - lowest);
    for_pixels([&](std::size_t i, std::uint32_t place) {
      if (!inside(i)) return;
      labels_[place] = 0;
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative
      levels_[place] = static_cast<std::uint16_t>((double{heights[i]} - lowest) * scale_ + 0.5);
      ++starts_[levels_[place] + 1];
    });
  }

  Shape shape_;
  std::int64_t margin_z_;
  double scale_ = 1;
  Grid<std::uint32_t> labels_;
  Grid<std::uint16_t> levels_;
  // The pixels that wait at a level lie in `queue_` from its start to its end.
  Grid<std::uint32_t> queue_;
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> ends_;
  // Pixels under the water line, in valleys that have no seed.
  std::vector<std::uint32_t> below_;
  std::vector<std::uint32_t> spilling_;
};

}  // namespace

void watershed_from_seeds(const Grid<float>& heights, Grid<std::uint32_t>& labels, const Mask& mask,
                          int levels) {
  Flood flood(heights, mask, levels);
  flood.for_pixels([&](std::size_t i, std::uint32_t place) {
    if (labels[i] != 0 && flood.label(place) == 0) flood.seed(place, labels[i]);
  });
  for (int level = 0; level < levels; ++level)
    flood.drain(level, [](std::uint32_t, std::uint32_t) {});
  flood.for_pixels([&](std::size_t i, std::uint32_t place) {
    labels[i] = flood.label(place) == Flood::wall ? 0 : flood.label(place);
  });
}

Parts watershed(const Grid<float>& heights, double least_depth, const Mask& mask, int levels) {
  Flood flood(heights, mask, levels);
  const auto [places, ends] = flood.sorted_places();
  const double least_levels = least_depth * flood.levels_per_unit();
  // Basins are numbered as they appear, so a set's root is its deepest one.
  DisjointSets basins(1);
  std::vector<int> bottoms(1);
  std::uint32_t next = 0;
  for (int level = 0; level < levels; ++level) {
    const auto meet = [&](std::uint32_t a, std::uint32_t b) {
      if (least_depth > 0 &&
          level - bottoms[std::max(basins.root(a), basins.root(b))] < least_levels)
        basins.join(a, b);
    };
    flood.drain(level, meet);
    for (; next < ends[level]; ++next) {
      if (flood.label(places[next]) != 0) continue;
      bottoms.push_back(level);
      flood.seed(places[next], basins.add());
      flood.drain(level, meet);
    }
  }
  const DisjointSets::Numbering numbers = std::move(basins).number();
  Parts parts{Grid<std::uint32_t>(heights.shape()), numbers.sets - 1};
  flood.for_pixels([&](std::size_t i, std::uint32_t place) {
    const std::uint32_t label = flood.label(place);
    parts.labels[i] = label == Flood::wall ? 0 : numbers.of_member[label];
  });
  return parts;
}

}  // namespace isopleth
