#include "io/axes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "image/copy.hpp"
#include "image/view_source.hpp"
#include "io/limits.hpp"
#include "io/resolution.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

constexpr std::size_t nowhere = std::string::npos;

std::array<std::int64_t, 5> axis_lengths(const Shape& shape, int channels) {
  return {shape.frames, shape.depth, shape.height, shape.width, channels};
}

// Programs show channels before or after the rows and columns, however a file stores them.
std::string with_channels_as_in(std::string own, std::string_view letters) {
  const auto keeps_plane = [&](const std::string& axes) {
    return axes.find("yx") != nowhere && axes.find("yx") == letters.find("yx");
  };
  if (own.find('c') == nowhere || keeps_plane(own)) return own;
  std::string others = own;
  std::erase(others, 'c');
  for (const std::size_t place : {letters.find('c'), others.find('y'), others.size()}) {
    if (place > others.size()) continue;
    if (std::string moved = std::string(others).insert(place, 1, 'c'); keeps_plane(moved))
      return moved;
  }
  return own;
}

Strides mapped_strides(const Strides& stored, const AxisMap& map) {
  const std::array steps{stored.frame, stored.z, stored.y, stored.x, stored.channel};
  const auto [t, z, y, x, c] = map.source;
  return {steps[t], steps[z], steps[y], steps[x], steps[c]};
}

Geometry mapped_geometry(Geometry geometry, const AxisMap& map, const Shape& shape) {
  if (!map.keeps('y') || !map.keeps('x')) {
    if (geometry.affine || geometry.georeference)
      throw Error("its rows and columns have a place in the world, so they must stay y and x");
    return {};
  }
  if (geometry.nifti) geometry.nifti->axes = 0;
  if (!map.keeps('t')) geometry.frame_interval.reset();
  if (map.keeps('z')) return geometry;
  geometry.slice_positions.clear();
  geometry.z_spacing_guessed = false;
  if (geometry.spacing) (*geometry.spacing)[0] = 1;
  guess_z_spacing(geometry, shape.depth > 1);
  return geometry;
}

}  // namespace

void check_axes(std::string_view axes) {
  const auto count = [&](char letter) { return std::ranges::count(axes, letter); };
  const auto is_sound = [&](char letter) {
    return axis_letters.find(letter) != nowhere && count(letter) == 1;
  };
  if (axes.empty() || (std::ranges::all_of(axes, is_sound) && count('y') + count('x') == 2)) return;
  throw OptionError(fmt::format(
      "axes is '{}'; give y, x and any of t, z and c, once each, such as zyx or cyx", axes));
}

std::string_view axes_to_read(const ReadOptions& options) {
  check_axes(options.axes);
  if (!options.page) return options.axes;
  return options.axes.find('c') == nowhere ? "" : "yxc";
}

AxisMap map_axes(std::string_view letters, const Shape& shape, int channels, std::string_view order,
                 bool declares_channels) {
  if (letters.empty()) return {};
  const auto length = [&](char axis) {
    return axis_lengths(shape, channels)[axis_letters.find(axis)];
  };
  const auto is_absent = [&](char axis) { return length(axis) == 1 && axis != 'y' && axis != 'x'; };
  std::string own(order);
  std::erase_if(own, is_absent);
  std::string named(letters);
  // Letters to spare are an error in a stack, where they ask for a split that nothing gives.
  if (named.size() > own.size() && named.ends_with('c') && channels == 1) named.pop_back();
  const bool is_plane = shape.frames * shape.depth == 1;
  if (named.size() > own.size() && (is_plane || letters.size() == axis_letters.size()))
    std::erase_if(named, is_absent);
  if (named.size() + 1 == own.size() && channels > 1 && named.find('c') == nowhere) named += 'c';
  if (named.size() != own.size()) {
    std::vector<std::int64_t> lengths(own.size());
    std::ranges::transform(own, lengths.begin(), length);
    throw Error(fmt::format("its shape is {} ({}), which the axes {} do not fit",
                            fmt::join(lengths, " x "), own, letters));
  }
  if (declares_channels) own = with_channels_as_in(own, named);
  // The axes of length 1 take the names that are left, each its own if it can.
  for (const char axis : axis_letters) {
    if (own.find(axis) == nowhere && named.find(axis) == nowhere) own += axis, named += axis;
  }
  for (const char axis : axis_letters) {
    if (own.find(axis) == nowhere) own += axis;
    if (named.find(axis) == nowhere) named += axis;
  }
  AxisMap map;
  for (std::size_t i = 0; i < own.size(); ++i)
    map.source[axis_letters.find(named[i])] = static_cast<int>(axis_letters.find(own[i]));
  return map;
}

Image with_axes(const Image& stored, const AxisMap& map) {
  if (map == AxisMap{}) return stored;
  const std::array lengths = axis_lengths(stored.shape(), stored.channels());
  const auto [t, z, y, x, c] = map.source;
  const Shape shape{lengths[t], lengths[z], lengths[y], lengths[x]};
  check_fits_memory(2.0 * stored.bytes().size(), shape);
  Image image = allocate_claimed(stored.type(), shape, lengths[c]);
  image.geometry = mapped_geometry(stored.geometry, map, shape);
  image.nodata = stored.nodata;
  if (map.keeps('c')) image.channel_names = stored.channel_names;
  copy_pixels(stored.bytes().data(), mapped_strides(stored.view().strides, map),
              image.bytes().data(), image.view().strides, shape, image.channels(),
              size_of(image.type()));
  if (stored.mask().empty()) return image;

  Strides from = Strides::dense(stored.shape(), 1, 1);
  from.channel = 0;
  from = mapped_strides(from, map);
  std::vector<std::uint8_t> mask(shape.pixels());
  for (int channel = 0; channel < (map.keeps('c') ? 1 : image.channels()); ++channel) {
    copy_pixels(&stored.mask()[channel * from.channel], from, mask.data(),
                Strides::dense(shape, 1, 1), shape, 1, 1);
    intersect_mask(image, mask);
  }
  return image;
}

}  // namespace isopleth
