#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace isopleth::cli {

/// The text with control characters written out, so that a file's name cannot steer the terminal.
std::string printable(std::string_view text);

/// To stdout, at once. Throws if that fails, as on a full disk.
void print_result(std::string_view text);
/// One line to stderr, after the program's name.
void print_message(std::string_view line);

/// Shows the share done and the time left on stderr, once a job has run for a moment. Empty if
/// stderr is not a terminal. The line goes away before other output, and when the job is done.
std::function<void(double)> progress_line();

/// Such as "1 image" or "2 images".
std::string count_text(std::int64_t count, std::string_view noun, std::string_view ending = "s");

/// Indented columns, aligned right but for the first if `names_first`.
std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         bool names_first = false);

}  // namespace isopleth::cli
