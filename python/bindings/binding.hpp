#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <vector>

#include "gil.hpp"

namespace isopleth::python {

namespace nb = nanobind;

/// A constant of this type adds a file's functions to `isopleth._native`, so no list names the
/// files.
class Binding {
 public:
  using Bind = void (*)(nb::module_&);
  explicit Binding(Bind bind) noexcept : bind_(bind), next_(last_) { last_ = this; }

  static void bind_all(nb::module_& module);

 private:
  static inline const Binding* last_ = nullptr;
  Bind bind_;
  const Binding* next_;
};

/// For text that may quote a file's name or content, which need not be UTF-8.
nb::str text_of(std::string_view text);
nb::tuple texts_of(const std::vector<std::string>& texts);

}  // namespace isopleth::python
