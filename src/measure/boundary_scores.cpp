// Distances between the surfaces of each class, as MONAI defines them: a surface is the pixels that
// have a side on anything else, and the 95th percentile is taken in each direction.
//
// A distance transform would cost the whole image for each class. Here surfaces are patches of 64
// bits in a k-d tree, and only the distances that can be among the largest 5% are found exactly.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "image/pixel_type.hpp"
#include "measure/scoring.hpp"

namespace isopleth {
namespace {

constexpr int patch_pixels = 64;
using Place = std::array<std::int32_t, 3>;

/// The surface pixels of one class in a block of 8 x 8, or 4 x 4 x 4, in reading order.
struct SurfacePatch {
  std::uint64_t bits;
  Extent extent;
  std::uint32_t owner;
};

struct PatchGrid {
  PatchGrid(const Shape& shape, const PerAxis& spacing)
      : sides(shape.depth > 1 ? Place{4, 4, 4} : Place{1, 8, 8}) {
    // In units of the finest step, so that floats are exact for square pixels.
    const auto steps = std::span(spacing).subspan(shape.depth > 1 ? 0 : 1);
    unit = std::ranges::min(steps);
    coarsest_step = std::ranges::max(steps);
    for (int axis = 0; axis < 3; ++axis) step[axis] = static_cast<float>(spacing[axis] / unit);
    for (int bit = 0; bit < patch_pixels; ++bit) {
      places[bit] = {bit / (sides[1] * sides[2]), bit / sides[2] % sides[1], bit % sides[2]};
      for (int axis = 0; axis < 3; ++axis) planes[axis][places[bit][axis]] |= 1ULL << bit;
    }
  }

  Extent extent_of(std::uint64_t bits, const Place& origin) const {
    Extent extent;
    for (int axis = 0; axis < 3; ++axis) {
      unsigned used = 0;
      for (int i = 0; i < sides[axis]; ++i) used |= ((bits & planes[axis][i]) != 0 ? 1U : 0U) << i;
      extent.low[axis] = origin[axis] + std::countr_zero(used);
      extent.high[axis] = origin[axis] + static_cast<int>(std::bit_width(used));
    }
    return extent;
  }

  /// Calls `visit(z, y, x)` with the place of each pixel, in steps from `base`.
  template <class Visit>
  void for_pixels(const SurfacePatch& patch, const Place& base, Visit visit) const {
    Place origin;
    for (int axis = 0; axis < 3; ++axis)
      origin[axis] = (patch.extent.low[axis] & -sides[axis]) - base[axis];
    for (std::uint64_t bits = patch.bits; bits != 0; bits &= bits - 1) {
      const Place& place = places[std::countr_zero(bits)];
      visit(length(0, origin[0] + place[0]), length(1, origin[1] + place[1]),
            length(2, origin[2] + place[2]));
    }
  }

  float length(int axis, std::int32_t pixels) const {
    return static_cast<float>(pixels) * step[axis];
  }

  float squared_gap(const Extent& first, const Extent& second) const {
    float sum = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const float gap = length(axis, std::max({first.low[axis] - second.high[axis] + 1,
                                               second.low[axis] - first.high[axis] + 1, 0}));
      sum += gap * gap;
    }
    return sum;
  }

  Place sides;
  double unit;
  double coarsest_step;
  std::array<float, 3> step;
  std::array<Place, patch_pixels> places;
  std::array<std::array<std::uint64_t, 8>, 3> planes{};
};

// The class of each pixel of a row that is on a surface, and 0 for the others.
template <class T>
void keep_surface(const T* __restrict row, const Shape& shape, std::int64_t z, std::int64_t y,
                  T* __restrict surface) {
  const std::int64_t width = shape.width;
  const std::int64_t slice = shape.depth > 1 ? shape.height * width : 0;
  if (y == 0 || y + 1 == shape.height || (slice > 0 && (z == 0 || z + 1 == shape.depth))) {
    std::copy_n(row, width, surface);
    return;
  }
  surface[0] = row[0];
  for (std::int64_t x = 1; x < width - 1; ++x) {
    const T own = row[x];
    const T differences = (own ^ row[x - 1]) | (own ^ row[x + 1]) | (own ^ row[x - width]) |
                          (own ^ row[x + width]) | (own ^ row[x - slice]) | (own ^ row[x + slice]);
    surface[x] = differences != 0 ? own : 0;
  }
  surface[width - 1] = row[width - 1];
}

template <class T>
std::uint64_t bits_equal_to(T value, const std::array<T, patch_pixels>& block) {
  std::array<std::uint8_t, patch_pixels> equal;
  for (int i = 0; i < patch_pixels; ++i) equal[i] = block[i] == value ? 1 : 0;
  std::uint64_t bits = 0;
  int shift = 0;
  // The product gathers the low bits of a word's bytes in its highest byte.
  for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, 8>>(equal))
    bits |= (word * 0x0102040810204080 >> 56) << std::exchange(shift, shift + 8);
  return bits;
}

