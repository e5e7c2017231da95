#include "cli/outlined_reply.hpp"

#include <fmt/core.h>

#include "cli/terminal.hpp"

namespace isopleth::cli {
namespace {

Reply outlined_reply(const Input& input, const OutlinedFile& file, const Reply& found) {
  const std::string headline =
      fmt::format("{} -> {}: {}", input.path().string(), file.labels.string(), found.text);
  Reply reply{{{"output", file.labels.string()}}, printable(headline) + '\n', file.notices};
  reply.record.update(found.record);
  reply.notices.insert(reply.notices.end(), found.notices.begin(), found.notices.end());
  if (!file.picture.empty()) {
    reply.record["picture"] = file.picture.string();
    reply.text += fmt::format("  outlines in {}\n", printable(file.picture.string()));
  }
  return reply;
}

}  // namespace

int outline_each(const Arguments& arguments, const OutlinedJob& job, const FindAndTell& find) {
  const std::vector<Input> inputs = list_inputs(arguments.inputs, job.reading);
  const FileOutliner outliner(job, inputs);
  return reply_to_each(arguments, inputs, [&](std::size_t index, const Execution& execution) {
    Reply found;
    const OutlinedFile file = outliner.run(
        index, [&](const Image& image, const Execution& part) { return find(image, part, found); },
        execution);
    return outlined_reply(inputs[index], file, found);
  });
}

}  // namespace isopleth::cli
