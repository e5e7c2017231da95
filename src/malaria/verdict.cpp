#include "malaria/verdict.hpp"

#include <cmath>

#include "malaria/statistics.hpp"

namespace isopleth::smear {
namespace {

// In spreads above the field's typical cell.
constexpr float infected_by_chromatin = 13;
constexpr float infected_by_red_dot = 8;
constexpr float infected_by_all_signs = 10;

// Shares of the light that a red cell passes, with the glare of the optics added to both.
constexpr float passed_by_nucleus = 0.7F;
constexpr float passed_by_smudge = 0.9F;
constexpr float glare = 0.3F;
// A grown parasite can be as dark as a nucleus, but has pigment.
constexpr float least_pigment = 0.0015F;
// Overstained cells pass less green than this share of their red.
constexpr float overstained_below = 0.45F;
// Degrees of compactness.
constexpr float smooth_outline = 0.95F;
constexpr float ragged_outline = 0.85F;
constexpr float shapeless = 0.5F;

// One sign in a field's normal cells.
class Norm {
 public:
  // `least_spread` keeps a very even field from making much of a small difference.
  Norm(std::span<const Signs> cells, float Signs::*sign, float least_spread) : sign_(sign) {
    constexpr float sigmas_per_deviation = 1.48F;
    std::vector<float> values;
    for (const Signs& cell : cells) values.push_back(cell.*sign);
    typical_ = median(values);
    for (float& value : values) value = std::abs(value - typical_);
    const float spread = sigmas_per_deviation * median(std::move(values));
    spread_ = std::sqrt(spread * spread + least_spread * least_spread);
  }

  float typical() const { return typical_; }
  float excess(const Signs& cell) const { return (cell.*sign_ - typical_) / spread_; }

 private:
  float Signs::*sign_;
  float typical_;
  float spread_;
};

class FieldNorms {
 public:
  explicit FieldNorms(std::span<const Signs> cells)
      : dot_(cells, &Signs::dot, 0.003F),
        dense_dot_(cells, &Signs::dense_dot, 0.006F),
        red_dot_(cells, &Signs::red_dot, 0.0015F),
        grain_(cells, &Signs::grain, 0.0005F),
        clearings_(cells, &Signs::clearings, 0.000025F),
        tint_(cells, &Signs::tint, 0.02F),
        area_(cells, &Signs::area, 0.15F),
        darkness_(cells, &Signs::darkness, 0),
        overstained_(Norm(cells, &Signs::green_to_red, 0).typical() < overstained_below) {}

  bool is_red_cell(const Signs& cell) const {
    const float passed = (1 + glare - cell.darkness) / (1 + glare - darkness_.typical());
    const bool nucleus = passed < passed_by_nucleus && cell.pigment < least_pigment;
    const bool smudge = passed < passed_by_smudge && cell.compactness < ragged_outline;
    return !nucleus && !smudge && cell.compactness >= shapeless;
  }

  float score(const Signs& cell) const {
    // A young ring may show nothing but its chromatin.
    float ring = cell.chromatin * dense_dot_.excess(cell) / infected_by_chromatin;
    // Overstained cells leave it no green to take.
    if (overstained_ && cell.compactness >= ragged_outline)
      ring = std::max(ring, red_dot_.excess(cell) / infected_by_red_dot);
    // Healthy cells can be large, oddly tinted or dirty, so those signs are capped.
    const float together = std::max(grain_.excess(cell), 0.0F) +
                           std::clamp(dot_.excess(cell), 0.0F, 16.0F) / 3 +
                           std::min(std::abs(tint_.excess(cell)), 4.0F) / 2 +
                           std::clamp(clearings_.excess(cell), 0.0F, 4.0F) / 2 +
                           std::clamp(area_.excess(cell), -2.0F, 2.0F);
    // What makes an outline ragged is mostly debris, which brings specks of its own.
    const float doubt = std::clamp(
        (smooth_outline - cell.compactness) / (smooth_outline - ragged_outline), 0.0F, 2.0F);
    return std::max({0.0F, ring, (together - 1.5F * doubt) / infected_by_all_signs});
  }

 private:
  Norm dot_, dense_dot_, red_dot_, grain_, clearings_, tint_, area_, darkness_;
  bool overstained_;
};

}  // namespace

std::vector<std::optional<float>> score_cells(std::span<const Signs> cells) {
  const FieldNorms norms(cells);
  std::vector<std::optional<float>> scores;
  for (const Signs& cell : cells)
    scores.push_back(norms.is_red_cell(cell) ? std::optional(norms.score(cell)) : std::nullopt);
  return scores;
}

float score_alone(const Signs& cell) {
  // Of one tint and size with it, and as smooth as the healthy cells of most fields.
  const Signs healthy{.dot = 0.015F,
                      .dense_dot = 0.03F,
                      .grain = 0.006F,
                      .clearings = 0.00025F,
                      .tint = cell.tint,
                      .area = cell.area};
  return FieldNorms({&healthy, 1}).score(cell);
}

}  // namespace isopleth::smear
