#include "workflow/staged_outputs.hpp"

#include "io/formats.hpp"

namespace isopleth {

namespace fs = std::filesystem;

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
