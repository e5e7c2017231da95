#pragma once

#include <vector>

#include "isopleth/model.hpp"
#include "segment/bias_field.hpp"
#include "segment/intensities.hpp"
#include "segment/smoothing.hpp"

namespace isopleth {

/// What is taken out of one image before it is summarized or labeled. By default, nothing.
struct Correction {
  /// The choice of channels on which it was measured.
  Preparation choice;
  PerAxis spacing = unit_spacing;
  /// One for each frame, or one for all; none if the step is off.
  std::vector<BiasField> fields;
  /// Of the values without the field; empty if the step is off.
  ZScale scale;
  /// One for each frame; none if the step is off.
  std::vector<Noise> noise;

  bool flattens() const;
  bool denoises() const;
  bool changes_values() const { return flattens() || !scale.means.empty() || denoises(); }
  /// Only the field and the scale.
  Correction keeping_noise() const { return {choice, spacing, fields, scale}; }
};

/// An image of a study, wherever its pixels are: at hand, or on other machines.
class StudyImage {
 public:
  StudyImage(const Layout& layout, const std::optional<PerAxis>& spacing)
      : layout_(layout), spacing_(spacing.value_or(unit_spacing)) {}
  virtual ~StudyImage() = default;

  const Layout& layout() const { return layout_; }
  const PerAxis& spacing() const { return spacing_; }

  /// One pass over the corrected and prepared values.
  virtual LatticeSample sample(const Preparation& preparation, const Correction& correction,
                               const Lattice& lattice, const Execution& execution) const = 0;

 private:
  Layout layout_;
  PerAxis spacing_;
};

/// Measures the field, the scale and the noise as far as the model's steps ask for them, on the
/// channels that it clusters. The model need not have classes yet.
Correction measure_correction(const StudyImage& image, const Model& model,
                              const Execution& execution);

/// For comparing the image with the others of a study.
std::vector<double> measure_profile(const StudyImage& image, const Correction& correction,
                                    const Execution& execution);

/// Adds what labeling by this model needs: how speckled its classes are in this image.
void measure_speckle(const StudyImage& image, const Model& model, Correction& correction,
                     const Execution& execution);

/// The chosen channels, without the field and most of the noise, and on the image's own scale.
SourcePtr corrected(const SourcePtr& image, const Correction& correction);

/// How far around a pixel the denoising reads, and with `labeling` the regularizing too.
Position correction_border(const Correction& correction, const Shape& shape, bool labeling);

}  // namespace isopleth
