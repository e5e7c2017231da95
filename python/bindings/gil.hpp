#pragma once

namespace isopleth::python {

// These replace nanobind's guards, which abort the process if a daemon thread is still in a call
// when Python exits.

class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();
};

/// For callbacks, on the thread that released the GIL.
class HeldGil {
 public:
  HeldGil();
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil();
};

/// Runs `work`, which must not touch Python objects, while other Python threads go on.
template <class Work>
auto without_gil(Work work) {
  const ReleasedGil released;
  return work();
}

}  // namespace isopleth::python
