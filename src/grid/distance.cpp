#include "grid/distance.hpp"

#include <cmath>
#include <limits>

#include "image/tile.hpp"

namespace isopleth {
namespace {

constexpr float unreached = std::numeric_limits<float>::infinity();

// The lower envelope of parabolas, after Felzenszwalb and Huttenlocher (2012).
class ParabolaEnvelope {
 public:
  ParabolaEnvelope(std::int64_t length, double spacing)
      : parabolas_(length), curvature_(spacing * spacing) {}

  // Replaces each squared distance of a line by the least one through any pixel of the line.
  void lower(float* line, std::int64_t stride) {
    const std::int64_t length = std::ssize(parabolas_);
    // No shortest path passes a pixel at distance 0, so each stretch between them stands alone.
    for (std::int64_t first = 0; first < length; ++first) {
      if (line[first * stride] == 0) continue;
      std::int64_t last = first;
      while (last < length && line[last * stride] != 0) ++last;
      const std::int64_t from = std::max<std::int64_t>(first - 1, 0);
      lower_stretch(line + from * stride, stride, std::min(last + 1, length) - from);
      first = last;
    }
  }

 private:
  struct Parabola {
    double place;
    double height;
    // height + curvature * place^2
    double lifted;
  };

  void lower_stretch(float* line, std::int64_t stride, std::int64_t length) {
    Parabola* hull = parabolas_.data();
    std::int64_t count = 0;
    for (std::int64_t i = 0; i < length; ++i) {
      if (line[i * stride] == unreached) continue;
      const auto place = static_cast<double>(i);
      const Parabola next{place, line[i * stride], line[i * stride] + curvature_ * place * place};
      for (; count > 1; --count) {
        const Parabola& a = hull[count - 2];
        const Parabola& b = hull[count - 1];
        if ((b.lifted - a.lifted) * (place - b.place) <
            (next.lifted - b.lifted) * (b.place - a.place))
          break;
      }
      hull[count++] = next;
    }
    for (std::int64_t i = 0, k = 0; i < length && count > 0; ++i) {
      const auto through = [&](const Parabola& parabola) {
        const double offset = static_cast<double>(i) - parabola.place;
        return parabola.height + curvature_ * offset * offset;
      };
      while (k + 1 < count && through(hull[k + 1]) <= through(hull[k])) ++k;
      line[i * stride] = static_cast<float>(through(hull[k]));
    }
  }

  std::vector<Parabola> parabolas_;
  double curvature_;
};

// Squared distances along y alone, for the columns from `left` to `right` of one slice.
void sweep_columns(const Mask& mask, std::int64_t z, std::int64_t left, std::int64_t right,
                   float spacing, Grid<float>& squares) {
  const std::int64_t count = right - left;
  std::vector<float> steps(count, unreached);
  for (std::int64_t y = 0; y < mask.height(); ++y) {
    const std::uint8_t* inside = &mask.at(z, y, left);
    float* out = &squares.at(z, y, left);
    for (std::int64_t x = 0; x < count; ++x) steps[x] = inside[x] != 0 ? steps[x] + 1 : 0;
    std::ranges::copy(steps, out);
  }
  for (std::int64_t y = mask.height() - 1; y >= 0; --y) {
    float* out = &squares.at(z, y, left);
    for (std::int64_t x = 0; x < count; ++x) {
      steps[x] = std::min(steps[x] + 1, out[x]);
      out[x] = (steps[x] * spacing) * (steps[x] * spacing);
    }
  }
}

}  // namespace

Grid<float> distance_transform(const Mask& mask, const PerAxis& spacing,
                               const Execution& execution) {
  constexpr std::int64_t strip_width = 1024;
  const std::int64_t depth = mask.depth();
  const std::int64_t height = mask.height();
  const std::int64_t width = mask.width();
  Grid<float> result(mask.shape());
  const std::int64_t strips = divide_up(width, strip_width);
  for_ranges(depth * strips, height * std::min(width, strip_width), execution,
             [&](std::int64_t first, std::int64_t last) {
               for (std::int64_t task = first; task < last; ++task) {
                 const std::int64_t left = task % strips * strip_width;
                 sweep_columns(mask, task / strips, left,
                               std::min(left + strip_width, mask.width()),
                               static_cast<float>(spacing[1]), result);
               }
             });
  if (depth > 1) {
    for_ranges(height * width, depth, execution, [&](std::int64_t first, std::int64_t last) {
      ParabolaEnvelope envelope(mask.depth(), spacing[0]);
      for (std::int64_t i = first; i < last; ++i)
        envelope.lower(&result[i], mask.height() * mask.width());
    });
  }
  for_ranges(mask.rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
    ParabolaEnvelope envelope(mask.width(), spacing[2]);
    for (std::int64_t row = first; row < last; ++row) {
      envelope.lower(result.row(row), 1);
      std::transform(result.row(row), result.row(row + 1), result.row(row),
                     [](float square) { return std::sqrt(square); });
    }
  });
  return result;
}

}  // namespace isopleth
