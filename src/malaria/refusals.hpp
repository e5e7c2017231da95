#pragma once

#include <cstddef>
#include <string_view>

namespace isopleth::smear {

/// These throw Error.
[[noreturn]] void refuse_as_no_smear(std::string_view reason);
/// For a reason that a picture of one cell would give too.
[[noreturn]] void refuse_as_no_field(std::string_view reason);
[[noreturn]] void refuse_as_no_cell(std::string_view reason);

/// Throws Error unless there are enough cells to tell what is normal among them.
void require_enough_cells(std::size_t count);

}  // namespace isopleth::smear
