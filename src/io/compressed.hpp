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

/// Fills `to` and verifies the checksum. Throws Error if the stream is corrupt or too short.
void gunzip(std::string_view packed, std::span<std::byte> to);

/// Appends `piece(0)`, `piece(1)` and so on, which are made in parallel. With `gzip` they become a
/// stream of one member, because some readers stop after the first.
void append_pieces(StagedFile& file, std::int64_t count, bool gzip, int threads,
                   const std::function<std::vector<std::uint8_t>(std::int64_t)>& piece);

}  // namespace isopleth
