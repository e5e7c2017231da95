#pragma once

// How models and scores are put into words, where several commands tell of them.

#include <string>
#include <vector>

#include "cli/terminal.hpp"
#include "isopleth/model.hpp"
#include "report/score_records.hpp"
#include "segment/option_field.hpp"
#include "workflow/pairing.hpp"

namespace isopleth::cli {

/// `method`, `k`, `centers` and what else the model has.
Json model_record(const Model& model);

/// Such as "3 classes by kmeans".
std::string model_headline(const Model& model);

/// A heading, then a row for each class with its label, center and threshold.
std::vector<std::vector<std::string>> class_rows(const Model& model);

/// The list of methods, for help texts.
std::string methods_help();

/// About four digits; a dash for NaN.
std::string score_text(double value);

Json path_list(const std::vector<std::filesystem::path>& paths);

void print_unpaired(const Arguments& arguments, const Pairing& pairing);

/// The option for the table of classes.
OptionField class_csv_field(std::string& csv);
OptionField strokes_field(std::string& strokes);

/// Drops the rows of a table of classes whose numbers the strokes skipped.
void drop_unused_labels(std::vector<std::vector<std::string>>& rows, const Model& model);

}  // namespace isopleth::cli
