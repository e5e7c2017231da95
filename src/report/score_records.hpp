#pragma once

#include "isopleth/report.hpp"
#include "report/text.hpp"

namespace isopleth {

/// An integer if the label is one.
Json json_label(Label label);

/// `classes`, and a list for each of their scores.
Json class_record(const Evaluation& evaluation);

/// The counts, scores and classes, under the names that the manual gives.
Json evaluation_record(const Evaluation& evaluation);

/// The method with its error, or else with its time and scores, each followed by NAME_sd.
Json comparison_record(const ComparisonRow& row, bool has_truth);

}  // namespace isopleth
