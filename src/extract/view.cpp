#include "extract/view.hpp"

#include <numbers>

#include "estimate/noise.hpp"
#include "grid/separable.hpp"
#include "image/math.hpp"

namespace isopleth::cutout {
namespace {

constexpr std::int64_t fewest_cells = 4;
constexpr std::int64_t samples_per_cell = 2;

Shape cells_for(const Scan& scan, const Box& window, const Detail& detail) {
  const bool volume = scan.is_volume();
  const double cells = volume ? detail.volume_cells : detail.image_cells;
  const double cell =
      scan.radius_of(static_cast<double>(window.pixels())) / Scan{scan.image}.radius_of(cells);
  const auto longest = static_cast<std::int64_t>(volume ? std::sqrt(cells) : cells / fewest_cells);
  Index sides = sides_of(window.shape());
  for (int axis = volume ? 0 : 1; axis < 3; ++axis) {
    const double zoom = std::min(parameters.most_zoom, scan.spacing[axis] / cell);
    sides[axis] = std::clamp<std::int64_t>(std::llround(static_cast<double>(sides[axis]) * zoom),
                                           fewest_cells, longest);
  }
  return {1, sides[0], sides[1], sides[2]};
}

merging::WorkingImage scaled_window(const Scan& scan, const Box& window, const Detail& detail,
                                    int threads) {
  const Shape cells = cells_for(scan, window, detail);
  ImageView part = crop(scan.image, window);
  // Evenly spaced pixels from the middle, so that the work does not grow with the window.
  const auto thin = [&](std::int64_t Shape::*side, std::int64_t Box::*start, auto stride) {
    const std::int64_t step = part.shape.*side / (samples_per_cell * cells.*side);
    if (step <= 1) return;
    Box rest = frame_box(part.shape, 0);
    rest.*start = (part.shape.*side % step + step - 1) / 2;
    part = crop(part, rest);
    part.shape.*side /= step;
    part.strides.*stride *= step;
    part.mask.strides.*stride *= step;
  };
  if (detail.sampled) {
    thin(&Shape::depth, &Box::z, &Strides::z);
    thin(&Shape::height, &Box::y, &Strides::y);
    thin(&Shape::width, &Box::x, &Strides::x);
  }
  return {part, cells, {.threads = threads}};
}

// The squared noise of the pixels themselves, which the cells have averaged away.
float pixel_noise(const View& view) {
  const Index reach = view.is_volume() ? Index{4, 24, 24} : Index{1, 48, 48};
  const Shape shape = view.window.shape();
  Index first = sides_of(shape);
  Index end{};
  for (int axis = 0; axis < 3; ++axis) {
    end[axis] = first[axis] / 2 + reach[axis];
    first[axis] = first[axis] / 2 - reach[axis];
  }
  const Planes middle =
      view.working.original.read(clipped(box_between(first, end), shape), {.threads = 1});
  double squares = 0;
  for (const Grid<float>& channel : middle.channels) {
    const double noise = estimate_noise(channel, middle.valid);
    squares += noise * noise;
  }
  return static_cast<float>(squares);
}

// For each cell, a linear function of a pixel's values that is 1 at the local color of the object
// and -1 at that of the ground, or less where they are hard to tell apart. The last field is its
// constant. `depth` runs from -1 outside to 1 inside.
std::vector<Grid<float>> local_contrast(const View& view, const Grid<float>& depth, double blur) {
  const Execution alone{.threads = 1};
  const Planes& planes = view.working.planes;
  // Cells on the outline are mixtures, and hardly count.
  std::array<Grid<float>, 2> weights{Grid<float>(depth.shape()), Grid<float>(depth.shape())};
  for (std::size_t i = 0; i < depth.size(); ++i) {
    const float square = depth[i] * depth[i];
    const bool counts = planes.valid.empty() || planes.valid[i] != 0;
    weights[depth[i] > 0 ? 1 : 0][i] = counts ? square * square : 0;
    weights[depth[i] > 0 ? 0 : 1][i] = 0;
  }
  const auto summed = [&](int side, const Grid<float>& values) {
    Grid<float> product(values.shape());
    std::ranges::transform(values, weights[side], product.begin(), std::multiplies{});
    return gaussian_blur(product, blur, alone);
  };
  const std::array totals{gaussian_blur(weights[0], blur, alone),
                          gaussian_blur(weights[1], blur, alone)};
  constexpr float tiny = 1e-6F;
  std::vector<Grid<float>> fields;
  Grid<float> constant(depth.shape(), 0);
  Grid<float> gaps(depth.shape(), 0);
  Grid<float> scatter(depth.shape(), 0);
  for (const Grid<float>& channel : planes.channels) {
    const std::array sums{summed(0, channel), summed(1, channel)};
    Grid<float>& slope = fields.emplace_back(depth.shape());
    for (std::size_t i = 0; i < depth.size(); ++i) {
      const float out = sums[0][i] / (totals[0][i] + tiny);
      const float in = sums[1][i] / (totals[1][i] + tiny);
      slope[i] = std::min(totals[0][i], totals[1][i]) > 100 * tiny ? in - out : 0;
      constant[i] -= slope[i] * (in + out) / 2;
      gaps[i] += slope[i] * slope[i];
      const float residual = channel[i] - (depth[i] > 0 ? in : out);
      scatter[i] += residual * residual * (weights[0][i] + weights[1][i]);
    }
  }
  fields.emplace_back(std::move(constant));
  scatter = gaussian_blur(scatter, blur, alone);
  const float noise = pixel_noise(view);
  for (std::size_t i = 0; i < depth.size(); ++i) {
    const float variance = noise + scatter[i] / (totals[0][i] + totals[1][i] + tiny);
    const float scale = 2 / (gaps[i] + view.tuning.box.snap_doubt * variance + tiny);
    for (Grid<float>& field : fields) field[i] *= scale;
  }
  return fields;
}

}  // namespace

Box box_between(const Index& first, const Index& end) {
  return {0, first[0], first[1], first[2], end[0] - first[0], end[1] - first[1], end[2] - first[2]};
}

Box clipped(const Box& box, const Shape& image) {
  const auto within = [&](Index at) {
    for (int axis = 0; axis < 3; ++axis)
      at[axis] = std::clamp<std::int64_t>(at[axis], 0, sides_of(image)[axis]);
    return at;
  };
  return box_between(within(corner_of(box)), within(end_of(box)));
}

Box joined(const Box& a, const Box& b) {
  Index first = corner_of(a);
  Index end = end_of(a);
  for (int axis = 0; axis < 3; ++axis) {
    first[axis] = std::min(first[axis], corner_of(b)[axis]);
    end[axis] = std::max(end[axis], end_of(b)[axis]);
  }
  return box_between(first, end);
}

Box widened(const Box& box, double share) {
  Index first = corner_of(box);
  Index end = end_of(box);
  for (int axis = 0; axis < 3; ++axis) {
    const auto margin =
        static_cast<std::int64_t>(std::ceil(share * static_cast<double>(end[axis] - first[axis])));
    first[axis] -= margin;
    end[axis] += margin;
  }
  return box_between(first, end);
}

Patch Patch::within(const Box& outer) const {
  Patch wider{outer, Mask(outer.shape(), 0)};
  for_pixels({0, box.z, box.y, box.x, box.depth, box.height, 1},
             [&](std::size_t row, const Index& at) {
               std::copy_n(&mask[row * box.width], box.width, &wider.mask[wider.index(at)]);
             });
  return wider;
}

PerAxis proportions_of(const Shape& shape, const Geometry& geometry) {
  const auto [z, y, x] = geometry.spacing.value_or(unit_spacing);
  const PerAxis proportions{shape.depth > 1 ? z / x : 1, y / x, 1};
  const auto usable = [](double side) { return side > 1e-6 && side < 1e6; };
  return std::ranges::all_of(proportions, usable) ? proportions : unit_spacing;
}

Box Scan::cube(const Index& center, double reach) const {
  Index first{};
  Index end{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t pixels = std::llround(std::min(
        reach / spacing[axis], 4.0 * static_cast<double>(sides_of(image.shape)[axis] - 1)));
    first[axis] = center[axis] - pixels;
    end[axis] = center[axis] + pixels + 1;
  }
  return box_between(first, end);
}

double Scan::radius_of(double pixels) const {
  const double size = pixels * spacing[1] * spacing[2] / std::numbers::pi;
  return is_volume() ? math::cbrt(0.75 * size * spacing[0]) : std::sqrt(size);
}

View::View(const Scan& scan, const Box& frame, double margin, const Detail& detail, int threads)
    : tuning(scan.tuning),
      box(clipped(frame, scan.image.shape)),
      window(clipped(widened(frame, margin), scan.image.shape)),
      working(scaled_window(scan, window, detail, threads)),
      inside(shape()),
      remoteness(shape()) {
  const Index cells = sides_of(shape());
  std::array<float, 3> middle{};
  std::array<float, 3> half{};
  std::array<std::vector<float>, 3> squares;
  std::array<std::vector<std::uint8_t>, 3> within;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t start = corner_of(frame)[axis];
    const std::int64_t side = sides_of(frame.shape())[axis];
    zoom[axis] =
        static_cast<double>(cells[axis]) / static_cast<double>(sides_of(window.shape())[axis]);
    half[axis] = static_cast<float>(static_cast<double>(side) * zoom[axis] / 2);
    middle[axis] =
        static_cast<float>(static_cast<double>(start - corner_of(window)[axis]) * zoom[axis]) +
        half[axis];
    for (std::int64_t cell = 0; cell < cells[axis]; ++cell) {
      const float place = (static_cast<float>(cell) + 0.5F - middle[axis]) / half[axis];
      // With nothing outside the box, its rim is all that can tell the background.
      const bool cut = window != box &&
                       (place < 0 ? start == 0 : start + side == sides_of(scan.image.shape)[axis]);
      squares[axis].push_back(place * place * (cut ? parameters.cut_remoteness : 1));
      within[axis].push_back(std::abs(place) <= 1 ? 1 : 0);
    }
  }
  center = {middle[0], middle[1], middle[2]};
  reach = {half[0], half[1], half[2]};
  const Mask& valid = working.planes.valid;
  for_pixels(frame_box(shape(), 0), [&](std::size_t i, const Index& at) {
    remoteness[i] = squares[0][at[0]] + squares[1][at[1]] + squares[2][at[2]];
    inside[i] =
        within[0][at[0]] & within[1][at[1]] & within[2][at[2]] & (valid.empty() ? 1 : valid[i]);
  });
}

