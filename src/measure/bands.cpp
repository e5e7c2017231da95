#include "measure/bands.hpp"

#include <cmath>
#include <numeric>

#include "image/driver.hpp"

namespace isopleth {
namespace {

// A multiple of what the files are stored in, unless that would take too much memory.
std::int64_t layers_per_band(const Sweep& sweep, const Execution& execution) {
  constexpr std::int64_t cached_pixels = 1 << 20;
  constexpr std::int64_t most_bytes = 64 << 20;
  const Shape& shape = sweep.source.layout().shape;
  const auto layer = static_cast<std::int64_t>(layer_box(shape, 0, 0, 1).pixels());
  if (execution.tile_pixels > 0) return divide_up(execution.tile_pixels, layer);
  std::int64_t grain = 1;
  std::int64_t pixel_bytes = 2;
  for (const Layout* layout :
       {&sweep.source.layout(), sweep.image != nullptr ? &sweep.image->layout() : nullptr}) {
    if (layout == nullptr) continue;
    grain = std::max(grain, shape.depth > 1 ? layout->grain.depth : layout->grain.height);
    pixel_bytes = std::max<std::int64_t>(pixel_bytes, size_of(layout->type) * layout->channels);
  }
  std::int64_t layers = divide_up(cached_pixels, layer * grain) * grain;
  while (layers > 1 && layers * layer * pixel_bytes > most_bytes) layers = divide_up(layers, 2);
  return layers;
}

/// Gives each pixel near an object, and in none, to the nearest; in a tie, to the first listed.
class RingFinder {
 public:
  RingFinder(const Shape& shape, PerAxis spacing, int ring) {
    const double finest = std::ranges::min(std::span(spacing).subspan(shape.depth > 1 ? 0 : 1));
    for (double& size : spacing) size /= finest;
    column_step_ = spacing[2];
    // The margin keeps a pixel at just that distance from being rounded beyond it.
    const double limit = ring * ring * (1 + 1e-9);
    const int slices = shape.depth > 1 ? ring : 0;
    for (int dz = -slices; dz <= slices; ++dz) {
      for (int dy = -ring; dy <= ring; ++dy) {
        const double square = dz * spacing[0] * dz * spacing[0] + dy * spacing[1] * dy * spacing[1];
        if (square > limit) continue;
        rows_.push_back({dz, dy, square, static_cast<int>(std::sqrt(limit - square) / spacing[2])});
        reach_ = std::max(reach_, shape.depth > 1 ? dz : dy);
      }
    }
  }

  /// In layers.
  int reach() const { return reach_; }

  /// The rings within the rows from `first` up to `end`; the other rows are empty.
  Runs find(const Runs& runs, std::int64_t first, std::int64_t end,
            const Execution& execution) const {
    std::vector<std::vector<Run>> rows(runs.rows());
    for_ranges(end - first, runs.shape.width, execution, [&](std::int64_t from, std::int64_t to) {
      std::vector<double> squares(runs.shape.width);
      std::vector<std::uint32_t> owners(runs.shape.width);
      for (std::int64_t row = first + from; row < first + to; ++row) {
        claim_pixels(runs, row, squares, owners);
        for (std::int32_t x = 0; x < runs.shape.width; ++x) {
          if (owners[x] == 0) continue;
          if (x == 0 || owners[x - 1] != owners[x]) rows[row].push_back({x, x, owners[x]});
          ++rows[row].back().end;
        }
      }
    });
    Runs rings{.shape = runs.shape, .row_starts = {0}};
    for (const std::vector<Run>& row : rows) {
      rings.all.insert(rings.all.end(), row.begin(), row.end());
      rings.row_starts.push_back(rings.all.size());
    }
    return rings;
  }

 private:
  struct NearRow {
    int dz;
    int dy;
    double square;
    int columns;
  };

