#include "regions/borders.hpp"

#include <cmath>
#include <map>

#include "grid/components.hpp"
#include "grid/separable.hpp"
#include "image/tile_values.hpp"
#include "regions/parameters.hpp"

namespace isopleth::merging {
namespace {

constexpr float least_side_variance = 1e-5F;

// The place of a pixel's center between those of two cells, which are the working image's pixels.
struct BetweenCells {
  BetweenCells(std::int64_t pixel, std::int64_t pixels, std::int64_t cells) {
    const double place =
        std::max(0.0, (static_cast<double>(pixel) + 0.5) * static_cast<double>(cells) /
                              static_cast<double>(pixels) -
                          0.5);
    first = static_cast<std::int64_t>(place);
    second = std::min(first + 1, cells - 1);
    share = static_cast<float>(place - static_cast<double>(first));
  }

  std::int64_t first;
  std::int64_t second;
  float share;
};

// The first pixel whose center is in this cell or a later one.
std::int64_t first_pixel_of(std::int64_t cell, std::int64_t cells, std::int64_t pixels) {
  return (2 * cell * pixels + cells - 1) / (2 * cells);
}

// The labels around a cell, each with its mean color there.
class BorderSides {
 public:
  BorderSides(const Planes& planes, const Grid<std::uint32_t>& labels)
      : planes_(planes.channels), labels_(labels) {}

  void measure(std::int64_t y, std::int64_t x) {
    const std::size_t channels = planes_.size();
    sides_.clear();
    means_.clear();
    const Box window =
        Box{.y = y, .x = x, .height = 1, .width = 1}.grown(parameters.side_reach, labels_.shape());
    float squares = 0;
    for (std::int64_t row = window.y; row < window.y + window.height; ++row) {
      for (std::int64_t i = row * labels_.width() + window.x, end = i + window.width; i < end;
           ++i) {
        if (labels_[i] == 0) continue;
        const std::size_t side = side_of(labels_[i]);
        ++sides_[side].cells;
        for (std::size_t c = 0; c < channels; ++c) {
          means_[side * channels + c] += planes_[c][i];
          squares += planes_[c][i] * planes_[c][i];
        }
      }
    }
    for (std::size_t i = 0; i < means_.size(); ++i) {
      const float sum = means_[i];
      means_[i] = sum / sides_[i / channels].cells;
      squares -= sum * means_[i];
    }
    // The floor is above what the subtraction loses, so that plain areas keep their labels.
    loyalty_ =
        parameters.side_loyalty *
        (std::max(0.0F, squares) / static_cast<float>(window.pixels()) + least_side_variance);
  }

  std::uint32_t choose(std::span<float* const> colors, std::size_t pixel, const BetweenCells& y,
                       const BetweenCells& x) const {
    std::uint32_t best = 0;
    float least = HUGE_VALF;
    const float* mean = means_.data();
    for (const Side& side : sides_) {
      const auto along = [&](std::int64_t row) {
        const std::uint32_t* cells = labels_.row(row);
        return (cells[x.first] == side.label ? 1 - x.share : 0) +
               (cells[x.second] == side.label ? x.share : 0);
      };
      float cost = -loyalty_ * (along(y.first) * (1 - y.share) + along(y.second) * y.share);
      for (const float* plane : colors) {
        const float gap = plane[pixel] - *mean++;
        cost += gap * gap;
      }
      if (cost < least) std::tie(least, best) = std::pair(cost, side.label);
    }
    return best;
  }

 private:
  struct Side {
    std::uint32_t label;
    float cells = 0;
  };

  std::size_t side_of(std::uint32_t label) {
    for (std::size_t side = 0; side < sides_.size(); ++side) {
      if (sides_[side].label == label) return side;
    }
    sides_.push_back({label});
    means_.resize(means_.size() + planes_.size());
    return sides_.size() - 1;
  }

