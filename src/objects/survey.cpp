#include "objects/survey.hpp"

#include <numeric>

#include "grid/components.hpp"
#include "grid/separable.hpp"

namespace isopleth::detection {
namespace {

// An image of up to so many pixels is searched whole; a larger one in an overview and in details.
std::int64_t most_whole_pixels(const Shape& shape) {
  return shape.depth > 1 ? 8'000'000 : 2'500'000;
}

// About how many pixels a region lacks to be convex in each slice.
double size_of_dents(const Runs& region) {
  const std::int64_t height = region.shape.height;
  double size = 0;
  for (std::int64_t row = 0; row < region.rows(); ++row) {
    const std::span<const Run> own = region.row(row);
    if (own.empty()) continue;
    for (std::size_t i = 1; i < own.size(); ++i) size += own[i].begin - own[i - 1].end;
    // In half pixels, of which the steps of a straight side account for two.
    std::int32_t left = 2;
    std::int32_t right = 2;
    for (std::int64_t far = 1; far <= row % height && row % height + far < height; far *= 2) {
      const std::span<const Run> above = region.row(row - far);
      const std::span<const Run> below = region.row(row + far);
      if (above.empty() || below.empty()) break;
      left = std::max(left, 2 * own.front().begin - above.front().begin - below.front().begin);
      right = std::max(right, above.back().end + below.back().end - 2 * own.back().end);
    }
    size += (left + right - 4) / 2.0;
  }
  return size;
}

// The largest part, with its holes, of what differs from `surround`, if it could be a view.
Mask picture_within(const Grid<float>& signal, float surround, float tolerance,
                    const Execution& execution) {
  Mask mask(signal.shape());
  std::ranges::transform(signal, mask.begin(),
                         [=](float value) { return std::abs(value - surround) > tolerance; });
  fill_holes(mask, INT64_MAX, execution);
  Runs parts = runs_of(mask, true, execution);
  connect_runs(parts, Connectivity::corners, execution);
  const std::vector<Moments> moments = moments_of(parts);
  const auto largest = std::ranges::max_element(moments, {}, &Moments::size);
  const bool volume = signal.depth() > 1;
  const double share = largest->size / static_cast<double>(mask.size());
  // A box fills less of its ellipsoid than a rectangle does of its ellipse.
  // Little else may differ from the surround, such as the letters of a data bar.
  const double rest = static_cast<double>(std::ranges::count(mask, 1)) - largest->size;
  if (share < parameters.view_share ||
      3 * rest > std::min(largest->size, static_cast<double>(mask.size()) - largest->size) ||
      share > 0.985 ||
      largest->size < parameters.view_fill * (volume ? 0.93 : 1) * largest->ellipse_size(volume))
    return {};
  std::vector<bool> kept(moments.size());
  kept[largest - moments.begin()] = true;
  parts = keep_labels(parts, kept);
  // A plain ground with objects on its edge has dents where they lie.
  if (10 * size_of_dents(parts) > static_cast<double>(mask.size()) - largest->size) return {};
  std::ranges::fill(mask, 0);
  add_runs(parts, mask);
  return mask;
}

// If the variation at one scale could be Gaussian noise of any grain, with as much up as down and
// no outliers: its size over that of the pixels' own noise.
std::optional<double> size_as_noise(const ScaleSpace& space, float radius,
                                    const Execution& execution) {
  // Near the edges, a slope of the light shows as a step.
  constexpr std::int64_t border = 6;
  constexpr double pixels_per_blob = 8;
  std::size_t index = space.octave_for(2 * radius);
  while (index > 0 && space.octaves()[index].field.values.height() < 6 * border) --index;
  const Grid<float> band = space.band(space.octaves()[index], execution);
  std::vector<float> values;
  const std::int64_t top = std::min(border, band.height() / 4);
  for (std::int64_t row = 0; row < band.rows(); ++row) {
    if (row % band.height() < top || row % band.height() >= band.height() - top) continue;
    std::copy_if(band.row(row) + top, band.row(row) + band.width() - top,
                 std::back_inserter(values), std::identity());
  }
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  double cubes = 0;
  double farthest = 0;
  for (const float value : values) {
    squares += (value - mean) * (value - mean) / count;
    cubes += (value - mean) * (value - mean) * (value - mean) / count;
    farthest = std::max(farthest, std::abs(value - mean));
  }
  const double deviation = std::sqrt(squares);
  const double by_chance = 3 * std::sqrt(6 * pixels_per_blob / count);
  if (std::abs(cubes) > (parameters.noise_skewness + by_chance) * squares * deviation ||
      farthest > 6 * deviation)
    return std::nullopt;
  return values.empty() ? 0 : deviation / space.noise(space.octaves()[index]);
}

Survey conclude(std::vector<Search> searches, const Execution& execution) {
  const auto best = std::ranges::max_element(
      searches, {}, [](const Search& each) { return each.choice.evidence; });
  const Choice& choice = best->choice;
  if (choice.members.empty()) return {};
  const float objectness = choice.population.objectness;
  const double confidence = probability_of((objectness + 2.5F) / 1.5F) *
                            probability_of((choice.evidence - choice.rival) / 6);
  // Noise has its best spots too. A distance between colors is skewed in any case, so the first
  // signal decides.
  const Search& first = *std::ranges::find(searches, best->zoom, &Search::zoom);
  // White noise has a size of about 0.3. Far more may be a texture of things that were not found.
  const bool is_clear = objectness >= parameters.clear_objectness;
  if (const auto size = size_as_noise(first.space, choice.population.minor_radius(), execution);
      size && (!is_clear || *size < 0.5))
    return {.confidence = 1 / (1 + *size * *size / 4)};
  // What only reaches in from the edge, and is not clear, is light.
  if (!is_clear && std::ranges::all_of(choice.members, [&](const Member& member) {
        return best->candidates[member.candidate].cut == 1;
      }))
    return {.confidence = probability_of(parameters.clear_objectness - objectness)};
  return {std::make_unique<Search>(std::move(*best)), false, confidence};
}

// Boxes of the image's size `side`, spread over the parts of the overview that vary the most, and
// the number of such boxes that those parts would fill.
std::pair<std::vector<Box>, double> pick_details(const Grid<float>& overview, const Shape& zoom,
                                                 const Shape& image, const Shape& side) {
  constexpr std::size_t details = 6;
  const Shape boxes{1, image.depth / side.depth, image.height / side.height,
                    image.width / side.width};
  std::vector<double> variation(boxes.pixels());
  for (std::int64_t row = 0; row < overview.rows(); ++row) {
    const std::int64_t z = row / overview.height() * zoom.depth / side.depth;
    const std::int64_t y = row % overview.height() * zoom.height / side.height;
    for (std::int64_t x = 1; x < overview.width() && z < boxes.depth && y < boxes.height; ++x) {
      const float step = std::abs(overview.row(row)[x] - overview.row(row)[x - 1]);
      if (x * zoom.width / side.width < boxes.width && !std::isnan(step))
        variation[(z * boxes.height + y) * boxes.width + x * zoom.width / side.width] +=
            step * step;
    }
  }
  // Each pick stands for an equal share of the variation.
  std::vector<double> sums(variation.size());
  std::partial_sum(variation.begin(), variation.end(), sums.begin());
  std::vector<Box> picked;
  for (std::size_t i = 0; i < details; ++i) {
    const double share = (static_cast<double>(i) + 0.5) / details;
    const std::int64_t at = std::ranges::lower_bound(sums, share * sums.back()) - sums.begin();
    const Box box{0,
                  at / (boxes.height * boxes.width) * side.depth,
                  at / boxes.width % boxes.height * side.height,
                  at % boxes.width * side.width,
                  side.depth,
                  side.height,
                  side.width};
    if (picked.empty() || picked.back() != box) picked.push_back(box);
  }
  const double squares =
      std::inner_product(variation.begin(), variation.end(), variation.begin(), 1e-30);
  return {picked,
          std::max(sums.back() * sums.back() / squares, static_cast<double>(picked.size()))};
}

// Details at full resolution, side by side with gaps between them.
std::vector<Search> search_details(const SignalReader& reader, const Grid<float>& overview,
                                   const Shape& zoom, const Mask& view, const Hints& hints,
                                   const Execution& execution) {
  constexpr std::int64_t gap = 8;
  const Shape& image = reader.shape();
  const std::int64_t length = image.depth > 1 ? 96 : 320;
  const Shape side{1, std::min(image.depth, length * 2 / 3), std::min(image.height, length),
                   std::min(image.width, length)};
  const auto [boxes, all_boxes] = pick_details(overview, zoom, image, side);
  const Shape pixel{1, 1, 1, 1};
  std::vector<Grid<float>> mosaics;
  for (std::size_t i = 0; i < reader.signals().size(); ++i) {
    mosaics.emplace_back(
        Shape{1, side.depth, side.height, std::ssize(boxes) * (side.width + gap) - gap}, left_out);
  }
  for (std::int64_t place = 0; place < std::ssize(boxes); ++place) {
    std::vector<Grid<float>> parts = reader.read(boxes[place], pixel, reader.signals(), execution);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      leave_out_beyond(view, zoom, boxes[place], pixel, parts[i]);
      for (std::int64_t row = 0; row < parts[i].rows(); ++row)
        std::copy_n(parts[i].row(row), side.width,
                    mosaics[i].row(row) + place * (side.width + gap));
    }
  }
  std::vector<Search> searches = search_signals(reader, mosaics, pixel, hints, execution);
  // As if all of the image had been searched.
  const Weights weights;
  const float more = (weights.votes + weights.members + weights.area) *
                     rough_log(static_cast<float>(all_boxes / static_cast<double>(boxes.size())));
  for (Search& search : searches) {
    search.choice.evidence += more;
    search.choice.rival += more;
  }
  return searches;
}

Survey survey_within(const SignalReader& reader, std::span<const Grid<float>> overviews,
                     const Shape& zoom, const Mask& view, const Hints& hints,
                     const Execution& execution) {
  std::vector<Grid<float>> masked;
  for (std::size_t i = 0; i < overviews.size() && !view.empty(); ++i) {
    masked.push_back(overviews[i].clone());
    leave_out_beyond(view, zoom, frame_box(reader.shape(), 0), zoom, masked.back());
  }
  if (!view.empty()) overviews = masked;
  std::vector<Search> searches = search_signals(reader, overviews, zoom, hints, execution);
  if (zoom.pixels() > 1) {
    std::ranges::move(search_details(reader, overviews[0], zoom, view, hints, execution),
                      std::back_inserter(searches));
  }
  // Objects of another size than the given one are a reason to doubt an empty field.
  const bool has_candidates =
      std::ranges::any_of(searches, [](const Search& each) { return !each.candidates.empty(); });
  Survey survey = conclude(std::move(searches), execution);
  if (!survey.search && hints.diameter && has_candidates) survey.confidence = 0;
  survey.is_complete = zoom.pixels() == 1;
  return survey;
}

}  // namespace

