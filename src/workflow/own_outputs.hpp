#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace isopleth {

/// Tells the files that we wrote from a user's files of similar names.
class OwnOutputs {
 public:
  /// NAME for NAME.labels.EXT, and for NAME.overlay.EXT and the like beside such a file.
  std::optional<std::string> source_name(const std::filesystem::path& path);

 private:
  const std::set<std::string>& labeled_names(const std::filesystem::path& folder);

  std::map<std::filesystem::path, std::set<std::string>> labeled_;
};

}  // namespace isopleth
