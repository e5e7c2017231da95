#pragma once

#include <cstddef>
#include <string_view>

#include "io/dicom/frame_format.hpp"
#include "system/process.hpp"

namespace isopleth {

/// A running isopleth-dicom, for one thread at a time. Throws Error, also if the program crashes.
class DicomDecoder {
 public:
  DicomDecoder();

  void decode(const DicomFrameFormat& format, std::string_view compressed, std::byte* to);

 private:
  [[noreturn]] void fail();

  ChildProcess process_;
};

}  // namespace isopleth
