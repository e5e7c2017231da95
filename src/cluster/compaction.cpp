#include "cluster/compaction.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "cluster/safe_scale.hpp"

namespace isopleth {

Compaction::Compaction(const Points& points)
    : points_(points),
      order_(points.size()),
      spare_(points.size()),
      parts_{{.last = static_cast<std::uint32_t>(points.size())}},
      means_(no_points(points.channels)),
      squares_(points.channels) {
  std::iota(order_.begin(), order_.end(), 0);
  describe(0);
}

Points Compaction::refine_to(std::size_t count) {
  while (parts_.size() < count && !heap_.empty()) {
    std::ranges::pop_heap(heap_);
    const std::size_t part = heap_.back().second;
    heap_.pop_back();
    cut(part);
  }
  return means_;
}

std::size_t Compaction::most_central(std::size_t part) const {
  return *std::ranges::min_element(
      order_.begin() + parts_[part].first, order_.begin() + parts_[part].last, {},
      [&](std::uint32_t index) { return squared_gap(points_[index], means_[part]); });
}

void Compaction::describe(std::size_t part) {
  // A few channels at a time keep their sums in registers; a few points at a time stay in cache.
  constexpr int group = 3;
  constexpr std::uint32_t batch = 128;
  const int channels = points_.channels;
  const auto [first, last, unused] = parts_[part];
  means_.weights.resize(parts_.size());
  means_.values.resize(parts_.size() * channels);
  double* sums = &means_.values[part * channels];
  std::fill_n(sums, channels, 0);
  std::ranges::fill(squares_, 0);

  // Sums about one of the part's own points lose nothing to an offset.
  const std::span<const double> origin = points_[order_[first]];
  double total = 0;
  for (std::uint32_t begin = first; begin < last; begin += batch) {
    for (int base = 0; base < channels; base += group) {
      const std::array at{base, std::min(base + 1, channels - 1), std::min(base + 2, channels - 1)};
      std::array<double, group> sum{};
      std::array<double, group> square{};
      double weight = 0;
      for (std::uint32_t place = begin; place < std::min(begin + batch, last); ++place) {
        const std::uint32_t index = order_[place];
        weight += points_.weights[index];
        for (int lane = 0; lane < group; ++lane) {
          const double gap = points_[index][at[lane]] - origin[at[lane]];
          sum[lane] += points_.weights[index] * gap;
          square[lane] += points_.weights[index] * gap * gap;
        }
      }
      if (base == 0) total += weight;
      for (int lane = 0; lane < std::min(group, channels - base); ++lane) {
        sums[base + lane] += sum[lane];
        squares_[base + lane] += square[lane];
      }
    }
  }

  double error = 0;
  for (int channel = 0; channel < channels; ++channel) {
    const double shift = sums[channel] / total;
    squares_[channel] -= shift * sums[channel];
    error += squares_[channel];
    sums[channel] = origin[channel] + shift;
  }
  means_.weights[part] = total;
  parts_[part].widest_channel = std::ranges::max_element(squares_) - squares_.begin();
  if (last - first > 1) {
    heap_.emplace_back(error, part);
    std::ranges::push_heap(heap_);
  }
}

void Compaction::cut(std::size_t part) {
  const auto [first, last, channel] = parts_[part];
  const double mean = means_[part][channel];
  std::uint32_t middle = first;
  std::uint32_t above = 0;
  for (std::uint32_t place = first; place < last; ++place) {
    const std::uint32_t index = order_[place];
    const bool is_above = points_[index][channel] > mean;
    order_[middle] = spare_[above] = index;
    middle += !is_above;
    above += is_above;
  }
  std::copy_n(spare_.begin(), above, order_.begin() + middle);
  // Rounding can put the mean on the part's edge.
  if (middle == first || middle == last) {
    std::stable_sort(order_.begin() + first, order_.begin() + last,
                     [&, by = channel](auto a, auto b) { return points_[a][by] < points_[b][by]; });
    middle = first + (last - first) / 2;
  }

  parts_[part].last = middle;
  parts_.push_back({.first = middle, .last = last});
  describe(part);
  describe(parts_.size() - 1);
}

}  // namespace isopleth