  void claim_pixels(const Runs& runs, std::int64_t row, std::span<double> squares,
                    std::span<std::uint32_t> owners) const {
    const Shape& shape = runs.shape;
    std::ranges::fill(squares, HUGE_VAL);
    std::ranges::fill(owners, 0);
    for (const NearRow& near : rows_) {
      const std::int64_t z = row / shape.height + near.dz;
      const std::int64_t y = row % shape.height + near.dy;
      if (z < 0 || z >= shape.depth || y < 0 || y >= shape.height) continue;
      for (const Run& run : runs.row(z * shape.height + y)) {
        const std::int64_t end = std::min<std::int64_t>(run.end + near.columns, shape.width);
        for (std::int32_t x = std::max(run.begin - near.columns, 0); x < end; ++x) {
          const double gap = std::max({run.begin - x, x + 1 - run.end, 0}) * column_step_;
          const double square = near.square + gap * gap;
          if (square > squares[x] || (square == squares[x] && run.label > owners[x])) continue;
          squares[x] = square;
          owners[x] = run.label;
        }
      }
    }
    for (const Run& run : runs.row(row)) std::fill_n(&owners[run.begin], run.end - run.begin, 0);
  }

  std::vector<NearRow> rows_;
  double column_step_ = 1;
  int reach_ = 0;
};

class BandReader {
 public:
  BandReader(const Sweep& sweep, const Execution& execution)
      : sweep_(sweep),
        shape_(sweep.source.layout().shape),
        execution_{.threads = execution.threads, .tile_pixels = execution.tile_pixels},
        layers_(layers_per_band(sweep, execution)),
        rings_(shape_, sweep.spacing, sweep.ring),
        piece_of_(sweep.end_object - sweep.first_object, no_piece) {}

  /// Visits the bands that reach into the layers from `first` up to `end`, or into their rings.
  template <class Visit>
  void scan(std::int64_t frame, std::int64_t first, std::int64_t end, Visit visit) {
    const std::int64_t all = layer_count(shape_);
    const std::int64_t margin = std::max(context(), rings_.reach());
    first = std::max<std::int64_t>(first - rings_.reach(), 0) / layers_ * layers_;
    end = std::min(end + rings_.reach(), all);
    held_ = {.row_starts = {0}};
    held_first_ = held_end_ = std::max<std::int64_t>(first - margin, 0);
    for (; first < end; first += layers_) {
      const std::int64_t last = std::min(first + layers_, all);
      const Runs runs =
          read_runs(frame, std::max<std::int64_t>(first - margin, 0), std::min(last + margin, all));
      BandOfRuns band{last == all ? all : last - rings_.reach(), cut_pieces(runs, first, last)};
      scratch_.reset();
      if (sweep_.image != nullptr && !band.pieces.empty()) {
        const std::int64_t top = sweep_.for_texture && first > 0 ? first - 1 : first;
        band.pixels = sweep_.image->read(layer_box(shape_, frame, top, last), scratch_);
      }
      visit(band, last);
    }
  }

 private:
  static constexpr std::uint32_t no_piece = UINT32_MAX;

  // How many layers a boundary depends on.
  int context() const { return shape_.depth > 1 ? 1 : 2; }
  std::int64_t row_of(std::int64_t layer) const {
    return (layer - held_first_) * (shape_.depth > 1 ? shape_.height : 1);
  }

  // Reads ahead by whole bands, so that a margin decodes no tile of a file twice.
  Runs read_runs(std::int64_t frame, std::int64_t first, std::int64_t end) {
    Runs kept;
    append_rows(held_, row_of(first), row_of(held_end_), kept);
    held_ = std::move(kept);
    held_first_ = first;
    while (held_end_ < end) {
      const std::int64_t next = std::min((held_end_ / layers_ + 1) * layers_, layer_count(shape_));
      const Runs more = sweep_.source.read(layer_box(shape_, frame, held_end_, next), execution_);
      append_rows(more, 0, more.rows(), held_);
      held_end_ = next;
    }
    Runs runs{layer_box(shape_, frame, first, end).shape()};
    append_rows(held_, 0, row_of(end), runs);
    runs.count = sweep_.source.objects().size();
    return runs;
  }

  // Calls `visit(piece's number, run, z, y)` for the runs of the sweep's objects in these layers.
  template <class Visit>
  void for_own_runs(const Runs& runs, std::int64_t first, std::int64_t end, Visit visit) {
    const Box box = layer_box(shape_, 0, held_first_, end);
    for (std::int64_t row = row_of(first); row < std::min(row_of(end), runs.rows()); ++row) {
      const auto z = static_cast<std::int32_t>(box.z + row / box.height);
      const auto y = static_cast<std::int32_t>(box.y + row % box.height);
      for (const Run& run : runs.row(row)) {
        const std::uint32_t place = run.label - 1 - sweep_.first_object;
        if (place < piece_of_.size()) visit(piece_of_[place], run, z, y);
      }
    }
  }

