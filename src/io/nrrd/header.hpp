#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "image/affine.hpp"
#include "io/input_file.hpp"
#include "io/text.hpp"
#include "isopleth/error.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

/// The fields of a NRRD header. Its comments and key/value pairs, which may name a patient, are
/// dropped.
class NrrdHeader {
 public:
  explicit NrrdHeader(const InputFile& file);

  /// Where attached data starts.
  std::uint64_t size() const { return size_; }
  /// Names are in lower case and without spaces. The value of an absent field is empty.
  std::string_view text(std::string_view name) const;
  /// In lower case and without quotes.
  std::vector<std::string> words(std::string_view name) const;
  /// From "none (1,0,0) (0,1,0)"; "none" gives an empty one.
  std::vector<std::vector<double>> vectors(std::string_view name) const;

 private:
  std::map<std::string, std::string, std::less<>> fields_;
  std::uint64_t size_ = 0;
};

/// Throws Error that names the field.
template <class T>
T nrrd_number(std::string_view word, std::string_view field) {
  if (const std::optional<T> number = exact_number<T>(word)) return *number;
  throw Error(fmt::format("the file is corrupt: '{}' is no number for its {}", word, field));
}

struct NrrdSpace {
  std::string_view name;
  std::string_view initials;
  /// For `scale_world`, to or from RAS.
  Vector3 signs;
};

/// The first is the default, and stands in for the spaces that name no anatomy, as in ITK.
inline constexpr NrrdSpace nrrd_spaces[] = {{"left-posterior-superior", "lps", lps_signs},
                                            {"right-anterior-superior", "ras", {1, 1, 1}},
                                            {"left-anterior-superior", "las", {-1, 1, 1}}};

}  // namespace isopleth
