#include "segment/preparation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>

#include "filter/pointwise.hpp"
#include "filter/pyramid.hpp"
#include "filter/window.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

SourcePtr map_values(SourcePtr image, const Preparation& preparation) {
  if (preparation.offset != 0) image = subtract_offset(image, preparation.offset);
  if (!preparation.stretch_from.empty()) {
    image = map_pieces(image, preparation.stretch_from, preparation.stretch_to);
  }
  if (preparation.lab_white) image = to_lab(image, *preparation.lab_white);
  if (preparation.unit_length) image = to_unit_length(image);
  if (!preparation.means.empty())
    image = to_z_scores(image, preparation.means, preparation.deviations);
  if (const auto& box = preparation.box) {
    image = box_filter(to_levels(image, box->offset, box->step), box->window);
  }
  if (preparation.reconstruction > 0)
    image = smooth_by_reconstruction(image, preparation.reconstruction);
  return preparation.texture ? with_texture(image) : image;
}

}  // namespace

int prepared_channels(const Preparation& preparation) {
  if (preparation.gray) return 1;
  return preparation.channels.empty() ? preparation.input_channels
                                      : static_cast<int>(preparation.channels.size());
}

int clustered_channels(const Preparation& preparation) {
  return prepared_channels(preparation) + (preparation.texture ? texture_measures : 0);
}

Preparation choice_of_channels(const SegmentOptions& options, int input_channels) {
  for (const int channel : options.channels) {
    if (channel >= 0 && channel < input_channels) continue;
    throw Error(fmt::format("channel {} does not exist: the image has {}, counted from 0", channel,
                            input_channels));
  }
  Preparation choice{input_channels, options.channels};
  // A model file holds no infinity.
  for (const double bound : options.range)
    choice.range.push_back(std::clamp(bound, -DBL_MAX, DBL_MAX));
  return choice;
}

SourcePtr choose_channels(SourcePtr image, const Preparation& preparation) {
  const int channels = image->layout().channels;
  const auto in_range = [&range = preparation.range](const SourcePtr& values) {
    return range.empty() ? values : keep_range(values, range[0], range[1]);
  };
  if (channels == 1 && preparation.input_channels == 3) {
    const int copies = prepared_channels(preparation);
    return in_range(copies == 1 ? image : pick_channels(image, std::vector<int>(copies, 0)));
  }
  const bool takes_luma = preparation.gray && preparation.channels.empty();
  if (channels != preparation.input_channels &&
      !(takes_luma && channels == 3 && preparation.input_channels == 1)) {
    throw Error(fmt::format("the image has {} channel{}, but the model is for images with {}",
                            channels, channels == 1 ? "" : "s", preparation.input_channels));
  }
  if (!preparation.channels.empty()) image = pick_channels(image, preparation.channels);
  if (preparation.gray && image->layout().channels > 1)
    image = to_gray(image, preparation.round_gray);
  return in_range(image);
}

SourcePtr prepare(SourcePtr image, const Preparation& preparation) {
  return map_values(choose_channels(std::move(image), preparation), preparation);
}

bool stretches_levels(const Preparation& preparation, PixelType type) {
  return !preparation.stretch_from.empty() && prepared_channels(preparation) == 1 &&
         is_small_integer(type) && preparation.offset == 0 && !preparation.box &&
         preparation.means.empty() && preparation.reconstruction == 0;
}

void stretch_points(Points& points, const Preparation& preparation) {
  for (double& value : points.values) {
    value = follow_pieces(value, preparation.stretch_from, preparation.stretch_to);
  }
}

Centers to_prepared_units(const Centers& values, const Preparation& preparation) {
  Centers prepared;
  Scratch scratch;
  for (std::vector<double> value : values) {
    const auto channels = static_cast<int>(value.size());
    const auto pixel = std::make_shared<ViewSource>(
        ImageView::dense(value.data(), {.height = 1, .width = 1}, channels));
    const Tile tile = map_values(pixel, preparation)->read({.height = 1, .width = 1}, scratch);
    const double* mapped = as_doubles(tile, 0, channels, value.data());
    prepared.emplace_back(mapped, mapped + channels);
    scratch.reset();
  }
  return prepared;
}

Centers to_image_units(Centers values, const Preparation& preparation) {
  for (std::vector<double>& pixel : values) {
    if (preparation.texture) pixel.resize(prepared_channels(preparation));
    if (const auto& box = preparation.box) pixel[0] = box->offset + box->step * pixel[0];
    for (std::size_t c = 0; c < pixel.size() && !preparation.means.empty(); ++c)
      pixel[c] = preparation.means[c] + preparation.deviations[c] * pixel[c];
    if (preparation.lab_white) {
      const auto rgb = lab_to_rgb({pixel[0], pixel[1], pixel[2]}, *preparation.lab_white);
      pixel.assign(rgb.begin(), rgb.end());
    }
    for (double& value : pixel) {
      if (!preparation.stretch_from.empty()) {
        value = follow_pieces(value, preparation.stretch_to, preparation.stretch_from);
      }
      value += preparation.offset;
    }
  }
  return values;
}

}  // namespace isopleth
