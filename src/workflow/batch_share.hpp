#pragma once

#include <vector>

#include "workflow/loader.hpp"

namespace isopleth {

/// How the threads of a batch or a study are spread over its inputs.
struct BatchShare {
  int inputs_at_once = 0;
  /// 0 if the inputs are small, so that each thread can have one.
  int threads_each = 0;

  Execution for_input(Execution execution) const {
    if (threads_each > 0) execution.threads = threads_each;
    return execution;
  }
};

/// Works on so few large TIFF files at once that together they keep to the memory limit.
BatchShare share_threads(
    const std::vector<Input>& inputs, const Loader& loader, int threads, double bytes_per_thread,
    const std::function<double(const InputParts&)>& size = &InputParts::whole_size);

}  // namespace isopleth
