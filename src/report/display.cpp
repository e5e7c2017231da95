#include "report/display.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "estimate/lattice.hpp"
#include "estimate/statistics.hpp"
#include "filter/pointwise.hpp"
#include "grid/separable.hpp"
#include "image/affine.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"
#include "io/grid.hpp"
#include "summary/summary.hpp"

namespace isopleth {
namespace {

constexpr double clipped_share = 0.002;
// 8-bit values that span less than this, such as a mask's, would look blank.
constexpr double least_plain_range = 32;

struct SliceView {
  ImageView view;
  std::int64_t height;
  std::int64_t width;
};

// Along (z, y, x).
using Voxel = std::array<std::int64_t, 3>;

// The plane of `image` through a voxel that has these two of the axes.
SliceView plane_through(const ImageView& image, const Voxel& voxel,
                        const std::array<double, 3>& scale, int rows, int columns) {
  const Shape& shape = image.shape;
  const std::array lengths{shape.depth, shape.height, shape.width};
  const int across = 3 - rows - columns;
  const auto turned = [&](const Strides& strides) {
    const std::array steps{strides.z, strides.y, strides.x};
    return std::pair(Strides{0, 0, steps[rows], steps[columns], strides.channel},
                     steps[across] * voxel[across]);
  };
  ImageView plane = image;
  plane.shape = {.height = lengths[rows], .width = lengths[columns]};
  const auto [strides, offset] = turned(image.strides);
  plane.strides = strides;
  plane.data = static_cast<const std::byte*>(image.data) + offset;
  if (image.mask.data != nullptr) {
    const auto [mask_strides, mask_offset] = turned(image.mask.strides);
    plane.mask = {image.mask.data + mask_offset, mask_strides};
  }
  const auto shown = [&](int axis) {
    return std::max<std::int64_t>(1, std::lround(static_cast<double>(lengths[axis]) * scale[axis]));
  };
  return {plane, shown(rows), shown(columns)};
}

// Picture pixels for each voxel along (z, y, x).
std::array<double, 3> slice_scale(const Shape& shape, const Geometry& geometry) {
  constexpr double shortest_picture = 320;
  constexpr double longest_picture = 2048;
  std::array<double, 3> scale = geometry.spacing.value_or(std::array{1.0, 1.0, 1.0});
  if (!std::ranges::all_of(scale, [](double size) { return size > 0 && std::isfinite(size); }))
    scale.fill(1);
  const double longest = std::max({scale[0] * static_cast<double>(shape.depth),
                                   scale[1] * static_cast<double>(shape.height),
                                   scale[2] * static_cast<double>(shape.width)});
  const double shown =
      std::clamp(longest / std::ranges::min(scale), shortest_picture, longest_picture);
  for (double& size : scale) size *= shown / longest;
  return scale;
}

// Turns a volume so that its axes (z, y, x) run to the patient's feet, back and left, as
// radiologists view it. `voxel` stays on the same place.
void turn_to_anatomy(ImageView& image, Geometry& geometry, std::optional<Voxel>& voxel) {
  const ImageView stored = image;
  const std::array lengths{stored.shape.width, stored.shape.height, stored.shape.depth};
  const auto share = [&](int world, int axis) {
    return (*geometry.affine)[world][axis] / norm(affine_column(*geometry.affine, axis));
  };
  const auto fit = [&](const std::array<int, 3>& axes) {
    return std::abs(share(0, axes[0])) + std::abs(share(1, axes[1])) + std::abs(share(2, axes[2]));
  };
  std::array best{0, 1, 2};
  for (std::array axes = best; std::ranges::next_permutation(axes).found;) {
    if (fit(axes) > fit(best)) best = axes;
  }
  // Returns the distance to the new first voxel.
  const auto turn = [&](Strides& strides) {
    const std::array steps{strides.x, strides.y, strides.z};
    const std::array turned{&strides.x, &strides.y, &strides.z};
    std::ptrdiff_t start = 0;
    for (int world = 0; world < 3; ++world) {
      const int axis = best[world];
      const bool flipped = share(world, axis) > 0;
      *turned[world] = flipped ? -steps[axis] : steps[axis];
      if (flipped) start += steps[axis] * (lengths[axis] - 1);
    }
    return start;
  };
  image.data = static_cast<const std::byte*>(image.data) + turn(image.strides);
  if (image.mask.data != nullptr) image.mask.data += turn(image.mask.strides);
  image.shape = {1, lengths[best[2]], lengths[best[1]], lengths[best[0]]};
  if (const auto before = voxel) {
    for (int world = 0; world < 3; ++world) {
      const std::int64_t place = (*before)[2 - best[world]];
      (*voxel)[2 - world] =
          share(world, best[world]) > 0 ? lengths[best[world]] - 1 - place : place;
    }
  }
  if (const auto sizes = geometry.spacing) {
    geometry.spacing = {(*sizes)[2 - best[2]], (*sizes)[2 - best[1]], (*sizes)[2 - best[0]]};
  }
}

void paste_slice(const SliceView& slice, std::int64_t left, Image& sheet) {
  const ImageView& view = slice.view;
  const std::size_t size = size_of(view.type);
  const std::int64_t top = (sheet.shape().height - slice.height) / 2;
  std::byte* pixels = sheet.bytes().data();
  const std::span<std::uint8_t> mask = sheet.ensure_mask();
  for (std::int64_t y = 0; y < slice.height; ++y) {
    const std::int64_t row = (2 * y + 1) * view.shape.height / (2 * slice.height);
    for (std::int64_t x = 0; x < slice.width; ++x) {
      const std::int64_t column = (2 * x + 1) * view.shape.width / (2 * slice.width);
      const std::size_t place = (top + y) * sheet.shape().width + left + x;
      const auto* pixel =
          static_cast<const std::byte*>(view.data) + row * view.strides.y + column * view.strides.x;
      for (int c = 0; c < view.channels; ++c) {
        std::memcpy(pixels + (place * view.channels + c) * size, pixel + c * view.strides.channel,
                    size);
      }
      mask[place] = view.mask.data == nullptr
                        ? 1
                        : view.mask.data[row * view.mask.strides.y + column * view.mask.strides.x];
    }
  }
}

SourcePtr gray_or_color(const ImageView& image) {
  const SourcePtr source = std::make_shared<ViewSource>(image);
  return image.channels == 1 || image.channels == 3 ? source : to_gray(source, false);
}

// Straight near black, and half way up at `knee` above it, so that no highlight takes up the range
// (Reinhard and others, 2002). On a bright ground it is nearly straight throughout.
struct ToneCurve {
  double black;
  double white;
  double knee;

