#include "summary/sample.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace isopleth {
namespace {

// Ranks along a row step by the golden ratio, which spreads any share of them evenly.
constexpr std::uint32_t golden_step = 0x9E3779B9;
constexpr int highest_level = 31;

std::uint64_t stirred(std::uint64_t state) {
  for (int round = 0; round < 2; ++round) state = (state ^ (state >> 31)) * 0xBF58476D1CE4E5B9;
  return state;
}

std::uint32_t row_phase(std::int64_t frame, std::int64_t z, std::int64_t y) {
  const std::uint64_t slice = static_cast<std::uint64_t>(frame) * 0x632BE59BD9B4E019 + z;
  return static_cast<std::uint32_t>(stirred(slice * 0xD1342543DE82EF95 + y) >> 32);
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

/// By the three-gap theorem, the next low rank lies `up`, `down` or both pixels further on.
struct RankGaps {
  std::int64_t up = 1;
  std::int64_t down = 1;
  std::uint64_t rise = golden_step;
  std::uint64_t fall = rank_limit(0) - golden_step;

  explicit RankGaps(std::uint64_t limit) {
    while (rise >= limit || fall >= limit) {
      if (rise > fall) {
        rise -= fall;
        up += down;
      } else {
        fall -= rise;
        down += up;
      }
    }
  }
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
  while (level<highest_level&& static_cast<std::size_t>(pixels >> level)> capacity) ++level;
  return level;
}

std::vector<SampledPixel> pick_pixels(PixelSample& sample, const Box& box, const Tile& tile) {
  const std::uint64_t limit = rank_limit(sample.level);
  const RankGaps gaps(limit);
  const std::int64_t end = box.x + box.width;
  std::vector<SampledPixel> picked;
  picked.reserve((box.pixels() >> sample.level) + box.height);
  for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
    for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
      std::int64_t x = box.x;
      std::uint32_t rank = row_phase(box.frame, z, y) + static_cast<std::uint32_t>(x) * golden_step;
      for (; x < end && rank >= limit; ++x) rank += golden_step;
      while (x < end) {
        const std::size_t index = tile.box.index(z, y, x);
        if (tile.valid == nullptr || tile.valid[index] != 0) {
          picked.push_back({z, y, x, index});
          sample.ranks.push_back(rank);
        }
        const bool rises = rank + gaps.rise < limit;
        const bool falls = rank >= gaps.fall;
        const std::int64_t gap = (falls ? 0 : gaps.up) + (rises ? 0 : gaps.down);
        x += gap;
        rank += static_cast<std::uint32_t>(gap) * golden_step;
      }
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
