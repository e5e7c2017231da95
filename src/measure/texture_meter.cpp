#include <algorithm>
#include <numbers>

#include "image/math.hpp"
#include "image/pixel_type.hpp"
#include "measure/meters.hpp"

namespace isopleth {
namespace {

constexpr std::array texture_kinds{
    "joint_maximum",
    "joint_average",
    "joint_variance",
    "joint_entropy",
    "difference_average",
    "difference_variance",
    "difference_entropy",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "angular_second_moment",
    "contrast",
    "dissimilarity",
    "inverse_difference",
    "inverse_difference_normalized",
    "inverse_difference_moment",
    "inverse_difference_moment_normalized",
    "inverse_variance",
    "correlation",
    "autocorrelation",
    "cluster_tendency",
    "cluster_shade",
    "cluster_prominence",
    "information_correlation_1",
    "information_correlation_2",
};

double bits_of_share(double share) {
  return share > 0 ? -share * math::log(share) / std::numbers::ln2 : 0;
}

/// The probability of each whole number from 0.
struct LevelShares {
  template <class Function>
  double expected(Function function) const {
    double sum = 0;
    for (std::size_t i = 0; i < shares.size(); ++i)
      sum += shares[i] * function(static_cast<double>(i));
    return sum;
  }
  double mean() const { return expected(std::identity()); }
  double central_moment(int order) const {
    return expected([order, center = mean()](double level) {
      double power = 1;
      for (int i = 0; i < order; ++i) power *= level - center;
      return power;
    });
  }
  double entropy() const {
    double sum = 0;
    for (const double share : shares) sum += bits_of_share(share);
    return sum;
  }

  std::vector<double> shares;
};

}  // namespace

std::span<const char* const> TextureMeter::kinds() {
  return texture_kinds;
}

// A fixed number of bins over the object's range, but none narrower than whole numbers are apart.
void TextureMeter::find_levels(const Piece& piece, const Tile& pixels, double lowest,
                               double highest) {
  const double range = highest - lowest;
  const bool as_they_are = range == 0 || (whole_numbers_ && range < most_levels);
  level_count_ = as_they_are ? static_cast<int>(range) + 1 : most_levels;
  const double width = as_they_are ? 1 : highest / most_levels - lowest / most_levels;
  levels_.clear();
  starts_.clear();
  visit_type(pixels.type, [&]<class T>(T) {
    for (const PlacedRun& run : piece.runs) {
      starts_.push_back(levels_.size());
      // Of the two rows before a band, only the last has pixels, and only it is needed.
      if (run.y < pixels.box.y) continue;
      const std::size_t first = pixels.box.index(run.z, run.y, run.begin);
      for (std::size_t i = first; i < first + run.end - run.begin; ++i) {
        const auto value = static_cast<double>(pixels.values<T>()[i * pixels.channels + channel_]);
        const double bin = std::clamp((value - lowest) / width, 0.0, most_levels - 1.0);
        const bool known = (pixels.valid == nullptr || pixels.valid[i] != 0) && !std::isnan(bin);
        levels_.push_back(known ? static_cast<int>(bin) + 1 : 0);
      }
    }
  });
}

void TextureMeter::add(const Piece& piece, const Tile& pixels, double lowest, double highest) {
  if (piece.runs.empty() || std::isnan(lowest)) return;
  find_levels(piece, pixels, lowest, highest);
  // Each pixel with its neighbors that come before it: 4 in an image, 13 in a volume.
  std::array rows{EarlierRow(piece.runs, 0, 1), EarlierRow(piece.runs, 1, 1),
                  EarlierRow(piece.runs, 1, 0), EarlierRow(piece.runs, 1, -1)};
  for (std::size_t index = piece.earlier; index < piece.runs.size(); ++index) {
    const PlacedRun& run = piece.runs[index];
    const auto count_pairs = [&](std::size_t other_index, int shift) {
      const PlacedRun& other = piece.runs[other_index];
      const std::int32_t end = std::min(run.end, other.end - shift);
      for (std::int32_t x = std::max(run.begin, other.begin - shift); x < end; ++x) {
        ++pairs_[levels_[starts_[index] + x - run.begin]]
                [levels_[starts_[other_index] + x + shift - other.begin]];
      }
    };
    count_pairs(index, -1);
    for (EarlierRow& row : rows) {
      row.near(run, 1, [&](std::size_t other) {
        for (const int shift : {-1, 0, 1}) count_pairs(other, shift);
      });
    }
  }
}

double* TextureMeter::finish(double* out) {
  const int levels = std::exchange(level_count_, 0);
  const auto pairs = std::exchange(pairs_, {});
  double total = 0;
  for (int i = 1; i <= levels; ++i) {
    for (int j = 1; j <= levels; ++j) total += 2 * static_cast<double>(pairs[i][j]);
  }
  if (total == 0) return std::fill_n(out, texture_kinds.size(), NAN);

  LevelShares one{std::vector<double>(levels + 1)};
  LevelShares differences{std::vector<double>(levels)};
  LevelShares sums{std::vector<double>(2 * levels + 1)};
  double maximum = 0;
  double entropy = 0;
  double squares = 0;
  double products = 0;
  for (int i = 1; i <= levels; ++i) {
    for (int j = 1; j <= levels; ++j) {
      const double share = static_cast<double>(pairs[i][j] + pairs[j][i]) / total;
      one.shares[i] += share;
      differences.shares[std::abs(i - j)] += share;
      sums.shares[i + j] += share;
      maximum = std::max(maximum, share);
      entropy += bits_of_share(share);
      squares += share * share;
      products += share * i * j;
    }
  }
  const double mean = one.mean();
  const double variance = one.central_moment(2);
  const double information = std::max(2 * one.entropy() - entropy, 0.0);
  const std::array<double, texture_kinds.size()> features{
      maximum,
      mean,
      variance,
      entropy,
      differences.mean(),
      differences.central_moment(2),
      differences.entropy(),
      sums.mean(),
      sums.central_moment(2),
      sums.entropy(),
      squares,
      differences.expected([](double k) { return k * k; }),
      differences.mean(),
      differences.expected([](double k) { return 1 / (1 + k); }),
      differences.expected([&](double k) { return 1 / (1 + k / levels); }),
      differences.expected([](double k) { return 1 / (1 + k * k); }),
      differences.expected([&](double k) { return 1 / (1 + k * k / (levels * levels)); }),
      differences.expected([](double k) { return k > 0 ? 1 / (k * k) : 0; }),
      variance > 0 ? (products - mean * mean) / variance : 1,
      products,
      sums.central_moment(2),
      sums.central_moment(3),
      sums.central_moment(4),
      information > 0 ? -information / one.entropy() : 0,
      std::sqrt(1 - math::exp(-2 * information)),
  };
  return std::ranges::copy(features, out).out;
}

}  // namespace isopleth
