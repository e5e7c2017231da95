#pragma once

// The good candidates of an image say what an object is like in it.

#include <limits>

#include "objects/candidate.hpp"

namespace isopleth::detection {

/// Medians and spreads of the members' traits, as `Candidate` defines them.
struct Population {
  float sign = 1;
  float size = 0;
  float size_spread = 0;
  float aspect = 0;
  float contrast = 0;
  float contrast_spread = 0;
  float objectness = 0;
  /// The logarithm of the factor between their area and that of their class of the signal.
  float class_mismatch = 10;
  /// A user has asked for this size.
  bool size_is_given = false;

  float radius() const;
  float minor_radius() const;
};

struct Member {
  std::uint32_t candidate;
  /// Its log odds.
  float score;
};

struct Choice {
  Population population;
  /// Best first. They hardly overlap.
  std::vector<Member> members;
  /// Log odds beside other choices, also those from other signals.
  float evidence = -std::numeric_limits<float>::infinity();
  /// That of the best choice that has other objects.
  float rival = -std::numeric_limits<float>::infinity();
};

/// Chooses among the candidates of one grid, which must outlive it.
class Selection {
 public:
  Selection(std::span<const Candidate> candidates, const ScaleSpace& space,
            const Weights& weights = {});

  /// Tries a population at each size and sign around which good candidates gather, or at this
  /// radius.
  std::vector<Choice> choices(std::optional<float> radius = {});

  std::vector<Member> members_of(const Population& population);

 private:
  struct Start {
    float votes;
    float sign;
    float size;
  };
  struct Ranked {
    float rank;
    Member member;
  };

  std::vector<Start> find_starts(std::optional<float> radius) const;
  Choice grow(const Start& start, bool keep_size);
  float score_in(const Population& population, std::size_t index) const;
  Population describe(std::span<const Member> members) const;
  std::vector<Member> without_overlaps(std::vector<Ranked> ranked);

  std::span<const Candidate> candidates_;
  Weights weights_;
  std::vector<float> objectness_;
  std::vector<float> membership_;
  /// Of the brighter class and of the darker one.
  std::array<float, 2> class_sizes_{};
  float plain_;
  std::int64_t width_;
  std::vector<std::uint8_t> taken_;
};

/// It has no members if there are no choices.
Choice best_of(const std::vector<Choice>& choices);

float probability_of(float log_odds);

}  // namespace isopleth::detection
