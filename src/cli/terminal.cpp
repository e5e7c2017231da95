#include "cli/terminal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <memory>
#include <system_error>

#include "io/atomic_file.hpp"
#include "system/process.hpp"

namespace isopleth::cli {
namespace {

std::atomic<bool> progress_shown = false;

void clear_progress() {
  if (progress_shown.exchange(false)) write_text(stderr, "\r\033[K");
}

std::string duration_text(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::ceil(seconds));
  if (whole < 100) return fmt::format("{} s", whole);
  if (whole < 6000) return fmt::format("{} min", (whole + 30) / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

std::function<void(double)> progress_line() {
  if (!is_terminal(stderr)) return nullptr;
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
    write_text(stderr, fmt::format("\r[{:<{}}] {:3.0f}%  {} left\033[K", std::string(filled, '#'),
                                   width, 100 * done, duration_text(elapsed * (1 - done) / done)));
    progress_shown = true;
  };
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
  if (write_text(stdout, text)) return;
  const std::error_code code = last_system_error();
  // The reader has all that it wants, as `head` does.
  if (code == std::errc::broken_pipe) end_for_broken_pipe();
  throw std::system_error(code, "cannot write to standard output");
}

void print_message(std::string_view line) {
  clear_progress();
  write_text(stderr, fmt::format("isopleth: {}\n", printable(line)));
}

void stop_cleanly_on_signals() {
  clean_up_when_stopped([] {
    abandon_staged_files();
    clear_progress();
  });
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
