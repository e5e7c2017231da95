#include <cmath>
#include <limits>

#include "cluster/point_blocks.hpp"
#include "image/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cluster/point_blocks_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cluster/block_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

void assign_blocks(const PointBlocks& blocks, std::size_t first, std::size_t last,
                   const Points& centers, Assignment& assignment) {
  const hn::Rebind<std::int32_t, BlockTag> label_tag;
  for (std::size_t block = first; block < last; ++block) {
    const std::size_t offset = block * points_per_block;
    std::int32_t* labels = &assignment.labels[offset];
    double* distances = &assignment.squared_distances[offset];
    for (std::size_t lane = 0; lane < points_per_block; lane += strip_points) {
      Strip least = filled_strip(std::numeric_limits<double>::infinity());
      Strip nearest = filled_strip(0);
      for (std::size_t center = 0; center < centers.size(); ++center) {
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
    std::uint32_t moved = 0;
    for (std::size_t lane = 0; lane < points_per_block; lane += hn::Lanes(byte_of_labels)) {
      std::uint8_t bits[8] = {};
      hn::StoreMaskBits(byte_of_labels,
                        hn::Ne(hn::LoadU(byte_of_labels, labels + lane),
                               hn::LoadU(byte_of_labels, previous + lane)),
                        bits);
      moved |= std::uint32_t{bits[0]} << lane;
    }
    assignment.moved[block] = moved;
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

void PointBlocks::assign(const Points& centers, Assignment& assignment) const {
  assignment.labels.swap(assignment.previous_labels);
  assignment.labels.resize(weights_.size());
  assignment.previous_labels.resize(weights_.size());
  assignment.squared_distances.resize(weights_.size());
  assignment.moved.resize(size());
  assignment.block_errors.resize(size());
  const auto work = [&](std::size_t first, std::size_t last) {
    ISOPLETH_DISPATCH(assign_blocks)(*this, first, last, centers, assignment);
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