  std::uint8_t operator()(double value) const {
    const double share = value > black ? (std::min(value, white) - black) / (white - black) : 0;
    const double bend = (white - black) / knee;
    return static_cast<std::uint8_t>(255.5 * share * (1 + bend) / (1 + share * bend));
  }
};

// Nothing for an image that needs none, or that shows no variation to go by.
std::optional<ToneCurve> tone_curve_for(const TileSource& image, const Execution& execution) {
  constexpr double well_lit_level = 64;
  // In heights of the ground above black, which on a dark ground is the noise.
  constexpr double least_white = 5;
  constexpr double knee = 15;
  const LatticeSample sample =
      sample_lattice(image, {.shape = image.layout().shape}, {0, 1 << 16, {{}}}, execution);
  if (sample.size() == 0) return std::nullopt;
  const double black = quantile(sample.values, clipped_share);
  std::vector<double> lit;
  for (std::size_t node = 0; node < sample.size(); ++node) {
    if (const double value = std::ranges::max(sample.at(node)); value > black) lit.push_back(value);
  }
  if (lit.empty()) return std::nullopt;
  const double ground = median(lit);
  const double white = std::clamp(black + least_white * (ground - black),
                                  quantile(lit, 1 - clipped_share), std::ranges::max(lit));
  if (image.layout().type == PixelType::uint8 && ground >= well_lit_level &&
      white - black >= well_lit_level)
    return std::nullopt;
  const ToneCurve curve{black, white, knee * (ground - black)};
  return std::isfinite((white - black) / curve.knee) ? std::optional(curve) : std::nullopt;
}

}  // namespace

Image brightened_image(const ImageView& image, const Execution& execution) {
  const SourcePtr source = gray_or_color(image);
  const std::optional<ToneCurve> curve = tone_curve_for(*source, execution);
  if (!curve) return display_image(image, execution);
  Image shown(PixelType::uint8, image.shape, source->layout().channels);
  ImageSink sink(shown);
  TilePass(source->layout(), execution).run([&](const Box& box, Scratch& scratch, int) {
    const Tile tile = source->read(box, scratch);
    auto* out = static_cast<std::uint8_t*>(sink.memory(box, scratch));
    visit_type(tile.type, [&]<class T>(T) {
      std::transform(tile.values<T>(), tile.values<T>() + box.pixels() * tile.channels, out,
                     *curve);
    });
    clear_left_out(tile.valid, box.pixels(), out, tile.channels);
    sink.store(box, out);
  });
  return shown;
}

Image display_image(const ImageView& image, const Execution& execution) {
  const SourcePtr source = gray_or_color(image);
  const bool bytes = source->layout().type == PixelType::uint8;
  double low = 0;
  double high = 255;
  if (!bytes || source->layout().channels == 1) {
    Summary summary = summarize(*source, {}, execution);
    if (const Points points = take_points(summary); points.size() > 0) {
      const auto [lowest, from, to, highest] = tail_limits(points, clipped_share);
      if (highest > lowest && (!bytes || highest - lowest < least_plain_range)) {
        low = to > from ? from : lowest;
        high = to > from ? to : highest;
      }
    }
  }
  Image shown = render(*to_levels(source, low, high / 255 - low / 255), execution);
  clear_left_out(shown.mask().data(), shown.shape().pixels(), shown.bytes().data(),
                 shown.channels());
  return shown;
}

Image middle_slices(ImageView image, Geometry geometry, std::optional<Voxel> through) {
  if (image.shape.depth == 1) {
    return render(
        ViewSource(crop(image, {.height = image.shape.height, .width = image.shape.width})), {});
  }
  Image even;
  if (!geometry.slice_positions.empty()) {
    image.shape.frames = 1;
    even = on_even_slices(image, geometry);
    image = even.view();
    geometry = even.geometry;
  }
  if (geometry.affine) turn_to_anatomy(image, geometry, through);
  const Voxel voxel =
      through.value_or(Voxel{image.shape.depth / 2, image.shape.height / 2, image.shape.width / 2});
  constexpr std::int64_t gap = 8;
  const std::array<double, 3> scale = slice_scale(image.shape, geometry);
  const std::array slices{plane_through(image, voxel, scale, 1, 2),
                          plane_through(image, voxel, scale, 0, 2),
                          plane_through(image, voxel, scale, 0, 1)};
  Shape shape{.width = -gap};
  for (const SliceView& slice : slices) {
    shape.height = std::max(shape.height, slice.height);
    shape.width += slice.width + gap;
  }
  Image sheet(image.type, shape, image.channels);
  sheet.nodata = image.nodata;
  std::ranges::fill(sheet.bytes(), std::byte{0});
  std::ranges::fill(sheet.ensure_mask(), 0);
  std::int64_t left = 0;
  for (const SliceView& slice : slices) {
    paste_slice(slice, left, sheet);
    left += slice.width + gap;
  }
  return sheet;
}

Shape thumbnail_shape(const Shape& shape, double pixels) {
  constexpr double longest_side = 4096;
  const double scale = std::min({1.0, std::sqrt(pixels / static_cast<double>(shape.pixels())),
                                 longest_side / std::max(shape.height, shape.width)});
  return scaled_shape(shape, scale);
}

Image pick_thumbnail(const Image& image, const Shape& shape) {
  const Shape& from = image.shape();
  Image small(image.type(), shape, image.channels());
  small.nodata = image.nodata;
  const std::size_t size = size_of(image.type()) * image.channels();
  const std::byte* pixels = image.bytes().data();
  std::byte* out = small.bytes().data();
  const std::span<const std::uint8_t> mask = image.mask();
  std::uint8_t* small_mask = mask.empty() ? nullptr : small.ensure_mask().data();
  for (std::int64_t y = 0; y < shape.height; ++y) {
    const std::int64_t row = (2 * y + 1) * from.height / (2 * shape.height);
    for (std::int64_t x = 0; x < shape.width; ++x, out += size) {
      const std::size_t place = row * from.width + (2 * x + 1) * from.width / (2 * shape.width);
      std::memcpy(out, pixels + place * size, size);
      if (small_mask != nullptr) *small_mask++ = mask[place];
    }
  }
  return small;
}

Image average_thumbnail(const Image& picture, const Shape& shape) {
  const Shape& from = picture.shape();
  const int channels = picture.channels();
  Image small(PixelType::uint8, shape, channels);
  std::uint8_t* out = small.values<std::uint8_t>().data();
  const std::uint8_t* in = picture.values<std::uint8_t>().data();
  std::vector<std::uint32_t> sums(from.width * channels);
  for (std::int64_t y = 0; y < shape.height; ++y) {
    const std::int64_t rows = (y + 1) * from.height / shape.height - y * from.height / shape.height;
    std::ranges::fill(sums, 0);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::uint32_t& sum : sums) sum += *in++;
    }
    for (std::int64_t x = 0; x < shape.width; ++x) {
      const std::int64_t first = x * from.width / shape.width;
      const std::int64_t last = (x + 1) * from.width / shape.width;
      const std::int64_t count = rows * (last - first);
      for (int c = 0; c < channels; ++c) {
        std::int64_t sum = count / 2;
        for (std::int64_t i = first; i < last; ++i) sum += sums[i * channels + c];
        *out++ = sum / count;
      }
    }
  }
  return small;
}

}  // namespace isopleth
