#include <algorithm>
#include <numbers>

#include "image/math.hpp"
#include "image/pixel_type.hpp"
#include "measure/meters.hpp"

namespace isopleth {
namespace {

// The median of a larger object of a wide type comes from evenly spread values.
constexpr std::size_t most_kept_values = 1 << 22;

// Black counts as the darkest gray of 8 bits, whose density is finite.
double optical_density(double value, double white) {
  return math::log(white / std::max(value, white / UINT8_MAX)) / std::numbers::ln10;
}

// Reorders the values. Counting them into bins first spares most of the selection's branches.
double median_of(std::span<double> values, double lowest, double highest) {
  constexpr std::size_t bins = 64;
  const double scale = (bins - 1) / (highest - lowest);
  std::size_t low = (values.size() - 1) / 2;
  std::size_t high = values.size() / 2;
  if (values.size() > bins / 4 && std::isnormal(scale)) {
    const auto bin_of = [&](double value) { return static_cast<int>((value - lowest) * scale); };
    std::array<std::uint32_t, bins> counts{};
    for (const double value : values) ++counts[bin_of(value)];
    int first = 0;
    for (; counts[first] <= low; ++first) {
      low -= counts[first];
      high -= counts[first];
    }
    int last = first;
    for (std::size_t within = counts[first]; within <= high;) within += counts[++last];
    std::size_t kept = 0;
    for (const double value : values) {
      values[kept] = value;
      kept += static_cast<unsigned>(bin_of(value) - first) <= static_cast<unsigned>(last - first);
    }
    values = values.first(kept);
  }
  std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(high));
  return low == high ? values[high] : std::ranges::max(values.first(high)) / 2 + values[high] / 2;
}

}  // namespace

Absorbance::Absorbance(PixelType type, double white) : white_(white) {
  if (type != PixelType::uint8 && type != PixelType::uint16) return;
  for (int value = 0; value <= white; ++value) table_.push_back(optical_density(value, white));
}

double Absorbance::of(double value) const {
  if (table_.empty()) return optical_density(value, white_);
  return table_[static_cast<std::size_t>(std::min(value, white_))];
}

void IntensityMeter::add(std::span<const PlacedRun> runs, const Tile& pixels) {
  visit_type(pixels.type, [&]<class T>(T) { add_typed<T>(runs, pixels); });
}

void IntensityMeter::add_flat(std::span<const PlacedRun> runs, const Tile& pixels) {
  if (sums_.count == 0 && !runs.empty()) {
    const std::size_t first = pixels.box.index(runs[0].z, runs[0].y, runs[0].begin);
    sums_.origin = sums_.lowest = sums_.highest = visit_type(pixels.type, [&]<class T>(T) {
      return static_cast<double>(pixels.values<T>()[first * pixels.channels + channel_]);
    });
  }
  for (const PlacedRun& run : runs) sums_.count += run.end - run.begin;
}

template <class T>
void IntensityMeter::add_typed(std::span<const PlacedRun> runs, const Tile& pixels) {
  constexpr std::size_t most_waiting = sizeof(T) == 1 ? 1 << 12 : 1 << 16;
  // Integers add up faster, and a row of small ones cannot overflow them.
  using Number = std::conditional_t<sizeof(T) <= 2, std::int64_t, double>;
  const int channels = pixels.channels;
  for (const PlacedRun& run : runs) {
    const std::size_t length = run.end - run.begin;
    if (values_.size() < held_ + length) values_.resize(held_ + length + held_ / 4);
    const std::size_t first = pixels.box.index(run.z, run.y, run.begin);
    const T* values = pixels.values<T>() + first * channels + channel_;
    const std::uint8_t* valid = pixels.valid != nullptr ? pixels.valid + first : nullptr;
    std::size_t i = 0;
    while (valid != nullptr && i < length && valid[i] == 0) ++i;
    if (i == length) continue;
    if (sums_.count == 0) sums_.origin = static_cast<double>(values[i * channels]);
    const auto origin = static_cast<Number>(sums_.origin);
    Number sum = 0;
    Number squares = 0;
    Number lowest = origin;
    Number highest = origin;
    double* const start = &values_[held_];
    double* end = start;
    for (; i < length; ++i) {
      if (valid != nullptr && valid[i] == 0) continue;
      const auto value = static_cast<Number>(+values[i * channels]);
      sum += value - origin;
      squares += (value - origin) * (value - origin);
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
      *end++ = static_cast<double>(value);
    }
    sums_.count += end - start;
    sums_.sum += static_cast<double>(sum);
    sums_.squares += static_cast<double>(squares);
    sums_.lowest = std::min(sums_.lowest, static_cast<double>(lowest));
    sums_.highest = std::max(sums_.highest, static_cast<double>(highest));
    if (absorbance_ != nullptr) {
      for (const double value : std::span(start, end)) sums_.absorbance += absorbance_->of(value);
    }
    held_ += end - start;
    if (held_ - thinned_ < most_waiting) continue;
    if constexpr (sizeof(T) <= 2) {
      lowest_level_ = std::is_signed_v<T> ? -(1 << (8 * sizeof(T) - 1)) : 0;
      level_counts_.resize(1 << 8 * sizeof(T));
      count_levels();
    } else {
      thin_values();
    }
  }
}

void IntensityMeter::count_levels() {
  for (const double value : std::span(values_).first(std::exchange(held_, 0)))
    ++level_counts_[static_cast<int>(value) - lowest_level_];
}

// What is kept depends only on how many values there are, not on when this is called.
void IntensityMeter::thin_values() {
  std::int64_t number = sums_.count - static_cast<std::int64_t>(held_ - thinned_);
  for (std::size_t i = thinned_; i < held_; ++i) {
    if ((number++ & (stride_ - 1)) == 0) values_[thinned_++] = values_[i];
  }
  for (; thinned_ > most_kept_values; stride_ *= 2) {
    thinned_ = (thinned_ + 1) / 2;
    for (std::size_t i = 0; i < thinned_; ++i) values_[i] = values_[2 * i];
  }
  held_ = thinned_;
}

double IntensityMeter::median() {
  if (sums_.lowest == sums_.highest) return sums_.lowest;
  if (level_counts_.empty()) {
    if (thinned_ > 0) thin_values();
    return median_of(std::span(values_).first(held_), sums_.lowest, sums_.highest);
  }
  count_levels();
  const auto level_at = [&](std::int64_t rank) {
    int level = 0;
    while (rank >= level_counts_[level]) rank -= level_counts_[level++];
    return level + lowest_level_;
  };
  return (level_at((sums_.count - 1) / 2) + level_at(sums_.count / 2)) / 2.0;
}

double* IntensityMeter::finish(double* out) {
  if (sums_.count == 0) return std::fill_n(out, kinds.size(), NAN);
  const auto count = static_cast<double>(sums_.count);
  const double shift = sums_.sum / count;
  const double variance = std::max(sums_.squares / count - shift * shift, 0.0);
  for (const double value : {sums_.origin + shift, std::sqrt(variance), sums_.lowest, sums_.highest,
                             median(), sums_.origin * count + sums_.sum})
    *out++ = value;
  sums_ = {};
  held_ = thinned_ = 0;
  stride_ = 1;
  level_counts_.clear();
  return out;
}

}  // namespace isopleth
