// Learning prototypes: k-means on whitened features, and then learning vector quantization with a
// matrix of limited rank (Sato and Yamada 1995; Bunte and others 2012).

#include "segment/prototypes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cluster/algorithms.hpp"
#include "estimate/statistics.hpp"
#include "image/driver.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

constexpr struct {
  std::size_t prototypes_of_a_class = 16;
  /// Strokes in the middle of things see no edges, and would take an edge's features for steady. So
  /// values that no stroke has seen add this many times their variance to a feature's.
  double unpainted_weight = 32;
  /// In z-scores. A pixel that lies further from all strokes, as a fill value does, adds nothing.
  double outlier_gap = 10;
  /// In choosing the first axes, the gaps between the classes' means count this many times.
  double separation = 2;
  int steps = 12;
  /// About how many examples of each class a step looks at.
  std::size_t batch = 256;
  /// The length of the first step, beside that of what it moves.
  double first_step = 0.1;
  /// Examples with a wider margin move nothing, or they would drive off a small, correcting stroke.
  double safe_margin = 0.8;
  /// A class's squared distances are divided by (its share of the image + this) ^ 3/8.
  double least_share = 0.01;
} learning;

/// A place along the axes.
using AxisPlace = std::array<double, prototype_axes>;

void add_scaled(AxisPlace& to, double factor, const AxisPlace& other) {
  for (int a = 0; a < prototype_axes; ++a) to[a] += factor * other[a];
}

double squared_length(const AxisPlace& place) {
  return std::inner_product(place.begin(), place.end(), place.begin(), 0.0);
}

double squared_length(std::span<const AxisPlace> places) {
  double sum = 0;
  for (const AxisPlace& place : places) sum += squared_length(place);
  return sum;
}

AxisPlace gap_between(AxisPlace from, const AxisPlace& to) {
  add_scaled(from, -1, to);
  return from;
}

/// The painted classes. Each counts alike, however much of it is painted.
struct PaintedClass {
  int label = 0;
  Centers rows;
  std::vector<double> mean;

  double weight() const { return 1 / static_cast<double>(rows.size()); }
  /// Those from one of the first on, at this distance, make a batch.
  std::size_t stride() const { return divide_up(rows.size(), learning.batch); }
};

/// Each feature becomes (value - mean) * gain.
struct FeatureScale {
  std::vector<double> means;
  std::vector<double> gains;

  void apply(std::vector<double>& row) const {
    for (std::size_t f = 0; f < row.size(); ++f) row[f] = (row[f] - means[f]) * gains[f];
  }
};

// For each feature, the mean square by which the sample lies outside the ranges of the classes.
std::vector<double> unpainted_variances(std::span<const PaintedClass> classes,
                                        const Centers& sample) {
  const std::size_t size = classes[0].mean.size();
  Centers lows;
  Centers highs;
  for (const PaintedClass& own : classes) {
    std::vector<double>& low = lows.emplace_back(own.mean);
    std::vector<double>& high = highs.emplace_back(own.mean);
    for (const std::vector<double>& row : own.rows) {
      for (std::size_t f = 0; f < size; ++f) {
        low[f] = std::min(low[f], row[f]);
        high[f] = std::max(high[f], row[f]);
      }
    }
  }
  std::vector<double> variances(size);
  std::vector<double> gaps;
  for (const std::vector<double>& row : sample) {
    gaps.assign(size, HUGE_VAL);
    for (std::size_t c = 0; c < classes.size(); ++c) {
      for (std::size_t f = 0; f < size; ++f)
        gaps[f] = std::min(gaps[f], std::max({lows[c][f] - row[f], row[f] - highs[c][f], 0.0}));
    }
    if (std::ranges::max(gaps) > learning.outlier_gap) continue;
    for (std::size_t f = 0; f < size; ++f)
      variances[f] += gaps[f] * gaps[f] / static_cast<double>(sample.size());
  }
  return variances;
}

