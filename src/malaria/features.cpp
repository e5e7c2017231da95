#include "malaria/features.hpp"

#include <cmath>

#include "grid/distance.hpp"
#include "grid/separable.hpp"

namespace isopleth::smear {
namespace {

Grid<float> blurred(const Grid<float>& plane, float sigma) {
  return gaussian_blur(plane, sigma, one_thread);
}

Grid<float> smooth_density(const Grid<float>& absorbed, float sigma) {
  const float* share = absorbed.data();
  return blurred(grid_of(absorbed.shape(), [share](std::size_t i) { return density_of(share[i]); }),
                 sigma);
}

// The weaker of the two curvatures of the blurred values, where both are those of a peak. Edges
// and lines bend one way only, and so give nothing.
Grid<float> spot_strength(const Grid<float>& values, float sigma) {
  const Grid<float> smooth = blurred(values, sigma);
  Grid<float> strength(values.shape(), 0);
  const std::int64_t width = values.width();
  const float* at = smooth.data();
  float* out = strength.data();
  for (std::int64_t i = width + 1, end = std::ssize(values) - width - 1; i < end; ++i) {
    const float xx = 2 * at[i] - at[i - 1] - at[i + 1];
    const float yy = 2 * at[i] - at[i - width] - at[i + width];
    const float xy =
        (at[i + width + 1] + at[i - width - 1] - at[i + width - 1] - at[i - width + 1]) / 4;
    const float weaker = (xx + yy) / 2 - std::sqrt((xx - yy) * (xx - yy) / 4 + xy * xy);
    out[i] = std::max(weaker, 0.0F) * sigma * sigma;
  }
  for (std::int64_t y = 0; y < values.height(); ++y)
    strength.row(y)[0] = strength.row(y)[width - 1] = 0;
  return strength;
}

/// Some pixels of a patch. Over none, each statistic is 0.
class Zone {
 public:
  Zone() = default;
  template <class Test>
  Zone(std::size_t size, Test test) : pixels_(size) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < size; ++i) {
      pixels_[count] = static_cast<std::uint32_t>(i);
      count += test(i) ? 1 : 0;
    }
    pixels_.resize(count);
  }

  auto begin() const { return pixels_.begin(); }
  auto end() const { return pixels_.end(); }
  float area() const { return static_cast<float>(pixels_.size()); }

  template <class Value>
  float mean(Value value) const {
    float sum = 0;
    for (const std::uint32_t i : pixels_) sum += value(i);
    return sum / std::max(area(), 1.0F);
  }

  float highest(const Grid<float>& plane) const {
    float most = 0;
    for (const std::uint32_t i : pixels_) most = std::max(most, plane[i]);
    return most;
  }

  float quantile(const Grid<float>& plane, double share) const {
    // The planes are smooth, so some of their pixels do.
    constexpr std::size_t step = 5;
    std::vector<float> values;
    values.reserve(pixels_.size() / step + 1);
    for (std::size_t i = 0; i < pixels_.size(); i += step) values.push_back(plane[pixels_[i]]);
    return isopleth::quantile(std::move(values), share);
  }

 private:
  std::vector<std::uint32_t> pixels_;
};

/// One cell at the detail radius.
class CloseUp {
 public:
  CloseUp(const Specimen& specimen, const Palette& palette, std::size_t cell)
      : patch_(patch_of(specimen.cells, cell, specimen.absorbed[green].shape())),
        shape_(patch_.cover.shape()),
        dye_(shape_),
        purple_(shape_),
        blue_(shape_),
        magenta_(shape_),
        stain_(shape_) {
    for (const int c : {red, green, blue}) {
      absorbed_[c] = cut_out(specimen.absorbed[c], patch_.box);
      density_[c] = grid_of(
          shape_, [share = absorbed_[c].data()](std::size_t i) { return density_of(share[i]); });
      smooth_[c] = blurred(density_[c], parameters.color_sigma);
    }
    for (std::size_t i = 0, size = stain_.size(); i < size; ++i) {
      const Departure departure = palette.departure(density_at(smooth_, i));
      dye_[i] = departure.dye;
      purple_[i] = departure.purple;
      blue_[i] = departure.blue;
      magenta_[i] = departure.magenta;
      stain_[i] = departure.stain();
    }
    lay_out_zones(std::ranges::min(palette.hemoglobin()) + parameters.ink_density);
  }

