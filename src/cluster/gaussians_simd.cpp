#include <algorithm>
#include <array>
#include <cfloat>
#include <numbers>

#include "cluster/gaussians.hpp"
#include "image/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cluster/gaussians_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cluster/block_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

constexpr BlockTag doubles;
constexpr hn::RebindToUnsigned<decltype(doubles)> bits;
constexpr std::size_t width = hn::MaxLanes(doubles);
using Doubles = hn::Vec<decltype(doubles)>;
/// Vectors that are worked on together, so that they do not wait for each other.
constexpr std::size_t together = mixture_block / block_sums;
using Terms = std::array<double, term_count(max_mixture_axes) * mixture_block>;

HWY_INLINE Doubles load(const double* from) {
  return hn::LoadU(doubles, from);
}

HWY_INLINE void store(Doubles value, double* to) {
  hn::StoreU(value, doubles, to);
}

HWY_INLINE Doubles all(double value) {
  return hn::Set(doubles, value);
}

// NaN, which a left-out pixel may hold, becomes the lower limit on every target.
HWY_INLINE Doubles limited(Doubles value, double limit) {
  return hn::Min(hn::IfThenElse(value > all(-limit), value, all(-limit)), all(limit));
}

// To 11 digits, for x from 0 on. It ends at 1e-100, since products with less would be slow.
HWY_INLINE Doubles exp_of_minus(Doubles x) {
  // Adding this rounds to a whole number, and leaves it as an exponent in the lowest bits.
  const Doubles rounder = all(0x1.8p52 + 1023);
  x = hn::Neg(limited(x, 230));
  const Doubles twos = x * all(std::numbers::log2e) + rounder;
  const Doubles rest = x - (twos - rounder) * all(std::numbers::ln2);
  Doubles sum = all(1.0 / 362880);
  for (const double factorial : {40320, 5040, 720, 120, 24, 6, 2, 1, 1})
    sum = sum * rest + all(1 / factorial);
  return sum * hn::BitCast(doubles, hn::ShiftLeft<52>(hn::BitCast(bits, twos)));
}

// To 9 digits, for x from 1 on.
HWY_INLINE Doubles log_of(Doubles x) {
  const auto exponent = hn::ShiftRight<52>(hn::BitCast(bits, x * all(std::numbers::sqrt2)));
  const Doubles power = hn::BitCast(doubles, hn::ShiftLeft<52>(exponent));
  const Doubles twos = hn::Or(hn::BitCast(doubles, exponent), all(0x1p52)) - all(0x1p52 + 1023);
  const Doubles ratio = (x - power) / (x + power);
  Doubles sum = all(2.0 / 9);
  for (const double odd : {7, 5, 3, 1}) sum = sum * (ratio * ratio) + all(2 / odd);
  return twos * all(std::numbers::ln2) + sum * ratio;
}

// Fills the rows of the features. Channels is 0 for any number.
template <std::size_t Channels>
HWY_INLINE void project_block(const double* HWY_RESTRICT pixels, const Mixture& mixture,
                              double* HWY_RESTRICT features) {
  const std::size_t channels = Channels > 0 ? Channels : mixture.origin.size();
  const std::size_t size = mixture.axes.size();
  double planes[std::max<std::size_t>(Channels, 1)][mixture_block];
  for (std::size_t i = 0; i < mixture_block; ++i) {
    for (std::size_t c = 0; c < Channels; ++c) planes[c][i] = pixels[i * Channels + c];
  }
  for (std::size_t c = 0; c < channels; ++c) {
    double* plane = planes[Channels > 0 ? c : 0];
    for (std::size_t i = 0; Channels == 0 && i < mixture_block; ++i)
      plane[i] = pixels[i * channels + c];
    Doubles gaps[mixture_block / width];
    for (std::size_t i = 0; i < mixture_block; i += width)
      gaps[i / width] = limited(load(plane + i) - all(mixture.origin[c]), DBL_MAX);
    for (std::size_t a = 0; a < size; ++a) {
      const Doubles factor = all(mixture.axes[a][c]);
      for (std::size_t i = 0; i < mixture_block; i += width) {
        double* sum = features + a * mixture_block + i;
        store(c == 0 ? factor * gaps[i / width] : load(sum) + factor * gaps[i / width], sum);
      }
    }
  }
}

