#pragma once

#include <array>
#include <csetjmp>
#include <cstdio>
#include <string>

#include "isopleth/error.hpp"

namespace isopleth {

/// Turns the errors of a C library whose handler must not return into exceptions.
class JumpGuard {
 public:
  /// No object with a destructor may be alive inside `calls` when it calls the library.
  template <class Calls>
  void run(const char* format, Calls calls) {
    if (setjmp(target_) != 0) {
      throw Error(std::string("the ") + format + " data cannot be decoded: " + message_.data());
    }
    calls();
  }

  [[noreturn]] void fail(const char* message) {
    std::snprintf(message_.data(), message_.size(), "%s", message);
    std::longjmp(target_, 1);
  }

 private:
  std::jmp_buf target_{};
  std::array<char, 256> message_{};
};

}  // namespace isopleth