// The patches of the row of blocks that starts at `origin`.
template <int BlockWidth, class T>
void find_patches(const T* classes, const Shape& shape, const PatchGrid& grid, Place origin,
                  std::vector<SurfacePatch>& patches) {
  constexpr int lines = patch_pixels / BlockWidth;
  const std::int64_t stride = shape.width + BlockWidth;
  std::vector<T> surface(lines * stride);
  for (int line = 0; line < lines; ++line) {
    const std::int64_t z = origin[0] + line / grid.sides[1];
    const std::int64_t y = origin[1] + line % grid.sides[1];
    if (z >= shape.depth || y >= shape.height) continue;
    keep_surface(classes + (z * shape.height + y) * shape.width, shape, z, y,
                 &surface[line * stride]);
  }
  for (; origin[2] < shape.width; origin[2] += BlockWidth) {
    std::array<T, patch_pixels> block;
    for (int line = 0; line < lines; ++line) {
      std::memcpy(&block[line * BlockWidth], &surface[line * stride + origin[2]],
                  BlockWidth * sizeof(T));
    }
    for (std::uint64_t left = ~bits_equal_to(T{0}, block); left != 0;) {
      const T owner = block[std::countr_zero(left)];
      const std::uint64_t bits = bits_equal_to(owner, block);
      patches.push_back({bits, grid.extent_of(bits, origin), owner - 1U});
      left &= ~bits;
    }
  }
}

