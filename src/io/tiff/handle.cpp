#include "io/tiff/handle.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>

#include "io/bytes.hpp"

namespace isopleth {

struct TiffHandle::Callbacks {
  static TiffHandle& of(thandle_t handle) { return *static_cast<TiffHandle*>(handle); }

  static tmsize_t read(thandle_t handle, void* to, tmsize_t count) {
    TiffHandle& self = of(handle);
    const bool inside = self.position_ <= self.size_;
    const tmsize_t got = self.output_ ? self.output_->file().read_at(self.position_, to, count)
                         : inside     ? self.input_->file().read_at(self.position_, to, count)
                                      : 0;
    if (got < 0) self.system_error_ = last_system_error();
    self.has_read_ = true;
    if (got < count && self.input_) self.read_past_end_ = true;
    if (got > 0) self.position_ += got;
    return got;
  }

  static tmsize_t write(thandle_t handle, void* from, tmsize_t count) {
    TiffHandle& self = of(handle);
    const std::string_view bytes(static_cast<char*>(from), count);
    if (!self.output_->file().write_at(self.position_, bytes)) {
      self.system_error_ = last_system_error();
      return -1;
    }
    self.position_ += count;
    self.size_ = std::max(self.size_, self.position_);
    return count;
  }

  static toff_t seek(thandle_t handle, toff_t offset, int origin) {
    TiffHandle& self = of(handle);
    const toff_t base = origin == SEEK_CUR ? self.position_ : origin == SEEK_END ? self.size_ : 0;
    return self.position_ = base + offset;
  }

  static int map(thandle_t handle, void** start, toff_t* size) {
    TiffHandle& self = of(handle);
    *size = self.size_;
    *start = self.mapping_ = self.input_->file().map(self.size_);
    return self.mapping_ != nullptr ? 1 : 0;
  }

  static void unmap(thandle_t, void* start, toff_t size) { isopleth::unmap(start, size); }

  static std::string text(const char* format, va_list values) {
    char message[256];
    std::vsnprintf(message, sizeof(message), format, values);
    return message;
  }

  static int error(TIFF*, void* handle, const char*, const char* format, va_list values) {
    if (of(handle).message_.empty()) of(handle).message_ = text(format, values);
    return 1;
  }

  // With these warnings libtiff goes on and makes up pixels.
  static int warning(TIFF*, void* handle, const char*, const char* format, va_list values) {
    const std::string message = text(format, values);
    for (const char* start : {"Premature end", "Premature EOF", "Corrupt JPEG data: premature",
                              "Corrupt JPEG data: bad", "Corrupt JPEG data: found",
                              "Incorrect count for \"Strip", "Incorrect count for \"Tile"}) {
      if (!message.starts_with(start)) continue;
      of(handle).message_ = message;
      of(handle).lost_data_ = true;
    }
    return 1;
  }
};

TiffHandle::TiffHandle(const InputFile& input, bool mapped) : input_(&input), size_(input.size()) {
  open(mapped ? "r" : "rm");
}

TiffHandle::TiffHandle(const StagedFile& output, bool big) : output_(&output) {
  open(big ? "w8" : "w");
}

TiffHandle::~TiffHandle() {
  TIFFClose(tiff_);
}

void TiffHandle::open(const char* mode) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), Callbacks::error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), Callbacks::warning, this);
  tiff_ = TIFFClientOpenExt(
      "TIFF", mode, this, Callbacks::read, Callbacks::write, Callbacks::seek,
      [](thandle_t) { return 0; }, [](thandle_t handle) { return Callbacks::of(handle).size_; },
      Callbacks::map, Callbacks::unmap, options.get());
  if (tiff_ == nullptr) check(false);
}

void TiffHandle::release_mapped_pages() {
  if (mapping_ != nullptr) release_mapped(mapping_, size_);
}

void TiffHandle::check(bool succeeded) {
  if (lost_mapped_page()) system_error_ = make_error_code(std::errc::io_error);
  if (input_ && (std::exchange(has_read_, false) || !succeeded || system_error_))
    input_->check_unchanged();
  const std::string message = std::exchange(message_, {});
  const std::string failure = input_ ? "cannot be read: " : "cannot be written: ";
  if (system_error_) {
    throw FileError(input_ ? input_->path() : output_->path(), failure + system_error_.message(),
                    system_error_);
  }
  if (read_past_end_) throw_truncated();
  if (succeeded && !lost_data_) return;
  throw Error("the TIFF data " + failure + (message.empty() ? "it is corrupt" : message));
}

TiffEntries::TiffEntries(const TiffHandle& tiff, const InputFile& file)
    : file_(file),
      order_(TIFFIsBigEndian(tiff.get()) != 0 ? std::endian::big : std::endian::little),
      word_size_(TIFFIsBigTIFF(tiff.get()) != 0 ? 8 : 4),
      start_(TIFFCurrentDirOffset(tiff.get())) {
  const std::string count = file.part(start_, word_size_ == 8 ? 8 : 2);
  start_ += count.size();
  entries_ = file.part(start_, number(count) * (4 + 2 * word_size_));
}

std::uint64_t TiffEntries::number(std::string_view bytes) const {
  if (bytes.size() <= 4) return number_at(bytes, 0, bytes.size(), order_);
  const std::uint64_t first = number_at(bytes, 0, 4, order_);
  const std::uint64_t second = number_at(bytes, 4, 4, order_);
  return order_ == std::endian::big ? first << 32 | second : second << 32 | first;
}

std::optional<TiffEntries::Entry> TiffEntries::find(std::uint16_t tag) const {
  const std::size_t size = 4 + 2 * word_size_;
  for (std::size_t at = 0; at + size <= entries_.size(); at += size) {
    const std::string_view bytes = std::string_view(entries_).substr(at, size);
    if (number(bytes.substr(0, 2)) != tag) continue;
    Entry entry{static_cast<int>(number(bytes.substr(2, 2))), number(bytes.substr(4, word_size_)),
                number(bytes.substr(4 + word_size_))};
    if (entry.type > TIFF_IFD8 || entry.count > file_.size()) return std::nullopt;
    if (entry.count * TIFFDataWidth(TIFFDataType(entry.type)) <= word_size_)
      entry.offset = start_ + at + 4 + word_size_;
    return entry.offset < file_.size() ? std::optional(entry) : std::nullopt;
  }
  return std::nullopt;
}

std::string TiffEntries::bytes(std::uint16_t tag) const {
  const std::optional<Entry> entry = find(tag);
  if (!entry) return {};
  return file_.part(entry->offset, entry->count * TIFFDataWidth(TIFFDataType(entry->type)));
}

}  // namespace isopleth
