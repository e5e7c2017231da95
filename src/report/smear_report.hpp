#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "isopleth/malaria.hpp"

namespace isopleth {

struct CellPicture {
  /// Its place among the field's cells.
  std::size_t cell = 0;
  std::string uri;
};

/// What the report and the table of cells keep of one input.
struct SmearRecord {
  std::string input;
  /// Why it has no cells, if it failed.
  std::string error;
  /// Without its labels.
  Smear smear;
  std::vector<CellPicture> pictures;
  /// Empty where they were not written.
  std::filesystem::path labels;
  std::filesystem::path outlines;
};

/// The image with dark green lines around the healthy cells and yellow ones around the infected.
Image smear_outlines(const Image& image, const Smear& smear, const Execution& execution);

/// Close-ups of the flagged cells, and of the few that came nearest to that.
std::vector<CellPicture> suspicious_cells(const Image& image, const Smear& smear,
                                          const Execution& execution);

InfectionCount total_count(std::span<const SmearRecord> records);

/// Such as "1.25%" and "0.43% to 3.61%".
std::string parasitemia_text(const InfectionCount& count);
std::string interval_text(const InfectionCount& count);

/// A row for each cell.
std::string cells_csv(std::span<const SmearRecord> records);

/// A page for the folder that holds the outlined pictures, to which it links.
std::string smear_report(std::span<const SmearRecord> records);

}  // namespace isopleth
