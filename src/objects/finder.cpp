#include "objects/finder.hpp"

#include <climits>
#include <numeric>

#include "image/driver.hpp"

namespace isopleth::detection {
namespace {

// A part of a large image. Its objects are those centered in its core, or so near that the
// neighboring window may have seen them on this side.
struct Window {
  Box box;
  Box core;
};

// The cores are equal shares of the image, in multiples of the zoom.
std::vector<Window> lay_out_windows(const SignalReader& reader, const Shape& zoom, float margin) {
  struct Stretch {
    std::int64_t first, length, core_first, core_length;
  };
  const Shape& shape = reader.shape();
  const auto cut = [&](std::int64_t length, std::int64_t cell, float step) {
    const std::int64_t border = std::lround(margin / step + 0.5F);
    const std::int64_t side = std::max<std::int64_t>(shape.depth > 1 ? 128 : 1024, 3 * border);
    const std::int64_t cells = divide_up(length, cell);
    const std::int64_t count = divide_up(cells, side);
    std::vector<Stretch> stretches;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto at = [&](std::int64_t place, std::int64_t shift) {
        return std::clamp<std::int64_t>((cells * place / count + shift) * cell, 0, length);
      };
      const std::int64_t first = at(i, -border);
      const std::int64_t core = at(i, -border / 4);
      stretches.push_back({first, at(i + 1, border) - first, core, at(i + 1, border / 4) - core});
    }
    return stretches;
  };
  const Point step = step_of(reader, zoom);
  std::vector<Window> windows;
  for (const Stretch& z : cut(shape.depth, zoom.depth, step.z)) {
    for (const Stretch& y : cut(shape.height, zoom.height, step.y)) {
      for (const Stretch& x : cut(shape.width, zoom.width, step.x)) {
        windows.push_back({{0, z.first, y.first, x.first, z.length, y.length, x.length},
                           {0, z.core_first, y.core_first, x.core_first, z.core_length,
                            y.core_length, x.core_length}});
      }
    }
  }
  // In the order of the file, so that labels can be written as they come.
  std::ranges::sort(windows, {}, [&](const Window& window) {
    const Box box = reader.in_image(window.box);
    return std::tuple(box.z, box.y, box.x);
  });
  return windows;
}

bool is_in_core(const Candidate& candidate, Point step, const Shape& zoom, const Window& window) {
  const auto within = [](float cells, std::int64_t cell, std::int64_t first, std::int64_t length) {
    const float place = cells * static_cast<float>(cell) - static_cast<float>(first);
    // An object that the image's edge cuts may be centered just beyond it.
    return place >= -2 && place <= static_cast<float>(length + 2);
  };
  const auto& [box, core] = window;
  const Point center = candidate.center;
  return (box.depth == 1 || within(center.z / step.z, zoom.depth, core.z - box.z, core.depth)) &&
         within(center.y / step.y, zoom.height, core.y - box.y, core.height) &&
         within(center.x / step.x, zoom.width, core.x - box.x, core.width);
}

std::vector<Patch> outlines_of(const SignalReader& reader, const Search& search, const Box& box,
                               bool flood, const Execution& execution) {
  const std::vector<Member>& members = search.choice.members;
  std::vector<Patch> outlines(members.size());
  // By place, so that the blocks of a file are still in its cache for the next one.
  std::vector<std::size_t> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    const Point center = search.candidates[members[i].candidate].center;
    return std::pair(center.z, center.y);
  });
  for_ranges(std::ssize(members), 4000, execution, [&](std::int64_t first, std::int64_t last) {
    for (const std::size_t i : std::span(order).subspan(first, last - first)) {
      const Patch patch =
          final_outline(search.space, search.candidates[members[i].candidate], search.zoom, flood);
      outlines[i] = reader.pixels_that_count(
          reader.in_image(patch, box, search.space.shape().height * search.zoom.height));
    }
  });
  return outlines;
}

