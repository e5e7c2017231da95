#include "malaria/palette.hpp"

#include <cmath>
#include <map>

#include "cluster/algorithms.hpp"

namespace isopleth::smear {
namespace {

constexpr float shades_per_density = 400;
constexpr std::size_t shade_count = 1024;

std::array<float, 3> differences_of(const Density& color) {
  return {color[green] - color[blue], color[red] - color[blue], color[green] - color[red]};
}

Density median_color(std::span<const Density> colors) {
  Density result{};
  std::vector<float> values(colors.size());
  for (const int c : {red, green, blue}) {
    std::ranges::transform(colors, values.begin(), [c](const Density& color) { return color[c]; });
    result[c] = median(values);
  }
  return result;
}

/// Pixels of the cells whose hue is the most usual. White cells and parasites would else bend the
/// darkest shades toward their own color.
std::vector<Density> healthy_pixels(const Colors& densities, const SeparatedCells& cells) {
  const Grid<std::uint32_t>& labels = cells.labels;
  std::vector<Density> hues(cells.outlines.size());
  for (std::size_t i = 0, size = labels.size(); i < size; ++i) {
    if (labels[i] == 0) continue;
    for (const int c : {red, green, blue}) hues[labels[i] - 1][c] += densities[c][i];
  }
  for (Density& hue : hues) {
    const float gray = std::max(gray_of(hue), 1.0F);
    for (float& part : hue) part /= gray;
  }
  const Density usual = median_color(hues);
  std::vector<float> gaps(hues.size());
  for (std::size_t i = 0; i < hues.size(); ++i) {
    for (const int c : {red, green, blue}) gaps[i] += std::abs(hues[i][c] - usual[c]);
  }
  const float widest = quantile(gaps, parameters.healthy_share);
  const std::size_t step =
      1 + hues.size() * static_cast<std::size_t>(disc_area) / image_sample_size;
  std::vector<Density> pixels;
  for (std::size_t i = 0, seen = 0, size = labels.size(); i < size; ++i) {
    if (labels[i] != 0 && gaps[labels[i] - 1] <= widest && seen++ % step == 0)
      pixels.push_back(density_at(densities, i));
  }
  return pixels;
}

/// A line through points of rising x, which stays level beyond them.
struct Polyline {
  std::vector<float> xs;
  std::vector<float> ys;

  void add(float x, float y) {
    if (!xs.empty() && x <= xs.back()) return;
    xs.push_back(x);
    ys.push_back(y);
  }

