#include "malaria/options.hpp"

#include <fmt/core.h>

#include "isopleth/error.hpp"

namespace isopleth {

OptionFields malaria_fields(MalariaOptions& options) {
  return {{"cropped", "", "Each image shows one cell", &options.cropped},
          {"method", "NAME", "Clustering method: kmeans or fcm", &options.method}};
}

void check_options(const MalariaOptions& options) {
  if (options.method != "kmeans" && options.method != "fcm") {
    throw OptionError(
        fmt::format("method is '{}', but smears are clustered by kmeans or fcm", options.method));
  }
}

}  // namespace isopleth