/// The surfaces of all classes in one frame.
class Surfaces {
 public:
  Surfaces(const Image& painted, std::int64_t frame, std::size_t classes, const PatchGrid& grid,
           const Execution& execution)
      : starts_(classes + 2) {
    const Shape& shape = painted.shape();
    const std::int64_t down = divide_up(shape.height, grid.sides[1]);
    std::vector<std::vector<SurfacePatch>> rows(divide_up(shape.depth, grid.sides[0]) * down);
    const auto find = [&]<class T>(std::int64_t row, T) {
      const T* values = painted.values<T>().data() + frame * (shape.pixels() / shape.frames);
      const Place origin{static_cast<std::int32_t>(row / down * grid.sides[0]),
                         static_cast<std::int32_t>(row % down * grid.sides[1]), 0};
      (shape.depth > 1 ? find_patches<4, T> : find_patches<8, T>)(values, shape, grid, origin,
                                                                  rows[row]);
    };
    for_ranges(std::ssize(rows), shape.width * patch_pixels / grid.sides[2], execution,
               [&](std::int64_t first, std::int64_t last) {
                 for (std::int64_t row = first; row < last; ++row)
                   visit_label_type(painted.type(), [&](auto type) { find(row, type); });
               });
    for (const auto& row : rows) {
      for (const SurfacePatch& patch : row) ++starts_[patch.owner + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    patches_.resize(starts_.back());
    for (auto& row : rows) {
      for (const SurfacePatch& patch : std::exchange(row, {}))
        patches_[starts_[patch.owner + 1]++] = patch;
    }
  }

  std::span<SurfacePatch> of(std::size_t index) {
    return {patches_.data() + starts_[index], patches_.data() + starts_[index + 1]};
  }

 private:
  std::vector<SurfacePatch> patches_;
  std::vector<std::size_t> starts_;
};

/// Of the distances from each pixel of one surface to another surface.
struct DirectedDistances {
  std::int64_t pixels = 0;
  std::int64_t beyond_tolerance = 0;
  double largest = 0;
  double percentile = 0;
};

class SurfaceSearch {
 public:
  // The margin keeps a distance that equals the tolerance from being rounded beyond it.
  SurfaceSearch(const PatchGrid& grid, double tolerance)
      : grid_(grid),
        tolerance_(static_cast<float>(tolerance * tolerance / (grid.unit * grid.unit) * 1.00001)) {}

  /// Reorders `to`.
  DirectedDistances measure(std::span<const SurfacePatch> from, std::span<SurfacePatch> to) {
    constexpr double percentile = 0.95;
    // Patches from all over come early, so that the floor soon nears its final height.
    constexpr std::size_t rounds = 16;
    constexpr std::size_t stretch = 32;
    targets_ = to;
    boxes_.resize(to.size());
    build_tree(0, to.size());

    DirectedDistances result;
    for (const SurfacePatch& patch : from) result.pixels += std::popcount(patch.bits);
    const double rank = percentile * static_cast<double>(result.pixels - 1);
    const std::size_t kept = result.pixels - static_cast<std::int64_t>(rank);
    floor_ = 0;
    largest_.clear();
    last_target_ = to.data();
    for (std::size_t round = 0; round < rounds; ++round) {
      for (std::size_t i = round * stretch; i < from.size(); i += rounds * stretch) {
        for (const SurfacePatch& patch : from.subspan(i, std::min(stretch, from.size() - i))) {
          for (const float square : search_from(patch)) {
            result.beyond_tolerance += square > tolerance_ ? 1 : 0;
            if (square > floor_) largest_.push_back(square);
          }
        }
        if (largest_.size() > kept + kept / 2) keep_largest(kept);
      }
    }
    keep_largest(kept);
    const auto distance = [&](double square) { return std::sqrt(square) * grid_.unit; };
    const double below = distance(floor_);
    if (kept > 1) largest_.pop_back();
    const auto [above, largest] = std::ranges::minmax(largest_);
    result.largest = distance(largest);
    result.percentile = below + (distance(above) - below) * (rank - std::floor(rank));
    return result;
  }

 private:
  // A node is a range of the patches, which its middle cuts in two. That is its box's place too.
  const Extent& box_of(std::size_t first, std::size_t last) const {
    return last - first == 1 ? targets_[first].extent : boxes_[(first + last) / 2];
  }

  void build_tree(std::size_t first, std::size_t last) {
    if (last - first == 1) return;
    const std::size_t middle = (first + last) / 2;
    const std::span patches = targets_.subspan(first, last - first);
    Extent box;
    for (const SurfacePatch& patch : patches) box.include(patch.extent);
    const int longest = std::ranges::max({0, 1, 2}, {}, [&](int axis) {
      return grid_.length(axis, box.high[axis] - box.low[axis]);
    });
    std::ranges::nth_element(patches, patches.begin() + std::ssize(patches) / 2, {},
                             [&](const SurfacePatch& patch) { return patch.extent.low[longest]; });
    boxes_[middle] = box;
    build_tree(first, middle);
    build_tree(middle, last);
  }

  void keep_largest(std::size_t count) {
    if (largest_.size() < count) largest_.resize(count);
    std::ranges::nth_element(largest_, largest_.begin() + static_cast<std::ptrdiff_t>(count) - 1,
                             std::greater());
    largest_.resize(count);
    floor_ = largest_.back();
  }

  // Squared distances, less those that are within both the floor and the tolerance. Others up to
  // the floor are only known to be so.
  std::span<const float> search_from(const SurfacePatch& patch) {
    source_ = patch.extent;
    open_ = 0;
    grid_.for_pixels(patch, source_.low, [&](float z, float y, float x) {
      z_[open_] = z;
      y_[open_] = y;
      x_[open_] = x;
      nearest_[open_++] = HUGE_VALF;
    });
    reach_ = HUGE_VALF;
    // What was near the patch before often brings all pixels below the floor.
    if (grid_.squared_gap(source_, last_target_->extent) < floor_) approach(*last_target_);
    descend(0, targets_.size());
    return {nearest_.data(), open_};
  }

  void descend(std::size_t first, std::size_t last) {
    if (last - first == 1) return approach(targets_[first]);
    const std::size_t middle = (first + last) / 2;
    const float before = grid_.squared_gap(source_, box_of(first, middle));
    const float after = grid_.squared_gap(source_, box_of(middle, last));
    if (after < before && after <= reach_) descend(middle, last);
    if (before <= reach_) descend(first, middle);
    if (after >= before && after <= reach_) descend(middle, last);
  }

  void approach(const SurfacePatch& target) {
    constexpr std::size_t lanes = 4;
    // Whole vectors; what lies beyond the open pixels is never read.
    const std::size_t count = (open_ + lanes - 1) / lanes * lanes;
    last_target_ = &target;
    grid_.for_pixels(target, source_.low, [&](float z, float y, float x) {
      for (std::size_t i = 0; i < count; ++i) {
        const float square =
            (z_[i] - z) * (z_[i] - z) + (y_[i] - y) * (y_[i] - y) + (x_[i] - x) * (x_[i] - x);
        nearest_[i] = square < nearest_[i] ? square : nearest_[i];
      }
    });
    const float settled = std::min(floor_, tolerance_);
    float farthest = 0;
    std::size_t open = 0;
    for (std::size_t i = 0; i < open_; ++i) {
      const float square = nearest_[i];
      for (auto* values : {&z_, &y_, &x_, &nearest_}) (*values)[open] = (*values)[i];
      open += square > settled ? 1 : 0;
      farthest = std::max(farthest, square);
    }
    open_ = open;
    reach_ = farthest > floor_ ? farthest : open > 0 ? tolerance_ : -1;
  }

  const PatchGrid& grid_;
  float tolerance_;
  std::span<SurfacePatch> targets_;
  std::vector<Extent> boxes_;
  const SurfacePatch* last_target_ = nullptr;
  /// The squares above `floor_`, which the percentile's is known to reach.
  std::vector<float> largest_;
  float floor_ = 0;

  /// The patch at hand, and the `open_` pixels of it that look on, for squares up to `reach_`.
  Extent source_;
  std::size_t open_ = 0;
  float reach_ = 0;
  std::array<float, patch_pixels> z_{};
  std::array<float, patch_pixels> y_{};
  std::array<float, patch_pixels> x_{};
  std::array<float, patch_pixels> nearest_{};
};

struct BoundarySums {
  void add(const DirectedDistances& there, const DirectedDistances& back) {
    hausdorff += std::max(there.largest, back.largest);
    hd95 += std::max(there.percentile, back.percentile);
    surface_dice += 1 - static_cast<double>(there.beyond_tolerance + back.beyond_tolerance) /
                            static_cast<double>(there.pixels + back.pixels);
    ++frames;
  }

  double hausdorff = 0;
  double hd95 = 0;
  double surface_dice = 0;
  double frames = 0;
};

}  // namespace

void score_boundaries(const PaintedPair& painted, const EvaluateOptions& options,
                      std::span<ClassScores> classes) {
  const Shape& shape = painted.labels.shape();
  const PerAxis spacing = options.spacing.value_or(unit_spacing);
  const PatchGrid grid(shape, spacing);
  const double tolerance = options.tolerance.value_or(grid.coarsest_step);
  const double depth = shape.depth > 1 ? shape.depth * spacing[0] : 0;
  const double height = shape.height * spacing[1];
  const double width = shape.width * spacing[2];
  // A class that one side lacks is worse than any that both have, and still has a mean.
  const double diagonal = std::sqrt(depth * depth + height * height + width * width);
  const DirectedDistances lacking{1, 1, diagonal, diagonal};

  std::vector<BoundarySums> sums(classes.size());
  for (std::int64_t frame = 0; frame < shape.frames; ++frame) {
    Surfaces found(painted.labels, frame, classes.size(), grid, options.execution);
    Surfaces wanted(painted.truth, frame, classes.size(), grid, options.execution);
    for_ranges(std::ssize(classes), divide_up(shape.pixels() / shape.frames, std::ssize(classes)),
               options.execution, [&](std::int64_t first, std::int64_t last) {
                 SurfaceSearch search(grid, tolerance);
                 for (std::int64_t i = first; i < last; ++i) {
                   if (!found.of(i).empty() && !wanted.of(i).empty()) {
                     const DirectedDistances there = search.measure(found.of(i), wanted.of(i));
                     sums[i].add(there, search.measure(wanted.of(i), found.of(i)));
                   } else if (!found.of(i).empty() || !wanted.of(i).empty()) {
                     sums[i].add(lacking, lacking);
                   }
                 }
               });
  }
  for (std::size_t i = 0; i < classes.size(); ++i) {
    classes[i].hausdorff = sums[i].hausdorff / sums[i].frames;
    classes[i].hd95 = sums[i].hd95 / sums[i].frames;
    classes[i].surface_dice = sums[i].surface_dice / sums[i].frames;
  }
}

}  // namespace isopleth
