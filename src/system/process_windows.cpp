#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <memory>
#include <utility>

#include "system/file.hpp"
#include "system/process.hpp"

// The C runtime's own parser of the command line.
extern "C" int __wgetmainargs(int* count, wchar_t*** words, wchar_t*** environment,
                              int expand_wildcards, int* startup);

namespace isopleth {
namespace {

using Handle = std::unique_ptr<void, decltype([](HANDLE handle) { CloseHandle(handle); })>;

constexpr DWORD longest_path = 1 << 15;
constexpr std::size_t most_piped = 1 << 20;

void (*stop_handler)() = [] {};

HANDLE handle_of(std::FILE* stream) {
  return std::bit_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
}

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(last_system_error());
}

bool write_all(HANDLE pipe, std::string_view bytes) {
  for (DWORD sent = 0; !bytes.empty(); bytes.remove_prefix(sent)) {
    if (!WriteFile(pipe, bytes.data(), std::min(bytes.size(), most_piped), &sent, nullptr))
      return false;
  }
  return true;
}

// The end to read, and the end to write.
std::pair<Handle, Handle> open_pipe() {
  HANDLE from = nullptr;
  HANDLE to = nullptr;
  require(CreatePipe(&from, &to, nullptr, most_piped));
  return {Handle(from), Handle(to)};
}

// Backslashes count as escapes only before a quote.
std::wstring in_quotes(const std::wstring& word) {
  std::wstring text = L"\"";
  std::size_t backslashes = 0;
  for (const wchar_t letter : word) {
    if (letter == L'"') text.append(backslashes + 1, L'\\');
    backslashes = letter == L'\\' ? backslashes + 1 : 0;
    text += letter;
  }
  return text.append(backslashes, L'\\') + L'"';
}

// The child gets these as its standard streams, and not the pipes of others that start meanwhile.
HANDLE start_with(const std::wstring& program, const std::vector<std::string>& arguments,
                  std::array<HANDLE, 3> streams) {
  std::wstring line = in_quotes(program);
  for (const std::string& argument : arguments)
    line += L' ' + in_quotes(std::filesystem::path(argument));
  for (const HANDLE stream : streams)
    require(SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<char> list(size);
  STARTUPINFOEXW startup{{.cb = sizeof startup,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = streams[0],
                          .hStdOutput = streams[1],
                          .hStdError = streams[2]},
                         reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list.data())};
  require(InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size));
  const std::shared_ptr<void> release(startup.lpAttributeList, DeleteProcThreadAttributeList);
  require(UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                    streams.data(), sizeof streams, nullptr, nullptr));
  PROCESS_INFORMATION child{};
  require(CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                         EXTENDED_STARTUPINFO_PRESENT | CREATE_NO_WINDOW, nullptr, nullptr,
                         &startup.StartupInfo, &child));
  CloseHandle(child.hThread);
  return child.hProcess;
}

// ExitProcess would run the destructors of libraries whose threads are still at work.
void end_with_status(DWORD status) {
  stop_handler();
  TerminateProcess(GetCurrentProcess(), status);
}

}  // namespace

std::vector<std::string> start_command(int count, char**) {
  wchar_t** wide = nullptr;
  wchar_t** environment = nullptr;
  int startup = 0;
  if (__wgetmainargs(&count, &wide, &environment, 1, &startup) != 0) throw std::bad_alloc();
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(std::filesystem::path(wide[i]).string());
  return words;
}

void clean_up_when_stopped(void (*clean_up)()) {
  stop_handler = clean_up;
  const PHANDLER_ROUTINE stop = [](DWORD) -> BOOL {
    end_with_status(CONTROL_C_EXIT);
    return TRUE;
  };
  SetConsoleCtrlHandler(stop, TRUE);
}

bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) &&
         SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

bool write_text(std::FILE* stream, std::string_view text) {
  DWORD count = 0;
  if (!GetConsoleMode(handle_of(stream), &count)) return write_all(handle_of(stream), text);
  // A console reads bytes in a local code page.
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), text.size(), wide.data(), wide.size()));
  return WriteConsoleW(handle_of(stream), wide.data(), wide.size(), &count, nullptr);
}

