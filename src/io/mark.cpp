#include "io/mark.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <optional>

#include "io/bytes.hpp"
#include "io/codecs.hpp"

namespace isopleth {
namespace {

constexpr std::string_view mark_word = blank_mark.substr(0, blank_mark.find(':') + 1);
constexpr std::string_view png_start = "\x89PNG";
// Ancillary, private, and not to be copied into an edited image.
constexpr std::string_view png_mark_type = "isPL";
constexpr std::size_t png_crc_size = 4;

// These read an InputFile or a StagedFile.

std::optional<std::uint64_t> mark_offset(const auto& file) {
  constexpr std::uint64_t reach = 512;
  const std::uint64_t size = file.size();
  for (const std::uint64_t start : {size - std::min(size, reach), std::uint64_t{0}}) {
    const std::size_t place = file.part(start, reach).rfind(mark_word);
    if (place != std::string::npos) return start + place;
  }
  return std::nullopt;
}

// Both checksums run at several gigabytes a second.
std::string fitting_mark(const auto& file, std::uint64_t offset) {
  constexpr std::uint64_t part_size = 1 << 16;
  std::uint32_t crc = 0;
  std::uint32_t adler = 1;
  const auto add = [&](std::uint64_t from, std::uint64_t to) {
    for (; from < to; from += part_size) {
      const std::string part = file.part(from, std::min(part_size, to - from));
      crc = libdeflate_crc32(crc, part.data(), part.size());
      adler = libdeflate_adler32(adler, part.data(), part.size());
    }
  };
  add(0, offset);
  // The CRC of a PNG's chunk depends on the mark in it.
  const bool png = file.part(0, png_start.size()) == png_start;
  add(offset + blank_mark.size() + (png ? png_crc_size : 0), file.size());
  return fmt::format("{}{:08x}{:08x}", mark_word, crc, adler);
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

void seal_mark(StagedFile& file) {
  if (!file.marked()) return;
  if (file.part(0, png_start.size()) == png_start) return seal_png(file);
  const std::optional<std::uint64_t> blank = mark_offset(file);
  const std::uint64_t offset = blank ? *blank : room_for_mark(file);
  file.write_at(offset, fitting_mark(file, offset));
}

bool has_mark(const std::filesystem::path& path) {
  return passes(path, [](const InputFile&, std::uint64_t) { return true; });
}

bool has_intact_mark(const std::filesystem::path& path) {
  return passes(path, [](const InputFile& file, std::uint64_t offset) {
    return file.part(offset, blank_mark.size()) == fitting_mark(file, offset);
  });
}

}  // namespace isopleth
