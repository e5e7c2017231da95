#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "io/atomic_file.hpp"
#include "io/input_file.hpp"

namespace isopleth {

inline constexpr std::string_view gzip_signature = "\x1f\x8b";

enum class Packing { raw, gzip, zlib, bzip2 };

/// Of a file that may be gzipped as a whole.
Packing packing_of(const InputFile& file);
/// Up to `count` of the first bytes of such a file, which may be cut off.
std::string unpacked_head(const InputFile& file, std::size_t count);

/// A bare deflate stream of unknown length. Throws Error if that is too great.
std::string inflate_all(std::string_view packed);

/// These fill `to` and verify the checksum. They throw Error for a stream that is corrupt, too
/// short or far too long. `gunzip` takes zlib streams too.
void gunzip(std::string_view packed, std::span<std::byte> to);
void bunzip2(std::string_view packed, std::span<std::byte> to);

/// A bzip2 block takes over 20 bytes, and holds at most 900 kB of runs of 255 in 5 bytes.
inline constexpr double bzip2_expansion = 2.3e6;

/// Appends `piece(0)`, `piece(1)` and so on, which are made in parallel. With gzip or zlib they
/// become a stream of one member, because some readers stop after the first.
void append_pieces(StagedFile& file, std::int64_t count, Packing packing, int threads,
                   const std::function<std::vector<std::uint8_t>(std::int64_t)>& piece);

}  // namespace isopleth
