#include "workflow/label_files.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/grid.hpp"
#include "isopleth/error.hpp"

namespace isopleth {

LabelFiles::LabelFiles(const Input& files, const Loader& loader, const Image* image, int threads)
    : paths(files.files), notices(files.notices) {
  if (!files.problem.empty()) throw Error(files.problem);
  for (const std::filesystem::path& path : files.files) {
    ImageFile file = loader.load_labels(path, image, threads);
    if (const std::optional<double> nodata = file.image.nodata; std::abs(nodata.value_or(0)) > 0) {
      file.notices.push_back(
          fmt::format("its nodata value {} is a class unless it is ignored", *nodata));
    }
    for (const std::string& notice : file.notices)
      notices.push_back(fmt::format("{}: {}", path.filename().string(), notice));
    views.push_back(images.emplace_back(file.image).view());
  }
}

void LabelFiles::check_grids(const Image& other) const {
  for (std::size_t i = 0; i < images.size(); ++i) {
    check_same_grid(other.shape(), other.geometry, images[i].shape(), images[i].geometry,
                    "the truth " + paths[i].string());
  }
}

}  // namespace isopleth
