#include <nanobind/stl/filesystem.h>

#include "binding.hpp"
#include "isopleth/error.hpp"

namespace isopleth::python {
namespace {

void raise_file_error(const FileError& error) {
  const std::string_view message = error.what();
  if (!error.code() || error.code() == std::errc::not_enough_memory) {
    PyErr_SetObject(error.code() ? PyExc_MemoryError : PyExc_OSError, text_of(message).ptr());
    return;
  }
  // From these arguments Python picks the subclass, such as FileNotFoundError.
  const std::string path = error.path().string();
  const std::string_view cause = message.substr(path.size() + std::string_view(": ").size());
  PyErr_SetObject(PyExc_OSError,
                  nb::make_tuple(error.code().value(), text_of(cause), text_of(path)).ptr());
}

void translate_exception(const std::exception_ptr& exception, void*) {
  try {
    std::rethrow_exception(exception);
  } catch (const FileError& error) {
    raise_file_error(error);
  } catch (const Error& error) {
    PyErr_SetObject(PyExc_ValueError, text_of(error.what()).ptr());
  }
}

}  // namespace

void Binding::bind_all(nb::module_& module) {
  for (const Binding* binding = last_; binding != nullptr; binding = binding->next_) {
    binding->bind_(module);
  }
}

nb::str text_of(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text)));
}

nb::tuple texts_of(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(text_of(text));
  return nb::tuple(list);
}

}  // namespace isopleth::python

NB_MODULE(_native, module) {
  // Objects that other libraries still hold at exit are no leak of ours.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(isopleth::python::translate_exception);
  module.attr("version") = ISOPLETH_VERSION;
  isopleth::python::Binding::bind_all(module);
}
