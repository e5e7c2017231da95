#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "cluster/point_blocks.hpp"
#include "image/simd.hpp"
#include "image/tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cluster/point_blocks_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cluster/block_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

// A bit for each of a block's points, from the masks that `test(lane)` gives for `tag`.
template <class Tag, class Test>
HWY_INLINE std::uint32_t block_bits(Tag tag, Test test) {
  std::uint32_t all = 0;
  for (std::size_t lane = 0; lane < points_per_block; lane += hn::Lanes(tag)) {
    std::uint8_t bits[8] = {};
    hn::StoreMaskBits(tag, test(lane), bits);
    all |= std::uint32_t{bits[0]} << lane;
  }
  return all;
}

Points enclosing_balls(const PointBlocks& blocks) {
  const int channels = blocks.points().channels;
  Points balls{channels, std::vector<double>(blocks.size() * channels),
               std::vector<double>(blocks.size())};
  double shares[points_per_block];
  std::ranges::fill(shares, 1.0 / points_per_block);
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    for (int channel = 0; channel < channels; ++channel) {
      balls.values[block * channels + channel] =
          block_dot(shares, blocks.values(block) + channel * points_per_block);
    }
    double squared[points_per_block];
    block_distances(blocks.values(block), balls[block], squared);
    balls.weights[block] = std::sqrt(std::ranges::max(squared));
  }
  return balls;
}

// Writes the centers that may be nearest to a point of the ball, ascending, and returns how many.
std::size_t find_rivals(const PointBlocks& centers, std::span<const double> middle, double radius,
                        double* squared, std::int32_t* rivals) {
  auto least = hn::Set(block_tag, std::numeric_limits<double>::infinity());
  for (std::size_t block = 0; block < centers.size(); ++block) {
    double* own = squared + block * points_per_block;
    block_distances(centers.values(block), middle, own);
    for (std::size_t lane = 0; lane < points_per_block; lane += block_lanes) {
      least = hn::Min(least, hn::LoadU(block_tag, own + lane));
    }
  }
  const double reach = std::sqrt(hn::GetLane(hn::MinOfLanes(block_tag, least))) + 2 * radius;
  // The margins cover rounding, and distances that vanish.
  const double limit = reach * reach * (1 + 1e-9) + 1e-290;
  std::size_t count = 0;
  for (std::size_t first = 0; first < centers.size() * points_per_block;
       first += points_per_block) {
    std::uint32_t near = block_bits(block_tag, [&](std::size_t lane) HWY_ATTR {
      return hn::Le(hn::LoadU(block_tag, squared + first + lane), hn::Set(block_tag, limit));
    });
    for (; near != 0; near &= near - 1) {
      const std::size_t center = first + std::countr_zero(near);
      if (center < centers.points().size()) rivals[count++] = static_cast<std::int32_t>(center);
    }
  }
  return count;
}

// With `center_blocks`, each block tries only its rivals.
void assign_blocks(const PointBlocks& blocks, std::size_t first, std::size_t last,
                   const Points& centers, const PointBlocks* center_blocks,
                   Assignment& assignment) {
  const hn::Rebind<std::int32_t, BlockTag> label_tag;
  std::vector<double> to_middle(center_blocks ? center_blocks->size() * points_per_block : 0);
  std::vector<std::int32_t> rivals(to_middle.size());
  for (std::size_t block = first; block < last; ++block) {
    const std::size_t offset = block * points_per_block;
    std::int32_t* labels = &assignment.labels[offset];
    double* distances = &assignment.squared_distances[offset];
    const std::size_t tries =
        center_blocks ? find_rivals(*center_blocks, blocks.middle(block), blocks.radius(block),
                                    to_middle.data(), rivals.data())
                      : centers.size();
    for (std::size_t lane = 0; lane < points_per_block; lane += strip_points) {
      Strip least = filled_strip(std::numeric_limits<double>::infinity());
      Strip nearest = filled_strip(0);
      for (std::size_t i = 0; i < tries; ++i) {
        const std::size_t center = center_blocks ? rivals[i] : i;
        const Strip squared = strip_distances(blocks.values(block) + lane, centers[center]);
        const auto label = hn::Set(block_tag, static_cast<std::int32_t>(center));
        for (std::size_t part = 0; part < strip_vectors; ++part) {
          nearest[part] = hn::IfThenElse(hn::Lt(squared[part], least[part]), label, nearest[part]);
          least[part] = hn::Min(squared[part], least[part]);
        }
      }
      for (std::size_t part = 0; part < strip_vectors; ++part) {
        const std::size_t at = lane + part * block_lanes;
        hn::StoreU(least[part], block_tag, distances + at);
        hn::StoreU(hn::DemoteTo(label_tag, nearest[part]), label_tag, labels + at);
      }
    }
    const std::int32_t* previous = &assignment.previous_labels[offset];
    const hn::CappedTag<std::int32_t, 8> byte_of_labels;
    assignment.moved[block] = block_bits(byte_of_labels, [&](std::size_t lane) HWY_ATTR {
      return hn::Ne(hn::LoadU(byte_of_labels, labels + lane),
                    hn::LoadU(byte_of_labels, previous + lane));
    });
    assignment.block_errors[block] = block_dot(blocks.weights(block), distances);
  }
}

