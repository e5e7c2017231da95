#include "objects/population.hpp"

#include <cstring>

#include "image/math.hpp"

namespace isopleth::detection {
namespace {

float exponential(float exponent) {
  return static_cast<float>(math::exp(exponent));
}

// The weighted median, and the standard deviation that the quantiles around it stand for.
std::pair<float, float> center_and_spread(std::vector<std::pair<float, float>> weighted) {
  std::ranges::sort(weighted);
  double total = 0;
  for (const auto& [value, weight] : weighted) total += weight;
  const auto at = [&](double share) {
    double before = 0;
    double last_middle = 0;
    float last = weighted[0].first;
    for (const auto& [value, weight] : weighted) {
      const double middle = before + weight / 2;
      if (middle >= share * total) {
        return last + (value - last) * static_cast<float>((share * total - last_middle) /
                                                          (middle - last_middle));
      }
      before += weight;
      last_middle = middle;
      last = value;
    }
    return last;
  };
  return {at(0.5), (at(0.84) - at(0.16)) / 2};
}

// Less the logarithm of a Cauchy density, which forgives outliers.
float oddness(float difference, float spread) {
  const float ratio = difference / spread;
  return rough_log(1 + ratio * ratio);
}

}  // namespace

float probability_of(float log_odds) {
  return 1 / (1 + exponential(-std::max(log_odds, -30.0F)));
}

float Population::radius() const {
  return exponential(size / 2);
}

float Population::minor_radius() const {
  return exponential((size - aspect) / 2);
}

Selection::Selection(std::span<const Candidate> candidates, const ScaleSpace& space,
                     const Weights& weights)
    : candidates_(candidates),
      weights_(weights),
      width_(space.shape().width),
      taken_(space.shape().pixels()) {
  plain_ = parameters.plain - parameters.plain_separation *
                                  rough_log(parameters.full_separation - space.class_separation());
  for (const Candidate& candidate : candidates) {
    objectness_.push_back(weigh(candidate.features, weights.objectness));
    membership_.push_back(weigh(candidate.features, weights.member));
  }
  for (const int side : {0, 1})
    class_sizes_[side] =
        static_cast<float>(label_sizes(space.class_pixels(side == 0 ? 1 : -1)).back());
}

std::vector<Member> Selection::without_overlaps(std::vector<Ranked> ranked) {
  // A kept object's pixels are 1, and one in its middle is 3.
  const auto first_of = [&](const RowRun& run) { return &taken_[run.row * width_ + run.begin]; };
  const auto middle_of = [&](const Patch& pixels) {
    const RowRun& run = pixels[pixels.size() / 2];
    return first_of(run) + (run.end - run.begin) / 2;
  };
  std::ranges::sort(ranked, [](const Ranked& a, const Ranked& b) {
    return a.rank != b.rank ? a.rank > b.rank : a.member.candidate < b.member.candidate;
  });
  std::vector<Member> members;
  for (const auto& [rank, member] : ranked) {
    const Patch& pixels = candidates_[member.candidate].pixels;
    if (*middle_of(pixels) != 0) continue;
    auto room = static_cast<std::int64_t>(parameters.most_overlap *
                                          static_cast<float>(size_of_patch(pixels)));
    for (auto run = pixels.begin(); run != pixels.end() && room >= 0; ++run) {
      std::uint8_t marks = 0;
      std::uint32_t lost = 0;
      for (const std::uint8_t mark : std::span(first_of(*run), run->end - run->begin)) {
        marks |= mark;
        lost += mark;
      }
      room = marks > 1 ? -1 : room - lost;
    }
    if (room < 0) continue;
    for (const RowRun& run : pixels) std::memset(first_of(run), 1, run.end - run.begin);
    *middle_of(pixels) = 3;
    members.push_back(member);
  }
  for (const Member& member : members) {
    for (const RowRun& run : candidates_[member.candidate].pixels)
      std::memset(first_of(run), 0, run.end - run.begin);
  }
  return members;
}

float Selection::score_in(const Population& population, std::size_t index) const {
  const Weights& w = weights_;
  const Candidate& own = candidates_[index];
  const float smaller = std::max(population.size - own.size, 0.0F);
  const float contrast = own.contrast - population.contrast;
  const float spread =
      population.contrast_spread + std::max(w.spread_floor, parameters.least_spread_floor);
  const float as_member = (w.larger * std::max(own.size - population.size, 0.0F) +
                           (w.smaller + w.cut_and_smaller * own.cut) * smaller) /
                              (1 + std::abs(w.size_spread) * population.size_spread) +
                          w.odd_contrast * oddness(contrast, spread) +
                          w.odd_aspect * std::abs(own.aspect - population.aspect) +
                          w.poorer * std::max(population.objectness - objectness_[index], 0.0F);
  if (population.size_is_given) {
    const float beyond =
        std::max(std::abs(own.size - population.size) - parameters.given_size_tolerance, 0.0F);
    return membership_[index] + as_member - parameters.given_size_cost * beyond * beyond;
  }
  if (!own.is_class_part) return membership_[index] + as_member;
  const float on_plain_ground =
      plain_ + w.plain_mismatch * population.class_mismatch + w.plain_smaller * smaller +
      w.plain_margin * own.margin +
      w.plain_fainter * std::max(parameters.faint_contrast - contrast, 0.0F);
  return membership_[index] + std::max(as_member, on_plain_ground);
}

std::vector<Member> Selection::members_of(const Population& population) {
  std::vector<Ranked> ranked;
  for (std::uint32_t i = 0; i < candidates_.size(); ++i) {
    const Candidate& own = candidates_[i];
    const float score = own.sign == population.sign ? score_in(population, i) : -1;
    if (score < 0) continue;
    const float rank =
        weights_.rank_size * own.size + weights_.rank_roughness * own.features.roughness;
    ranked.push_back({score + rank, {i, score}});
  }
  return without_overlaps(std::move(ranked));
}

Population Selection::describe(std::span<const Member> members) const {
  std::vector<std::pair<float, float>> weighted;
  for (const Member& member : members) {
    const float probability = probability_of(member.score);
    weighted.emplace_back(0, probability * probability);
  }
  const auto of = [&](auto trait) {
    for (std::size_t i = 0; i < members.size(); ++i)
      weighted[i].first = trait(members[i].candidate);
    return center_and_spread(weighted);
  };
  Population population{candidates_[members[0].candidate].sign};
  std::tie(population.size, population.size_spread) =
      of([&](auto i) { return candidates_[i].size; });
  std::tie(population.contrast, population.contrast_spread) =
      of([&](auto i) { return candidates_[i].contrast; });
  population.aspect = of([&](auto i) { return candidates_[i].aspect; }).first;
  population.objectness = of([&](auto i) { return objectness_[i]; }).first;
  return population;
}

std::vector<Selection::Start> Selection::find_starts(std::optional<float> radius) const {
  // A histogram of sizes, blurred by a binomial kernel.
  constexpr int bins = 96;
  std::array<std::array<float, bins + 2>, 2> votes{};
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    const Candidate& own = candidates_[i];
    const float probability = probability_of(objectness_[i]);
    const int bin =
        std::clamp(static_cast<int>(std::lround(own.size / parameters.size_bin)), 1, bins);
    votes[own.sign > 0 ? 0 : 1][bin] += probability * probability;
  }
  std::vector<Start> starts;
  for (int side = 0; side < 2; ++side) {
    auto& sums = votes[side];
    for (int round = 0; round < parameters.size_blur_rounds; ++round) {
      const auto before = sums;
      for (int bin = 1; bin <= bins; ++bin)
        sums[bin] = (before[bin - 1] + 2 * before[bin] + before[bin + 1]) / 4;
    }
    const int given =
        radius ? std::clamp(
                     static_cast<int>(std::lround(2 * rough_log(*radius) / parameters.size_bin)), 1,
                     bins)
               : 0;
    for (int bin = 1; bin <= bins; ++bin) {
      if (radius ? bin == given && sums[bin] > 0
                 : sums[bin] > sums[bin - 1] && sums[bin] >= sums[bin + 1])
        starts.push_back(
            {sums[bin], side == 0 ? 1.0F : -1.0F, static_cast<float>(bin) * parameters.size_bin});
    }
  }
  std::ranges::stable_sort(starts, std::greater(), &Start::votes);
  if (starts.size() > parameters.most_starts) starts.resize(parameters.most_starts);
  while (!starts.empty() && parameters.start_vote_ratio * starts.back().votes < starts[0].votes)
    starts.pop_back();
  return starts;
}