// Looks for the survey's population alone, which is far quicker than looking for anything.
void search_windows(const SignalReader& reader, const Survey& survey, bool flood,
                    const TakeOutlines& take, const Execution& execution) {
  // Beyond the cores, threads would only take memory.
  const std::int64_t most_workers = std::max(worker_count(0, INT_MAX), 3);
  const Search& found = *survey.search;
  Population population = found.choice.population;
  // Large objects are looked for at a lower resolution, in which they still are large.
  const float minor_radius = population.minor_radius() * width_of(reader, found.zoom);
  float width = 1;
  while (minor_radius >= parameters.window_radius * parameters.working_radius * width * width)
    width *= 2;
  const Shape zoom = zoom_for(reader, width);
  width = width_of(reader, zoom);
  population.size += 2 * rough_log(width_of(reader, found.zoom) / width);
  const float major_radius = population.radius() * population.radius() / population.minor_radius();
  const Wanted wanted{population.sign > 0, population.sign < 0, population.minor_radius() / 2,
                      2 * population.minor_radius()};
  const std::vector<Window> windows = lay_out_windows(
      reader, zoom, parameters.window_margin_radii * major_radius + parameters.window_margin);

  const auto search_window = [&](const Window& window, const Execution& share) {
    Grid<float> cells = std::move(reader.read(window.box, zoom, {&found.signal, 1}, share)[0]);
    leave_out_beyond(survey.view, survey.view_zoom, window.box, zoom, cells);
    Search search{found.signal, zoom,
                  ScaleSpace(cells, step_of(reader, zoom), reader.rounding() / width,
                             found.space.range(), share)};
    cells = {};
    search.candidates = propose_candidates(search.space, wanted, share);
    search.choice.members = Selection(search.candidates, search.space).members_of(population);
    std::erase_if(search.choice.members, [&](const Member& member) {
      return !is_in_core(search.candidates[member.candidate], search.space.step(), zoom, window);
    });
    return outlines_of(reader, search, window.box, flood, share);
  };
  const std::int64_t count = std::ssize(windows);
  const int workers = worker_count(execution.threads, std::min(count, most_workers));
  const Shape image = reader.in_image(frame_box(reader.shape(), 0)).shape();
  for (std::int64_t first = 0; first < count; first += 4 * workers) {
    std::vector<std::vector<Patch>> outlines(std::min<std::int64_t>(4 * workers, count - first));
    run_tasks(std::ssize(outlines), workers, [&](std::int64_t i, int worker) {
      if (worker == 0)
        report_pass(execution, static_cast<double>(first + i), static_cast<double>(count));
      outlines[i] = search_window(windows[first + i], {count == 1 ? execution.threads : 1});
    });
    for (std::int64_t i = 0; i < std::ssize(outlines); ++i) {
      const std::int64_t next = first + i + 1;
      const Box box = next < count ? reader.in_image(windows[next].box) : Box{0, image.depth};
      take(outlines[i], box.z * image.height + (image.depth > 1 ? 0 : box.y));
    }
  }
}

}  // namespace

Finding find_objects(const SourcePtr& frame, const PerAxis& spacing, const Hints& hints, bool flood,
                     const TakeOutlines& take, const Execution& execution) {
  const Shape shape = frame->layout().shape;
  const SignalReader reader(frame, spacing, execution);
  const Survey survey = survey_objects(reader, hints, execution);
  end_pass(execution);
  if (!survey.search) {
    take({}, shape.depth * shape.height);
    return {hints.bright.value_or(true) ? "bright" : "dark", survey.confidence};
  }
  const Search& search = *survey.search;
  if (survey.is_complete) {
    take(outlines_of(reader, search, frame_box(reader.shape(), 0), flood, execution),
         shape.depth * shape.height);
  } else {
    search_windows(reader, survey, flood, take, execution);
  }
  if (search.signal.kind == Signal::Kind::hue) return {"color", survey.confidence};
  return {search.choice.population.sign > 0 ? "bright" : "dark", survey.confidence};
}

}  // namespace isopleth::detection
