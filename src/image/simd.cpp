#include "image/simd.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "isopleth/error.hpp"

namespace isopleth::simd {
namespace {

constexpr std::array<std::string_view, 4> target_names{"baseline", "sse4", "avx2", "avx512"};

Target widest_target() {
#if defined(__x86_64__)
  // Each line lists what Highway compiles that target with.
  if (!(__builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("aes") &&
        __builtin_cpu_supports("pclmul"))) {
    return Target::baseline;
  }
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
        __builtin_cpu_supports("fma"))) {
    return Target::sse4;
  }
  if (!(__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw"))) {
    return Target::avx2;
  }
  return Target::avx512;
#else
  return Target::baseline;
#endif
}

Target initial_target() {
  const char* limit = std::getenv("ISOPLETH_SIMD");
  if (limit == nullptr || *limit == '\0') return widest_target();
  for (std::size_t index = 0; index < target_names.size(); ++index) {
    if (target_names[index] == limit) return std::min(widest_target(), static_cast<Target>(index));
  }
  throw OptionError(
      fmt::format("ISOPLETH_SIMD is '{}'; it takes baseline, sse4, avx2 or avx512", limit));
}

std::atomic<Target>& target_in_use() {
  static std::atomic<Target> target = initial_target();
  return target;
}

}  // namespace

std::string_view name_of(Target target) {
  return target_names.at(static_cast<std::size_t>(target));
}

std::vector<Target> supported_targets() {
  std::vector<Target> targets;
  for (int index = 0; index <= static_cast<int>(widest_target()); ++index) {
    targets.push_back(static_cast<Target>(index));
  }
  return targets;
}

Target active_target() {
  return target_in_use().load(std::memory_order_relaxed);
}

void set_active_target(Target target) {
  target_in_use() = target;
}

}  // namespace isopleth::simd
