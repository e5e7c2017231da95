#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "image/tile.hpp"
#include "isopleth/malaria.hpp"
#include "report/text.hpp"

namespace isopleth {

struct CellPicture {
  /// Its place among the field's cells, after which come those that were set aside.
  std::size_t cell = 0;
  /// The part of the image that it shows.
  Box box;
  std::string uri;
  /// The parasite's outline as an SVG path, in pixels from the box's corner.
  std::string parasite;
};

/// What the report and the table of cells keep of one input.
struct SmearRecord {
  std::string input;
  /// Why it has no cells, if it failed.
  std::string error;
  /// Without its labels and parasites.
  Smear smear;
  std::vector<CellPicture> pictures;
  /// The image's shape, and a reduced picture of it.
  Shape shape;
  std::string overview;
  /// Empty where they were not written.
  std::filesystem::path labels;
  std::filesystem::path outlines;
};

/// The image with dark green lines around the healthy cells, yellow ones around the infected, and
/// cyan ones around their parasites.
Image smear_outlines(const Image& image, const Smear& smear, const Execution& execution);

/// Adds the overview, and close-ups of the flagged cells, of the few that came nearest to that, and
/// of what was set aside. The smear must still have its parasites.
void add_pictures(SmearRecord& record, const Image& image, const Execution& execution);

Json cell_json(const RedCell& cell);

InfectionCount total_count(std::span<const SmearRecord> records);

/// Such as "1.25%" and "0.43% to 3.61%".
std::string parasitemia_text(const InfectionCount& count);
std::string interval_text(const InfectionCount& count);

/// A row for each cell.
std::string cells_csv(std::span<const SmearRecord> records);

/// A page for the folder that holds the outlined pictures, to which it links. A reader can correct
/// the flags in it.
std::string smear_report(std::span<const SmearRecord> records);

}  // namespace isopleth
