#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#else
#include <link.h>
#endif

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "system/process.hpp"

namespace isopleth {
namespace {

void (*stop_handler)() = [] {};

void end_by_signal(int number) {
  stop_handler();
  std::signal(number, SIG_DFL);
  sigset_t signal;
  sigemptyset(&signal);
  sigaddset(&signal, number);
  pthread_sigmask(SIG_UNBLOCK, &signal, nullptr);
  std::raise(number);
}

// Unlike a pipe, a socket can be written to after its reader has crashed, without a signal.
bool open_sockets(int (&ends)[2]) {
#ifdef SOCK_CLOEXEC
  return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
#else
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return false;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return true;
#endif
}

}  // namespace

std::vector<std::string> start_command(int count, char** words) {
  // Past a limit on file size, a write should fail like any other, not end the batch.
  std::signal(SIGXFSZ, SIG_IGN);
  return {words + std::min(count, 1), words + count};
}

void clean_up_when_stopped(void (*clean_up)()) {
  stop_handler = clean_up;
  static sigset_t stops;
  sigemptyset(&stops);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    // As after nohup, a signal that is ignored stays so.
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&stops, number);
  }
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  const auto wait = [](void*) -> void* {
    if (int number = 0; sigwait(&stops, &number) == 0) end_by_signal(number);
    return nullptr;
  };
  // The usual stack of 8 MB would count against `ulimit -v`.
  constexpr std::size_t stack_size = 1 << 18;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  // Under a limit on processes, a small job still runs.
  if (pthread_t waiter{}; pthread_create(&waiter, &attributes, wait, nullptr) != 0)
    pthread_sigmask(SIG_UNBLOCK, &stops, nullptr);
  pthread_attr_destroy(&attributes);
}

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0;
}

bool write_text(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

void end_for_broken_pipe() {
  end_by_signal(SIGPIPE);
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

std::filesystem::path own_module() {
  Dl_info info{};
#ifdef __APPLE__
  const char* path = dladdr(&stop_handler, &info) != 0 ? info.dli_fname : "";
#else
  // For the program itself, `info` has only the word that started it.
  link_map* module = nullptr;
  dladdr1(&stop_handler, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  const bool is_library = module != nullptr && module->l_name[0] != '\0';
  const char* path = is_library ? module->l_name : "/proc/self/exe";
#endif
  std::error_code gone;
  return std::filesystem::canonical(path, gone);
}

std::filesystem::path program_file(std::string_view name) {
  return name;
}

ChildProcess::ChildProcess(const std::filesystem::path& program,
                           const std::vector<std::string>& arguments) {
  int ends[2];
  if (!open_sockets(ends)) throw std::system_error(errno, std::generic_category());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::vector<const char*> words{program.c_str()};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);
  // The command blocks Ctrl-C in its working threads, but it must end the child.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t process = 0;
  const int failure = posix_spawnp(&process, words[0], &actions, &attributes,
                                   const_cast<char**>(words.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (failure != 0) {
    close(ends[0]);
    throw std::system_error(failure, std::generic_category());
  }
  process_ = process;
  requests_ = answers_ = ends[0];
}

bool ChildProcess::send(const void* bytes, std::size_t count) const {
  for (std::size_t done = 0; done < count;) {
    const ssize_t sent =
        ::send(requests_, static_cast<const char*>(bytes) + done, count - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) done += sent;
  }
  return true;
}

bool ChildProcess::receive(void* bytes, std::size_t count) const {
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = recv(answers_, static_cast<char*>(bytes) + done, count - done, MSG_WAITALL);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) done += got;
  }
  return true;
}

ChildProcess::Ending ChildProcess::stop() {
  if (requests_ < 0) return {};
  // A fork may hold a copy of the socket, so closing it would not be enough.
  shutdown(requests_, SHUT_RDWR);
  close(requests_);
  requests_ = answers_ = -1;
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
  const bool crashed = WIFSIGNALED(status);
  return {crashed, static_cast<std::uint32_t>(crashed ? WTERMSIG(status) : WEXITSTATUS(status))};
}

std::FILE* answers_to_parent() {
  if (is_terminal(stdin)) return nullptr;
  const int answers = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return fdopen(answers, "w");
}

}  // namespace isopleth
