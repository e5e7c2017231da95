#pragma once

// Run-time choice of the instruction set for Highway kernels.
//
// Kernels live in files named *_simd.cpp and are called through ISOPLETH_DISPATCH. To give the same
// bytes everywhere they use no MulAdd, and no float sum whose order depends on the vector width.

#include <cstddef>
#include <string_view>
#include <vector>

namespace isopleth::simd {

enum class Target { baseline, sse4, avx2, avx512 };

std::string_view name_of(Target target);

/// What this processor runs, narrowest first.
std::vector<Target> supported_targets();

/// The widest supported target, unless the variable ISOPLETH_SIMD names a narrower one.
Target active_target();

/// For tests and benchmarks; call it while no kernel runs.
void set_active_target(Target target);

/// A target that the compiler left out arrives as nullptr.
template <class Kernel, class Sse4, class Avx2, class Avx512>
Kernel choose(Kernel baseline, Sse4 sse4, Avx2 avx2, Avx512 avx512) {
  const Kernel kernels[] = {baseline, sse4, avx2, avx512};
  const Kernel chosen = kernels[static_cast<std::size_t>(active_target())];
  return chosen ? chosen : baseline;
}

}  // namespace isopleth::simd

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ISOPLETH_DISPATCH(kernel)                                                 \
  ::isopleth::simd::choose(&HWY_STATIC_DISPATCH(kernel), HWY_CHOOSE_SSE4(kernel), \
                           HWY_CHOOSE_AVX2(kernel), HWY_CHOOSE_AVX3(kernel))
// NOLINTEND(bugprone-macro-parentheses)
