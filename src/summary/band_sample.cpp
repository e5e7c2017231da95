#include "summary/band_sample.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "summary/sorting.hpp"

namespace isopleth {
namespace {

constexpr std::size_t distinct_pixel_limit = 4096;

std::vector<double> pixel_at(const Tile& tile, std::size_t index) {
  std::vector<double> buffer(tile.channels);
  const double* values = as_doubles(tile, index * tile.channels, tile.channels, buffer.data());
  return {values, values + tile.channels};
}

void add_distinct(std::optional<RowSet>& distinct, const Tile& row) {
  const std::size_t channels = row.channels;
  constexpr std::size_t room = 4UL * max_channels;
  double buffer[room];
  if (distinct) distinct->reserve(std::min(row.box.pixels(), distinct_pixel_limit));
  for (std::size_t first = 0; distinct && first < row.box.pixels(); first += room / channels) {
    const std::size_t count = std::min(room / channels, row.box.pixels() - first);
    const double* values = as_doubles(row, first * channels, count * channels, buffer);
    // Few distinct pixels mostly come in runs.
    const bool is_run =
        std::memcmp(values, values + channels, (count - 1) * channels * sizeof(double)) == 0;
    for (std::size_t i = 0; i < (is_run ? 1 : count); ++i) {
      distinct->add({values + i * channels, channels}, is_run ? static_cast<double>(count) : 1);
    }
    if (distinct->points().size() > distinct_pixel_limit) distinct.reset();
  }
}

std::array<std::int64_t, 4> position_in(const Box& box, std::int64_t index) {
  return {box.frame, box.z + index / (box.height * box.width),
          box.y + index / box.width % box.height, box.x + index % box.width};
}

std::size_t find_value(const Tile& tile, int channel, double value) {
  return visit_type(tile.type, [&]<class T>(T) {
    std::size_t i = 0;
    while (static_cast<double>(tile.values<T>()[i * tile.channels + channel]) != value ||
           (tile.valid != nullptr && tile.valid[i] == 0)) {
      ++i;
    }
    return i;
  });
}

void add_extremes(std::vector<BandSample::Extreme>& extremes, const Tile& tile, const Tile& row) {
  const std::vector<ValueRange> ranges = channel_ranges(row);
  const auto start = position_in(tile.box, 0);
  for (std::size_t i = 0; i < extremes.size(); ++i) {
    const auto channel = static_cast<int>(i / 2);
    const double value = i % 2 == 0 ? ranges[channel].lowest : ranges[channel].highest;
    const double rank = i % 2 == 0 ? value : -value;
    if (std::tie(rank, start) >= std::tie(extremes[i].value, extremes[i].position)) continue;
    const std::size_t index = find_value(tile, channel, value);
    extremes[i] =
        std::min(extremes[i], {rank, position_in(tile.box, index), pixel_at(tile, index)});
  }
}

// Any order will do that follows from the values alone.
Points in_fixed_order(const Points& points) {
  std::vector<KeyedIndex> order(points.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = {hash_of_row(points[i]), i};
  radix_sort(order);
  const auto before = [&](const KeyedIndex& a, const KeyedIndex& b) {
    if (a.key != b.key) return a.key < b.key;
    return std::ranges::lexicographical_compare(points[a.index], points[b.index]);
  };
  if (!std::ranges::is_sorted(order, before)) std::ranges::sort(order, before);
  Points sorted{.channels = points.channels};
  sorted.values.reserve(points.values.size());
  sorted.weights.reserve(points.size());
  for (const auto [key, i] : order) {
    sorted.values.insert(sorted.values.end(), points[i].begin(), points[i].end());
    sorted.weights.push_back(points.weights[i]);
  }
  return sorted;
}

}  // namespace

std::uint64_t hash_of_row(std::span<const double> row) {
  std::uint64_t hash = 0;
  for (const double value : row) {
    // Adding 0 turns -0 into 0.
    hash = (std::rotl(hash, 29) ^ std::rotl(std::bit_cast<std::uint64_t>(value + 0.0), 32)) *
           0x9E3779B97F4A7C15;
  }
  return hash;
}

std::uint32_t& RowSet::slot_for(std::span<const double> row) {
  for (std::size_t slot = hash_of_row(row) >> 36;; ++slot) {
    std::uint32_t& place = slots_[slot & (slots_.size() - 1)];
    if (place == 0 || std::ranges::equal(points_[place - 1], row)) return place;
  }
}

void RowSet::reserve(std::size_t count) {
  // A collision reads another row, so the table stays sparse.
  constexpr std::size_t slots_per_row = 4;
  if (count * slots_per_row <= slots_.size()) return;
  slots_.assign(std::bit_ceil(count * slots_per_row), 0);
  for (std::size_t i = 0; i < points_.size(); ++i) slot_for(points_[i]) = i + 1;
  points_.values.reserve(count * points_.channels);
  points_.weights.reserve(count);
}

std::size_t RowSet::add(std::span<const double> row, double weight) {
  if (points_.size() >= slots_.size() / 2) reserve(2 * points_.size());
  std::uint32_t& place = slot_for(row);
  if (place == 0) {
    std::vector<double>& values = points_.values;
    for (auto added = values.insert(values.end(), row.begin(), row.end()); added != values.end();) {
      *added++ += 0.0;
    }
    points_.weights.push_back(0);
    place = points_.size();
  }
  add_weight(place - 1, weight);
  return place - 1;
}

BandSample::BandSample(int channels)
    : distinct(RowSet(channels)),
      sample{.row_size = static_cast<std::size_t>(channels),
             .capacity = std::clamp<std::size_t>((1 << 20) / channels, 1 << 13, 1 << 16)},
      extremes(2 * channels, {.value = HUGE_VAL}) {}

void add_bands(BandSample& bands, const Tile& tile, const Tile& row, const Shape& image) {
  add_distinct(bands.distinct, row);
  add_extremes(bands.extremes, tile, row);

  // Growing by steps would touch twice the memory.
  if (bands.sample.level > 0) bands.sample.rows.reserve(bands.sample.capacity * tile.channels);
  const std::size_t first = bands.sample.rows.size();
  const std::vector<SampledPixel> picked = pick_pixels(bands.sample, tile.box, tile, image);
  double* out = bands.sample.rows.data() + first;
  visit_type(tile.type, [&]<class T>(T) {
    for (const SampledPixel& pixel : picked) {
      out = std::copy_n(tile.values<T>() + pixel.index * tile.channels, tile.channels, out);
    }
  });
}

void merge(BandSample& bands, const BandSample& other) {
  if (!other.distinct) bands.distinct.reset();
  for (std::size_t i = 0; bands.distinct && i < other.distinct->points().size(); ++i) {
    const Points& points = other.distinct->points();
    if (bands.distinct->add(points[i], points.weights[i]) >= distinct_pixel_limit) {
      bands.distinct.reset();
    }
  }
  merge(bands.sample, other.sample);
  for (std::size_t i = 0; i < bands.extremes.size(); ++i) {
    bands.extremes[i] = std::min(bands.extremes[i], other.extremes[i]);
  }
}

Points to_points(BandSample bands, std::int64_t pixels) {
  if (bands.distinct) return in_fixed_order(bands.distinct->points());

  RowSet rows(static_cast<int>(bands.sample.row_size));
  rows.reserve(bands.sample.size() + bands.extremes.size());
  const double weight = static_cast<double>(pixels) / static_cast<double>(bands.sample.size());
  constexpr std::size_t rows_ahead = 8;
  const RankedSample sample(std::move(bands.sample));
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const std::span coming = sample[std::min(i + rows_ahead, sample.size() - 1)];
    __builtin_prefetch(&coming.front());
    __builtin_prefetch(&coming.back());
    rows.add(sample[i], weight);
  }
  for (const BandSample::Extreme& extreme : bands.extremes) {
    const std::size_t known = rows.points().size();
    if (rows.add(extreme.pixel, 0) == known) rows.add_weight(known, 1);
  }
  return std::move(rows).points();
}

}  // namespace isopleth
