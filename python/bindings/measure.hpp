#pragma once

#include "arrays.hpp"
#include "isopleth/measure.hpp"

namespace isopleth::python {

/// `columns`, `values` and `exact_labels`, for Python's `table_of`.
nb::dict table_parts(const ObjectTable& table);

std::vector<std::string> channel_names_of(nb::handle image);

/// An int if the label is one.
nb::object label_object(Label label);

}  // namespace isopleth::python
