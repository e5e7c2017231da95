#pragma once

// All that the command prints.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "isopleth/execution.hpp"
#include "report/text.hpp"
#include "workflow/inputs.hpp"

namespace isopleth::cli {

/// The text with control characters written out, so that a file's name cannot steer the terminal.
std::string printable(std::string_view text);

/// To stdout, at once. Throws if that fails, as on a full disk.
void print_result(std::string_view text);
/// One line to stderr, after the program's name.
void print_message(std::string_view line);

/// From now on Ctrl-C and the like end the process only between two sets of outputs, and leave no
/// temporary file. Call it before any other thread starts.
void stop_cleanly_on_signals();

/// Such as "1 image" or "2 images".
std::string count_text(std::int64_t count, std::string_view noun, std::string_view ending = "s");

/// Indented columns, aligned right but for the first if `names_first`.
std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         bool names_first = false);

/// What every command takes.
struct Arguments {
  std::vector<std::string> inputs;
  InputOptions reading;
  bool overwrite = false;
  bool json = false;
  bool quiet = false;
  int threads = 0;
};

/// What a command has to say about one input.
struct Reply {  // NOLINT(bugprone-exception-escape): a false alarm in the JSON library's destructor
  /// For `--json`.
  Json record;
  /// For people; names in it have gone through `printable`.
  std::string text;
  std::vector<std::string> notices;
};

/// Its progress shows the share done and the time left on a terminal, once a job has run for a
/// moment. The line goes away before other output, and when the job is done.
Execution execution_of(const Arguments& arguments);

/// The subject may be empty.
void print_notices(const Arguments& arguments, const std::filesystem::path& subject,
                   const std::vector<std::string>& notices);
void print_reply(const Arguments& arguments, const std::filesystem::path& subject,
                 const Reply& reply);
void print_failure(const Arguments& arguments, const std::filesystem::path& input,
                   const std::string& message);

}  // namespace isopleth::cli