Shape zoom_for(const SignalReader& reader, float width) {
  const auto along = [width](float step, std::int64_t length) {
    return std::clamp<std::int64_t>(std::lround(width / step), 1, divide_up(length, 2));
  };
  const Shape& shape = reader.shape();
  return {1, along(reader.step().z, shape.depth), along(reader.step().y, shape.height),
          along(reader.step().x, shape.width)};
}

float width_of(const SignalReader& reader, const Shape& zoom) {
  return std::min(reader.step().y * static_cast<float>(zoom.height),
                  reader.step().x * static_cast<float>(zoom.width));
}

Point step_of(const SignalReader& reader, const Shape& zoom) {
  const Point step = reader.step();
  return Point{step.z * static_cast<float>(zoom.depth), step.y * static_cast<float>(zoom.height),
               step.x * static_cast<float>(zoom.width)} *
         (1 / width_of(reader, zoom));
}

Mask find_field_of_view(const Grid<float>& signal, const Execution& execution) {
  // A sparse copy tells cheaply whether there is one.
  const std::int64_t side = signal.depth() > 1 ? 48 : 160;
  const Grid<float> sparse =
      resample_nearest(signal, {1, std::min(signal.depth(), side), std::min(signal.height(), side),
                                std::min(signal.width(), side)});
  const std::size_t last = signal.size() - 1;
  const std::size_t width = signal.width();
  std::vector<float> distances;
  // Exact padding first; then padding with the noise of compression, and a table under a dish.
  for (const float share : {0.0F, 0.2F, 1.0F}) {
    for (const std::size_t corner : {std::size_t{0}, last, width - 1, last - (width - 1)}) {
      distances.clear();
      for (std::size_t i = 0; i < sparse.size() && share > 0; i += 7) {
        const float distance = std::abs(sparse[i] - signal[corner]);
        if (!std::isnan(distance)) distances.push_back(distance);
      }
      const float tolerance = share * two_classes(distances).threshold;
      const auto size_within = [&](float limit) {
        return static_cast<double>(
            std::ranges::count(picture_within(sparse, signal[corner], limit, {1}), 1));
      };
      // Light that fades toward the corners has no outline that stays put.
      const double size = size_within(tolerance);
      if (size == 0 || (share > 0 && std::abs(size_within(0.6F * tolerance) / size - 1) > 0.03))
        continue;
      const Mask picture = picture_within(signal, signal[corner], tolerance, execution);
      if (picture.empty()) continue;
      // Its rim is mixed with what lies around it, and that of a dish has a wall.
      const std::int64_t rim = std::max<std::int64_t>(2, share > 0 ? signal.height() / 50 : 0);
      return eroded(picture, {0, rim, rim}, execution);
    }
  }
  return {};
}

