#pragma once

#include "cli/reply.hpp"
#include "workflow/outlined_files.hpp"

namespace isopleth::cli {

/// Adds the files that were written, and the notices from reading, to what a command `found`, whose
/// text is a phrase such as "12 regions".
Reply outlined_reply(const Input& input, const OutlinedFile& file, const Reply& found);

}  // namespace isopleth::cli
