#include "objects/survey.hpp"

#include <numeric>

namespace isopleth::detection {
namespace {

// An image of up to so many pixels is searched whole; a larger one in an overview and in details.
std::int64_t most_whole_pixels(const Shape& shape) {
  return shape.depth > 1 ? parameters.most_whole_voxels : parameters.most_whole_pixels;
}

// If the variation at one scale could be Gaussian noise of any grain, with as much up as down and
// no outliers: its size over that of the pixels' own noise.
std::optional<double> size_as_noise(const ScaleSpace& space, float radius,
                                    const Execution& execution) {
  std::size_t index = space.octave_for(2 * radius);
  while (index > 0 && space.octaves()[index].field.values.height() < 6 * parameters.noise_border)
    --index;
  const Grid<float> band = space.band(space.octaves()[index], execution);
  std::vector<float> values;
  const std::int64_t top = std::min(parameters.noise_border, band.height() / 4);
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
  const double by_chance =
      parameters.skewness_errors * std::sqrt(6 * parameters.pixels_per_blob / count);
  if (std::abs(cubes) > (parameters.noise_skewness + by_chance) * squares * deviation ||
      farthest > parameters.outlier_sigmas * deviation)
    return std::nullopt;
  return values.empty() ? 0 : deviation / space.noise(space.octaves()[index]);
}

// An empty field is certain only if no signal has more than noise at any scale.
Survey empty_field(std::span<const Search> searches, double confidence,
                   const Execution& execution) {
  for (const Search& search : searches) {
    if (search.signal.kind == Signal::Kind::hue) continue;
    for (const ScaleSpace::Octave& octave : search.space.octaves()) {
      if (!size_as_noise(search.space, parameters.working_radius * octave.scale / 2, execution))
        return {.confidence = std::min(confidence, parameters.doubtful_confidence)};
    }
  }
  return {.confidence = confidence};
}

Survey conclude(std::vector<Search> searches, const Execution& execution) {
  const auto best = std::ranges::max_element(
      searches, {}, [](const Search& each) { return each.choice.evidence; });
  const Choice& choice = best->choice;
  if (choice.members.empty()) return empty_field(searches, 1, execution);
  const float objectness = choice.population.objectness;
  const double confidence =
      probability_of((objectness + parameters.objectness_offset) / parameters.objectness_scale) *
      probability_of((choice.evidence - choice.rival) / parameters.lead_scale);
  // Noise has its best spots too. A distance between colors is skewed in any case, so the first
  // signal decides.
  const Search& first = *std::ranges::find(searches, best->zoom, &Search::zoom);
  const bool is_clear = objectness >= parameters.clear_objectness;
  const bool has_two_levels = best->space.class_separation() > parameters.two_level_separation;
  // Variation far above the pixels' noise may be a texture of things that were not found.
  if (const auto size = size_as_noise(first.space, choice.population.minor_radius(), execution);
      size &&
      ((!is_clear && !has_two_levels) || (*size < parameters.most_noise_size && &first == &*best)))
    return empty_field(searches, 1 / (1 + *size * *size / parameters.doubtful_noise_variance),
                       execution);
  // What only reaches in from the edge, and is not clear, is light.
  if (!is_clear && std::ranges::all_of(choice.members, [&](const Member& member) {
        return best->candidates[member.candidate].cut == 1;
      }))
    return empty_field(searches, probability_of(parameters.clear_objectness - objectness),
                       execution);
  return {std::make_unique<Search>(std::move(*best)), false, confidence};
}

// Boxes of the image's size `side`, spread over the parts of the overview that vary the most, and
// the number of such boxes that those parts would fill.
std::pair<std::vector<Box>, double> pick_details(const Grid<float>& overview, const Shape& zoom,
                                                 const Shape& image, const Shape& side) {
  const Shape boxes{1, divide_up(image.depth, side.depth), divide_up(image.height, side.height),
                    divide_up(image.width, side.width)};
  std::vector<double> variation(boxes.pixels());
  std::pair<float, std::int64_t> steepest;
  for (std::int64_t row = 0; row < overview.rows(); ++row) {
    const std::int64_t z = row / overview.height() * zoom.depth / side.depth;
    const std::int64_t y = row % overview.height() * zoom.height / side.height;
    // The last cells may hold fewer pixels, and so more noise.
    for (std::int64_t x = 1; x + 1 < overview.width() && (row + 1) % overview.height() != 0; ++x) {
      const float step = std::abs(overview.row(row)[x] - overview.row(row)[x - 1]);
      if (std::isnan(step)) continue;
      const std::int64_t at = (z * boxes.height + y) * boxes.width + x * zoom.width / side.width;
      variation[at] += step * step;
      steepest = std::max(steepest, {step, at});
    }
  }
  std::vector<Box> picked;
  const auto pick = [&](std::int64_t at) {
    const auto place = [](std::int64_t index, std::int64_t length, std::int64_t whole) {
      return std::min(index * length, whole - length);
    };
    const Box box{0,
                  place(at / (boxes.height * boxes.width), side.depth, image.depth),
                  place(at / boxes.width % boxes.height, side.height, image.height),
                  place(at % boxes.width, side.width, image.width),
                  side.depth,
                  side.height,
                  side.width};
    if (std::ranges::count(picked, box) == 0) picked.push_back(box);
  };
  // A few small objects add next to nothing to the variation of the noise.
  pick(steepest.second);
  // Each other pick stands for an equal share of the variation.
  std::vector<double> sums(variation.size());
  std::partial_sum(variation.begin(), variation.end(), sums.begin());
  for (std::size_t i = 1; i < parameters.details; ++i) {
    const double share = (static_cast<double>(i) - 0.5) / (parameters.details - 1);
    pick(std::ranges::lower_bound(sums, share * sums.back()) - sums.begin());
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
  const std::int64_t length =
      image.depth > 1 ? parameters.volume_detail_side : parameters.image_detail_side;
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
    for (float width = 2;
         shape.pixels() / zoom.pixels() > most_whole_pixels(shape) / parameters.overview_reduction;
         ++width)
      zoom = zoom_for(reader, width);
  }
  const std::vector<Grid<float>> overviews =
      reader.read(frame_box(shape, 0), zoom, reader.signals(), execution);

  Mask view = find_field_of_view(overviews[0], execution);
  if (view.empty()) return survey_within(reader, overviews, zoom, view, hints, execution);
  Survey inside = survey_within(reader, overviews, zoom, view, hints, execution);
  const Runs runs = runs_of(view);
  const Box box = bounds_of(runs);
  // An upright rectangle that takes up most of the image is a picture with padding, not an object.
  const auto size = static_cast<double>(label_sizes(runs).back());
  const bool is_padded = size > parameters.padded_fill * static_cast<double>(box.pixels()) &&
                         2 * size > static_cast<double>(view.size());
  // Its own texture or shading may pass for something too.
  if (inside.search) {
    const float radius =
        inside.search->choice.population.radius() * width_of(reader, inside.search->zoom);
    if (!is_padded &&
        parameters.radii_per_view * radius > static_cast<float>(box.width * zoom.width))
      inside.search = nullptr;
  }
  // The less of the image it spans, the more likely it is an object, and what it holds its pattern.
  const double span =
      std::max(static_cast<double>(box.width) / static_cast<double>(view.width()),
               static_cast<double>(box.height) / static_cast<double>(view.height()));
  const bool holds_objects =
      inside.search &&
      (span > parameters.wide_span ||
       inside.search->choice.members.size() > parameters.few_members) &&
      inside.confidence >=
          std::clamp(parameters.view_confidence - parameters.view_confidence_fall * span,
                     parameters.least_view_confidence, parameters.most_view_confidence);
  if (!is_padded && !holds_objects) {
    Survey whole = survey_within(reader, overviews, zoom, {}, hints, execution);
    // With a poor result inside, one object that fills the view is the better answer.
    if (!inside.search ||
        (whole.search && (span <= parameters.wide_span || whole.confidence > inside.confidence)))
      return whole;
  }
  // What is left of a wall shows as slivers along the view's edge.
  if (inside.search && !is_padded) {
    std::erase_if(inside.search->choice.members, [&](const Member& member) {
      const Candidate& own = inside.search->candidates[member.candidate];
      return own.cut == 1 && own.minor_radius < parameters.sliver_radius;
    });
  }
  inside.view = std::move(view);
  inside.view_zoom = zoom;
  return inside;
}

}  // namespace isopleth::detection
