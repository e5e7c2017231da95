#include "summary/sample.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace isopleth {
namespace {

constexpr int highest_level = 31;

std::uint64_t stirred(std::uint64_t state) {
  for (int round = 0; round < 2; ++round) state = (state ^ (state >> 31)) * 0xBF58476D1CE4E5B9;
  return state;
}

// The same for a place and its mirror image.
std::uint64_t folded(std::int64_t place, std::int64_t length) {
  return std::min(place, length - 1 - place);
}

std::uint32_t rank_share(std::uint64_t place) {
  return static_cast<std::uint32_t>(stirred((place + 1) * 0x9E3779B97F4A7C15) >> 32);
}

std::uint64_t row_hash(const PixelSample& sample, std::size_t index, std::uint64_t salt) {
  std::uint64_t hash = stirred(salt << 32 | sample.ranks[index]);
  for (const double value : sample[index])
    hash = stirred(hash + std::bit_cast<std::uint64_t>(value + 0.0));
  return hash;
}

std::uint64_t rank_limit(int level) {
  return std::uint64_t{1} << (32 - level);
}

/// The columns of a box by the high bits of their shares in a rank, so that a row finds its few
/// low ranks without looking at the others.
class RankedColumns {
 public:
  RankedColumns(const Box& box, std::int64_t image_width, int level)
      : bits_(std::min<int>(level, std::bit_width(static_cast<std::uint64_t>(box.width)))),
        limit_(rank_limit(level)),
        columns_(box.width),
        ends_((std::size_t{1} << bits_) + 1) {
    std::vector<std::uint32_t> shares(box.width);
    for (std::int64_t x = 0; x < box.width; ++x)
      shares[x] = rank_share(folded(box.x + x, image_width));
    for (const std::uint32_t share : shares) ++ends_[bucket(share) + 1];
    std::exclusive_scan(ends_.begin() + 1, ends_.end(), ends_.begin() + 1, std::uint32_t{0});
    for (std::uint32_t x = 0; x < shares.size(); ++x)
      columns_[ends_[bucket(shares[x]) + 1]++] = {x, shares[x]};
  }

  /// Calls `take(column, rank)` where the rank in a row with this share is below the level's limit.
  void each_low_rank(std::uint32_t row_share, const auto& take) const {
    const std::size_t first = bucket(-row_share);
    const std::size_t last = bucket(static_cast<std::uint32_t>(limit_ - 1) - row_share);
    for (const std::size_t own : {first, last}) {
      for (std::size_t i = ends_[own]; i < ends_[own + 1]; ++i) {
        const std::uint32_t rank = columns_[i].second + row_share;
        if (rank < limit_) take(columns_[i].first, rank);
      }
      if (first == last) break;
    }
  }

 private:
  std::size_t bucket(std::uint32_t share) const { return std::uint64_t{share} >> (32 - bits_); }

  int bits_;
  std::uint64_t limit_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> columns_;
  std::vector<std::uint32_t> ends_;
};

void thin_sample(PixelSample& sample, int level) {
  sample.level = level;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (sample.ranks[i] >= rank_limit(level)) continue;
    if (kept < i) std::ranges::copy(sample[i], sample.rows.begin() + kept * sample.row_size);
    sample.ranks[kept++] = sample.ranks[i];
  }
  sample.ranks.resize(kept);
  sample.rows.resize(kept * sample.row_size);
}

}  // namespace

int sample_level(std::int64_t pixels, std::size_t capacity) {
  int level = 0;
  while (level < highest_level && capacity < static_cast<std::size_t>(pixels >> level)) ++level;
  return level;
}

std::vector<SampledPixel> pick_pixels(PixelSample& sample, const Box& box, const Tile& tile,
                                      const Shape& image) {
  const RankedColumns columns(box, image.width, sample.level);
  std::vector<SampledPixel> picked;
  picked.reserve((box.pixels() >> sample.level) + box.height);
  for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
    const std::uint64_t slice = folded(box.frame, image.frames) << 32 | folded(z, image.depth);
    for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
      const std::uint32_t row_share = rank_share(~slice - 1) + rank_share(folded(y, image.height));
      const std::size_t start = tile.box.index(z, y, box.x);
      columns.each_low_rank(row_share, [&](std::uint32_t column, std::uint32_t rank) {
        if (tile.valid != nullptr && tile.valid[start + column] == 0) return;
        picked.push_back({z, y, box.x + column, start + column});
        sample.ranks.push_back(rank);
      });
    }
  }
  sample.rows.resize(sample.size() * sample.row_size);
  return picked;
}

void scatter_ranks(PixelSample& sample, std::uint64_t salt) {
  if (std::exchange(sample.scattered, true)) return;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sample.ranks[i] = static_cast<std::uint32_t>(row_hash(sample, i, salt) >> (32 + sample.level));
  }
}

std::uint64_t fingerprint(const PixelSample& sample) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) sum += row_hash(sample, i, 0);
  return sum;
}

void merge(PixelSample& sample, PixelSample other) {
  // The slack keeps one image, whose level is set by its size, from being thinned by chance.
  const std::size_t most = sample.capacity + sample.capacity / 2;
  const int level = std::max(sample.level, other.level);
  if (sample.scattered || other.scattered || sample.level != other.level ||
      sample.size() + other.size() > most) {
    for (PixelSample* part : {&sample, &other}) {
      scatter_ranks(*part, 0);
      if (part->level < level) thin_sample(*part, level);
    }
  }
  sample.ranks.insert(sample.ranks.end(), other.ranks.begin(), other.ranks.end());
  sample.rows.insert(sample.rows.end(), other.rows.begin(), other.rows.end());
  while (sample.size() > most && sample.level < highest_level)
    thin_sample(sample, sample.level + 1);
}

RankedSample::RankedSample(PixelSample sample)
    : sample_(std::move(sample)), order_(sample_.size()) {
  // Ranks are spread evenly, so their high bits leave few to compare.
  const int shift = std::max<int>(0, 32 - sample_.level - std::bit_width(sample_.size()));
  const auto bucket = [shift](std::uint64_t rank) { return rank >> shift; };
  std::vector<std::uint32_t> ends(bucket(rank_limit(sample_.level) - 1) + 1);
  for (const std::uint32_t rank : sample_.ranks) ++ends[bucket(rank)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::uint32_t{0});
  for (std::uint32_t i = 0; i < order_.size(); ++i) order_[ends[bucket(sample_.ranks[i])]++] = i;

  const auto before = [&](std::uint32_t a, std::uint32_t b) {
    if (sample_.ranks[a] != sample_.ranks[b]) return sample_.ranks[a] < sample_.ranks[b];
    return std::ranges::lexicographical_compare(sample_[a], sample_[b]);
  };
  for (std::size_t i = 1; i < order_.size(); ++i) {
    if (!before(order_[i], order_[i - 1])) continue;
    const std::size_t own = bucket(sample_.ranks[order_[i]]);
    std::sort(order_.begin() + (own > 0 ? ends[own - 1] : 0), order_.begin() + ends[own], before);
  }
}

}  // namespace isopleth
