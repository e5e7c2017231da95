#include "io/dicom/decoder_process.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "isopleth/error.hpp"
#include "isopleth/io.hpp"

namespace isopleth {
namespace {

constexpr const char* dicom_program = "isopleth-dicom";
const char* program_folder = nullptr;

// The program or shared library that this code is part of.
std::filesystem::path own_module() {
  Dl_info info;
  link_map* module = nullptr;
  dladdr1(&program_folder, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  const bool is_library = module != nullptr && module->l_name[0] != '\0';
  std::error_code gone;
  return std::filesystem::canonical(is_library ? module->l_name : "/proc/self/exe", gone);
}

// A bare name is looked up in PATH.
std::string dicom_program_path() {
  const std::filesystem::path here = own_module().parent_path();
  for (const std::filesystem::path& folder :
       {here, here / "bin", {program_folder != nullptr ? program_folder : ""}}) {
    const std::filesystem::path path = folder / dicom_program;
    if (path.is_absolute() && access(path.c_str(), X_OK) == 0) return path;
  }
  return dicom_program;
}

}  // namespace

void set_program_folder(const char* folder) noexcept {
  program_folder = folder;
}

DicomDecoder::DicomDecoder() {
  std::string path = dicom_program_path();
  // Unlike a pipe, a socket can be written to after a crash without a signal.
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw Error(
        fmt::format("{} cannot be started: {}", path, std::generic_category().message(errno)));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  char* arguments[] = {path.data(), nullptr};
  // The command blocks Ctrl-C in its working threads, but it must end the decoder.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int failure =
      posix_spawnp(&process_, path.c_str(), &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  socket_ = ends[0];
  if (failure == 0) return;
  close(socket_);
  throw Error(
      fmt::format("its frames are compressed, and {}, which decodes them, cannot be "
                  "started ({}); put it beside this program or in PATH",
                  path, std::generic_category().message(failure)));
}

DicomDecoder::~DicomDecoder() {
  stop();
}

int DicomDecoder::stop() {
  if (socket_ < 0) return 0;
  // A fork may hold a copy of the socket, so closing it would not be enough.
  shutdown(socket_, SHUT_RDWR);
  close(std::exchange(socket_, -1));
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

void DicomDecoder::fail() {
  const int status = stop();
  if (WIFSIGNALED(status)) {
    throw Error(fmt::format("the file may be corrupt: {} crashed on it with signal {}",
                            dicom_program, WTERMSIG(status)));
  }
  throw Error(fmt::format("{} ended with status {} before it decoded the file", dicom_program,
                          WEXITSTATUS(status)));
}

void DicomDecoder::send_all(const void* bytes, std::size_t count) {
  for (std::size_t done = 0; done < count;) {
    const ssize_t sent =
        send(socket_, static_cast<const char*>(bytes) + done, count - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) fail();
    if (sent > 0) done += sent;
  }
}

void DicomDecoder::receive_all(void* bytes, std::size_t count) {
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = recv(socket_, static_cast<char*>(bytes) + done, count - done, MSG_WAITALL);
    if (got == 0 || (got < 0 && errno != EINTR)) fail();
    if (got > 0) done += got;
  }
}

void DicomDecoder::decode(const DicomFrameFormat& format, std::string_view compressed,
                          std::byte* to) {
  const DicomRequest request{format, compressed.size()};
  send_all(&request, sizeof request);
  send_all(compressed.data(), compressed.size());
  DicomAnswer answer{};
  receive_all(&answer, 1);
  if (answer == DicomAnswer::decoded) return receive_all(to, format.frame_size());
  throw Error(answer == DicomAnswer::other_size
                  ? "the file is corrupt: a compressed frame is not of the size in its header"
                  : "the file is corrupt: a compressed frame cannot be decoded");
}

}  // namespace isopleth
