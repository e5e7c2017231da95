#include "isopleth/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "cluster/gaussians.hpp"
#include "filter/window.hpp"
#include "isopleth/error.hpp"
#include "isopleth/image.hpp"
#include "segment/preparation.hpp"
#include "segment/prototypes.hpp"

namespace isopleth {
namespace {

void require_of_model(bool condition, std::string_view rule) {
  if (!condition) throw Error(fmt::format("the model is not valid: {}", rule));
}

bool all_finite_numbers(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool strictly_ascending(const std::vector<double>& values) {
  return all_finite_numbers(values) &&
         std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

void validate_preparation(const Preparation& preparation) {
  const auto is_channel = [&](int c) { return c >= 0 && c < preparation.input_channels; };
  require_of_model(preparation.input_channels >= 1 && preparation.input_channels <= max_channels,
                   "input_channels must be from 1 to 4,096");
  require_of_model(std::ranges::all_of(preparation.channels, is_channel) &&
                       std::ssize(preparation.channels) <= preparation.input_channels,
                   "channels must be among the input's");
  require_of_model(std::abs(preparation.offset) <= 0x1p64 &&
                       preparation.offset == std::floor(preparation.offset),
                   "offset must be a whole number of at most 64 bits");
  const std::size_t knots = preparation.stretch_from.size();
  require_of_model(knots != 1 && knots <= 256 && knots == preparation.stretch_to.size() &&
                       strictly_ascending(preparation.stretch_from) &&
                       strictly_ascending(preparation.stretch_to),
                   "a stretch needs two ascending lists of the same length, from 2 to 256");
  const int channels = prepared_channels(preparation);
  if (const auto& white = preparation.lab_white) {
    require_of_model(channels == 3 && *white > 0 && std::isfinite(*white),
                     "Lab needs three channels and a positive white");
  }
  const auto& range = preparation.range;
  require_of_model(
      range.empty() || (range.size() == 2 && all_finite_numbers(range) && range[0] <= range[1]),
      "a range needs its lowest value and its highest");
  const auto& deviations = preparation.deviations;
  require_of_model(preparation.means.size() == deviations.size() &&
                       (deviations.empty() ||
                        (std::ssize(deviations) == channels && std::ranges::min(deviations) > 0)) &&
                       all_finite_numbers(preparation.means) && all_finite_numbers(deviations),
                   "z-scores need a mean and a positive deviation for each channel");
  require_of_model(
      preparation.reconstruction >= 0 && preparation.reconstruction <= max_reconstruction,
      "reconstruction must be from 0 to 64");
  if (const auto& box = preparation.box) {
    require_of_model(channels == 1 && box->window >= 1 && box->window <= max_box_side &&
                         box->step > 0 && all_finite_numbers({box->offset, box->step}),
                     "a box filter needs one channel, a positive step and a window from 1 to 63");
  }
}

bool is_table(const Centers& rows, std::size_t height, std::size_t width) {
  return rows.size() == height && std::ranges::all_of(rows, [&](const auto& row) {
           return row.size() == width && all_finite_numbers(row);
         });
}

void validate_prototypes(const Prototypes& prototypes, int k, std::size_t channels) {
  const auto& [bands, projection, places, labels, weights] = prototypes;
  require_of_model(is_table({bands.means, bands.deviations}, 2, channels) &&
                       std::ranges::min(bands.deviations) > 0,
                   "prototypes need a mean and a positive deviation for each channel");
  require_of_model(is_table(bands.axes, bands.axes.size(), channels) &&
                       (bands.axes.empty() ? channels : bands.axes.size()) <= most_bands,
                   "prototypes need at most 6 channels, or as many axes with a value for each");
  require_of_model(bands.slice_reach >= 0 && bands.slice_reach <= 2,
                   "slice_reach must be from 0 to 2");
  require_of_model(is_table(projection, prototype_axes, feature_priors(bands).size()),
                   "prototypes need a projection on 6 axes, with a weight for each feature");
  require_of_model(is_table(places, labels.size(), prototype_axes),
                   "prototypes need a label each, and a place on each axis");
  require_of_model(
      !labels.empty() && std::ranges::is_sorted(labels) && labels[0] >= 1 && labels.back() <= k,
      "the prototypes' labels must ascend, and each have a center");
  require_of_model(is_table({weights}, 1, std::set(labels.begin(), labels.end()).size()) &&
                       std::ranges::min(weights) > 0,
                   "prototypes need a positive weight for each label");
}

void validate_mixture(const Mixture& mixture, std::size_t k, std::size_t channels) {
  const std::size_t size = mixture.axes.size();
  require_of_model(size >= 1 && size <= std::min(channels, max_mixture_axes) &&
                       is_table(mixture.axes, size, channels) &&
                       is_table({mixture.origin}, 1, channels),
                   "a mixture needs an origin and 1 to 8 axes, with a value for each channel");
  require_of_model(is_table({mixture.weights}, 1, k) && is_table(mixture.means, k, size) &&
                       is_table(mixture.covariances, k, size * size),
                   "a mixture needs a weight, a mean and a covariance for each class");
  const std::vector<double> factors = cost_factors(mixture);
  require_of_model(!factors.empty() && all_finite_numbers(factors),
                   "a mixture needs positive weights and positive definite covariances");
}

}  // namespace

bool Model::uses_label(int label) const {
  return !prototypes || std::ranges::count(prototypes->labels, label) > 0;
}

Centers Model::centers() const {
  return to_image_units(classes.centers, preparation);
}

std::vector<double> Model::thresholds() const {
  std::vector<double> values = classes.thresholds;
  for (double& value : values) value = to_image_units({{value}}, preparation)[0][0];
  return values;
}

void validate(const Model& model) {
  validate_preparation(model.preparation);
  const std::size_t channels = clustered_channels(model.preparation);
  const auto& [centers, thresholds, penalties, mixture] = model.classes;
  require_of_model(model.k() <= max_classes, "it has more than 1024 classes");
  require_of_model(
      is_table(centers, centers.size(), channels) &&
          is_table(model.starts, model.starts.size(), prepared_channels(model.preparation)),
      "each center needs one finite value for each channel");
  require_of_model(
      thresholds.size() ==
              (channels == 1 && model.k() > 0 && !model.prototypes ? centers.size() - 1 : 0) &&
          strictly_ascending(thresholds),
      "one channel needs ascending thresholds, one fewer than centers; several have none");
  require_of_model(penalties.empty() || (channels > 1 && penalties.size() == centers.size() &&
                                         all_finite_numbers(penalties)),
                   "penalties are for several channels, one for each center");
  if (model.prototypes) validate_prototypes(*model.prototypes, model.k(), channels);
  require_of_model(
      !(model.prototypes || model.preparation.texture) || !(model.smooth || model.bias_field),
      "prototypes and texture do not go with smooth or bias_field");
  if (mixture) validate_mixture(*mixture, centers.size(), channels);
  require_of_model(!model.fuzziness || (*model.fuzziness > 1 && std::isfinite(*model.fuzziness)),
                   "fuzziness must be above 1");
  const double width = model.kernel_width.value_or(0);
  require_of_model(width >= 0 && std::isfinite(width), "kernel_width cannot be negative");
  require_of_model(model.radii.empty() ||
                       (model.radii.size() == centers.size() && all_finite_numbers(model.radii) &&
                        std::ranges::min(model.radii) >= 0),
                   "radii need one length for each center");
  require_of_model(
      model.fuzziness || !(model.kernel_width || model.membership_median || !model.radii.empty()),
      "kernel_width, radii and membership_median need a fuzziness");
  require_of_model(model.min_pixels >= 0, "min_pixels cannot be negative");
  require_of_model(model.median >= 1 && model.median <= max_median && model.median % 2 == 1,
                   "median must be odd, from 1 to 255");
}

}  // namespace isopleth