// A feature's spread becomes its prior times its correlation with the classes.
FeatureScale scale_features(std::span<const PaintedClass> classes, const Centers& sample,
                            std::vector<double> priors) {
  const std::vector<double> unpainted = unpainted_variances(classes, sample);
  // Below it, z-scores differ only by rounding.
  constexpr double least_variance = 1e-10;
  const auto count = static_cast<double>(classes.size());
  FeatureScale scale{std::vector<double>(priors.size()), std::move(priors)};
  double sum_of_variances = 0;
  for (std::size_t f = 0; f < scale.means.size(); ++f) {
    double& mean = scale.means[f];
    for (const PaintedClass& own : classes) mean += own.mean[f] / count;
    double total = learning.unpainted_weight * unpainted[f];
    double between = 0;
    for (const PaintedClass& own : classes) {
      double sum = 0;
      for (const std::vector<double>& row : own.rows) sum += (row[f] - mean) * (row[f] - mean);
      total += sum * own.weight() / count;
      between += (own.mean[f] - mean) * (own.mean[f] - mean) / count;
    }
    scale.gains[f] *= total > least_variance ? std::sqrt(between) / total : 0;
    sum_of_variances += total * scale.gains[f] * scale.gains[f];
  }
  if (sum_of_variances == 0)
    throw Error("the image looks the same under all the strokes, so they cannot be told apart");
  for (double& gain : scale.gains) gain /= std::sqrt(sum_of_variances);
  return scale;
}

// The lower Cholesky factor of the covariance within classes, with its mean variance added to each
// feature's: strokes are too few to show that a direction is quiet. In plain loops, as Eigen sums
// in an order that depends on the vector width.
Centers noise_factor(std::span<const PaintedClass> classes) {
  const std::size_t size = classes[0].mean.size();
  Centers factor(size, std::vector<double>(size));
  std::vector<double> gap(size);
  for (const PaintedClass& own : classes) {
    const double weight = own.weight() / static_cast<double>(classes.size());
    for (const std::vector<double>& row : own.rows) {
      std::ranges::transform(row, own.mean, gap.begin(), std::minus());
      for (std::size_t i = 0; i < size; ++i) {
        const double scaled = weight * gap[i];
        for (std::size_t j = 0; j <= i; ++j) factor[i][j] += scaled * gap[j];
      }
    }
  }
  // The features' variances sum to 1, and flat classes have none within them.
  double trace = 1e-3;
  for (std::size_t i = 0; i < size; ++i) trace += factor[i][i];
  for (std::size_t i = 0; i < size; ++i) {
    factor[i][i] += trace / static_cast<double>(size);
    for (std::size_t j = 0; j <= i; ++j) {
      double rest = factor[i][j];
      for (std::size_t m = 0; m < j; ++m) rest -= factor[i][m] * factor[j][m];
      factor[i][j] = i == j ? std::sqrt(rest) : rest / factor[j][j];
    }
  }
  return factor;
}

// For each feature, its weights on the principal axes of the whitened examples.
std::vector<AxisPlace> first_axes(std::span<const PaintedClass> classes) {
  const Centers factor = noise_factor(classes);
  const std::size_t size = factor.size();
  Points whitened = no_points(static_cast<int>(size));
  std::vector<double> point(size);
  for (const PaintedClass& own : classes) {
    const std::size_t stride = 4 * own.stride();
    for (std::size_t r = 0; r < own.rows.size(); r += stride) {
      for (std::size_t i = 0; i < size; ++i) {
        double rest = own.rows[r][i] + (learning.separation - 1) * own.mean[i];
        for (std::size_t j = 0; j < i; ++j) rest -= factor[i][j] * point[j];
        point[i] = rest / factor[i][i];
      }
      append_point(whitened, point);
      whitened.weights.back() = 1 / static_cast<double>(divide_up(own.rows.size(), stride));
    }
  }
  const Centers axes = principal_axes(whitened, prototype_axes).axes;
  std::vector<AxisPlace> weights(size);
  for (std::size_t i = size; i-- > 0;) {
    AxisPlace rest;
    for (int a = 0; a < prototype_axes; ++a) rest[a] = axes[a][i];
    for (std::size_t j = i + 1; j < size; ++j) add_scaled(rest, -factor[j][i], weights[j]);
    add_scaled(weights[i], 1 / factor[i][i], rest);
  }
  return weights;
}