void leave_out_beyond(const Mask& view, const Shape& view_zoom, const Box& box, const Shape& zoom,
                      Grid<float>& cells) {
  if (view.empty()) return;
  std::vector<std::int64_t> columns(cells.width());
  for (std::int64_t x = 0; x < cells.width(); ++x)
    columns[x] = (box.x + x * zoom.width) / view_zoom.width;
  for (std::int64_t row = 0; row < cells.rows(); ++row) {
    const auto [z, y] = std::div(row, cells.height());
    const std::uint8_t* inside = &view.at((box.z + z * zoom.depth) / view_zoom.depth,
                                          (box.y + y * zoom.height) / view_zoom.height, 0);
    float* values = cells.row(row);
    for (std::size_t x = 0; x < columns.size(); ++x)
      values[x] = inside[columns[x]] != 0 ? values[x] : left_out;
  }
}

std::vector<Search> search_signals(const SignalReader& reader, std::span<const Grid<float>> grids,
                                   const Shape& zoom, const Hints& hints,
                                   const Execution& execution) {
  const Weights weights;
  const float width = width_of(reader, zoom);
  std::optional<float> radius;
  if (hints.diameter) radius = static_cast<float>(*hints.diameter / 2 / width);
  std::vector<Search> searches;
  for (std::size_t i = 0; i < grids.size(); ++i) {
    const Signal signal = reader.signals()[i];
    if (i > 0 && hints.bright && !(*hints.bright && signal.kind == Signal::Kind::channel)) continue;
    Search search{
        signal, zoom,
        ScaleSpace(grids[i], step_of(reader, zoom), reader.rounding() / width, {}, execution)};
    const Wanted wanted{hints.bright.value_or(true), i == 0 && !hints.bright.value_or(false)};
    search.candidates = propose_candidates(search.space, wanted, execution);
    search.choice = best_of(Selection(search.candidates, search.space).choices(radius));
    const float bonus = weights.area * 2 * rough_log(width);
    search.choice.evidence += bonus;
    search.choice.rival += bonus;
    searches.push_back(std::move(search));
  }
  return searches;
}

