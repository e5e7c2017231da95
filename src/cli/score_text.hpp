#pragma once

#include <string>

#include "cli/reply.hpp"
#include "report/score_records.hpp"
#include "workflow/pairing.hpp"

namespace isopleth::cli {

/// About four digits; a dash for NaN.
std::string score_text(double value);

Json path_list(const std::vector<std::filesystem::path>& paths);

void print_unpaired(const Arguments& arguments, const Pairing& pairing);

}  // namespace isopleth::cli
