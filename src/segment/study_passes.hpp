#pragma once

#include "isopleth/segment.hpp"
#include "segment/methods.hpp"
#include "segment/study.hpp"

namespace isopleth {

/// Enough cells in each class to put the squared error within 0.01% of the exact optimum.
std::size_t summary_capacity(const Method& method, int channels, int k);

/// What a method gets to see of a study.
struct Evidence {
  Points points;
  RankedSample neighborhoods;
  std::int64_t pixels = 0;
};

/// The passes over a study that come before a fit. Creating it measures the images as far as the
/// options' filters need.
class StudyPasses {
 public:
  StudyPasses(const Study& study, const Method& method, const SegmentOptions& options, Model steps,
              Execution execution);

  const Preparation& preparation() const { return preparation_; }

  /// One pass behind the filters, fine enough for `k` classes of `method`.
  /// With `gray_will_do`, three equal channels come as one, as they would from a file.
  Evidence gather(const Method& method, int k, bool gray_will_do = true);
  /// The same before denoising, for counting classes against the noise.
  Evidence gather_with_noise(const Method& method);

  /// By image, from the first pass that met it.
  const std::vector<std::optional<Correction>>& corrections() const { return corrections_; }
  bool flattens() const;
  /// The images whose intensities do not match the others', where that matters.
  std::vector<std::size_t> mismatched() const;

 private:
  Evidence pass(SummaryPlan plan);
  Summary summarize(const Preparation& preparation, SummaryPlan plan);
  void decide_channels(const Method& method, const SegmentOptions& options);
  void measure_stretch();
  void measure_white();
  void measure_bands();

  const Study& study_;
  Execution execution_;
  bool offset_checked_ = false;
  Preparation preparation_;
  Model steps_;
  std::vector<std::optional<Correction>> corrections_;
  /// By image; none at all where the intensities need not match.
  std::vector<std::vector<double>> profiles_;
  bool denoises_ = true;
  /// Some of the images turn into floats.
  bool mixed_ = false;
};

}  // namespace isopleth
