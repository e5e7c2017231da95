#pragma once

// Finds out what the objects of an image are like: in which signal they show, and their population.

#include <memory>

#include "objects/field_of_view.hpp"
#include "objects/population.hpp"
#include "objects/proposals.hpp"
#include "objects/signal.hpp"

namespace isopleth::detection {

/// What the user has said of the objects.
struct Hints {
  std::optional<bool> bright;
  /// In pixels.
  std::optional<double> diameter;
};

/// The candidates in one signal of a part of an image, and the choice among them.
struct Search {
  Signal signal;
  /// The image's pixels in one of `space`'s, along each axis.
  Shape zoom;
  ScaleSpace space;
  std::vector<Candidate> candidates;
  Choice choice;
};

struct Survey {
  /// Null if the field is empty.
  std::unique_ptr<Search> search;
  /// Whether that covers the whole image, pixel by pixel.
  bool is_complete = false;
  /// From 0 to 1, for an empty field too.
  double confidence = 1;
  /// Unless empty, where objects may lie, in cells of `view_zoom` pixels.
  Mask view;
  Shape view_zoom;
};

Survey survey_objects(const SignalReader& reader, const Hints& hints, const Execution& execution);

/// One for each signal of a small image, for those who fit the weights.
std::vector<Search> search_signals(const SignalReader& reader, std::span<const Grid<float>> grids,
                                   const Shape& zoom, const Hints& hints,
                                   const Execution& execution);

/// Cells that are about `width` wide along each axis, and the size of such a cell in its widths.
Shape zoom_for(const SignalReader& reader, float width);
Point step_of(const SignalReader& reader, const Shape& zoom);
float width_of(const SignalReader& reader, const Shape& zoom);

}  // namespace isopleth::detection