Survey survey_objects(const SignalReader& reader, const Hints& hints, const Execution& execution) {
  const Shape& shape = reader.shape();
  if (shape.width < 2) return {};
  Shape zoom{1, 1, 1, 1};
  if (shape.pixels() > most_whole_pixels(shape)) {
    for (float width = 2; shape.pixels() / zoom.pixels() > most_whole_pixels(shape) / 8; ++width)
      zoom = zoom_for(reader, width);
  }
  const std::vector<Grid<float>> overviews =
      reader.read(frame_box(shape, 0), zoom, reader.signals(), execution);

  Mask view = find_field_of_view(overviews[0], execution);
  if (view.empty()) return survey_within(reader, overviews, zoom, view, hints, execution);
  Survey inside = survey_within(reader, overviews, zoom, view, hints, execution);
  const Runs runs = runs_of(view);
  const Box box = bounds_of(runs);
  // No object is an upright box that takes up most of an image.
  const auto size = static_cast<double>(label_sizes(runs).back());
  const bool is_padded = size > 0.98 * static_cast<double>(box.pixels()) &&
                         2 * size > static_cast<double>(view.size());
  // Its own texture or shading may pass for something too.
  if (inside.search) {
    const float radius =
        inside.search->choice.population.radius() * width_of(reader, inside.search->zoom);
    if (!is_padded && 5 * radius > static_cast<float>(box.width * zoom.width))
      inside.search = nullptr;
  }
  // The less of the image it spans, the more likely it is an object, and what it holds its pattern.
  const double span =
      std::max(static_cast<double>(box.width) / static_cast<double>(view.width()),
               static_cast<double>(box.height) / static_cast<double>(view.height()));
  const bool holds_objects =
      inside.search && inside.confidence >= std::clamp(1.8 - 1.5 * span, 0.4, 0.9);
  if (!is_padded && !holds_objects) {
    Survey whole = survey_within(reader, overviews, zoom, {}, hints, execution);
    // With a poor result inside, one object that fills the view is the better answer.
    if (!inside.search || (whole.search && whole.confidence > inside.confidence)) return whole;
  }
  inside.view = std::move(view);
  inside.view_zoom = zoom;
  return inside;
}

}  // namespace isopleth::detection
