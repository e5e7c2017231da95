#pragma once

#include <tiffio.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <string>

#include "io/atomic_file.hpp"
#include "io/input_file.hpp"

namespace isopleth {

/// A libtiff handle that prints nothing and has its own position in the file, so each thread can
/// have one.
class TiffHandle {
 public:
  /// libtiff reads all of a strip's bytes before it decodes a row, unless the file is `mapped`.
  explicit TiffHandle(const InputFile& input, bool mapped = false);
  TiffHandle(const StagedFile& output, bool big);
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;
  ~TiffHandle();

  TIFF* get() const { return tiff_; }

  /// Stops what has been read of a mapped file from counting as this process's memory.
  void release_mapped_pages();

  /// Throws Error unless the last call succeeded, with no sign of lost data.
  void check(bool succeeded);

  /// A tag of one value, whose type in libtiff is `T`.
  template <class T>
  T field(std::uint32_t tag, T absent = {}) const {
    TIFFGetField(tiff_, tag, &absent);
    return absent;
  }

  template <class... Values>
  void set(std::uint32_t tag, Values... values) {
    check(TIFFSetField(tiff_, tag, values...) == 1);
  }

 private:
  struct Callbacks;
  void open(const char* mode);

  const InputFile* input_ = nullptr;
  const StagedFile* output_ = nullptr;
  std::uint64_t position_ = 0;
  std::uint64_t size_ = 0;
  TIFF* tiff_ = nullptr;
  void* mapping_ = nullptr;
  std::string message_;
  bool lost_data_ = false;
  /// Since the last `check`.
  bool has_read_ = false;
  bool read_past_end_ = false;
  std::error_code system_error_;
};

/// The tags of a handle's current directory as the file has them. libtiff drops some, and cuts
/// those short whose makers gave them a count that is not their size.
class TiffEntries {
 public:
  struct Entry {
    int type = 0;
    std::uint64_t count = 0;
    /// Where its values start in the file.
    std::uint64_t offset = 0;
  };

  TiffEntries(const TiffHandle& tiff, const InputFile& file);

  const InputFile& file() const { return file_; }
  std::endian order() const { return order_; }
  std::optional<Entry> find(std::uint16_t tag) const;
  /// Empty if there is no such tag.
  std::string bytes(std::uint16_t tag) const;

 private:
  std::uint64_t number(std::string_view bytes) const;

  const InputFile& file_;
  std::endian order_;
  /// Of a count or an offset.
  std::size_t word_size_;
  std::uint64_t start_;
  std::string entries_;
};

}  // namespace isopleth
