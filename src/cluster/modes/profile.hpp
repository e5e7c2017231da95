#pragma once

#include <cmath>
#include <vector>

namespace isopleth::modes {

struct Peak {
  double position = 0;
  /// About the number of pixels within a bandwidth of the position.
  double height = 0;
  /// The height that one must descend to on the way to a higher peak.
  double saddle = 0;
  /// The lowest place between this peak and the next. Infinite for the last.
  double end = 0;
};

/// What sets a peak apart from a ripple.
struct Prominence {
  /// The least drop to the saddle, as a share of the height.
  double share = 0;
  /// The least drop to the saddle, in standard errors of the counts.
  double errors = 0;

  bool is_met(double height, double saddle) const {
    const double drop = height - saddle;
    return drop >= share * height && drop >= errors * std::sqrt(height + saddle);
  }
};

/// A smoothed histogram of positions on a line.
class Profile {
 public:
  /// `bandwidth` is the standard deviation of the smoothing. It widens if bins would be too many.
  Profile(double low, double high, double bandwidth);

  double bandwidth() const { return bin_ * bins_per_bandwidth; }

  /// Positions outside the range are ignored.
  void add(double position, double weight = 1) {
    if (!(position >= low_ && position <= high_)) return;
    const double place = (position - low_) * bins_per_unit_;
    const auto bin = static_cast<int>(place);
    // Sharing the weight between two bins keeps evenly spaced levels from beating against them.
    const double upper = (place - bin) * weight;
    counts_[margin + bin] += weight - upper;
    counts_[margin + bin + 1] += upper;
  }

  /// In ascending order of position.
  std::vector<Peak> peaks(const Prominence& least) const;

 private:
  static constexpr int bins_per_bandwidth = 2;
  static constexpr int margin = 8;

  std::vector<double> smoothed() const;

  double low_;
  double high_;
  double bin_;
  double bins_per_unit_;
  std::vector<double> counts_;
};

}  // namespace isopleth::modes