// Of the first `count` pixels, up to a block.
void block_terms(const double* pixels, std::size_t count, const Mixture& mixture, double* terms) {
  // Costs stay finite however far out a pixel lies.
  constexpr double farthest = 1e100;
  const std::size_t channels = mixture.origin.size();
  std::vector<double> padded;
  if (count < mixture_block) {
    padded.assign(pixels, pixels + count * channels);
    padded.resize(mixture_block * channels);
    pixels = padded.data();
  }
  double* features = terms + mixture_block;
  channels == 3 ? project_block<3>(pixels, mixture, features)
                : project_block<0>(pixels, mixture, features);
  double* product = features + mixture.axes.size() * mixture_block;
  for (std::size_t a = 0; a < mixture.axes.size(); ++a) {
    double* row = features + a * mixture_block;
    for (std::size_t i = 0; i < mixture_block; i += width)
      store(limited(load(row + i), farthest), row + i);
    for (std::size_t b = 0; b <= a; ++b, product += mixture_block) {
      for (std::size_t i = 0; i < mixture_block; i += width)
        store(load(row + i) * load(features + b * mixture_block + i), product + i);
    }
  }
}

// Calls `take(j, i, costs)` for the points from i on, for one class after another.
template <class Take>
HWY_INLINE void each_cost(const double* terms, std::size_t count, std::span<const double> factors,
                          const Take& take) {
  for (std::size_t j = 0, first = 0; first < factors.size(); ++j, first += count) {
    for (std::size_t i = 0; i < mixture_block; i += together * width) {
      Doubles sums[together];
      for (Doubles& sum : sums) sum = all(factors[first]);
      for (std::size_t t = 1; t < count; ++t) {
        for (std::size_t v = 0; v < together; ++v)
          sums[v] += all(factors[first + t]) * load(terms + t * mixture_block + i + v * width);
      }
      for (std::size_t v = 0; v < together; ++v) take(j, i + v * width, sums[v]);
    }
  }
}

void block_costs(const double* terms, std::size_t count, std::span<const double> factors,
                 double* costs) {
  each_cost(terms, count, factors, [costs](std::size_t j, std::size_t i, Doubles cost) HWY_ATTR {
    store(cost, costs + j * mixture_block + i);
  });
}

// Turns costs into posteriors. `scores` gets a row of log-likelihoods and one of entropies.
void block_posteriors(double* costs, std::size_t k, double* scores) {
  for (std::size_t i = 0; i < mixture_block; i += width) {
    double* const end = costs + k * mixture_block;
    Doubles least = all(DBL_MAX);
    for (const double* at = costs + i; at < end; at += mixture_block)
      least = hn::Min(least, load(at));
    Doubles total = all(0);
    Doubles excess = all(0);
    for (double* at = costs + i; at < end; at += mixture_block) {
      const Doubles gap = limited(load(at) - least, 1000);
      const Doubles odds = exp_of_minus(gap);
      store(odds, at);
      total += odds;
      excess += odds * gap;
    }
    const Doubles share = all(1) / total;
    for (double* at = costs + i; at < end; at += mixture_block) store(load(at) * share, at);
    const Doubles log_total = log_of(total);
    store(log_total - least, scores + i);
    store(log_total + excess * share, scores + mixture_block + i);
  }
}

// Adds each of `count` rows, times the weights, to its running sums.
HWY_INLINE void add_weighted(const double* weights, const double* rows, std::size_t count,
                             double* sums) {
  for (std::size_t lane = 0; lane < block_sums; lane += width) {
    Doubles weight[together];
    for (std::size_t v = 0; v < together; ++v) weight[v] = load(weights + v * block_sums + lane);
    for (std::size_t t = 0; t < count; ++t) {
      Doubles sum = load(sums + t * block_sums + lane);
      for (std::size_t v = 0; v < together; ++v)
        sum += weight[v] * load(rows + t * mixture_block + v * block_sums + lane);
      store(sum, sums + t * block_sums + lane);
    }
  }
}

Expectation expect_table(const TermTable& table, std::span<const double> factors,
                         double* posteriors) {
  const std::size_t count = term_count(table.features());
  const std::size_t k = factors.size() / count;
  std::vector<double> shares(k * mixture_block);
  std::vector<double> sums((factors.size() + 2) * block_sums);
  for (std::size_t block = 0; block < table.blocks(); ++block) {
    double scores[2 * mixture_block];
    block_costs(table.terms(block), count, factors, shares.data());
    block_posteriors(shares.data(), k, scores);
    add_weighted(table.weights(block), scores, 2, &sums[factors.size() * block_sums]);
    for (std::size_t j = 0; j < k; ++j) {
      double* own = &shares[j * mixture_block];
      if (posteriors != nullptr)
        std::copy_n(own, mixture_block, posteriors + (j * table.blocks() + block) * mixture_block);
      for (std::size_t i = 0; i < mixture_block; i += width)
        store(load(own + i) * load(table.weights(block) + i), own + i);
      add_weighted(own, table.terms(block), count, &sums[j * count * block_sums]);
    }
  }
  std::vector<double> totals(factors.size() + 2);
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] = total_of_sums(&sums[i * block_sums]);
  Expectation result{std::move(totals)};
  result.log_likelihood = result.moments[factors.size()];
  result.entropy = result.moments.back();
  result.moments.resize(factors.size());
  return result;
}

