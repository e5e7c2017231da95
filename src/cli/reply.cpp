#include "cli/reply.hpp"

#include "cli/terminal.hpp"
#include "workflow/batch.hpp"

namespace isopleth::cli {
namespace {

void print_record(const Json& record) {
  print_result(json_text(record) + '\n');
}

}  // namespace

Execution execution_of(const Arguments& arguments) {
  return {arguments.threads, arguments.quiet ? nullptr : progress_line()};
}

void print_notices(const Arguments& arguments, const std::filesystem::path& subject,
                   const std::vector<std::string>& notices) {
  if (arguments.quiet) return;
  for (const std::string& notice : notices)
    print_message("notice: " + subject.string() + ": " + notice);
}

void print_input_notices(const Arguments& arguments, const std::vector<Input>& inputs) {
  if (arguments.quiet) return;
  for (const Input& input : inputs) {
    for (const std::string& notice : input.notices) print_message("notice: " + notice);
  }
}

void print_reply(const Arguments& arguments, const std::filesystem::path& subject,
                 const Reply& reply) {
  print_notices(arguments, subject, reply.notices);
  if (arguments.json) {
    Json record = reply.record;
    if (!reply.notices.empty()) record["notices"] = reply.notices;
    print_record(record);
  } else if (!arguments.quiet) {
    print_result(reply.text);
  }
}

void print_failure(const Arguments& arguments, const std::filesystem::path& input,
                   const std::string& message) {
  print_message("error: " + message);
  if (arguments.json) print_record({{"input", input.string()}, {"error", message}});
}

int reply_to_each(const Arguments& arguments, const std::vector<Input>& inputs,
                  const std::function<Reply(std::size_t, const Execution&)>& job) {
  print_input_notices(arguments, inputs);
  int status = 0;
  const auto run_one = [&](std::size_t index, const Execution& execution) -> std::function<void()> {
    const std::filesystem::path& path = inputs[index].path();
    try {
      Reply reply = job(index, execution);
      Json record{{"input", path.string()}};
      record.update(reply.record);
      reply.record = std::move(record);
      return [&, reply = std::move(reply)] { print_reply(arguments, path, reply); };
    } catch (const std::exception& failure) {
      return [&, message = describe_failure(path, failure)] {
        print_failure(arguments, path, message);
        status = 1;
      };
    }
  };
  run_batch(inputs.size(), execution_of(arguments), run_one);
  return status;
}

}  // namespace isopleth::cli
