#include "objects/patch.hpp"

#include <cstring>

namespace isopleth::detection {

std::int64_t size_of_patch(std::span<const RowRun> patch) {
  std::int64_t size = 0;
  for (const RowRun& run : patch) size += run.end - run.begin;
  return size;
}

std::vector<Patch> patches_of(const Runs& runs) {
  std::vector<std::uint32_t> lengths(runs.count);
  for (const Run& run : runs.all) ++lengths[run.label - 1];
  std::vector<Patch> patches(runs.count);
  for (std::size_t i = 0; i < patches.size(); ++i) patches[i].reserve(lengths[i]);
  for (std::uint32_t row = 0; row < runs.rows(); ++row) {
    for (const Run& run : runs.row(row))
      patches[run.label - 1].push_back({row, run.begin, run.end});
  }
  return patches;
}

Patch upsampled(const Patch& patch, const Shape& from, const Shape& to) {
  if (from == to) return patch;
  const auto first = [](std::int64_t at, std::int64_t coarse, std::int64_t fine) {
    return static_cast<std::int32_t>((2 * at * fine + coarse) / (2 * coarse));
  };
  Patch result;
  for (const RowRun& run : patch) {
    const auto [z, y] = std::div(std::int64_t{run.row}, from.height);
    for (auto slice = first(z, from.depth, to.depth); slice < first(z + 1, from.depth, to.depth);
         ++slice) {
      for (auto row = first(y, from.height, to.height); row < first(y + 1, from.height, to.height);
           ++row) {
        result.push_back({static_cast<std::uint32_t>(slice * to.height + row),
                          first(run.begin, from.width, to.width),
                          first(run.end, from.width, to.width)});
      }
    }
  }
  std::ranges::stable_sort(result, {}, &RowRun::row);
  return result;
}

Box box_around(std::span<const RowRun> patch, std::int64_t height) {
  const auto rows = static_cast<std::uint32_t>(height);
  std::uint32_t top = rows;
  std::uint32_t bottom = 0;
  std::int32_t left = INT32_MAX;
  std::int32_t right = 0;
  for (const RowRun& run : patch) {
    top = std::min(top, run.row % rows);
    bottom = std::max(bottom, run.row % rows + 1);
    left = std::min(left, run.begin);
    right = std::max(right, run.end);
  }
  const std::int64_t front = patch.front().row / rows;
  return {0, front, top, left, patch.back().row / rows + 1 - front, bottom - top, right - left};
}

PatchMask::PatchMask(const Patch& patch, const Shape& grid, std::int64_t border)
    : box(box_around(patch, grid.height)), height_(grid.height) {
  const std::int64_t slices = grid.depth > 1 ? border : 0;
  box = {0,
         box.z - slices,
         box.y - border,
         box.x - border,
         box.depth + 2 * slices,
         box.height + 2 * border,
         box.width + 2 * border};
  mask = Mask(box.shape(), 0);
  sides_ = {-1, 1, -box.width, box.width, -box.width * box.height, box.width * box.height};
  for (const RowRun& run : patch) std::fill_n(&mask[index_of(run)], run.end - run.begin, 1);
}

Patch PatchMask::patch() const {
  Patch runs;
  for (std::int64_t z = 0; z < box.depth; ++z) {
    for (std::int64_t y = 0; y < box.height; ++y) {
      const std::uint8_t* first = &mask.at(z, y, 0);
      const std::uint8_t* last = first + box.width;
      const auto column = [&](const void* at) {
        return static_cast<std::int32_t>(box.x + (static_cast<const std::uint8_t*>(at) - first));
      };
      // The border ends every run.
      for (const void* begin = std::memchr(first, 1, box.width); begin != nullptr;) {
        const auto* from = static_cast<const std::uint8_t*>(begin);
        const auto* end = static_cast<const std::uint8_t*>(std::memchr(from, 0, last - from));
        runs.push_back({static_cast<std::uint32_t>((box.z + z) * height_ + box.y + y), column(from),
                        column(end)});
        begin = std::memchr(end, 1, last - end);
      }
    }
  }
  return runs;
}

Point PatchMask::place(std::int64_t index, Point step) const {
  const auto [row, x] = std::div(static_cast<int>(index), static_cast<int>(box.width));
  const auto [z, y] = std::div(row, static_cast<int>(box.height));
  const auto middle = [](std::int64_t pixel) { return static_cast<float>(pixel) + 0.5F; };
  return {middle(box.z + z) * step.z, middle(box.y + y) * step.y, middle(box.x + x) * step.x};
}

}  // namespace isopleth::detection
