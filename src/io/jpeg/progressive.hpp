#pragma once

#include <span>

#include "io/jpeg/decoder.hpp"

namespace isopleth {

/// Decodes a progressive JPEG with a thread for each of the `decoders`, which have read its header.
/// The pixels are those that one decoder gives.
void decode_progressive_jpeg(std::span<JpegDecoder> decoders, Image& image);

}  // namespace isopleth
