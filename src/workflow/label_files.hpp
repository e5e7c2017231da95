#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "workflow/loader.hpp"

namespace isopleth {

/// The label maps in a list of files.
struct LabelFiles {
  /// Throws Error with the problem, if the list has one. `image` is as for `Loader::load_labels`.
  LabelFiles(const Input& files, const Loader& loader, const Image* image, int threads);

  /// Throws Error unless, as truths, they lie on the grid of `other`.
  void check_grids(const Image& other) const;

  std::vector<std::filesystem::path> paths;
  std::vector<Image> images;
  std::vector<ImageView> views;
  std::vector<std::string> notices;
};

}  // namespace isopleth
