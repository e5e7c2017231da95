#pragma once

#include <random>
#include <vector>

#include "grid/grid.hpp"

namespace isopleth::test {

/// Flat and thin ones too, and widths on both sides of a vector's.
inline const std::vector<Shape> odd_shapes{
    {.height = 1, .width = 1},  {.height = 1, .width = 70},
    {.height = 23, .width = 1}, {.height = 9, .width = 131},
    {.height = 5, .width = 64}, {.depth = 6, .height = 7, .width = 19}};

struct Place {
  std::int64_t z;
  std::int64_t y;
  std::int64_t x;
};

/// In reading order.
inline std::vector<Place> places_of(const Shape& shape) {
  std::vector<Place> places;
  for (std::int64_t i = 0; i < shape.pixels(); ++i)
    places.push_back(
        {i / shape.width / shape.height, i / shape.width % shape.height, i % shape.width});
  return places;
}

template <class T, class Value>
Grid<T> make_grid(const Shape& shape, Value value) {
  Grid<T> grid(shape);
  std::ranges::transform(places_of(shape), grid.begin(),
                         [&](const Place& place) { return static_cast<T>(value(place)); });
  return grid;
}

/// Whole numbers below `limit`.
template <class T>
Grid<T> random_grid(const Shape& shape, unsigned limit, unsigned seed = 1) {
  std::mt19937 random(seed);
  return make_grid<T>(shape, [&](Place) { return random() % limit; });
}

template <class T>
std::vector<T> items_of(const Grid<T>& grid) {
  return {grid.begin(), grid.end()};
}

template <class T>
Grid<T> row_grid(const std::vector<T>& values) {
  return make_grid<T>({.height = 1, .width = std::ssize(values)},
                      [&](Place place) { return values[place.x]; });
}

}  // namespace isopleth::test