void label_pixels(const double* pixels, std::size_t count, const Mixture& mixture,
                  std::span<const double> factors, std::int32_t* labels) {
  alignas(64) Terms terms;
  for (std::size_t first = 0; first < count; first += mixture_block) {
    const std::size_t size = std::min(mixture_block, count - first);
    block_terms(pixels + first * mixture.origin.size(), size, mixture, terms.data());
    Doubles least[mixture_block / width];
    Doubles label[mixture_block / width];
    std::ranges::fill(least, all(DBL_MAX));
    std::ranges::fill(label, all(1));
    each_cost(terms.data(), term_count(mixture.axes.size()), factors,
              [&](std::size_t j, std::size_t i, Doubles cost) HWY_ATTR {
                const auto lower = cost < least[i / width];
                least[i / width] = hn::IfThenElse(lower, cost, least[i / width]);
                label[i / width] =
                    hn::IfThenElse(lower, all(static_cast<int>(j) + 1), label[i / width]);
              });
    double found[mixture_block];
    for (std::size_t i = 0; i < mixture_block; i += width) store(label[i / width], found + i);
    for (std::size_t i = 0; i < size; ++i) labels[first + i] = static_cast<std::int32_t>(found[i]);
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

Expectation expect(const TermTable& table, std::span<const double> factors,
                   std::vector<double>* posteriors) {
  if (posteriors == nullptr) return ISOPLETH_DISPATCH(expect_table)(table, factors, nullptr);
  const std::size_t k = factors.size() / term_count(table.features());
  posteriors->resize(k * table.blocks() * mixture_block);
  return ISOPLETH_DISPATCH(expect_table)(table, factors, posteriors->data());
}

Points features_of(const Points& pixels, const Mixture& mixture) {
  const std::size_t size = mixture.axes.size();
  Points features{static_cast<int>(size), std::vector<double>(pixels.size() * size),
                  pixels.weights};
  HWY_NAMESPACE::Terms terms;
  for (std::size_t first = 0; first < pixels.size(); first += mixture_block) {
    const std::size_t count = std::min(mixture_block, pixels.size() - first);
    ISOPLETH_DISPATCH(block_terms)(pixels[first].data(), count, mixture, terms.data());
    for (std::size_t a = 0; a < size; ++a) {
      for (std::size_t i = 0; i < count; ++i)
        features.values[(first + i) * size + a] = terms[(a + 1) * mixture_block + i];
    }
  }
  return features;
}

void MixtureCosts::by_class(const double* pixels, std::size_t count, bool as_posteriors,
                            double* out) const {
  const std::size_t k = mixture_.weights.size();
  HWY_NAMESPACE::Terms terms;
  std::vector<double> rows(k * mixture_block);
  double scores[2 * mixture_block];
  for (std::size_t first = 0; first < count; first += mixture_block) {
    const std::size_t size = std::min(mixture_block, count - first);
    const double* own = pixels + first * mixture_.origin.size();
    ISOPLETH_DISPATCH(block_terms)(own, size, mixture_, terms.data());
    ISOPLETH_DISPATCH(block_costs)(terms.data(), factors_.size() / k, factors_, rows.data());
    if (as_posteriors) ISOPLETH_DISPATCH(block_posteriors)(rows.data(), k, scores);
    for (std::size_t j = 0; j < k; ++j) {
      for (std::size_t i = 0; i < size; ++i) out[(first + i) * k + j] = rows[j * mixture_block + i];
    }
  }
}

void MixtureCosts::costs(const double* pixels, std::size_t count, double* out) const {
  by_class(pixels, count, false, out);
}

void MixtureCosts::posteriors(const double* pixels, std::size_t count, double* out) const {
  by_class(pixels, count, true, out);
}

void MixtureCosts::labels(const double* pixels, std::size_t count, std::int32_t* out) const {
  ISOPLETH_DISPATCH(label_pixels)(pixels, count, mixture_, factors_, out);
}

}  // namespace isopleth
#endif
