#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string_view>

#include "io/dicom/frame_format.hpp"

namespace isopleth {

/// A running isopleth-dicom, for one thread at a time. Throws Error, also if the program crashes.
class DicomDecoder {
 public:
  DicomDecoder();
  DicomDecoder(const DicomDecoder&) = delete;
  DicomDecoder& operator=(const DicomDecoder&) = delete;
  ~DicomDecoder();

  void decode(const DicomFrameFormat& format, std::string_view compressed, std::byte* to);

 private:
  void send_all(const void* bytes, std::size_t count);
  void receive_all(void* bytes, std::size_t count);
  /// Returns the program's wait status.
  int stop();
  [[noreturn]] void fail();

  int socket_ = -1;
  pid_t process_ = 0;
};

}  // namespace isopleth
