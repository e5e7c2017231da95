// A mask that was resized or drawn with smoothing has a few classes that cover areas, and many
// values that occur only on the slopes between them.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "image/pixel_type.hpp"
#include "measure/scoring.hpp"

namespace isopleth {
namespace {

// Fewer could be thin classes that were drawn on purpose, such as an outline.
constexpr std::size_t least_soft_values = 3;
constexpr std::size_t most_solid_values = 16;

using Values = std::span<const Contingency::Class>;

// Most maps of classes or of objects are told from their counts alone.
bool may_have_soft_edges(Values values) {
  if (values.size() < 2 + least_soft_values) return false;
  std::vector<std::int64_t> sizes(values.size());
  std::ranges::transform(values, sizes.begin(), &Contingency::Class::pixels);
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle, std::greater());
  const std::int64_t median = *middle;
  std::ranges::nth_element(sizes, sizes.begin() + 1, std::greater());
  return sizes[1] > 4 * median;
}

// Between two grays, or two colors as `LabelMap` numbers them.
double squared_difference(Label first, Label second, bool colors) {
  if (!colors) return static_cast<double>((first - second) * (first - second));
  double sum = 0;
  for (const std::int64_t place : {1, 1000, 1'000'000}) {
    const auto part = [place](std::int64_t color) {
      return color <= UINT8_MAX ? color : color / place % 1000;
    };
    const auto gap =
        part(static_cast<std::int64_t>(first)) - part(static_cast<std::int64_t>(second));
    sum += static_cast<double>(gap * gap);
  }
  return sum / 3;
}

/// `numbers` are places in `values`, from 1.
template <class T>
class SoftEdges {
 public:
  SoftEdges(const Image& numbers, Values values, bool colors)
      : numbers_(numbers.values<T>()), shape_(numbers.shape()), values_(values), colors_(colors) {}

  std::optional<Image> harden() {
    count_neighborhoods();
    choose_solid_values();
    std::int64_t soft = 0;
    std::int64_t sloped = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      soft += is_solid(i) ? 0 : values_[i].pixels;
      sloped += is_solid(i) ? 0 : sloped_[i];
    }
    if (solid_.size() < 2 || solid_.size() > most_solid_values ||
        values_.size() < solid_.size() + least_soft_values || 2 * soft > shape_.pixels() ||
        2 * sloped < soft)
      return std::nullopt;

    Image hard(PixelType::float64, shape_);
    const std::span<double> out = hard.values<double>();
    const std::span<std::uint8_t> mask = hard.ensure_mask();
    for (std::int64_t i = 0; i < shape_.pixels(); ++i) {
      mask[i] = numbers_[i] != 0 ? 1 : 0;
      out[i] = numbers_[i] != 0 ? static_cast<double>(values_[nearest_solid(i)].value) : 0;
    }
    return hard;
  }

 private:
  bool is_solid(std::size_t index) const { return std::ranges::count(solid_, index) > 0; }
  double difference(std::size_t first, std::size_t second) const {
    return squared_difference(values_[first].value, values_[second].value, colors_);
  }

  // Calls `visit` with each value within `reach` of a pixel, along any axis.
  template <class Visit>
  void for_neighbors(std::int64_t pixel, std::int64_t reach, Visit visit) const {
    std::int64_t stride = 1;
    for (const std::int64_t length : {shape_.width, shape_.height, shape_.depth}) {
      const std::int64_t place = pixel / stride % length;
      for (const std::int64_t step : {-reach, reach}) {
        if (place + step < 0 || place + step >= length) continue;
        if (const T number = numbers_[pixel + step * stride]; number != 0) visit(number - 1U);
      }
      stride *= length;
    }
  }

