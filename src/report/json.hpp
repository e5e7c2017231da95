#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace isopleth {

using Json = nlohmann::ordered_json;

/// JSON has no infinity, so that is the string "inf". NaN is null.
Json json_number(double value);

/// File names need not be UTF-8, but JSON must.
std::string json_text(const Json& json);

}  // namespace isopleth
