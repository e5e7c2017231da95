#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "isopleth/model.hpp"

namespace isopleth {

/// The text of a model file. Reading it back gives the same labels.
std::string model_to_json(const Model& model);
/// Throws Error.
Model model_from_json(std::string_view text);

/// Both throw FileError. The file is written whole or not at all.
void save_model(const std::filesystem::path& path, const Model& model);
Model load_model(const std::filesystem::path& path);

}  // namespace isopleth
