#pragma once

#include <libdeflate.h>

#include <memory>
#include <new>

namespace isopleth {

using Decompressor =
    std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>;

inline Decompressor new_decompressor() {
  Decompressor state(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!state) throw std::bad_alloc();
  return state;
}

}  // namespace isopleth
