#include "isopleth/malaria.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "estimate/float_planes.hpp"
#include "image/describe.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "malaria/infection.hpp"
#include "malaria/options.hpp"
#include "malaria/weights.hpp"

namespace isopleth {

double InfectionCount::parasitemia() const {
  if (cells == 0) return std::numeric_limits<double>::quiet_NaN();
  return static_cast<double>(infected) / static_cast<double>(cells);
}

InfectionCount::Interval InfectionCount::interval() const {
  constexpr double z = 1.959963984540054;
  if (cells == 0) return {};
  const auto n = static_cast<double>(cells);
  const auto k = static_cast<double>(infected);
  const double middle = (k + z * z / 2) / (n + z * z);
  const double half = z * std::sqrt(k * (n - k) / n + z * z / 4) / (n + z * z);
  return {infected == 0 ? 0 : middle - half, infected == cells ? 1 : middle + half};
}

InfectionCount& InfectionCount::operator+=(const InfectionCount& other) {
  cells += other.cells;
  infected += other.infected;
  return *this;
}

std::string_view name_of(Stage stage) {
  if (stage == Stage::none) return "";
  return stage == Stage::ring ? "ring" : "later";
}

smear::Examination smear::examine(const ImageView& image, const MalariaOptions& options,
                                  const Weights& weights) {
  check_options(options);
  if (image.shape.frames * image.shape.depth > 1) {
    throw Error(fmt::format("this is a stack of {}, but a smear is one picture; pick one page",
                            describe(image.shape)));
  }
  if (image.channels != 3 && image.channels != 4) {
    throw Error(fmt::format(
        "this is no stained thin smear: it {}, and parasites are told by their color in RGB",
        image.channels == 1 ? "is gray" : fmt::format("has {} channels", image.channels)));
  }
  const Progress progress(options.execution, 3);
  ImageView rgb = image;
  rgb.channels = 3;
  // Pixels that are left out are read as black.
  const FloatPlanes floats(std::make_shared<ViewSource>(rgb), {.keep_zero = true},
                           {options.execution.threads});
  Planes planes = floats.read_frame(0, progress.execution());
  Colors colors;
  std::ranges::move(planes.channels, colors.begin());

  Specimen specimen = options.cropped ? find_single_cell(colors, options.method)
                                      : find_field(std::move(colors), planes.valid, options.method,
                                                   progress.execution());
  colors = {};
  end_pass(progress.execution());
  Examination result =
      judge_cells(std::move(specimen), image.shape, options, weights, progress.execution());
  for (Image* labels : {&result.smear.labels, &result.smear.parasites})
    clear_left_out(planes.valid.data(), planes.valid.size(), labels->bytes().data(),
                   size_of(labels->type()));
  if (!options.cropped && result.smear.count.cells < parameters.few_cells) {
    result.smear.notices.emplace_back(
        "the field has few cells to compare with each other; count more fields");
  }
  progress.finish();
  return result;
}

Smear malaria(const ImageView& image, const MalariaOptions& options) {
  Smear result = smear::examine(image, options, smear::fitted_weights).smear;
  if (result.cells.empty())
    smear::refuse_as_no_smear("it shows white cells or debris, but no red cells");
  return result;
}

}  // namespace isopleth
