#include "cli/score_text.hpp"

#include <fmt/core.h>

#include <algorithm>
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
  constexpr std::size_t most_named = 10;
  const std::size_t named = std::min(most_named, pairing.unpaired.size());
  for (std::size_t i = 0; i < named; ++i) {
    const std::size_t rest = i + 1 == named ? pairing.unpaired.size() - named : 0;
    print_notices(arguments, pairing.unpaired[i],
                  {"no input has a name that pairs with it" +
                   (rest > 0 ? fmt::format(", or with {} more", rest) : "")});
  }
}

}  // namespace isopleth::cli