  // A counting sort of the runs by object: for each the earlier ones, its own, and its ring's.
  std::vector<Piece> cut_pieces(const Runs& runs, std::int64_t first, std::int64_t end) {
    const Runs rings =
        sweep_.ring > 0 ? rings_.find(runs, row_of(first), row_of(end), execution_) : Runs();
    const std::vector<double> boundaries = sweep_.for_texture ? std::vector<double>(runs.all.size())
                                           : shape_.depth > 1
                                               ? run_surfaces(runs, sweep_.spacing)
                                               : run_perimeters(runs, sweep_.spacing, execution_);
    const std::int64_t top = std::max(first - context(), held_first_);
    std::vector<Piece> pieces;
    struct Counts {
      std::size_t runs = 0;
      std::size_t ring = 0;
    };
    std::vector<Counts> counts;
    const auto counts_of = [&](std::uint32_t& piece, const Run& run) -> Counts& {
      if (piece != no_piece) return counts[piece];
      piece = pieces.size();
      pieces.push_back({run.label - 1});
      return counts.emplace_back();
    };
    for_own_runs(runs, first, end,
                 [&](auto& piece, const Run& run, int, int) { ++counts_of(piece, run).runs; });
    for_own_runs(rings, first, end,
                 [&](auto& piece, const Run& run, int, int) { ++counts_of(piece, run).ring; });
    for_own_runs(runs, top, first, [&](std::uint32_t piece, const Run&, int, int) {
      if (piece != no_piece) ++pieces[piece].earlier;
    });

    placed_.resize(std::max(placed_.size(), runs.all.size() + rings.all.size()));
    std::vector<PlacedRun*> ends(pieces.size());
    PlacedRun* next = placed_.data();
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      ends[i] = next;
      pieces[i].runs = {next, pieces[i].earlier + counts[i].runs};
      pieces[i].ring = {next + pieces[i].runs.size(), counts[i].ring};
      next += pieces[i].runs.size() + counts[i].ring;
    }
    for_own_runs(runs, top, end, [&](std::uint32_t piece, const Run& run, int z, int y) {
      if (piece != no_piece)
        *ends[piece]++ = {z, y, run.begin, run.end, boundaries[&run - runs.all.data()]};
    });
    for_own_runs(rings, first, end, [&](std::uint32_t piece, const Run& run, int z, int y) {
      *ends[piece]++ = {z, y, run.begin, run.end, 0};
    });
    for (const Piece& piece : pieces) piece_of_[piece.object - sweep_.first_object] = no_piece;
    return pieces;
  }

  const Sweep& sweep_;
  Shape shape_;
  Execution execution_;
  std::int64_t layers_;
  RingFinder rings_;

  Runs held_;
  std::int64_t held_first_ = 0;
  std::int64_t held_end_ = 0;
  std::vector<std::uint32_t> piece_of_;
  std::vector<PlacedRun> placed_;
  Scratch scratch_;
};

}  // namespace

void sweep_bands(const Sweep& sweep, const Execution& execution,
                 const std::function<void(BandOfRuns&)>& visit) {
  const std::vector<ObjectSource::Object>& objects = sweep.source.objects();
  const Shape& shape = sweep.source.layout().shape;
  const std::int64_t layers = layer_count(shape);
  BandReader reader(sweep, execution);
  for (std::uint32_t i = sweep.first_object; i < sweep.end_object;) {
    ObjectSource::Object all = objects[i];
    for (; i < sweep.end_object && objects[i].frame == all.frame; ++i) {
      all.first = std::min(all.first, objects[i].first);
      all.end = std::max(all.end, objects[i].end);
    }
    reader.scan(all.frame, all.first, all.end, [&](BandOfRuns& band, std::int64_t end) {
      visit(band);
      report_pass(execution, all.frame * layers + end, shape.frames * layers + 1);
    });
  }
  end_pass(execution);
}

}  // namespace isopleth
