#include "io/dicom/decoder_process.hpp"

#include <fmt/core.h>

#include "isopleth/error.hpp"
#include "isopleth/io.hpp"

namespace isopleth {
namespace {

constexpr const char* dicom_program = "isopleth-dicom";
const char* program_folder = nullptr;

// A bare name is looked up in PATH.
std::filesystem::path dicom_program_path() {
  const std::filesystem::path here = own_module().parent_path();
  for (const std::filesystem::path& folder :
       {here, here / "bin", {program_folder != nullptr ? program_folder : ""}}) {
    std::filesystem::path path = folder / program_file(dicom_program);
    if (std::error_code missing; path.is_absolute() && exists(path, missing)) return path;
  }
  return program_file(dicom_program);
}

ChildProcess start_decoder() {
  const std::filesystem::path path = dicom_program_path();
  try {
    return ChildProcess(path);
  } catch (const std::system_error& failure) {
    throw Error(
        fmt::format("its frames are compressed, and {}, which decodes them, cannot be "
                    "started ({}); put it beside this program or in PATH",
                    path.string(), failure.code().message()));
  }
}

}  // namespace

void set_program_folder(const char* folder) noexcept {
  program_folder = folder;
}

DicomDecoder::DicomDecoder() : process_(start_decoder()) {}

void DicomDecoder::fail() {
  const auto [crashed, code] = process_.stop();
  if (crashed) {
    throw Error(fmt::format("the file may be corrupt: {} crashed on it with signal {}",
                            dicom_program, code));
  }
  throw Error(
      fmt::format("{} ended with status {} before it decoded the file", dicom_program, code));
}

void DicomDecoder::decode(const DicomFrameFormat& format, std::string_view compressed,
                          std::byte* to) {
  const DicomRequest request{format, compressed.size()};
  DicomAnswer answer{};
  const bool answered =
      process_.send(&request, sizeof request) &&
      process_.send(compressed.data(), compressed.size()) && process_.receive(&answer, 1) &&
      (answer != DicomAnswer::decoded || process_.receive(to, format.frame_size()));
  if (!answered) fail();
  if (answer == DicomAnswer::decoded) return;
  throw Error(answer == DicomAnswer::other_size
                  ? "the file is corrupt: a compressed frame is not of the size in its header"
                  : "the file is corrupt: a compressed frame cannot be decoded");
}

}  // namespace isopleth
