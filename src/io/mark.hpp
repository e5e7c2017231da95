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
/// Any store gets a mark, but the command does not take the library's for its own.
void seal_mark(StagedFile& file);

/// True if the file has a mark, right or not. It reads only the file's ends.
bool has_mark(const std::filesystem::path& path);
/// True if it has a mark that fits its bytes.
bool has_intact_mark(const std::filesystem::path& path);

/// The mark that fits a store: of the names and bytes of its files. Throws FileError.
std::string store_checksums(const std::filesystem::path& store);
/// True for a store that the command or the library wrote, and nobody changed.
bool is_unedited_store(const std::filesystem::path& store);

}  // namespace isopleth