  void measure_shape(Features& features) const {
    const Grid<float> gray =
        grid_of(shape_, [&](std::size_t i) { return gray_of(density_at(density_, i)); });
    features[swelling] = whole_.area() / (4 * disc_area);
    features[smallness] = -features[swelling];
    features[compactness] =
        whole_.mean([&](std::size_t i) { return body_depth_[i] >= 0 ? 1.0F : 0.0F; });
    features[fill] = body_.quantile(gray, parameters.fill_quantile);
    features[thin_rim] = -rim_.quantile(gray, parameters.rim_quantile);
    features[darkness] = body_.quantile(density_[green], parameters.darkness_quantile);
    features[pallor] = -features[darkness];
  }

  void measure_stain(Features& features) const {
    const float mass = inner_.mean(
        [&](std::size_t i) { return std::max(stain_[i] - parameters.faint_stain, 0.0F); });
    features[stain_mass] = rough_log(1 + parameters.stain_mass_gain * mass);
    features[stain_around] = around_.quantile(stain_, parameters.around_quantile);
    features[bluest] = inner_.highest(blue_);
    features[reddest] = inner_.highest(magenta_);
    features[dye_dot] = body_.highest(spot_strength(excess(dye_), parameters.dot_sigma));
  }

  void measure_grain(Features& features) const {
    const Grid<float> specks = gray_specks();
    const Grid<float> dye_specks = specks_of(dye_);
    features[grain] = core_.mean([&](std::size_t i) { return specks[i]; });
    features[stippling] =
        core_.quantile(blurred(specks, parameters.grain_sigma), parameters.grain_quantile);
    features[pigment_grain] = core_.quantile(
        blurred(specks_of(absorbed_[blue]), parameters.grain_sigma), parameters.grain_quantile);
    features[dye_grain] = core_.mean([&](std::size_t i) { return dye_specks[i]; });
    const float darkest = core_.highest(specks_of(density_[blue]));
    features[pigment] = darkest * darkest;
  }

  /// Returns the place of the dot.
  std::size_t measure_dots(Features& features) const {
    // Purple takes red and green, and passes blue.
    const Grid<float> purple = excess(grid_of(shape_, [&](std::size_t i) {
      return density_[red][i] + density_[green][i] - density_[blue][i] / 2;
    }));
    const Grid<float> dots = spot_strength(purple, parameters.dot_sigma);
    const Grid<float> blots = spot_strength(purple, parameters.blot_sigma);
    Colors around;
    for (const int c : {red, green, blue}) around[c] = blurred(density_[c], parameters.blot_sigma);
    std::size_t place = std::ranges::max_element(depth_) - depth_.begin();
    float best = 0;
    for (const std::uint32_t i : body_) {
      if (dots[i] <= features[chromatin]) continue;
      const auto contrast = [&](int c) { return smooth_[c][i] - around[c][i]; };
      const float most = std::max(contrast(red), contrast(green));
      if (most <= 0) continue;
      const float colored = dots[i] * std::clamp(1 - contrast(blue) / most, 0.0F, 1.0F);
      const float narrow = std::clamp(
          parameters.narrow_level - parameters.narrow_fall * blots[i] / dots[i], 0.0F, 1.0F);
      features[chromatin] = std::max(features[chromatin], colored * narrow);
      if (colored > best) std::tie(best, place) = std::pair(colored, i);
    }
    features[dot] = dots[place];
    features[blot] = inner_.highest(blots);
    features[dot_depth] = std::min(depth_[place] / parameters.body_radius, 1.0F);
    return place;
  }

  Grid<float> parasite(const Palette& palette, float most_grain) const {
    Features unused{};
    const std::size_t place = measure_dots(unused);
    // Blur spreads a strong stain beyond its edge, which lies at half of its height.
    const Grid<float> dye = grid_of(shape_, [&](std::size_t i) { return std::abs(dye_[i]); });
    const Grid<float> height =
        sliding_maximum(dye, {0, parameters.dye_reach, parameters.dye_reach}, one_thread);
    const Grid<float> grains = blurred(gray_specks(), parameters.grain_sigma);
    const float grainy = std::max(most_grain, inner_.highest(grains) / 2);
    Grid<float> cover(shape_, 0);
    for (const std::uint32_t i : body_) {
      const Density color = density_at(smooth_, i);
      const bool in_dot =
          distance_between(i, place) <= parameters.dot_sigmas * parameters.dot_sigma;
      const bool foreign = palette.substance(color, palette.departure(color)) >= Substance::stain;
      // More than 1, so that the blur closes the gaps between specks.
      if (in_dot || (foreign && 2 * dye[i] >= height[i]) || grains[i] > grainy)
        cover[i] = parameters.parasite_cover;
    }
    return blurred(cover, parameters.dot_sigma);
  }

