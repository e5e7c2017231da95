#pragma once

#include "cli/reply.hpp"
#include "workflow/outlined_files.hpp"

namespace isopleth::cli {

/// Returns an image's labels, and tells in the reply what it found; its text is a phrase such as
/// "12 regions".
using FindAndTell = std::function<Image(const Image&, const Execution&, Reply&)>;

/// Writes each input's labels and outlines, and prints the replies. Returns the exit status.
int outline_each(const Arguments& arguments, const OutlinedJob& job, const FindAndTell& find);

}  // namespace isopleth::cli
