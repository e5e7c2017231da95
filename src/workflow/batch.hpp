#pragma once

#include <cstddef>
#include <exception>
#include <filesystem>
#include <functional>
#include <string>

#include "isopleth/execution.hpp"

namespace isopleth {

/// Runs `job` for each of `count` inputs, one for each thread at a time, and calls what the jobs
/// return in the inputs' order, one at a time. So is `execution.progress`, but from any thread.
void run_batch(std::size_t count, const Execution& execution,
               const std::function<std::function<void()>(std::size_t, const Execution&)>& job);

/// "FILE: CAUSE" for a failure while working on `input`.
std::string describe_failure(const std::filesystem::path& input, const std::exception& failure);

}  // namespace isopleth