void end_for_broken_pipe() {
  end_with_status(EXIT_FAILURE);
}

std::string environment_variable(const char* name) {
  // The C runtime has a copy in a local code page, which misses what Python sets.
  std::wstring value(longest_path, L'\0');
  value.resize(
      GetEnvironmentVariableW(std::filesystem::path(name).c_str(), value.data(), longest_path));
  return std::filesystem::path(value).string();
}

std::filesystem::path found_in_path(const std::filesystem::path& name) {
  if (name.has_parent_path()) return absolute(name).make_preferred();
  const std::filesystem::path folders = environment_variable("PATH");
  std::wstring found(longest_path, L'\0');
  found.resize(
      SearchPathW(folders.c_str(), name.c_str(), nullptr, longest_path, found.data(), nullptr));
  return found;
}

std::filesystem::path own_module() {
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      reinterpret_cast<LPCWSTR>(&stop_handler), &module);
  std::wstring path(longest_path, L'\0');
  path.resize(GetModuleFileNameW(module, path.data(), longest_path));
  return path;
}

std::filesystem::path program_file(std::string_view name) {
  return std::filesystem::path(name) += ".exe";
}

ChildProcess::ChildProcess(const std::filesystem::path& program,
                           const std::vector<std::string>& arguments) {
  const std::filesystem::path path = found_in_path(program);
  if (path.empty()) throw std::system_error(make_error_code(std::errc::no_such_file_or_directory));
  auto [its_input, requests] = open_pipe();
  auto [answers, its_output] = open_pipe();
  const Handle nowhere(
      CreateFileW(L"NUL", GENERIC_WRITE, FILE_SHARE_WRITE, nullptr, OPEN_EXISTING, 0, nullptr));
  process_ = std::bit_cast<std::intptr_t>(
      start_with(path, arguments, {its_input.get(), its_output.get(), nowhere.get()}));
  requests_ = std::bit_cast<std::intptr_t>(requests.release());
  answers_ = std::bit_cast<std::intptr_t>(answers.release());
}

bool ChildProcess::send(const void* bytes, std::size_t count) const {
  return write_all(std::bit_cast<HANDLE>(requests_), {static_cast<const char*>(bytes), count});
}

bool ChildProcess::receive(void* bytes, std::size_t count) const {
  DWORD got = 0;
  for (std::size_t done = 0; done < count; done += got) {
    if (!ReadFile(std::bit_cast<HANDLE>(answers_), static_cast<char*>(bytes) + done,
                  std::min(count - done, most_piped), &got, nullptr)) {
      return false;
    }
  }
  return true;
}

ChildProcess::Ending ChildProcess::stop() {
  if (requests_ == -1) return {};
  CloseHandle(std::bit_cast<HANDLE>(std::exchange(requests_, -1)));
  CloseHandle(std::bit_cast<HANDLE>(std::exchange(answers_, -1)));
  const Handle process(std::bit_cast<HANDLE>(process_));
  WaitForSingleObject(process.get(), INFINITE);
  DWORD status = 0;
  GetExitCodeProcess(process.get(), &status);
  constexpr DWORD status_of_abort = 3;
  return {status >= ERROR_SEVERITY_ERROR || status == status_of_abort, status};
}

std::FILE* answers_to_parent() {
  if (DWORD mode = 0; GetConsoleMode(handle_of(stdin), &mode)) return nullptr;
  // The parent reports a crash, so no window should.
  SetErrorMode(SEM_NOGPFAULTERRORBOX);
  _set_error_mode(_OUT_TO_STDERR);
  const int answers = _dup(_fileno(stdout));
  _dup2(_fileno(stderr), _fileno(stdout));
  _setmode(_fileno(stdin), _O_BINARY);
  _setmode(answers, _O_BINARY);
  return _fdopen(answers, "wb");
}

}  // namespace isopleth