class Learner {
 public:
  /// Of scaled features.
  Learner(std::span<const PaintedClass> classes, const Execution& execution)
      : classes_(classes), axes_(first_axes(classes)) {
    for (const PaintedClass& own : classes) {
      add_prototypes(own, execution);
      check_canceled(execution);
    }
    starts_.push_back(places_.size());
  }

  /// Moves axes and prototypes so as to widen the examples' margins, (other - own) / (other + own)
  /// of the squared distances to the nearest prototypes of their own class and of any other.
  void step(int number) {
    std::vector<AxisPlace> axes_slope(axes_.size());
    std::vector<AxisPlace> places_slope(places_.size());
    for (std::size_t c = 0; c < classes_.size(); ++c) {
      const Centers& rows = classes_[c].rows;
      const std::size_t stride = classes_[c].stride();
      const double weight = classes_[c].weight() * static_cast<double>(stride);
      for (std::size_t r = number % stride; r < rows.size(); r += stride) {
        const AxisPlace place = project(rows[r]);
        const Match own = nearest(place, starts_[c], starts_[c + 1]);
        const Match other =
            std::min(nearest(place, 0, starts_[c]), nearest(place, starts_[c + 1], places_.size()));
        const double sum = own.distance + other.distance + 1e-9;
        if (other.distance - own.distance > learning.safe_margin * sum) continue;
        AxisPlace slope{};
        for (const auto& [index, pull] :
             {std::pair(own.index, -other.distance), std::pair(other.index, own.distance)}) {
          const AxisPlace gap = gap_between(place, places_[index]);
          add_scaled(slope, weight * pull / (sum * sum), gap);
          add_scaled(places_slope[index], -weight * pull / (sum * sum), gap);
        }
        for (std::size_t f = 0; f < axes_.size(); ++f) add_scaled(axes_slope[f], rows[r][f], slope);
      }
    }
    const double length = learning.first_step * (learning.steps - number) / learning.steps;
    climb(axes_, axes_slope, length);
    climb(places_, places_slope, length);
  }

  /// Strokes show a rare class as much as a common one, so the common one must reach further.
  std::vector<double> weigh_classes(const Centers& sample) const {
    Centers distances;
    for (const std::vector<double>& row : sample) distances.push_back(to_classes(row));
    std::vector<double> weights(classes_.size(), 1);
    for (int round = 0; round < 2; ++round) {
      std::vector<double> shares(weights.size(), learning.least_share);
      for (const std::vector<double>& own : distances)
        shares[winner(own, weights)] += 1 / static_cast<double>(sample.size());
      std::ranges::transform(shares, weights.begin(), [](double share) {
        return 1 / std::sqrt(std::sqrt(share * std::sqrt(share)));
      });
    }
    return weights;
  }

  double agreement(std::span<const double> weights) const {
    double right = 0;
    double all = 0;
    for (std::size_t c = 0; c < classes_.size(); ++c) {
      const Centers& rows = classes_[c].rows;
      for (std::size_t r = 0; r < rows.size(); r += classes_[c].stride(), ++all)
        right += winner(to_classes(rows[r]), weights) == c ? 1 : 0;
    }
    return right / all;
  }

  /// For features as they come.
  Prototypes finish(const FeatureScale& scale, std::span<const double> weights) const {
    Prototypes result{.projection = Centers(prototype_axes),
                      .weights = {weights.begin(), weights.end()}};
    AxisPlace origin{};
    for (std::size_t f = 0; f < axes_.size(); ++f) {
      for (int a = 0; a < prototype_axes; ++a)
        result.projection[a].push_back(scale.gains[f] * axes_[f][a]);
      add_scaled(origin, -scale.means[f] * scale.gains[f], axes_[f]);
    }
    for (std::size_t c = 0; c < classes_.size(); ++c) {
      for (std::size_t p = starts_[c]; p < starts_[c + 1]; ++p) {
        const AxisPlace place = gap_between(places_[p], origin);
        result.places.emplace_back(place.begin(), place.end());
        result.labels.push_back(classes_[c].label);
      }
    }
    return result;
  }

