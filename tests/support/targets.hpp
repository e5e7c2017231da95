#pragma once

#include <gtest/gtest.h>

#include "image/simd.hpp"

namespace isopleth::test {

/// Runs `check` once on each instruction set that this processor has.
template <class Check>
void on_each_target(Check check) {
  struct Restore {
    simd::Target target = simd::active_target();
    ~Restore() { simd::set_active_target(target); }
  } const restore;
  for (const simd::Target target : simd::supported_targets()) {
    SCOPED_TRACE(simd::name_of(target));
    simd::set_active_target(target);
    check();
  }
}

}  // namespace isopleth::test
