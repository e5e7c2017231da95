#pragma once

#include <cstddef>
#include <memory>

namespace isopleth {

/// Memory that is not zeroed, aligned to a cache line. Throws std::bad_alloc.
std::shared_ptr<std::byte> allocate_buffer(std::size_t size);

}  // namespace isopleth
