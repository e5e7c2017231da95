#pragma once

#include <string>
#include <vector>

#include "cli/reply.hpp"
#include "isopleth/model.hpp"

namespace isopleth::cli {

/// `method`, `k`, `centers` and what else the model has.
Json model_record(const Model& model);

/// Such as "3 classes by kmeans".
std::string model_headline(const Model& model);

/// A heading, then a row for each class with its label, center and threshold.
std::vector<std::vector<std::string>> class_rows(const Model& model);

/// The list of methods, for help texts.
std::string methods_help();

}  // namespace isopleth::cli
