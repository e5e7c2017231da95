#include <algorithm>
#include <cmath>
#include <limits>

#include "cluster/fuzzy_step.hpp"
#include "image/math.hpp"
#include "image/simd.hpp"
#include "image/tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cluster/fuzzy_step_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cluster/block_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

/// Replaces a block's squared distances to k centers by weight * membership ^ fuzziness, and adds
/// the block's objective and hard error to two sets of running sums.
///
/// It works on the ratios of the least distance to each, which lie in 0..1 for any fuzziness.
HWY_INLINE void distances_to_pulls(double* rows, std::size_t k, const double* weights,
                                   double fuzziness, double* error_sums) {
  double least[points_per_block];
  double total[points_per_block] = {};
  std::copy_n(rows, points_per_block, least);
  double* const end = rows + k * points_per_block;
  for (const double* row = rows; row < end; row += points_per_block) {
    for (std::size_t lane = 0; lane < points_per_block; lane += block_lanes) {
      hn::StoreU(hn::Min(hn::LoadU(block_tag, row + lane), hn::LoadU(block_tag, least + lane)),
                 block_tag, least + lane);
    }
  }
  for (double* row = rows; row < end; row += points_per_block) {
    for (std::size_t lane = 0; lane < points_per_block; lane += block_lanes) {
      const auto squared = hn::LoadU(block_tag, row + lane);
      const auto nearest = hn::LoadU(block_tag, least + lane);
      const auto ratio =
          hn::IfThenElse(hn::Eq(squared, nearest), hn::Set(block_tag, 1), nearest / squared);
      auto share = ratio;
      if (fuzziness != 2) {
        double powers[block_lanes];
        hn::StoreU(ratio, block_tag, powers);
        for (double& power : powers) power = math::pow(power, 1 / (fuzziness - 1));
        share = hn::LoadU(block_tag, powers);
      }
      hn::StoreU(hn::LoadU(block_tag, total + lane) + share, block_tag, total + lane);
      hn::StoreU(share * ratio, block_tag, row + lane);
    }
  }

  double factors[points_per_block];
  if (fuzziness == 2) {
    for (std::size_t lane = 0; lane < points_per_block; ++lane) {
      factors[lane] = weights[lane] / (total[lane] * total[lane]);
    }
  } else {
    for (std::size_t lane = 0; lane < points_per_block; ++lane) {
      factors[lane] = weights[lane] / math::pow(total[lane], fuzziness);
    }
  }
  for (double* row = rows; row < end; row += points_per_block) {
    for (std::size_t lane = 0; lane < points_per_block; ++lane) row[lane] *= factors[lane];
  }
  for (std::size_t lane = 0; lane < points_per_block; ++lane) total[lane] *= factors[lane];
  add_block_products(total, least, 0, error_sums);
  add_block_products(weights, least, 0, error_sums + block_sums);
}

/// For each center its pull, then its pull times its offset in each channel; then both errors.
std::vector<double> fuzzy_totals(const PointBlocks& blocks, std::size_t first, std::size_t last,
                                 const Points& centers, double fuzziness) {
  const std::size_t k = centers.size();
  std::vector<double> totals(k * (1 + centers.channels) + 2);
  std::vector<double> running(totals.size() * block_sums);
  std::vector<double> rows(k * points_per_block);
  double ones[points_per_block];
  std::fill_n(ones, points_per_block, 1);

  for (std::size_t block = first; block < last; ++block) {
    const double* values = blocks.values(block);
    for (std::size_t center = 0; center < k; ++center) {
      block_distances(values, centers[center], &rows[center * points_per_block]);
    }
    distances_to_pulls(rows.data(), k, blocks.weights(block), fuzziness,
                       &running[running.size() - 2 * block_sums]);
    double* sums = running.data();
    for (std::size_t center = 0; center < k; ++center, sums += block_sums) {
      const double* pulls = &rows[center * points_per_block];
      add_block_products(pulls, ones, 0, sums);
      for (int channel = 0; channel < centers.channels; ++channel) {
        sums += block_sums;
        add_block_products(pulls, values + channel * points_per_block, centers[center][channel],
                           sums);
      }
    }
  }
  for (std::size_t at = 0; at < totals.size(); ++at) {
    totals[at] = total_of_sums(&running[at * block_sums]);
  }
  return totals;
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

FuzzyStep fuzzy_step(const PointBlocks& blocks, const Points& centers, double fuzziness) {
  // Threads take whole chunks, so the sums are the same for any number of them.
  constexpr std::size_t blocks_per_chunk = 128;
  const double steps_per_pair = 2.0 * centers.channels + (fuzziness == 2 ? 4 : 200);
  std::vector<std::vector<double>> chunks(divide_up(blocks.size(), blocks_per_chunk));
  const double steps = steps_per_pair * blocks.points().size() * centers.size();
  blocks.effort().share_out(
      chunks.size(), steps / chunks.size(), [&](std::size_t first, std::size_t last) {
        for (std::size_t chunk = first; chunk < last; ++chunk) {
          const std::size_t begin = chunk * blocks_per_chunk;
          chunks[chunk] = ISOPLETH_DISPATCH(fuzzy_totals)(
              blocks, begin, std::min(begin + blocks_per_chunk, blocks.size()), centers, fuzziness);
        }
      });
  std::vector<double>& totals = chunks.front();
  for (const auto& chunk : std::span(chunks).subspan(1)) {
    for (std::size_t at = 0; at < totals.size(); ++at) totals[at] += chunk[at];
  }

  FuzzyStep step{centers, totals[totals.size() - 2], totals.back()};
  for (std::size_t center = 0; center < centers.size(); ++center) {
    const double* sums = &totals[center * (1 + centers.channels)];
    step.centers.weights[center] = sums[0];
    for (int channel = 0; channel < centers.channels && sums[0] > 0; ++channel) {
      step.centers.values[center * centers.channels + channel] += sums[1 + channel] / sums[0];
    }
  }
  return step;
}

}  // namespace isopleth
#endif
