// libFuzzer's entry point. The content tells what an input is, so a target is just a folder of
// seeds. Any outcome is fine but a crash, a large allocation, a hang or an exception not our own.

#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "image/driver.hpp"
#include "io/bytes.hpp"
#include "io/drawn_masks.hpp"
#include "io/formats.hpp"
#include "io/parts.hpp"
#include "isopleth/error.hpp"
#include "isopleth/model_file.hpp"
#include "isopleth/segment.hpp"

namespace isopleth {
namespace {

constexpr std::int64_t most_fuzzed_pixels = 1 << 16;

struct FuzzFolder {
  FuzzFolder() { create_directory(path); }
  ~FuzzFolder() {
    std::error_code ignored;
    remove_all(path, ignored);
  }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("isopleth-fuzz-" + std::to_string(getpid()));
};

template <class Step>
bool succeeds(Step step) {
  try {
    step();
    return true;
  } catch (const Error&) {
    return false;
  }
}

void fuzz_model(std::string_view text) {
  const Model model = model_from_json(text);
  if (model_from_json(model_to_json(model)) != model) std::abort();
  constexpr Shape shape{.height = 9, .width = 11};
  const int channels = model.preparation.input_channels;
  const auto label = [&]<class T>(T step) {
    std::vector<T> values(shape.pixels() * channels);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = i * 37 % 251 * step;
    predict(model, ImageView::dense(values.data(), shape, channels),
            {.memberships = model.fuzziness.has_value(), .execution = {.threads = 1}});
  };
  succeeds([&] { label(std::uint8_t{1}); });
  succeeds([&] { label(std::uint16_t{257}); });
  succeeds([&] { label(std::int64_t{3}); });
  succeeds([&] { label(0.9F); });
}

// The geometry of a file goes on to the writer of its labels.
void fuzz_whole_file(const std::filesystem::path& path) {
  const ImageFile file = read(path, {.threads = 1});
  if (file.image.shape().pixels() > most_fuzzed_pixels) return;
  Image labels(PixelType::uint8, file.image.shape());
  std::ranges::fill(labels.values<std::uint8_t>(), 1);
  stage(path.string() + file.label_extension, labels.view(), file.image.geometry,
        {.labels = true, .threads = 1});
}

// A cache this small cuts strips into bands, and drops blocks.
void fuzz_tiff_parts(const std::filesystem::path& path) {
  constexpr double cache_size = 2000;
  const std::shared_ptr<FileParts> parts = FileParts::open(path, {.threads = 1});
  if (!parts) return;
  const Layout layout = parts->start(cache_size);
  parts->header();
  if (parts->whole_size() > most_fuzzed_pixels) return;
  const Execution execution{.threads = 1, .tile_pixels = 256};
  parts->settle_channels(layout, execution);
  TilePass(layout, execution).run([&](const Box& box, Scratch&, int) { parts->read(box); });
}

// Nearly every change would end at a chunk's checksum.
std::string with_png_checksums(std::string bytes) {
  if (!bytes.starts_with("\x89PNG")) return bytes;
  for (std::size_t at = 8; at + 12 <= bytes.size();) {
    const std::size_t end = at + 8 + number_at(bytes, at, 4, std::endian::big);
    if (end + 4 > bytes.size()) break;
    const uLong sum = crc32(0, reinterpret_cast<const Bytef*>(&bytes[at + 4]), end - at - 4);
    for (int i = 0; i < 4; ++i) bytes[end + i] = static_cast<char>(sum >> (24 - 8 * i));
    at = end + 4;
  }
  return bytes;
}

void fuzz_image(const std::filesystem::path& path) {
  succeeds([&] { fuzz_tiff_parts(path); });
  if (succeeds([&] { fuzz_whole_file(path); })) succeeds([&] { read_mask(path, {.threads = 1}); });
  succeeds([&] { read(path, {.page = 1, .threads = 1}); });
}

}  // namespace
}  // namespace isopleth

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)

extern "C" int __real_getrlimit(int resource, rlimit* limit);

// The linker puts this in the place of getrlimit, so that readers refuse what would slow the
// search. A real limit would stop the address sanitizer, which reserves terabytes, and calls this
// as it starts.
extern "C" [[gnu::no_sanitize_address]] int __wrap_getrlimit(int resource, rlimit* limit) {
  if (resource != RLIMIT_DATA) return __real_getrlimit(resource, limit);
  limit->rlim_cur = limit->rlim_max = 8'000'000;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isopleth;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (bytes.starts_with('{')) {
    succeeds([&] { fuzz_model(bytes); });
    return 0;
  }
  static const FuzzFolder folder;
  const std::filesystem::path path = folder.path / "input";
  // The second is the data file of a NIfTI or Analyze header.
  for (const char* name : {"input", "input.img"})
    std::ofstream(folder.path / name, std::ios::binary) << with_png_checksums(std::string(bytes));
  fuzz_image(path);
  return 0;
}

// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
