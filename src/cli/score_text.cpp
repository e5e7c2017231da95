#include "cli/score_text.hpp"

#include <fmt/core.h>

#include <cmath>

namespace isopleth::cli {

std::string score_text(double value) {
  if (std::isnan(value)) return "-";
  const double size = std::abs(value);
  if (size >= 1e6 || (size < 1e-4 && size > 0)) return fmt::format("{:.2e}", value);
  const int decimals = size >= 100 ? 1 : size >= 1 ? 2 : size >= 0.01 || size == 0 ? 4 : 5;
  return fmt::format("{:.{}f}", value, decimals);
}

Json path_list(const std::vector<std::filesystem::path>& paths) {
  Json list = Json::array();
  for (const std::filesystem::path& path : paths) list.push_back(path.string());
  return list;
}

void print_unpaired(const Arguments& arguments, const Pairing& pairing) {
  for (const std::filesystem::path& path : pairing.unpaired)
    print_notices(arguments, path, {"no input has a name that pairs with it"});
}

}  // namespace isopleth::cli