  float operator()(float x) const {
    const std::size_t i = std::ranges::upper_bound(xs, x) - xs.begin();
    if (i == 0 || i == xs.size()) return i == 0 ? ys.front() : ys.back();
    return ys[i - 1] + (ys[i] - ys[i - 1]) * (x - xs[i - 1]) / (xs[i] - xs[i - 1]);
  }
};

}  // namespace

Palette::Palette(const Colors& densities, const SeparatedCells& cells, std::string_view method) {
  std::vector<Density> healthy = healthy_pixels(densities, cells);
  hemoglobin_ = median_color(healthy);
  measure_shades(std::move(healthy), cells.outlines.size() == 1);
  cluster(densities, method);
}

// A camera's colors do not grow in step with a cell's thickness, so each darkness has its own.
void Palette::measure_shades(std::vector<Density> healthy, bool alone) {
  // The darkest pixels of a cell that is alone may be its parasite.
  const std::vector<double> ends =
      alone ? std::vector{1.0}
            : std::vector(parameters.shade_ends.begin(), parameters.shade_ends.end());
  std::ranges::stable_sort(healthy, {}, gray_of);
  std::vector<std::span<const Density>> bins;
  std::size_t first = 0;
  for (const double end : ends) {
    const auto last = static_cast<std::size_t>(end * static_cast<double>(healthy.size()));
    if (last > first) bins.emplace_back(healthy.data() + first, last - first);
    first = last;
  }
  const auto gray_in = [](std::span<const Density> bin) { return gray_of(bin[bin.size() / 2]); };
  const auto median_in = [](std::span<const Density> bin, const auto& value) {
    std::vector<float> values(bin.size());
    std::ranges::transform(bin, values.begin(), value);
    return median(std::move(values));
  };
  shades_.resize(shade_count);
  for (std::size_t k = 0; k < 3; ++k) {
    Polyline middle{{0}, {0}};
    for (const auto bin : bins)
      middle.add(gray_in(bin),
                 median_in(bin, [&](const Density& color) { return differences_of(color)[k]; }));
    const float darkest = middle.xs.back();
    // Where cells overlap, glare keeps their color from growing as fast as their darkness.
    middle.add(parameters.overlap_darkness * darkest, parameters.overlap_color * middle.ys.back());
    Polyline deviation;
    for (const auto bin : bins) {
      const float own = deviations_per_median * median_in(bin, [&](const Density& color) {
                          return std::abs(differences_of(color)[k] - middle(gray_of(color)));
                        });
      deviation.add(gray_in(bin),
                    std::sqrt(own * own + parameters.least_deviation * parameters.least_deviation));
    }
    for (std::size_t i = 0; i < shade_count; ++i) {
      const float gray = (static_cast<float>(i) + 0.5F) / shades_per_density;
      shades_[i].differences[k] = middle(gray);
      shades_[i].precisions[k] =
          1 / (deviation(gray) + parameters.deviation_growth * std::max(gray - darkest, 0.0F));
    }
  }
}

Departure Palette::departure(const Density& color) const {
  const float step = std::clamp(gray_of(color) * shades_per_density, 0.0F, shade_count - 1.0F);
  const auto& [usual, precisions] = shades_[static_cast<int>(step)];
  const auto [purple, blueness, magenta] = differences_of(color);
  return {purple - usual[0], (purple - usual[0]) * precisions[0],
          (blueness - usual[1]) * precisions[1], (magenta - usual[2]) * precisions[2]};
}

// Thickness, stain and brown. Each levels off, so that a faint ring and a nucleus are one stain.
Palette::Place Palette::place_of(const Density& color, const Departure& departure) const {
  const auto level = [](float z) {
    return z * z / (z * z + parameters.plain_stain * parameters.plain_stain);
  };
  const float thickness =
      gray_of(color) / std::max(gray_of(hemoglobin_), parameters.least_contrast);
  return {std::clamp(thickness, 0.0F, 1.0F) / 2, level(departure.stain()),
          level(std::max(-departure.purple, 0.0F))};
}

void Palette::cluster(const Colors& densities, std::string_view method) {
  const Centers pure{{0, 0, 0}, {0.5, 0, 0}, {0.5, 1, 0}, {0.5, 0, 1}};
  std::map<std::vector<double>, double> counts;
  const std::size_t size = densities[green].size();
  for (std::size_t i = 0; i < size; i += 1 + size / image_sample_size) {
    const Density color = density_at(densities, i);
    std::vector<double> cell;
    for (const float part : place_of(color, departure(color)))
      cell.push_back(std::floor(part * parameters.color_steps + 0.5F) / parameters.color_steps);
    ++counts[cell];
  }
  // Parasites are a few pixels in a thousand, or none. So colors weigh by the root of their count,
  // and each substance has a pure sample that keeps its class from wandering off.
  double total = 0;
  for (auto& [cell, count] : counts) total += count = std::sqrt(count);
  for (const std::vector<double>& center : pure)
    counts[center] += total / parameters.weight_over_pure;
  Points points = no_points(3);
  for (const auto& [cell, weight] : counts) append_point(points, cell, weight);
  const Solver solve = method == "fcm" ? solve_fcm : solve_lloyd;
  const Centers centers = solve(points, pure, {.k = 4, .execution = one_thread}).centers;
  for (std::size_t k = 0; k < centers_.size(); ++k)
    std::ranges::transform(centers[k], centers_[k].begin(),
                           [](double part) { return static_cast<float>(part); });
}

Substance Palette::substance(const Density& color, const Departure& departure) const {
  const Place place = place_of(color, departure);
  std::array<float, 4> gaps{};
  for (std::size_t k = 0; k < gaps.size(); ++k) {
    for (std::size_t c = 0; c < place.size(); ++c)
      gaps[k] += (place[c] - centers_[k][c]) * (place[c] - centers_[k][c]);
  }
  return static_cast<Substance>(std::ranges::min_element(gaps) - gaps.begin());
}

}  // namespace isopleth::smear