 private:
  void lay_out_zones(float ink_level) {
    const Mask inside = pixels_above(patch_.cover, 0.5F);
    depth_ = distance_transform(inside, unit_spacing, one_thread);
    body_depth_ = distance_transform(
        mask_where(shape_,
                   [at = depth_.data()](std::size_t i) { return at[i] <= parameters.body_radius; }),
        unit_spacing, one_thread);
    for (float& depth : body_depth_) depth = parameters.body_radius - depth;
    // A scale bar hides what is around it. Pigment can be as black, but it stays within the
    // body, and comes with more stain.
    const Mask no_ink = mask_where(shape_, [&](std::size_t i) {
      const auto [least, most] = std::ranges::minmax(density_at(density_, i));
      return least < std::max(ink_level, parameters.ink_neutrality * most);
    });
    const Zone ink(no_ink.size(), [&](std::size_t i) { return no_ink[i] == 0; });
    const auto stained =
        std::ranges::count_if(purple_, [](float z) { return z > parameters.plain_stain; });
    const bool is_pigment =
        2 * ink.area() <= static_cast<float>(stained) &&
        std::ranges::all_of(ink, [&](std::size_t i) { return body_depth_[i] >= 0; });
    const Mask clear =
        is_pigment ? Mask(shape_, 1)
                   : eroded(no_ink, {0, parameters.ink_reach, parameters.ink_reach}, one_thread);
    clear_depth_ =
        grid_of(shape_, [&](std::size_t i) { return clear[i] != 0 ? body_depth_[i] : 0; });

    const auto between = [&](float from, float to = HUGE_VALF) {
      return Zone(inside.size(), [from, to, at = clear_depth_.data()](std::size_t i) {
        return (at[i] >= from) & (at[i] < to);
      });
    };
    whole_ = Zone(inside.size(), [&](std::size_t i) { return inside[i] != 0; });
    around_ = Zone(inside.size(), [&](std::size_t i) {
      return inside[i] == 0 && patch_.cover[i] > parameters.around_cover;
    });
    body_ = between(parameters.dot_depth);
    rim_ = between(parameters.dot_depth, parameters.core_depth - 1);
    inner_ = between(parameters.inner_depth);
    core_ = between(parameters.core_depth);
    inner_weights_ =
        blurred(within_inner([](std::size_t) { return 1.0F; }), parameters.relief_sigma);
  }

  template <class Value>
  Grid<float> within_inner(Value value) const {
    Grid<float> plane(shape_, 0);
    for (const std::uint32_t i : inner_) plane[i] = value(i);
    return plane;
  }

  /// The root of the smallest peaks' strength, so that many faint ones outweigh one grain of dirt.
  Grid<float> specks_of(const Grid<float>& plane) const {
    // Without the cell's own relief, whose pale middle bends as a speck does.
    Grid<float> detail = within_inner([&](std::size_t i) { return plane[i]; });
    const Grid<float> relief = blurred(detail, parameters.relief_sigma);
    for (const std::uint32_t i : inner_) detail[i] -= relief[i] / inner_weights_[i];
    Grid<float> specks = spot_strength(detail, parameters.speck_sigma);
    for (float& speck : specks) speck = std::sqrt(speck);
    return specks;
  }

  /// In shares of the light, unlike in densities, noise is the same in dark and pale cells.
  Grid<float> gray_specks() const {
    return specks_of(
        within_inner([&](std::size_t i) { return gray_of(density_at(absorbed_, i)); }));
  }

  float distance_between(std::size_t first, std::size_t second) const {
    const std::size_t width = shape_.width;
    const auto gap = [](std::size_t a, std::size_t b) {
      return static_cast<float>(a) - static_cast<float>(b);
    };
    const float x = gap(first % width, second % width);
    const float y = gap(first / width, second / width);
    return std::sqrt(x * x + y * y);
  }

  /// What exceeds the cell's own level, so that neither its rim nor its pale middle makes a dot.
  Grid<float> excess(const Grid<float>& plane) const {
    const float level = body_.quantile(plane, 0.5);
    Grid<float> result(shape_, 0);
    for (const std::uint32_t i : whole_) result[i] = std::max(plane[i] - level, 0.0F);
    return result;
  }

