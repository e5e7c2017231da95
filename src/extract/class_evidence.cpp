#include "extract/class_evidence.hpp"

#include <cmath>
#include <numeric>

namespace isopleth {
namespace {

// A share added to every class, so that a rare one proves little.
constexpr float unseen_class_share = 0.003F;

void normalize_histogram(std::vector<float>& histogram) {
  const float total = std::accumulate(histogram.begin(), histogram.end(), 1e-3F);
  for (float& bin : histogram) bin /= total;
}

float chi_squared(const std::vector<float>& a, const std::vector<float>& b) {
  float sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) sum += (a[i] - b[i]) * (a[i] - b[i]) / (a[i] + b[i]);
  }
  return sum / 2;
}

}  // namespace

ClassEvidence::ClassEvidence(const Grid<std::uint32_t>& parts, const Grid<std::uint16_t>& classes)
    : object_(std::ranges::max(classes) + 1), background_(object_.size()) {
  const int shift = classes.shape() == parts.shape() ? 0 : 1;
  // Neighbors mostly share both part and class, and then one entry.
  std::vector<std::size_t> latest(std::ranges::max(parts) + 1, SIZE_MAX);
  for (std::int64_t y = 0; y < parts.height(); ++y) {
    for (std::int64_t x = 0; x < parts.width(); ++x) {
      const std::uint32_t part = parts.row(y)[x];
      const std::uint32_t label = classes.row(y >> shift)[x >> shift];
      if (part == 0) continue;
      if (latest[part] == SIZE_MAX || counts_[latest[part]].label != label) {
        latest[part] = counts_.size();
        counts_.push_back({part - 1, label, 0});
      }
      ++counts_[latest[part]].pixels;
    }
  }
}

void ClassEvidence::estimate(std::span<const float> chances) {
  std::ranges::fill(object_, 0);
  std::ranges::fill(background_, 0);
  for (const Count& count : counts_) {
    object_[count.label] += chances[count.part] * count.pixels;
    background_[count.label] += (1 - chances[count.part]) * count.pixels;
  }
  normalize_histogram(object_);
  normalize_histogram(background_);
}

void ClassEvidence::add_to(std::span<float> totals, float weight) const {
  std::vector<float> scores(object_.size());
  std::ranges::transform(object_, background_, scores.begin(), [weight](float in, float out) {
    return weight * std::log((in + unseen_class_share) / (out + unseen_class_share));
  });
  for (const Count& count : counts_) totals[count.part] += scores[count.label] * count.pixels;
}

float ClassEvidence::separation() const {
  return chi_squared(object_, background_);
}

float ClassEvidence::foreignness(std::span<const float> wider,
                                 std::span<const float> narrower) const {
  std::vector<float> between(object_.size());
  std::vector<float> beyond(object_.size());
  for (const Count& count : counts_) {
    between[count.label] += std::max(0.0F, wider[count.part] - narrower[count.part]) * count.pixels;
    beyond[count.label] += (1 - wider[count.part]) * count.pixels;
  }
  normalize_histogram(between);
  normalize_histogram(beyond);
  return chi_squared(between, beyond);
}

}  // namespace isopleth
