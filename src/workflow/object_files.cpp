#include "workflow/object_files.hpp"

#include <cstring>
#include <deque>

#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/view_source.hpp"
#include "io/formats.hpp"
#include "io/parts.hpp"
#include "objects/objects.hpp"
#include "workflow/fit_files.hpp"
#include "workflow/object_tables.hpp"
#include "workflow/streamed_outputs.hpp"

namespace isopleth {
namespace {

// The memory limit for objects is twice that for classes.
double size_against_limit(const InputParts& parts) {
  return parts.size_with(labels_and_picture_size) / 2;
}

void append_bytes(StagedFile& file, const void* bytes, std::size_t size) {
  file.append({static_cast<const char*>(bytes), size});
}

void read_bytes(const StagedFile& file, std::uint64_t offset, std::size_t size, void* to) {
  if (size > 0) std::memcpy(to, file.part(offset, size).data(), size);
}

// Labels that wait in a temporary file as runs, since their type is known only with their count.
class SpooledObjects : public ObjectSource {
 public:
  SpooledObjects(const Shape& shape, const std::filesystem::path& beside)
      : file_(beside, Marked::yes, StagedFile::Kind::scratch), row_starts_{file_.size()} {
    layout_.shape = shape;
  }

  // As `TakeLabels` gets them.
  void add(std::int64_t frame, Runs rows) {
    const Shape& shape = layout_.shape;
    const std::int64_t first = (std::ssize(row_starts_) - 1) % (shape.depth * shape.height);
    if (first == 0) before_ = reaches_.size();
    reaches_.resize(before_ + rows.count, {static_cast<std::int32_t>(frame), INT32_MAX, 0});
    for (Run& run : rows.all) run.label += before_;
    for (std::int64_t row = 0; row < rows.rows(); ++row) {
      const auto layer =
          static_cast<std::int32_t>((first + row) / (shape.depth > 1 ? shape.height : 1));
      for (const Run& run : rows.row(row)) {
        Reach& reach = reaches_[run.label - 1];
        reach = {reach.frame, std::min(reach.first, layer), layer + 1};
      }
      row_starts_.push_back(row_starts_.back() + rows.row(row).size_bytes());
    }
    append_bytes(file_, rows.all.data(), std::span(rows.all).size_bytes());
  }

  // After the last row. The list is much larger than `reaches_`, so it is made only now.
  void list_objects() {
    objects_.reserve(reaches_.size());
    for (const auto& [frame, first, end] : std::exchange(reaches_, {}))
      objects_.push_back({static_cast<Label>(objects_.size() + 1), frame, first, end});
  }

  // Any whole rows that follow each other.
  Runs read(const Box& box, const Execution& /*execution*/) const override {
    const Shape& shape = layout_.shape;
    const std::int64_t first = (box.frame * shape.depth + box.z) * shape.height + box.y;
    std::vector<std::uint32_t> sizes(box.depth * box.height);
    for (std::size_t i = 0; i < sizes.size(); ++i)
      sizes[i] = (row_starts_[first + i + 1] - row_starts_[first + i]) / sizeof(Run);
    Runs runs = make_runs(box.shape(), std::move(sizes));
    read_bytes(file_, row_starts_[first], std::span(runs.all).size_bytes(), runs.all.data());
    return runs;
  }

 private:
  struct Reach {
    std::int32_t frame;
    std::int32_t first;
    std::int32_t end;
  };

