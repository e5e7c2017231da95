#include "cluster/compaction.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "cluster/clustering.hpp"
#include "summary/sorting.hpp"

namespace isopleth {

Compaction::Compaction(const Points& points)
    : points_(points),
      order_(points.size()),
      spare_(points.size()),
      parts_{{.last = static_cast<std::uint32_t>(points.size())}},
      means_(no_points(points.channels)) {
  std::iota(order_.begin(), order_.end(), 0);
  add_up(0);
  queue(0);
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

Points Compaction::parts_in_order() const {
  std::vector<KeyedIndex> order(parts_.size());
  for (std::size_t part = 0; part < order.size(); ++part) order[part] = {parts_[part].first, part};
  radix_sort(order);
  Points ordered = no_points(points_.channels);
  for (const auto [first, part] : order) append_point(ordered, means_[part], means_.weights[part]);
  return ordered;
}

Points Compaction::points_in_order() const {
  Points ordered = no_points(points_.channels);
  ordered.values.reserve(points_.values.size());
  for (const std::uint32_t i : order_) append_point(ordered, points_[i], points_.weights[i]);
  return ordered;
}

std::vector<std::uint32_t> Compaction::part_of_each_point() const {
  std::vector<std::uint32_t> owners(order_.size());
  for (std::uint32_t part = 0; part < parts_.size(); ++part) {
    for (std::uint32_t i = parts_[part].first; i < parts_[part].last; ++i) owners[order_[i]] = part;
  }
  return owners;
}

std::size_t Compaction::most_central(std::size_t part) const {
  return *std::ranges::min_element(
      order_.begin() + parts_[part].first, order_.begin() + parts_[part].last, {},
      [&](std::uint32_t index) { return squared_gap(points_[index], means_[part]); });
}

std::span<double> Compaction::errors_of(std::size_t part) {
  return std::span(errors_).subspan(part * points_.channels, points_.channels);
}

/// Takes the weight, mean and errors of a part from its points.
void Compaction::add_up(std::size_t part) {
  // A few channels at a time keep their sums in registers; a few points at a time stay in cache.
  constexpr int group = 3;
  constexpr std::uint32_t batch = 128;
  const int channels = points_.channels;
  const std::uint32_t first = parts_[part].first;
  const std::uint32_t last = parts_[part].last;
  if (part == means_.size()) {
    means_.weights.push_back(0);
    means_.values.resize(means_.size() * channels);
    errors_.resize(means_.values.size());
  }
  double* sums = &means_.values[part * channels];
  const std::span<double> errors = errors_of(part);
  std::fill_n(sums, channels, 0);
  std::ranges::fill(errors, 0);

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
        errors[base + lane] += square[lane];
      }
    }
  }

  parts_[part].summed_error = 0;
  for (int channel = 0; channel < channels; ++channel) {
    const double shift = sums[channel] / total;
    errors[channel] -= shift * sums[channel];
    parts_[part].summed_error += errors[channel];
    sums[channel] = origin[channel] + shift;
  }
  means_.weights[part] = total;
}

/// Updates a part for the loss of another's points. Fails where rounding would spoil the rest.
bool Compaction::take_away(std::size_t part, std::size_t removed) {
  constexpr double most_weight_gone = 0.9;
  constexpr double least_share_left = 1e-6;
  const double whole = means_.weights[part];
  const double gone = means_.weights[removed];
  if (gone > most_weight_gone * whole || parts_[part].last - parts_[part].first == 1) return false;
  means_.weights[part] = whole - gone;
  const double ratio = gone / (whole - gone);
  double error = 0;
  for (int channel = 0; channel < points_.channels; ++channel) {
    const double gap = means_[part][channel] - means_[removed][channel];
    means_.values[part * points_.channels + channel] += ratio * gap;
    error += errors_of(part)[channel] -= errors_of(removed)[channel] + whole * ratio * gap * gap;
  }
  return error > least_share_left * parts_[part].summed_error;
}

void Compaction::queue(std::size_t part) {
  if (parts_[part].last - parts_[part].first == 1) return;
  const std::span<double> errors = errors_of(part);
  heap_.emplace_back(std::accumulate(errors.begin(), errors.end(), 0.0), part);
  std::ranges::push_heap(heap_);
}

void Compaction::cut(std::size_t part) {
  const std::uint32_t first = parts_[part].first;
  const std::uint32_t last = parts_[part].last;
  const std::size_t channel = std::ranges::max_element(errors_of(part)) - errors_of(part).begin();
  const auto value = [values = &points_.values[channel], stride = points_[0].size()](
                         std::uint32_t index) { return values[index * stride]; };
  const double mean = means_[part][channel];
  std::uint32_t middle = first;
  for (std::uint32_t place = first; place < last; ++place) {
    const std::uint32_t index = order_[place];
    order_[middle] = spare_[place - middle] = index;
    middle += value(index) <= mean;
  }
  std::copy_n(spare_.begin(), last - middle, order_.begin() + middle);
  // Rounding can put the mean on the part's edge.
  if (middle == first || middle == last) {
    std::ranges::stable_sort(order_.begin() + first, order_.begin() + last, {}, value);
    middle = first + (last - first) / 2;
  }

  // Only the shorter side is added up; the other is what is left.
  const std::size_t added = parts_.size();
  if (middle - first < last - middle) {
    parts_[part].first = middle;
    parts_.push_back({.first = first, .last = middle});
  } else {
    parts_[part].last = middle;
    parts_.push_back({.first = middle, .last = last});
  }
  add_up(added);
  if (!take_away(part, added)) add_up(part);
  queue(part);
  queue(added);
}

}  // namespace isopleth
