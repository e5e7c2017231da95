#include "io/mark.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <optional>
#include <set>

#include "io/bytes.hpp"
#include "io/codecs.hpp"

namespace isopleth {
namespace {

constexpr std::string_view mark_word = blank_mark.substr(0, blank_mark.find(':') + 1);
constexpr std::string_view png_start = "\x89PNG";
// Ancillary, private, and not to be copied into an edited image.
constexpr std::string_view png_mark_type = "isPL";
constexpr std::size_t png_crc_size = 4;

// In the folder of a store's first array, where no reader looks for members.
constexpr std::string_view command_store_mark = "0/.isopleth";
constexpr std::string_view library_store_mark = "0/.isopleth-library";

// Both run at several gigabytes a second.
class MarkSums {
 public:
  void add(std::string_view bytes) {
    crc_ = libdeflate_crc32(crc_, bytes.data(), bytes.size());
    adler_ = libdeflate_adler32(adler_, bytes.data(), bytes.size());
  }
  void add(const auto& file, std::uint64_t from, std::uint64_t to) {
    constexpr std::uint64_t part_size = 1 << 16;
    for (; from < to; from += part_size) add(file.part(from, std::min(part_size, to - from)));
  }
  std::string mark() const { return fmt::format("{}{:08x}{:08x}", mark_word, crc_, adler_); }

 private:
  std::uint32_t crc_ = 0;
  std::uint32_t adler_ = 1;
};

bool fits_store(const std::filesystem::path& store, std::string_view mark_name) {
  try {
    const std::string mark = InputFile(store / mark_name).head(blank_mark.size());
    return mark == store_checksums(store);
  } catch (const FileError&) {
    return false;
  }
}

// These read an InputFile or a StagedFile.

std::optional<std::uint64_t> mark_offset(const auto& file) {
  constexpr std::uint64_t reach = 512;
  const std::uint64_t size = file.size();
  for (const std::uint64_t start : {size - std::min(size, reach), std::uint64_t{0}}) {
    // A user's text may have the word too.
    const std::string text = file.part(start, reach);
    for (std::size_t at = text.rfind(mark_word); at != text.npos;
         at = at > 0 ? text.rfind(mark_word, at - 1) : text.npos) {
      const std::size_t end = text.find_first_not_of("0123456789abcdef", at + mark_word.size());
      if (std::min(end, text.size()) >= at + blank_mark.size()) return start + at;
    }
  }
  return std::nullopt;
}

std::string fitting_mark(const auto& file, std::uint64_t offset) {
  MarkSums sums;
  sums.add(file, 0, offset);
  // The CRC of a PNG's chunk depends on the mark in it.
  const bool png = file.part(0, png_start.size()) == png_start;
  sums.add(file, offset + blank_mark.size() + (png ? png_crc_size : 0), file.size());
  return sums.mark();
}

void seal_png(StagedFile& file) {
  const std::string end = png_chunk("IEND", "");
  const std::uint64_t chunk = file.size() - end.size();
  const std::string blank = png_chunk(png_mark_type, blank_mark);
  file.write_at(chunk, blank + end);
  const std::string mark = fitting_mark(file, chunk + blank.find(mark_word));
  file.write_at(chunk, png_chunk(png_mark_type, mark));
}

// For a file whose writer left no blank.
std::uint64_t room_for_mark(const StagedFile& file) {
  // A NIfTI header starts with its own size, and has a field for a description.
  switch (number_at(file.part(0, 4), 0, 4, std::endian::native)) {
    case 348:
      return 148;
    case 540:
      return 240;
    default:
      // A TIFF's parts are found by their offsets, so no reader looks past the last.
      return file.size();
  }
}

bool passes(const std::filesystem::path& path, auto test) {
  try {
    const InputFile file(path);
    const std::optional<std::uint64_t> offset = mark_offset(file);
    return offset && test(file, *offset);
  } catch (const FileError&) {
    return false;
  }
}

}  // namespace

std::string store_checksums(const std::filesystem::path& store) {
  std::set<std::string> names;
  std::error_code failure;
  for (std::filesystem::recursive_directory_iterator entry(store, failure), end; entry != end;
       entry.increment(failure)) {
    if (std::error_code broken; !entry->is_directory(broken) || entry->is_symlink(broken))
      names.insert(entry->path().lexically_relative(store).generic_string());
  }
  MarkSums sums;
  // What cannot be listed may be anything.
  if (failure) sums.add(failure.message());
  for (const std::string& name : names) {
    if (name == command_store_mark || name == library_store_mark) continue;
    sums.add(name + '\0');
    if (std::error_code broken; !is_regular_file(store / name, broken)) continue;
    const InputFile file(store / name);
    sums.add(file, 0, file.size());
  }
  return sums.mark();
}

bool is_unedited_store(const std::filesystem::path& store) {
  return fits_store(store, command_store_mark) || fits_store(store, library_store_mark);
}

void seal_mark(StagedFile& file) {
  if (file.is_folder()) {
    return write_file(file.folder() / (file.marked() ? command_store_mark : library_store_mark),
                      store_checksums(file.folder()));
  }
  if (!file.marked()) return;
  if (file.part(0, png_start.size()) == png_start) return seal_png(file);
  const std::optional<std::uint64_t> blank = mark_offset(file);
  const std::uint64_t offset = blank ? *blank : room_for_mark(file);
  file.write_at(offset, fitting_mark(file, offset));
}

bool has_mark(const std::filesystem::path& path) {
  return stamp_of(path / command_store_mark) ||
         passes(path, [](const InputFile&, std::uint64_t) { return true; });
}

bool has_intact_mark(const std::filesystem::path& path) {
  if (stamp_of(path / command_store_mark)) return fits_store(path, command_store_mark);
  return passes(path, [](const InputFile& file, std::uint64_t offset) {
    return file.part(offset, blank_mark.size()) == fitting_mark(file, offset);
  });
}

}  // namespace isopleth
