#pragma once

// This process, its terminal, and the programs that it starts. Text is UTF-8 on Windows too.

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace isopleth {

/// Readies the process for a command, and gives the words after the program's name. On Windows,
/// whose shells leave that to programs, wildcards in them are expanded.
std::vector<std::string> start_command(int count, char** words);

/// From now on Ctrl-C and the like call `clean_up`, on a thread of its own, and then end the
/// process in the way that tells a shell why. Call it before any other thread starts.
void clean_up_when_stopped(void (*clean_up)());

/// Of standard output or error: it is a terminal that follows ANSI escape codes.
bool is_terminal(std::FILE* stream);

/// To standard output or error, at once. After a failure, `last_system_error` has the cause.
bool write_text(std::FILE* stream, std::string_view text);

/// Cleans up and ends without a message, as a command does whose output nobody reads any more.
void end_for_broken_pipe();

/// Empty if it is not set.
std::string environment_variable(const char* name);

#ifdef _WIN32
/// A bare name is looked up in PATH, and gives nothing if it is not there. Windows would also look
/// in the current folder, where a program or a library may have come with the images.
std::filesystem::path found_in_path(const std::filesystem::path& name);
#endif

/// The program or shared library that this code is part of.
std::filesystem::path own_module();

/// With the extension that programs have on this system.
std::filesystem::path program_file(std::string_view name);

/// A program that reads requests from its standard input and answers on its standard output. Its
/// messages are dropped.
class ChildProcess {
 public:
  struct Ending {
    bool crashed = false;
    /// The exit status, or the number of the signal or of Windows' exception.
    std::uint32_t code = 0;
  };

  /// A bare name is looked up in PATH. Throws std::system_error.
  explicit ChildProcess(const std::filesystem::path& program,
                        const std::vector<std::string>& arguments = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { stop(); }

  /// Both are false if the program has ended.
  bool send(const void* bytes, std::size_t count) const;
  bool receive(void* bytes, std::size_t count) const;

  /// Ends its input, and waits for it.
  Ending stop();

 private:
  std::intptr_t process_ = 0;
  std::intptr_t requests_ = -1;
  std::intptr_t answers_ = -1;
};

/// For the program of a `ChildProcess`; null if it was started from a terminal. Whatever else it
/// prints is dropped.
std::FILE* answers_to_parent();

}  // namespace isopleth
