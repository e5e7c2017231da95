#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "io/atomic_file.hpp"

namespace isopleth {

inline constexpr std::string_view gzip_signature = "\x1f\x8b";

/// Unpacks the start of a gzip stream, which may be cut off. Returns the number of bytes.
std::size_t gunzip_start(std::string_view packed, std::span<std::byte> to);

/// A bare deflate stream of unknown length. Throws Error if that is too great.
std::string inflate_all(std::string_view packed);

/// These fill `to` and verify the checksum. They throw Error for a stream that is corrupt, too
/// short or far too long.
void gunzip(std::string_view packed, std::span<std::byte> to);
void bunzip2(std::string_view packed, std::span<std::byte> to);

/// A bzip2 block takes over 20 bytes, and holds at most 900 kB of runs of 255 in 5 bytes.
inline constexpr double bzip2_expansion = 2.3e6;

/// Appends `piece(0)`, `piece(1)` and so on, which are made in parallel. With `gzip` they become a
/// stream of one member, because some readers stop after the first.
void append_pieces(StagedFile& file, std::int64_t count, bool gzip, int threads,
                   const std::function<std::vector<std::uint8_t>(std::int64_t)>& piece);

}  // namespace isopleth