float View::radius() const {
  const float area = reach.y * reach.x;
  return is_volume() ? static_cast<float>(math::cbrt(area * reach.z)) : std::sqrt(area);
}

Point View::place_of(const Index& pixel) const {
  const auto along = [&](int axis) {
    return static_cast<float>((static_cast<double>(pixel[axis] - corner_of(window)[axis]) + 0.5) *
                              zoom[axis]);
  };
  return {along(0), along(1), along(2)};
}

std::size_t View::cell_of(const Index& pixel) const {
  const auto [z, y, x] = place_of(pixel);
  const auto cell = [](float place, std::int64_t cells) {
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(place), 0, cells - 1);
  };
  return frame_box(shape(), 0)
      .index(cell(z, shape().depth), cell(y, shape().height), cell(x, shape().width));
}

Mask draw(const View& view, const Mask& cells, int threads) {
  // The outline may move by a cell or two, or by a pixel where that is more.
  PerAxis band{};
  for (int axis = 0; axis < 3; ++axis)
    band[axis] = std::max<double>(view.is_volume() ? parameters.volume_band : parameters.image_band,
                                  parameters.pixel_band * view.zoom[axis]);
  Grid<float> depth(cells.shape());
  std::ranges::transform(cells, depth.begin(), [](int on) { return on != 0 ? 1.0F : -1.0F; });
  depth = gaussian_blur(depth, band, {.threads = 1});
  const std::vector<Grid<float>> contrast =
      local_contrast(view, depth, parameters.color_bands * std::ranges::max(band));

  const Box& box = view.box;
  Mask mask(box.shape());
  std::vector<std::pair<std::int64_t, float>> columns;
  const auto between = [](float place, std::int64_t count) {
    place = std::clamp(place - 0.5F, 0.0F, static_cast<float>(count - 1));
    const auto before =
        std::min(static_cast<std::int64_t>(place), std::max<std::int64_t>(count - 2, 0));
    return std::pair(before, place - static_cast<float>(before));
  };
  for (std::int64_t x = 0; x < box.width; ++x)
    columns.push_back(between(view.place_of({box.z, box.y, box.x + x}).x, depth.width()));
  for_ranges(
      mask.rows(), box.width, {.threads = threads}, [&](std::int64_t row, std::int64_t last) {
        std::vector<float> line(depth.width());
        std::vector<float> votes(box.width);
        const auto fill_line = [&](const Grid<float>& grid, Point place) {
          const auto [z, back] = between(place.z, grid.depth());
          const auto [y, down] = between(place.y, grid.height());
          const float* near = &grid.at(z, y, 0);
          const float* far = &grid.at(std::min(z + 1, grid.depth() - 1), y, 0);
          for (std::int64_t x = 0, below = grid.width(); x < grid.width(); ++x, ++below) {
            const float front = near[x] + down * (near[below] - near[x]);
            line[x] = front + back * (far[x] + down * (far[below] - far[x]) - front);
          }
        };
        const auto on_line = [&](std::int64_t x) {
          const auto [cell, share] = columns[x];
          return line[cell] + share * (line[cell + 1] - line[cell]);
        };
        while (row < last) {
          const auto [z, top] = std::pair(row / box.height, row % box.height);
          const std::int64_t rows = std::min(last - row, box.height - top);
          const Planes pixels =
              view.working.original.read({0, box.z - view.window.z + z, box.y - view.window.y + top,
                                          box.x - view.window.x, 1, rows, box.width},
                                         {.threads = 1});
          for (std::int64_t y = 0; y < rows; ++y, ++row) {
            const Point place = view.place_of({box.z + z, box.y + top + y, box.x});
            std::ranges::fill(votes, 0);
            for (std::size_t c = 0; c < contrast.size(); ++c) {
              fill_line(contrast[c], place);
              const float* values =
                  c < pixels.channels.size() ? pixels.channels[c].row(y) : nullptr;
              for (std::int64_t x = 0; x < box.width; ++x)
                votes[x] += on_line(x) * (values != nullptr ? values[x] : 1);
            }
            fill_line(depth, place);
            for (std::int64_t x = 0; x < box.width; ++x) {
              const float deep = on_line(x);
              const float vote = view.tuning.box.snap_gain * std::clamp(votes[x], -1.0F, 1.0F);
              mask.row(row)[x] = deep + (1 - deep * deep) * vote > 0 ? 1 : 0;
            }
          }
        }
      });
  return mask;
}

}  // namespace isopleth::cutout
