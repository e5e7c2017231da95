#include "io/nested_grids.hpp"

#include <algorithm>
#include <cmath>

#include "image/affine.hpp"
#include "image/copy.hpp"
#include "image/map.hpp"
#include "io/georeference.hpp"
#include "io/grid.hpp"
#include "io/limits.hpp"

namespace isopleth {
namespace {

// The fine pixels in a coarse one.
struct Nesting {
  std::int64_t rows;
  std::int64_t columns;
};

std::optional<Nesting> nesting_of(const PlacedGrid& fine, const PlacedGrid& coarse) {
  const auto plane_affine = [](const PlacedGrid& grid) {
    const auto& reference = grid.geometry.georeference;
    return reference && grid.shape.frames * grid.shape.depth == 1 ? map_affine(*reference)
                                                                  : std::nullopt;
  };
  const std::optional<Affine> small = plane_affine(fine);
  const std::optional<Affine> large = plane_affine(coarse);
  if (!small || !large) return std::nullopt;
  const auto ratio = [&](int axis) {
    const double sizes = norm(affine_column(*large, axis)) / norm(affine_column(*small, axis));
    return static_cast<std::int64_t>(std::round(std::clamp<double>(sizes, 1, INT32_MAX)));
  };
  const Nesting nesting{ratio(1), ratio(0)};
  if (nesting.rows * nesting.columns == 1 ||
      divide_up(fine.shape.height, nesting.rows) != coarse.shape.height ||
      divide_up(fine.shape.width, nesting.columns) != coarse.shape.width)
    return std::nullopt;
  // The coarse grid, cut up, must be the fine one.
  const Vector3 corner = world_point(*large, -0.5, -0.5, 0);
  const Vector3 x = 1.0 / nesting.columns * affine_column(*large, 0);
  const Vector3 y = 1.0 / nesting.rows * affine_column(*large, 1);
  Geometry cut{.georeference = coarse.geometry.georeference};
  set_transform(*cut.georeference, {corner[0], x[0], y[0], corner[1], x[1], y[1]});
  if (!placement_difference(fine.shape, fine.geometry, cut).empty()) return std::nullopt;
  return nesting;
}

// `from` holds the coarse pixels under `box`, and `to` gets those of the box.
void repeat_pixels(const void* from, const Box& under, void* to, const Box& box, Nesting nesting,
                   int channels, std::size_t size) {
  const Strides source = Strides::dense(under.shape(), channels, size);
  const Strides target = Strides::dense(box.shape(), channels, size);
  Strides spread = target;
  spread.x *= nesting.columns;
  for (std::int64_t y = 0; y < box.height; ++y) {
    std::byte* row = static_cast<std::byte*>(to) + y * target.y;
    if (y > 0 && (box.y + y) % nesting.rows != 0) {
      std::copy_n(row - target.y, target.y, row);
      continue;
    }
    const auto* coarse =
        static_cast<const std::byte*>(from) + ((box.y + y) / nesting.rows - under.y) * source.y;
    for (std::int64_t x = 0; x < std::min(nesting.columns, box.width); ++x) {
      copy_pixels(coarse + ((box.x + x) / nesting.columns - under.x) * source.x, source,
                  row + x * target.x, spread,
                  {.height = 1, .width = divide_up(box.width - x, nesting.columns)}, channels,
                  size);
    }
  }
}

}  // namespace

bool is_nested(const PlacedGrid& fine, const PlacedGrid& coarse) {
  return nesting_of(fine, coarse).has_value();
}

ReadBox enlarging(ReadBox read, const PlacedGrid& own, const PlacedGrid& target) {
  const std::optional<Nesting> found = nesting_of(target, own);
  if (!found) return nullptr;
  return [read = std::move(read), nesting = *found](const Box& box) {
    Box under{.y = box.y / nesting.rows, .x = box.x / nesting.columns};
    under.height = divide_up(box.y + box.height, nesting.rows) - under.y;
    under.width = divide_up(box.x + box.width, nesting.columns) - under.x;
    const Image coarse = read(under);
    Image fine = allocate_claimed(coarse.type(), box.shape(), coarse.channels());
    fine.nodata = coarse.nodata;
    fine.channel_names = coarse.channel_names;
    repeat_pixels(coarse.bytes().data(), under, fine.bytes().data(), box, nesting, fine.channels(),
                  size_of(fine.type()));
    if (!coarse.mask().empty())
      repeat_pixels(coarse.mask().data(), under, fine.ensure_mask().data(), box, nesting, 1, 1);
    return fine;
  };
}

ReadBox fitting_mask(ReadBox read, const PlacedGrid& own, const PlacedGrid& target) {
  const std::optional<Nesting> found = nesting_of(own, target);
  if (!found) return enlarging(std::move(read), own, target);
  return [read = std::move(read), nesting = *found, all = own.shape](const Box& box) {
    const Box under = Box{.y = box.y * nesting.rows,
                          .x = box.x * nesting.columns,
                          .height = box.height * nesting.rows,
                          .width = box.width * nesting.columns}
                          .within({.height = all.height, .width = all.width});
    const Image fine = read(under);
    Image coarse(fine.type(), box.shape());
    const std::span<std::uint8_t> kept = coarse.values<std::uint8_t>();
    std::ranges::fill(kept, 1);
    const std::uint8_t* mark = fine.values<std::uint8_t>().data();
    for (std::int64_t y = 0; y < under.height; ++y) {
      for (std::int64_t x = 0; x < under.width; ++x) {
        if (*mark++ == 0) kept[y / nesting.rows * box.width + x / nesting.columns] = 0;
      }
    }
    return coarse;
  };
}

std::optional<Image> on_nested_grid(const Image& image, const PlacedGrid& target,
                                    decltype(&enlarging) resampling) {
  // All of the target is read at once, and so all of the image.
  const ReadBox read =
      resampling([&](const Box&) { return image; }, {image.shape(), image.geometry}, target);
  if (!read) return std::nullopt;
  Image copy = read({.height = target.shape.height, .width = target.shape.width});
  copy.geometry = target.geometry;
  return copy;
}

}  // namespace isopleth
