#pragma once

#include <string>
#include <string_view>

namespace isopleth {

/// Bytes that are not UTF-8, as a file's name may have, become U+FFFD.
std::string as_valid_utf8(std::string_view text);

}  // namespace isopleth