Choice Selection::grow(const Start& start, bool keep_size) {
  const Weights& w = weights_;
  std::vector<Ranked> ranked;
  float best = -std::numeric_limits<float>::infinity();
  for (std::uint32_t i = 0; i < candidates_.size(); ++i) {
    if (candidates_[i].sign != start.sign) continue;
    const float score = objectness_[i] + w.start_size * std::abs(candidates_[i].size - start.size);
    best = std::max(best, score);
    ranked.push_back({score, {i, score}});
  }
  std::erase_if(ranked,
                [&](const Ranked& each) { return each.rank < best - std::abs(w.start_depth); });
  Choice choice{.members = without_overlaps(std::move(ranked))};
  for (int round = 0; round < 2; ++round) {
    choice.population = describe(choice.members);
    choice.population.size_is_given = keep_size;
    if (keep_size) choice.population.size = start.size;
    std::vector<Member> members = members_of(choice.population);
    // The best outline stays, however poor: emptiness is decided apart.
    if (members.empty()) members = {{choice.members[0].candidate, std::min(best, 0.0F)}};
    choice.members = std::move(members);
  }

  float total = 0;
  float area = 0;
  float traits = 0;
  for (const auto& [index, score] : choice.members) {
    const Candidate& own = candidates_[index];
    const float probability = probability_of(score);
    total += probability;
    area += probability * exponential(own.size);
    traits += probability *
              (w.mean_objectness * std::min(objectness_[index], parameters.certain_objectness) +
               w.mean_margin * own.margin + w.mean_cut * own.cut);
  }
  choice.evidence = w.votes * rough_log(start.votes) + w.members * rough_log(total) +
                    w.area * rough_log(area) + traits / total;

  std::int64_t pixels = 0;
  for (const Member& member : choice.members)
    pixels += size_of_patch(candidates_[member.candidate].pixels);
  const float mismatch =
      std::abs(rough_log(static_cast<float>(pixels) / (class_sizes_[start.sign > 0 ? 0 : 1] + 1)));
  choice.population.class_mismatch = mismatch;
  // Further apart than this, it would change nothing.
  if (mismatch > parameters.most_class_mismatch) return choice;
  if (std::vector<Member> all = members_of(choice.population); !all.empty())
    choice.members = std::move(all);
  return choice;
}

std::vector<Choice> Selection::choices(std::optional<float> radius) {
  std::vector<Choice> all;
  for (const Start& start : find_starts(radius)) all.push_back(grow(start, radius.has_value()));
  return all;
}

Choice best_of(const std::vector<Choice>& choices) {
  if (choices.empty()) return {};
  Choice best = *std::ranges::max_element(choices, {}, &Choice::evidence);
  for (const Choice& other : choices) {
    if (other.population.sign != best.population.sign ||
        std::abs(other.population.size - best.population.size) > parameters.rival_size_gap)
      best.rival = std::max(best.rival, other.evidence);
  }
  return best;
}

}  // namespace isopleth::detection
