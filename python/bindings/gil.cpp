#include "gil.hpp"

#include <Python.h>

#include <chrono>
#include <stdexcept>
#include <thread>
#include <utility>

namespace isopleth::python {
namespace {

thread_local PyThreadState* released_state = nullptr;

void take_gil_back() {
  try {
    PyEval_RestoreThread(std::exchange(released_state, nullptr));
  } catch (...) {
    // Python is exiting, and ends this thread by unwinding its stack. Waiting for the end is safe.
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

}  // namespace

ReleasedGil::ReleasedGil() {
  released_state = PyEval_SaveThread();
}

ReleasedGil::~ReleasedGil() {
  take_gil_back();
}

HeldGil::HeldGil() {
  if (released_state == nullptr) throw std::logic_error("a callback ran outside without_gil");
  take_gil_back();
}

HeldGil::~HeldGil() {
  released_state = PyEval_SaveThread();
}

}  // namespace isopleth::python