  StagedFile file_;
  // In the file, for the rows of all frames.
  std::deque<std::uint64_t> row_starts_;
  std::deque<Reach> reaches_;
  // The objects of earlier frames.
  std::uint32_t before_ = 0;
};

// Calls `visit(box)` for bands of so many whole rows, in the order of the file.
template <class Visit>
void for_row_bands(const Shape& shape, std::int64_t rows, const Execution& execution, Visit visit) {
  const std::int64_t planes = shape.frames * shape.depth;
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    for (std::int64_t y = 0; y < shape.height; y += rows) {
      report_pass(execution, plane * shape.height + y, planes * shape.height);
      visit(Box{plane / shape.depth, plane % shape.depth, y, 0, 1, std::min(rows, shape.height - y),
                shape.width});
    }
  }
  end_pass(execution);
}

// A frame's decoded pixels in a temporary file. From strips, each window would cost whole rows.
class DecodedFrame : public TileSource {
 public:
  DecodedFrame(const TileSource& frame, const std::filesystem::path& beside,
               const Execution& execution)
      : TileSource({frame.layout().shape, frame.layout().type, frame.layout().channels}),
        file_(beside, Marked::yes, StagedFile::Kind::scratch),
        pixel_size_(size_of(layout().type) * layout().channels) {
    constexpr std::int64_t band_size = 8 << 20;
    const std::int64_t width = layout().shape.width;
    Scratch scratch;
    for_row_bands(layout().shape, divide_up(band_size, width * pixel_size_), execution,
                  [&](const Box& box) {
                    scratch.reset();
                    const Tile tile = frame.read(box, scratch);
                    const std::uint64_t values = file_.size();
                    append_bytes(file_, tile.data, box.pixels() * pixel_size_);
                    const std::uint64_t valid = file_.size();
                    if (tile.valid != nullptr) append_bytes(file_, tile.valid, box.pixels());
                    for (std::int64_t y = 0; y < box.height; ++y) {
                      rows_.push_back({values + y * width * pixel_size_,
                                       tile.valid != nullptr ? valid + y * width : all_valid});
                    }
                  });
  }

  Tile read(const Box& box, Scratch& scratch) const override {
    auto* values = scratch.take<std::byte>(box.pixels() * pixel_size_);
    auto* valid = scratch.take<std::uint8_t>(box.pixels());
    std::fill_n(valid, box.pixels(), 1);
    Tile tile{box, layout().type, layout().channels, values};
    for (std::int64_t i = 0; i < box.depth * box.height; ++i) {
      const Row& row =
          rows_[(box.z + i / box.height) * layout().shape.height + box.y + i % box.height];
      read_bytes(file_, row.values + box.x * pixel_size_, box.width * pixel_size_,
                 values + i * box.width * pixel_size_);
      if (row.valid == all_valid) continue;
      read_bytes(file_, row.valid + box.x, box.width, valid + i * box.width);
      tile.valid = valid;
    }
    return tile;
  }

 private:
  static constexpr std::uint64_t all_valid = 0;
  // Places in the file.
  struct Row {
    std::uint64_t values;
    std::uint64_t valid;
  };

  StagedFile file_;
  std::int64_t pixel_size_;
  std::deque<Row> rows_;
};

bool has_more_strips_than_cache(const InputParts& parts) {
  const auto frame = static_cast<double>(frame_box(parts.shape, 0).pixels());
  return frame * parts.pixel_size > memory_budget().cache &&
         std::ranges::any_of(parts.bands, [](const auto& band) { return !band->stored().tiled; });
}

// The part of a band's runs that lies in a box, which counts from the band's start.
Runs runs_within(const Runs& band, const Box& box) {
  Runs part{.shape = box.shape(), .row_starts = {0}};
  const auto left = static_cast<std::int32_t>(box.x);
  const auto width = static_cast<std::int32_t>(box.width);
  for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
    const std::span<const Run> row = band.row(y);
    for (auto run = std::ranges::upper_bound(row, left, {}, &Run::end);
         run != row.end() && run->begin < left + width; ++run)
      part.all.push_back(
          {std::max(run->begin - left, 0), std::min(run->end - left, width), run->label});
    part.row_starts.push_back(part.all.size());
  }
  return part;
}

// In the tiles that suit the image, since the picture reads it too.
void store_labels(const SpooledObjects& objects, PixelType type, const Layout& image,
                  TileSink& sink, const Execution& execution) {
  constexpr std::int64_t least_rows = 512;
  const std::int64_t rows = divide_up(least_rows, image.grain.height) * image.grain.height;
  for_row_bands(image.shape, rows, execution, [&](const Box& band) {
    const Runs runs = objects.read(band, execution);
    const Region region{{band.frame, band.z, band.y, 0}, band.shape()};
    region.pass(image, {execution.threads}).run([&](const Box& part, Scratch& scratch, int) {
      const Box box = region.in_image(part);
      void* labels = sink.memory(box, scratch);
      paint_runs(runs_within(runs, part), type, labels, {1});
      sink.store(box, labels);
    });
  });
}

ObjectsOptions options_for_image(ObjectsOptions options, const Image& image) {
  options.spacing = image.geometry.spacing;
  options.measurements.geometry = image.geometry;
  options.measurements.channel_names = image.channel_names;
  return options;
}

std::optional<Strokes> strokes_of(Task& task, const OpenedFile& image, const Input* strokes) {
  if (strokes == nullptr) return std::nullopt;
  return open_painted(task.job, image, *strokes, {task.execution.threads}, task.notices).strokes;
}

