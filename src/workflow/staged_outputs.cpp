#include "workflow/staged_outputs.hpp"

#include <fmt/core.h>

#include "io/formats.hpp"
#include "io/text.hpp"

namespace isopleth {

namespace fs = std::filesystem;

std::string lost_geometry_notice(const fs::path& path, const Geometry& geometry) {
  const bool tiff = is_tiff_extension(path);
  const auto notice = [&](std::string_view place, std::string_view remedy) {
    return fmt::format("{} cannot hold the image's {}; write {} to keep it", path.string(), place,
                       remedy);
  };
  if (geometry.georeference && !tiff) return notice("place on the map", ".tif");
  if (geometry.affine && (tiff || lower_case(path.extension().string()) == ".png"))
    return notice("position and orientation", ".nii.gz or .nrrd");
  return {};
}

void StagedOutputs::add_labels(const fs::path& path, const Image& labels, const Geometry& geometry,
                               std::vector<std::string>& notices) {
  files_.push_back(stage(protected_.prepare(path), labels.view(), geometry,
                         {.labels = true, .threads = threads_}));
  if (std::string notice = lost_geometry_notice(path, geometry); !notice.empty())
    notices.push_back(std::move(notice));
}

void StagedOutputs::add_image(const fs::path& path, const Image& image, const Geometry& geometry) {
  files_.push_back(stage(protected_.prepare(path), image.view(), geometry, {.threads = threads_}));
}

void StagedOutputs::add_text(const fs::path& path, std::string_view text) {
  files_.push_back(stage_file(protected_.prepare(path), text));
}

}  // namespace isopleth