 private:
  struct Match {
    double distance = HUGE_VAL;
    std::size_t index = 0;
    bool operator<(const Match& other) const { return distance < other.distance; }
  };

  AxisPlace project(std::span<const double> row) const {
    AxisPlace place{};
    for (std::size_t f = 0; f < row.size(); ++f) add_scaled(place, row[f], axes_[f]);
    return place;
  }

  Match nearest(const AxisPlace& place, std::size_t first, std::size_t end) const {
    Match best;
    for (std::size_t p = first; p < end; ++p)
      best = std::min(best, {squared_length(gap_between(place, places_[p])), p});
    return best;
  }

  std::vector<double> to_classes(std::span<const double> row) const {
    const AxisPlace place = project(row);
    std::vector<double> distances(classes_.size());
    for (std::size_t c = 0; c < distances.size(); ++c)
      distances[c] = nearest(place, starts_[c], starts_[c + 1]).distance;
    return distances;
  }

  static std::size_t winner(std::span<const double> distances, std::span<const double> weights) {
    std::size_t best = 0;
    for (std::size_t c = 1; c < distances.size(); ++c) {
      if (distances[c] * weights[c] < distances[best] * weights[best]) best = c;
    }
    return best;
  }

  static void climb(std::span<AxisPlace> places, std::span<const AxisPlace> slope, double length) {
    const double steepness = squared_length(slope);
    if (steepness < 1e-30) return;
    const double factor = length * std::sqrt(squared_length(places) / steepness);
    for (std::size_t i = 0; i < places.size(); ++i) add_scaled(places[i], factor, slope[i]);
  }

  void add_prototypes(const PaintedClass& own, const Execution& execution) {
    Centers projected;
    for (const std::vector<double>& row : own.rows) {
      const AxisPlace place = project(row);
      projected.emplace_back(place.begin(), place.end());
    }
    const Points points = distinct_rows(std::move(projected));
    const FitSettings settings{
        .k = static_cast<int>(std::min(learning.prototypes_of_a_class, points.size())),
        .execution = {execution.threads}};
    starts_.push_back(places_.size());
    for (const auto& center :
         solve_lloyd(points, kmeanspp_start(points, settings), settings).centers)
      std::ranges::copy(center, places_.emplace_back().begin());
  }

  std::span<const PaintedClass> classes_;
  /// One for each feature.
  std::vector<AxisPlace> axes_;
  /// The prototypes, and where those of each class start.
  std::vector<AxisPlace> places_;
  std::vector<std::size_t> starts_;
};

}  // namespace

std::vector<double> mean_row(const Centers& rows) {
  std::vector<double> mean(rows[0].size());
  for (const std::vector<double>& row : rows)
    std::ranges::transform(mean, row, mean.begin(), std::plus());
  for (double& sum : mean) sum /= static_cast<double>(rows.size());
  return mean;
}

Points distinct_rows(Centers rows) {
  std::ranges::sort(rows);
  Points points = no_points(static_cast<int>(rows[0].size()));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i == 0 || rows[i] != rows[i - 1]) append_point(points, rows[i]);
    ++points.weights.back();
  }
  return points;
}

LearnedPrototypes learn_prototypes(Examples features, Bands bands, const Execution& execution) {
  std::vector<PaintedClass> classes;
  for (auto& [label, rows] : features) {
    if (label == 0 || rows.empty()) continue;
    std::vector<double> mean = mean_row(rows);
    classes.push_back({label, std::move(rows), std::move(mean)});
  }
  const FeatureScale scale = scale_features(classes, features[0], feature_priors(bands));
  for (PaintedClass& own : classes) {
    scale.apply(own.mean);
    for (std::vector<double>& row : own.rows) scale.apply(row);
  }
  for (std::vector<double>& row : features[0]) scale.apply(row);

  Learner learner(classes, execution);
  for (int step = 0; step < learning.steps; ++step) {
    learner.step(step);
    check_canceled(execution);
  }
  const std::vector<double> weights = learner.weigh_classes(features[0]);
  LearnedPrototypes result{learner.finish(scale, weights), learner.agreement(weights)};
  result.prototypes.bands = std::move(bands);
  return result;
}

}  // namespace isopleth