  const std::vector<Grid<float>>& planes_;
  const Grid<std::uint32_t>& labels_;
  std::vector<Side> sides_;
  std::vector<float> means_;
  float loyalty_ = 0;
};

// The cells of row `y` that have a neighbor with another label.
std::vector<std::int64_t> border_cells(const Grid<std::uint32_t>& labels, std::int64_t y) {
  const std::uint32_t* above = labels.row(std::max<std::int64_t>(y - 1, 0));
  const std::uint32_t* own = labels.row(y);
  const std::uint32_t* below = labels.row(std::min(y + 1, labels.height() - 1));
  const std::int64_t last = labels.width() - 1;
  std::vector<std::int64_t> cells;
  for (std::int64_t x = 0; x <= last; ++x) {
    const std::int64_t next = std::min(x + 1, last);
    const bool mixed_column = above[x] != own[x] || below[x] != own[x];
    if (!mixed_column && own[x] == own[next]) continue;
    const std::int64_t unlisted = cells.empty() ? 0 : cells.back() + 1;
    for (std::int64_t near = std::max(unlisted, mixed_column ? x - 1 : x); near <= next; ++near)
      cells.push_back(near);
  }
  return cells;
}

using PiecePair = std::pair<std::uint32_t, std::uint32_t>;

// The pairs of touching pieces of which at most one stays, the longest contact first.
std::vector<std::pair<PiecePair, std::int64_t>> loose_contacts(const Runs& pieces,
                                                               const std::vector<bool>& stays) {
  std::map<PiecePair, std::int64_t> lengths;
  const auto touch = [&](const Run& a, const Run& b, std::int64_t length) {
    if (length > 0 && a.label != b.label && !(stays[a.label] && stays[b.label]))
      lengths[std::minmax(a.label, b.label)] += length;
  };
  for (std::int64_t y = 0; y < pieces.rows(); ++y) {
    const std::span<const Run> row = pieces.row(y);
    for (std::size_t i = 1; i < row.size(); ++i)
      touch(row[i - 1], row[i], row[i - 1].end == row[i].begin ? 1 : 0);
    if (y == 0) continue;
    const std::span<const Run> above = pieces.row(y - 1);
    for (auto a = above.begin(), b = row.begin(); a != above.end() && b != row.end();) {
      touch(*a, *b, std::min(a->end, b->end) - std::max(a->begin, b->begin));
      ++(a->end < b->end ? a : b);
    }
  }
  std::vector<std::pair<PiecePair, std::int64_t>> contacts(lengths.begin(), lengths.end());
  std::ranges::stable_sort(contacts, std::greater{}, [](const auto& each) { return each.second; });
  return contacts;
}

}  // namespace

Grid<std::uint32_t> full_labels(const WorkingImage& image, const Grid<std::uint32_t>& labels,
                                const std::vector<bool>& fixed, const Execution& execution) {
  const Shape& full = image.original.source().layout().shape;
  const Shape& cells = labels.shape();
  std::vector<BetweenCells> columns;
  columns.reserve(full.width);
  for (std::int64_t x = 0; x < full.width; ++x) columns.emplace_back(x, full.width, cells.width);
  Grid<std::uint32_t> result = resample_nearest(labels, full);

  const auto refine_rows = [&](std::int64_t first, std::int64_t last) {
    Scratch scratch;
    BorderSides sides(image.planes, labels);
    std::vector<float*> colors(image.planes.channels.size());
    for (std::int64_t row = first; row < last; ++row) {
      const std::int64_t top = first_pixel_of(row, cells.height, full.height);
      const std::int64_t height = first_pixel_of(row + 1, cells.height, full.height) - top;
      if (height == 0) continue;
      scratch.reset();
      const Tile tile =
          image.original.source().read({.y = top, .height = height, .width = full.width}, scratch);
      const std::size_t plane_size = full.width / cells.width + 1;
      auto* planes = scratch.take<float>(plane_size * colors.size());
      for (std::size_t c = 0; c < colors.size(); ++c) colors[c] = planes + c * plane_size;
      for (const std::int64_t cell : border_cells(labels, row)) {
        const std::int64_t left = first_pixel_of(cell, cells.width, full.width);
        const std::int64_t width = first_pixel_of(cell + 1, cells.width, full.width) - left;
        if (width == 0 || fixed[labels.row(row)[cell]]) continue;
        sides.measure(row, cell);
        for (std::int64_t y = 0; y < height; ++y) {
          const BetweenCells between_rows(top + y, full.height, cells.height);
          image.original.convert(tile, y * full.width + left, width, planes, plane_size);
          for (std::int64_t x = 0; x < width; ++x)
            result.row(top + y)[left + x] =
                sides.choose(colors, x, between_rows, columns[left + x]);
        }
      }
      clear_left_out(tile.valid, tile.box.pixels(), result.row(top), sizeof(std::uint32_t));
    }
  };
  // A cell on a border is about as much work as this many plain pixels.
  constexpr std::int64_t work_per_pixel = 8;
  for_ranges(cells.height, work_per_pixel * full.pixels() / cells.height, execution, refine_rows);
  return result;
}

void make_regions_whole(Runs& runs, std::int64_t least_kept, const Execution& execution) {
  const Runs before = runs;
  connect_runs(runs, Connectivity::sides, execution);
  std::vector<std::int64_t> sizes(runs.count + 1);
  for (const Run& run : runs.all) sizes[run.label] += run.end - run.begin;
  std::vector<std::uint32_t> largest(before.count + 1);
  for (std::size_t i = 0; i < runs.all.size(); ++i) {
    std::uint32_t& best = largest[before.all[i].label];
    if (sizes[runs.all[i].label] > sizes[best]) best = runs.all[i].label;
  }
  std::vector<bool> stays(sizes.size());
  for (std::size_t piece = 0; piece < sizes.size(); ++piece)
    stays[piece] = sizes[piece] >= least_kept;
  for (const std::uint32_t piece : largest) stays[piece] = true;

  DisjointSets regions(sizes.size());
  for (const auto& [pair, length] : loose_contacts(runs, stays)) {
    const bool first_stays = stays[regions.root(pair.first)];
    const bool second_stays = stays[regions.root(pair.second)];
    if (first_stays && second_stays) continue;
    stays[regions.join(pair.first, pair.second)] = first_stays || second_stays;
  }
  const DisjointSets::Numbering numbers = std::move(regions).number();
  for (Run& run : runs.all) run.label = numbers.of_member[run.label];
  runs.count = numbers.sets - 1;
}

}  // namespace isopleth::merging
