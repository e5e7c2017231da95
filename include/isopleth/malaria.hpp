#pragma once

// Counting infected red cells in pictures of stained thin blood smears. For research only.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

struct MalariaOptions {
  /// The image shows one cell, not a field of them.
  bool cropped = false;
  /// "kmeans" or "fcm". It clusters colors into slide, hemoglobin, parasite stain and pigment.
  std::string method = "kmeans";

  Execution execution;
};

/// `later` is a trophozoite, schizont or gametocyte.
enum class Stage : std::uint8_t { none, ring, later };

/// "ring", "later", or nothing.
std::string_view name_of(Stage stage);

struct RedCell {
  /// The centroid's column and row.
  double x = 0;
  double y = 0;
  /// Of a disc with the cell's area, in pixels.
  double radius = 0;
  /// The strength of the signs of a parasite. It is no probability.
  double score = 0;
  /// The score is 1 or more.
  bool infected = false;
  /// The share of an infected cell's area that its parasite covers, from 0 to 1.
  double parasite_share = 0;
  Stage stage = Stage::none;

  bool operator==(const RedCell&) const = default;
};

/// The counts of a field, or of several added up.
struct InfectionCount {
  std::int64_t cells = 0;
  std::int64_t infected = 0;

  struct Interval {
    double low = 0;
    double high = 1;
  };

  /// The infected share of the cells, from 0 to 1; NaN without cells.
  double parasitemia() const;
  /// Wilson's 95% confidence interval of that. It covers sampling error, not misjudged cells.
  Interval interval() const;

  InfectionCount& operator+=(const InfectionCount& other);
};

struct Smear {
  /// From top to bottom. Cells that the edge of the view cuts deeply are left out.
  std::vector<RedCell> cells;
  InfectionCount count;
  /// White cells, clumps of platelets and debris of a cell's size, which are not counted.
  std::int64_t set_aside = 0;
  /// n on `cells[n - 1]` and 0 elsewhere: uint16, or uint32 for more cells than that holds.
  Image labels;
  /// Likewise, n on the parasite of `cells[n - 1]`.
  Image parasites;
  /// The white cells among what was set aside.
  std::int64_t white_cells = 0;
  /// Why the count may be off: the field is blurred, overstained or too thick, for example.
  std::vector<std::string> notices;
  /// The place and the score of all that was set aside. A grown parasite can pass for a white cell.
  std::vector<RedCell> uncounted;
};

/// Finds the red cells in an RGB image and judges each. A fourth channel is ignored.
/// Throws OptionError for an unknown method, and Error, with the reason, for an image that is no
/// thin smear.
Smear malaria(const ImageView& image, const MalariaOptions& options = {});

}  // namespace isopleth