void approach_blocks(const PointBlocks& blocks, std::span<const double> center,
                     Assignment& assignment) {
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    double* distances = &assignment.squared_distances[block * points_per_block];
    double squared[points_per_block];
    block_distances(blocks.values(block), center, squared);
    for (std::size_t lane = 0; lane < points_per_block; lane += block_lanes) {
      hn::StoreU(
          hn::Min(hn::LoadU(block_tag, squared + lane), hn::LoadU(block_tag, distances + lane)),
          block_tag, distances + lane);
    }
    assignment.block_errors[block] = block_dot(blocks.weights(block), distances);
  }
}

void measure_blocks(const PointBlocks& blocks, std::span<const double> center, double* distances) {
  for (std::size_t block = 0; block < blocks.size(); ++block, distances += points_per_block) {
    block_distances(blocks.values(block), center, distances);
    for (std::size_t lane = 0; lane < points_per_block; ++lane) {
      distances[lane] = std::sqrt(distances[lane]);
    }
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

double Assignment::error() const {
  return std::accumulate(block_errors.begin(), block_errors.end(), 0.0);
}

PointBlocks::PointBlocks(const Points& points, Effort& effort) : points_(points), effort_(effort) {
  const std::size_t blocks = divide_up(points.size(), points_per_block);
  weights_.resize(blocks * points_per_block);
  std::ranges::copy(points.weights, weights_.begin());
  values_.resize(weights_.size() * points.channels);
  double* next = values_.data();
  for (std::size_t first = 0; first < weights_.size(); first += points_per_block) {
    for (int channel = 0; channel < points.channels; ++channel) {
      for (std::size_t index = first; index < first + points_per_block; ++index) {
        *next++ = points[std::min(index, points.size() - 1)][channel];
      }
    }
  }
}

bool PointBlocks::enclose_blocks(std::size_t centers) const {
  constexpr std::size_t fewest_centers = 12;
  constexpr std::size_t fewest_blocks = 32;
  if (centers < fewest_centers || size() < fewest_blocks) return false;
  if (balls_.size() == 0) balls_ = ISOPLETH_DISPATCH(enclosing_balls)(*this);
  return true;
}

void PointBlocks::assign(const Points& centers, Assignment& assignment) const {
  assignment.labels.swap(assignment.previous_labels);
  assignment.labels.resize(weights_.size());
  assignment.previous_labels.resize(weights_.size());
  assignment.squared_distances.resize(weights_.size());
  assignment.moved.resize(size());
  assignment.block_errors.resize(size());
  std::optional<PointBlocks> center_blocks;
  if (enclose_blocks(centers.size())) center_blocks.emplace(centers, effort_);
  const auto work = [&](std::size_t first, std::size_t last) {
    ISOPLETH_DISPATCH(assign_blocks)
    (*this, first, last, centers, center_blocks ? &*center_blocks : nullptr, assignment);
  };
  effort_.share_out(size(), 1.0 * points_per_block * centers.values.size(), std::cref(work));
  if (const std::size_t used = points_.size() % points_per_block) {
    assignment.moved.back() &= (1U << used) - 1;
  }
}

void PointBlocks::approach(std::span<const double> center, Assignment& assignment) const {
  ISOPLETH_DISPATCH(approach_blocks)(*this, center, assignment);
  effort_.add(values_.size());
}

void PointBlocks::measure(std::span<const double> center, std::vector<double>& distances) const {
  distances.resize(weights_.size());
  ISOPLETH_DISPATCH(measure_blocks)(*this, center, distances.data());
  effort_.add(values_.size());
}

}  // namespace isopleth
#endif
