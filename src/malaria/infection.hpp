#pragma once

// One linear score for each kind of thing on a slide; the highest wins (multinomial logistic
// regression).

#include "malaria/features.hpp"

namespace isopleth::smear {

/// A `compact` parasite is a stained body with pigment. A `stippled` cell is swollen and speckled.
/// A cropped cell is infected if the score `lone` is positive.
enum Kind : std::uint8_t { healthy, ring, compact, stippled, white_cell, debris, lone, kind_count };

/// As bench/smear_fit.py fits them.
struct Weights {
  /// Each feature's median and robust deviation in a usual field.
  Features medians;
  Features deviations;
  std::array<Features, kind_count> slopes;
  std::array<float, kind_count> intercepts;
};

struct Examination {
  Smear smear;
  /// For the fit: all that was judged, whatever it was taken for.
  std::vector<RedCell> objects;
  std::vector<Features> measured;
};

/// `shape` is that of the image in which the specimen was found.
Examination judge_cells(Specimen specimen, const Shape& shape, const MalariaOptions& options,
                        const Weights& weights, const Execution& execution);

/// `malaria`, with any weights.
Examination examine(const ImageView& image, const MalariaOptions& options, const Weights& weights);

}  // namespace isopleth::smear
