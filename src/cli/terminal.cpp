#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <memory>
#include <system_error>

#include "io/atomic_file.hpp"

namespace isopleth::cli {
namespace {

std::atomic<bool> progress_shown = false;

void clear_progress() {
  if (progress_shown.exchange(false)) std::fputs("\r\033[K", stderr);
}

std::string duration_text(double seconds) {
  const auto whole = static_cast<long>(std::ceil(seconds));
  if (whole < 100) return fmt::format("{} s", whole);
  if (whole < 6000) return fmt::format("{} min", (whole + 30) / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

std::function<void(double)> progress_line() {
  if (isatty(STDERR_FILENO) == 0) return nullptr;
  using Clock = std::chrono::steady_clock;
  constexpr double first_after = 0.2;
  constexpr double interval = 0.1;
  // Copies of the function share the time of the next update.
  return [start = Clock::now(), next = std::make_shared<double>(first_after)](double done) {
    if (done >= 1 - 1e-9) return clear_progress();
    const double elapsed = std::chrono::duration<double>(Clock::now() - start).count();
    if (elapsed < first_after || done <= 0 || (elapsed < *next && progress_shown)) return;
    *next = elapsed + interval;
    constexpr int width = 30;
    const auto filled = static_cast<std::size_t>(done * width);
    fmt::print(stderr, "\r[{:<{}}] {:3.0f}%  {} left\033[K", std::string(filled, '#'), width,
               100 * done, duration_text(elapsed * (1 - done) / done));
    progress_shown = true;
  };
}

// So that the shell learns why the process ended.
void end_by_signal(int number) {
  abandon_staged_files();
  clear_progress();
  std::signal(number, SIG_DFL);
  sigset_t signal;
  sigemptyset(&signal);
  sigaddset(&signal, number);
  pthread_sigmask(SIG_UNBLOCK, &signal, nullptr);
  std::raise(number);
}

void print_record(const Json& record) {
  print_result(json_text(record) + '\n');
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  for (const unsigned char byte : text) {
    if (byte < ' ' || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += static_cast<char>(byte);
    }
  }
  return shown;
}

void print_result(std::string_view text) {
  clear_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    // The reader has all that it wants, as `head` does.
    if (errno == EPIPE) end_by_signal(SIGPIPE);
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void print_message(std::string_view line) {
  clear_progress();
  std::fprintf(stderr, "isopleth: %s\n", printable(line).c_str());
}

void stop_cleanly_on_signals() {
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

std::string count_text(std::int64_t count, std::string_view noun, std::string_view ending) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : ending);
}

std::string format_table(const std::vector<std::vector<std::string>>& rows, bool names_first) {
  std::vector<std::size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += i == 0 && names_first ? fmt::format("  {:<{}}", row[i], widths[i])
                                    : fmt::format("  {:>{}}", row[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

Execution execution_of(const Arguments& arguments) {
  return {arguments.threads, arguments.quiet ? nullptr : progress_line()};
}

void print_notices(const Arguments& arguments, const std::filesystem::path& subject,
                   const std::vector<std::string>& notices) {
  if (arguments.quiet) return;
  const std::string start = subject.empty() ? "notice: " : "notice: " + subject.string() + ": ";
  for (const std::string& notice : notices) print_message(start + notice);
}

void print_reply(const Arguments& arguments, const std::filesystem::path& subject,
                 const Reply& reply) {
  print_notices(arguments, subject, reply.notices);
  if (arguments.json) {
    Json record = reply.record;
    if (!reply.notices.empty()) record["notices"] = reply.notices;
    print_record(record);
  } else if (!arguments.quiet) {
    print_result(reply.text);
  }
}

void print_failure(const Arguments& arguments, const std::filesystem::path& input,
                   const std::string& message) {
  print_message("error: " + message);
  if (arguments.json) print_record({{"input", input.string()}, {"error", message}});
}

}  // namespace isopleth::cli
