#pragma once

// Where a job's outputs go, and the one rule for what they may replace.

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/atomic_file.hpp"
#include "io/input_file.hpp"
#include "isopleth/image.hpp"
#include "workflow/inputs.hpp"

namespace isopleth {

/// `preferred` if that format holds such pixels, or else TIFF, which holds any.
std::string extension_for(const Image& image, const std::string& preferred);

/// The option that gives `OutputNames` its `output`.
OptionField output_field(std::string& output);

/// The names of a batch's outputs. No two inputs share one.
class OutputNames {
 public:
  /// `output` is empty for the current folder, a folder, or for one input a file.
  /// Throws OptionError if it names a file that cannot be.
  OutputNames(const std::vector<Input>& inputs, const std::string& output);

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

/// A kind of text output, and how a file is known as ours if the format has no room for the mark.
struct TextKind {
  std::string_view noun;
  std::string_view extension;
  /// How such a file starts; empty for a kind that has the mark.
  std::string_view start = {};
  /// How its first line ends. A table to which its user added a column no longer does.
  std::string_view first_line_end = {};
};

/// A CSV whose header row starts and ends so, such as with "input,label," and ",unit".
constexpr TextKind table_kind(std::string_view first_columns, std::string_view last_columns = {}) {
  return {"table", ".csv", first_columns, last_columns};
}
inline constexpr TextKind report_kind{"report", ".html"};
inline constexpr TextKind model_kind{"model", ".json", "{\n  \"format\": \"isopleth-model\""};

/// The rule: an output replaces only an unedited, writable output of ours, or with `overwrite` any
/// file that the job does not read. Once it is set up, any thread may use it.
class OutputGuard {
 public:
  explicit OutputGuard(bool overwrite) : overwrite_(overwrite) {}

  /// A file or a DICOM folder that the job reads. Its data files and sidecars are kept too, under
  /// whatever name or link.
  void protect(const std::filesystem::path& path);
  /// For a text about all inputs, which no other output may then take. Throws OptionError.
  void reserve(const std::filesystem::path& path, const TextKind& kind);

  /// Throws FileError unless the output may be written, and makes its folder. `kind` is null for a
  /// file with the mark.
  void check(const std::filesystem::path& path, const TextKind* kind) const;
  bool is_reserved(const std::filesystem::path& path, const TextKind* unless_for = nullptr) const;
  bool may_remove(const std::filesystem::path& path) const;

 private:
  bool is_read(const std::filesystem::path& path) const;
  bool is_in_a_read_store(const std::filesystem::path& path) const;
  bool is_or_holds_input(const std::filesystem::path& path) const;
  bool belongs_to_an_input(const std::filesystem::path& path) const;

  bool overwrite_;
  std::vector<std::filesystem::path> inputs_;
  std::set<decltype(FileStamp::identity)> identities_;
  std::map<std::filesystem::path, const TextKind*> reserved_;
};

using WriteText = std::function<void(StagedFile&)>;

/// Files that appear together, on `commit`, or not at all. All of them pass the guard.
class OutputSet {
 public:
  /// `notices` gets what there is to say about them.
  OutputSet(const OutputGuard& guard, std::vector<std::string>& notices, int threads = 0)
      : guard_(guard), notices_(notices), threads_(threads) {}

  /// Asks the guard before the work, so that none is done in vain. Returns the path.
  std::filesystem::path claim(std::filesystem::path path, const TextKind* kind = nullptr);

  /// With a notice if the file cannot say where the labels lie.
  void add_labels(const std::filesystem::path& path, const Image& labels, const Geometry& geometry);
  void add_image(const std::filesystem::path& path, const Image& image,
                 const Geometry& geometry = {});
  /// `kind` must outlive the set.
  void add_text(const std::filesystem::path& path, const TextKind& kind, std::string_view text);
  /// The same, for a text that `write` appends piece by piece.
  void add_text(const std::filesystem::path& path, const TextKind& kind, const WriteText& write);
  /// A finished file with a sealed mark, from a writer of its own.
  void add(StagedFile file);
  /// An earlier output that does not belong with the new ones. It stays unless it is unedited.
  void remove(const std::filesystem::path& path);
  /// What another run may have written with these files. If they change, a notice names it.
  void add_companion(std::filesystem::path path) { companions_.insert(std::move(path)); }

  void commit();

 private:
  struct Claim {
    std::optional<FileStamp> earlier;
    const TextKind* kind = nullptr;
  };

  const OutputGuard& guard_;
  std::vector<std::string>& notices_;
  int threads_;
  std::map<std::filesystem::path, Claim> claims_;
  std::vector<StagedFile> files_;
  std::vector<std::filesystem::path> obsolete_;
  std::set<std::filesystem::path> companions_;
};

}  // namespace isopleth
