#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

#include "io/atomic_file.hpp"

namespace isopleth {

/// Bytes put aside for later, in a file that never appears. Any thread may use it.
class Spool {
 public:
  struct Item {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    /// The bytes themselves, if they stayed in memory.
    std::string held = {};
    /// Their size before `hold` compressed them, or 0.
    std::uint64_t plain_size = 0;
  };

  /// The file lies on the disk of `output`, which its errors name. It counts as marked, so that
  /// `abandon_staged_files` removes it.
  Spool(const std::filesystem::path& output, double memory)
      : file_(output, Marked::yes, StagedFile::Kind::scratch), room_(memory) {}

  Item write(std::string_view bytes);
  /// In memory while there is room, and else compressed in the file.
  Item hold(std::string bytes);
  std::string take(Item item);

 private:
  StagedFile file_;
  std::mutex mutex_;
  std::uint64_t size_ = 0;
  std::atomic<std::int64_t> room_;
};

}  // namespace isopleth
