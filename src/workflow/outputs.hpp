#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "isopleth/image.hpp"
#include "workflow/inputs.hpp"

namespace isopleth {

/// `preferred` if that format holds such pixels, or else TIFF, which holds any.
std::string extension_for(const Image& image, const std::string& preferred);

enum class TextOutput { table, report, model };

/// The files that a job reads, under whatever name or link, so that none is written over.
class ProtectedFiles {
 public:
  /// `others` are masks, models and the like; empty names are skipped.
  ProtectedFiles(const std::vector<Input>& inputs, const std::vector<std::string>& others);

  bool holds(const std::filesystem::path& path) const;

  /// Throws FileError if `output` is one of them, and otherwise makes its folder.
  const std::filesystem::path& prepare(const std::filesystem::path& output) const;
  /// The same for a text file, before the work starts; an empty name is skipped. Throws OptionError
  /// if it is a folder or an image, or is named like an image or another kind of text.
  void prepare(const std::filesystem::path& output, TextOutput kind) const;

 private:
  std::set<std::pair<std::uint64_t, std::uint64_t>> identities_;
};

/// The option that gives `OutputPlan` its `output`.
OptionField output_field(std::string& output);

/// Where the outputs of a batch go. No two inputs share a name.
class OutputPlan {
 public:
  /// `output` is empty for the current folder, a folder, or for one input a file.
  /// Throws OptionError if it names a file that cannot be.
  OutputPlan(const std::vector<Input>& inputs, const std::string& output);

  /// The file that was named, or else NAME.labels with the extension.
  std::filesystem::path labels(std::size_t input, std::string_view extension) const;
  /// NAME.ROLE with the extension, beside the labels.
  std::filesystem::path beside(std::size_t input, std::string_view role,
                               std::string_view extension) const;

 private:
  std::filesystem::path file_;
  std::filesystem::path folder_;
  std::vector<std::string> names_;
};

}  // namespace isopleth
