#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "isopleth/execution.hpp"
#include "report/text.hpp"
#include "workflow/inputs.hpp"

namespace isopleth::cli {

/// What a command has to say about one input.
struct Reply {  // NOLINT(bugprone-exception-escape): a false alarm in the JSON library's destructor
  /// For `--json`.
  Json record;
  /// For people; names in it have gone through `printable`.
  std::string text;
  std::vector<std::string> notices;
};

Execution execution_of(const Arguments& arguments);

void print_notices(const Arguments& arguments, const std::filesystem::path& subject,
                   const std::vector<std::string>& notices);
/// What there is to say about how the inputs were found.
void print_input_notices(const Arguments& arguments, const std::vector<Input>& inputs);
void print_reply(const Arguments& arguments, const std::filesystem::path& subject,
                 const Reply& reply);
void print_failure(const Arguments& arguments, const std::filesystem::path& input,
                   const std::string& message);

/// Runs `job` on the inputs in parallel and prints the replies in order, each record with its
/// `input`. A job that throws fails alone. Returns the exit status.
int reply_to_each(const Arguments& arguments, const std::vector<Input>& inputs,
                  const std::function<Reply(std::size_t, const Execution&)>& job);

}  // namespace isopleth::cli