  void count_neighborhoods() {
    flat_.resize(values_.size());
    sloped_.resize(values_.size());
    const auto [height, width] = std::pair(shape_.height, shape_.width);
    for (std::int64_t row = 0; row < shape_.pixels() / width; ++row) {
      // At an edge, a row or a pixel stands in for its missing neighbor.
      const T* own = &numbers_[row * width];
      const auto beside = [own](bool exists, std::int64_t step) {
        return exists ? own + step : own;
      };
      const std::int64_t y = row % height;
      const std::int64_t z = row / height % shape_.depth;
      const std::array rows{beside(y > 0, -width), beside(y + 1 < height, width),
                            beside(z > 0, -height * width),
                            beside(z + 1 < shape_.depth, height * width)};
      for (std::int64_t x = 0; x < width; ++x) {
        if (own[x] == 0) continue;
        count_pixel(own[x], {own[x > 0 ? x - 1 : x], own[x + 1 < width ? x + 1 : x], rows[0][x],
                             rows[1][x], rows[2][x], rows[3][x]});
      }
    }
  }

  void count_pixel(T own, const std::array<T, 6>& neighbors) {
    bool lower = false;
    bool higher = false;
    for (const T other : neighbors) {
      if (other == own || other == 0) continue;
      lower |= values_[other - 1].value < values_[own - 1].value;
      higher |= values_[other - 1].value > values_[own - 1].value;
    }
    flat_[own - 1] += !lower && !higher ? 1 : 0;
    sloped_[own - 1] += lower && higher ? 1 : 0;
  }

  // Those that cover areas, and have room for values between them. Lines as thin as vessels cover
  // no area, so the highest value stands in for a missing second class.
  void choose_solid_values() {
    const bool whole = std::ranges::all_of(
        values_, [](const auto& each) { return std::fmod(each.value, 1) == 0; });
    const double least_gap = whole ? 16 : 1.0 / 16;
    const auto add = [&](std::size_t index) {
      const auto apart = [&](std::size_t other) {
        return difference(index, other) >= least_gap * least_gap;
      };
      if (std::ranges::all_of(solid_, apart)) solid_.push_back(index);
    };
    std::vector<std::size_t> order(values_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](auto i) { return values_[i].pixels; });
    for (const std::size_t index : order) {
      if (10 * flat_[index] >= values_[index].pixels && solid_.size() <= most_solid_values)
        add(index);
    }
    if (solid_.size() == 1)
      add(std::ranges::max_element(values_, {}, &Contingency::Class::value) - values_.begin());
  }

  // Of the classes that meet at the pixel: halfway from 0 to 200 is not the class 100.
  std::size_t nearest_solid(std::int64_t pixel) const {
    constexpr std::int64_t widest_edge = 16;
    const std::size_t own = numbers_[pixel] - 1U;
    if (is_solid(own)) return own;
    std::vector<std::size_t> near;
    for (std::int64_t reach = 1; reach <= widest_edge && near.size() < 2; ++reach) {
      for_neighbors(pixel, reach, [&](std::size_t other) {
        if (is_solid(other) && std::ranges::count(near, other) == 0) near.push_back(other);
      });
    }
    return std::ranges::min(near.size() < 2 ? solid_ : near, {}, [&](std::size_t other) {
      return std::pair(difference(own, other), -values_[other].value);
    });
  }

  std::span<const T> numbers_;
  Shape shape_;
  Values values_;
  bool colors_;
  /// For each value, its pixels amid their like, and those between a lower and a higher one.
  std::vector<std::int64_t> flat_;
  std::vector<std::int64_t> sloped_;
  std::vector<std::size_t> solid_;
};

}  // namespace

std::optional<Image> without_soft_edges(const LabelMap& map, Values values,
                                        const Execution& execution) {
  const Layout& layout = map.layout();
  const bool colors = layout.channels == 3 && layout.type == PixelType::uint8;
  if ((layout.channels > 1 && !colors) || !may_have_soft_edges(values)) return std::nullopt;
  // On its own, as the other map may leave out some of its pixels.
  const MapPair alone{map, map};
  const Contingency table = count_overlaps(alone, execution);
  const std::vector<std::uint32_t> numbers = numbers_from_one(table.labels.size());
  const Image painted = paint_pair(alone, table, numbers, numbers, execution).labels;
  return visit_label_type(painted.type(), [&]<class T>(T) {
    return SoftEdges<T>(painted, table.labels, colors).harden();
  });
}

}  // namespace isopleth