  CellPatch patch_;
  Shape shape_;
  Colors absorbed_, density_, smooth_;
  Grid<float> dye_, purple_, blue_, magenta_, stain_;
  /// Below the outline, below that of the body, and the same but 0 near ink.
  Grid<float> depth_, body_depth_, clear_depth_;
  Zone whole_, around_, body_, rim_, inner_, core_;
  Grid<float> inner_weights_;
};

Colors coarse_densities(const Specimen& specimen, const Execution& execution) {
  // Halving has smoothed them somewhat.
  constexpr float sigma = parameters.coarse_color_share * parameters.color_sigma;
  const Shape& shape = specimen.cells.labels.shape();
  Colors densities;
  for_ranges(3, 4 * shape.pixels(), execution, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t c = first; c < last; ++c)
      densities[c] = smooth_density(resample(specimen.absorbed[c], shape, one_thread), sigma);
  });
  return densities;
}

}  // namespace

CellPatch patch_of(const SeparatedCells& cells, std::size_t index, const Shape& shape) {
  constexpr std::int64_t margin = 3;
  const Shape& from = cells.labels.shape();
  const Box small = cells.outlines[index].box.grown(margin, from);
  const Box box = scaled_box(small, from, shape);
  const Grid<std::uint32_t> labels = cut_out(cells.labels, small);
  const Grid<float> own =
      grid_of(labels.shape(), [&](std::size_t i) { return labels[i] == index + 1 ? 1.0F : 0.0F; });
  return {box, resample(blurred(own, parameters.outline_sigma), box.shape(), one_thread)};
}

FeatureMeter::FeatureMeter(Specimen& specimen, std::string_view method, const Execution& execution)
    : specimen_(specimen),
      densities_(coarse_densities(specimen, execution)),
      palette_(densities_, specimen.cells, method) {
  const auto stain_at = [&](std::size_t i) {
    return palette_.departure(density_at(densities_, i)).stain();
  };
  join_cells(specimen.cells, [&](const Neighbors& cells) {
    const std::size_t stained = std::ranges::count_if(
        cells.border, [&](std::size_t i) { return stain_at(i) > parameters.plain_stain; });
    return 2 * stained > cells.border.size() &&
           static_cast<float>(stained) > parameters.spanned_border * outline_radius &&
           cells.together.size < parameters.swollen_area * disc_area;
  });
  const float dense = parameters.nucleus_density * palette_.hemoglobin()[green];
  nuclei_ = gaussian_blur(
      grid_of(densities_[green].shape(),
              [&](std::size_t i) {
                return densities_[green][i] > dense && stain_at(i) > parameters.faint_stain ? 1.0F
                                                                                            : 0.0F;
              }),
      parameters.nucleus_sigma * outline_radius, execution);
  const Grid<std::uint32_t>& labels = specimen.cells.labels;
  const Mask bare =
      eroded(mask_where(labels.shape(), [&](std::size_t i) { return labels[i] == 0; }), {0, 1, 1},
             one_thread);
  litter_ = gaussian_blur(
      grid_of(labels.shape(),
              [&](std::size_t i) {
                return bare[i] != 0 && stain_at(i) > parameters.plain_stain ? 1.0F : 0.0F;
              }),
      parameters.litter_sigma * outline_radius, execution);
}

Features FeatureMeter::measure(std::size_t cell) const {
  const CloseUp close_up(specimen_, palette_, cell);
  Features features{};
  close_up.measure_shape(features);
  close_up.measure_stain(features);
  close_up.measure_grain(features);
  close_up.measure_dots(features);
  const Box& box = specimen_.cells.outlines[cell].box;
  const Grid<std::uint32_t> labels = cut_out(specimen_.cells.labels, box);
  const Grid<float> nuclei = cut_out(nuclei_, box);
  features[nucleus] = Zone(labels.size(), [&](std::size_t i) {
                        return labels[i] == cell + 1;
                      }).mean([&](std::size_t i) { return nuclei[i]; });
  features[litter] = rough_log(
      1 + parameters.litter_gain * litter_.at(0, box.y + box.height / 2, box.x + box.width / 2));
  return features;
}

Grid<float> FeatureMeter::parasite_of(std::size_t cell, float most_grain) const {
  return CloseUp(specimen_, palette_, cell).parasite(palette_, most_grain);
}

}  // namespace isopleth::smear