// Stained nuclei are outlined by their verdict, so that a reader can check the threshold.
void add_verdict_colors(const ObjectTable& rows, std::vector<Color>& colors) {
  constexpr Color positive{255, 0, 0};
  constexpr Color negative{0, 80, 255};
  if (!rows.find("positive")) return;
  for (const double verdict : rows.column("positive"))
    colors.push_back(verdict > 0 ? positive : negative);
}

CountedFile count_in_memory(Task& task, const ObjectsOptions& given, const Input* strokes,
                            const TakeTable& take) {
  const ImageFile file = task.load();
  const Image& image = file.image;
  task.claim_labels(image.shape(), file.label_extension);
  task.claim("outlines", ".png");
  ObjectsOptions options = options_for_image(given, image);
  options.execution = task.execution;
  const OpenedFile opened{file, std::make_shared<ViewSource>(image.view())};
  CountedFile done{
      .unit = unit_of_lengths(image.geometry),
      .result = objects_in_memory(image.view(), strokes_of(task, opened, strokes), options)};
  const Image labels = std::exchange(done.result.labels, {});
  std::vector<Color> colors;
  add_verdict_colors(done.result.table, colors);
  take(done.unit, std::exchange(done.result.table, {}));
  done.labels = task.add_labels(labels, file);
  done.picture = task.add_picture("outlines",
                                  outline_picture(image, labels, colors, {task.execution.threads}));
  return done;
}

CountedFile count_streamed(Task& task, const ObjectsOptions& given, const InputParts& parts,
                           const Input* strokes, const TakeTable& take) {
  const Progress progress(task.execution, 7 * parts.shape.frames);
  const MemoryBudget budget = memory_budget();
  const Execution execution = budget.limit(progress.execution(), tile_memory);
  CountedFile done{task.claim_labels(parts.shape, parts.label_extension),
                   task.claim("outlines", ".png")};
  const OpenedFile file = task.loader.stream(task.input, parts, execution, done.labels);
  const Image& header = file.header.image;
  task.add_notices(file.header.notices);
  done.unit = unit_of_lengths(header.geometry);
  const ObjectsOptions options = options_for_image(given, header);

  ObjectsInput input{file.source, header.type() == PixelType::boolean};
  input.strokes = strokes_of(task, file, strokes);
  if (has_more_strips_than_cache(parts)) {
    input.for_windows = [&](const SourcePtr& frame) {
      return std::make_shared<DecodedFrame>(*frame, done.labels, execution);
    };
  }
  const bool smooth = options.segmentation.smooth || (options.model && options.model->smooth);
  SpooledObjects objects(parts.shape, done.labels);
  CountedObjects counted =
      count_objects(input, options, std::bind_front(&SpooledObjects::add, &objects),
                    budget.limit(execution, labeling_memory(smooth)));
  objects.list_objects();
  std::vector<Color> colors;
  const auto take_rows = [&](const ObjectTable& rows) {
    add_verdict_colors(rows, colors);
    take(done.unit, rows);
  };
  done.result =
      with_measurements(std::move(counted), objects, *file.source, options, take_rows, execution);

  const PixelType type = label_type(done.result.count);
  StreamedOutputs outputs(file, done.labels, type);
  outputs.add_picture(done.picture, StreamedOutputs::Picture::outlines);
  store_labels(objects, type, file.source->layout(), outputs, execution);
  outputs.stage_in(task.outputs, execution.threads, colors);
  progress.finish();
  return done;
}

}  // namespace

BatchShare share_threads_for_objects(const Job& job, int threads) {
  return job.share_threads(threads, tile_memory, size_against_limit);
}

CountedFile count_file(Task& task, const ObjectsOptions& options, const Input* strokes,
                       const TakeTable& take) {
  const std::optional<InputParts> parts = task.loader.open_parts(task.input);
  if (!parts) return count_in_memory(task, options, strokes, take);
  if (!is_streamed_extension(task.job.names().labels(task.index, parts->label_extension))) {
    require_memory(parts->size_with(labels_and_picture_size), parts->shape,
                   "labels in a .tif are made without loading the image");
    return count_in_memory(task, options, strokes, take);
  }
  if (size_against_limit(*parts) > memory_budget().whole_images)
    return count_streamed(task, options, *parts, strokes, take);
  return count_in_memory(task, options, strokes, take);
}

}  // namespace isopleth
