#pragma once

// The mark by which the command knows its own, unedited outputs: the word "isopleth" and checksums
// of all the file's other bytes. A program that copies it into an edited file does not renew them.

#include <filesystem>
#include <string_view>

#include "io/atomic_file.hpp"

namespace isopleth {

/// For the writer of a marked file to put where its format ignores text, within 512 bytes of either
/// end. PNG, TIFF and plain NIfTI files get their place from `seal_mark`.
inline constexpr std::string_view blank_mark = "isopleth:0000000000000000";

/// Fills in the checksums, once all else is written. Does nothing unless the file is marked.
void seal_mark(StagedFile& file);

/// True if the file has a mark, right or not. It reads only the file's ends.
bool has_mark(const std::filesystem::path& path);
/// True if it has a mark that fits its bytes.
bool has_intact_mark(const std::filesystem::path& path);

}  // namespace isopleth
