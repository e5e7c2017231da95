#include "cli/outlined_reply.hpp"

#include <fmt/core.h>

#include "cli/terminal.hpp"

namespace isopleth::cli {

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

}  // namespace isopleth::cli
