#pragma once

#include "binding.hpp"
#include "isopleth/execution.hpp"
#include "segment/option_field.hpp"

namespace isopleth::python {

/// Sets the fields that `keywords` name; None leaves a default. Raises TypeError for an unknown
/// name or a wrong type.
///
/// Returns the keywords `threads` and `progress`, valid while `keywords` lives. That progress
/// function also lets Ctrl-C stop the call, and is to be called without the GIL.
Execution read_keywords(const nb::dict& keywords, const OptionFields& fields);

/// The name and default of each keyword that `read_keywords` takes, for Python's signatures.
nb::dict keyword_defaults(const OptionFields& fields);

}  // namespace isopleth::python
