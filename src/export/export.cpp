#include "export/export.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "image/driver.hpp"
#include "io/codecs.hpp"
#include "io/limits.hpp"
#include "io/mark.hpp"
#include "io/spool.hpp"
#include "io/text.hpp"
#include "report/text.hpp"

namespace isopleth {
namespace {

constexpr ExportFormat export_formats[] = {{"geojson", write_geojson},
                                           {"gpkg", write_geopackage},
                                           {"zip", write_imagej_rois},
                                           {"seg.nrrd", write_slicer_segments, true},
                                           {"dcm", write_dicom_segmentation, true, true}};

// Calls `visit(first row, runs)` for bands of whole rows, from the top down.
template <class Visit>
void for_bands_of_plane(const LabelExport& labels, std::int64_t plane, Visit visit) {
  constexpr std::int64_t band_pixels = 1 << 22;
  const auto [frames, depth, height, width] = labels.shape();
  const std::int64_t grain = labels.source.layout().grain.height;
  const std::int64_t rows = divide_up(band_pixels, width * grain) * grain;
  const Execution quiet{labels.execution.threads, nullptr, labels.execution.tile_pixels};
  for (std::int64_t y = 0; y < height; y += rows) {
    report_pass(labels.execution, plane * height + y, frames * depth * height);
    const Box band{plane / depth, plane % depth, y, 0, 1, std::min(rows, height - y), width};
    visit(y, labels.source.read(band, quiet));
  }
}

// Sorts a plane's runs by object through a temporary file, so that only one band, and then only the
// objects at hand, are in memory.
class SortedSpans {
 public:
  // What one object has in one band.
  struct Piece {
    std::uint32_t object;
    std::uint32_t spans;
    std::uint64_t offset;
  };

  SortedSpans(const LabelExport& labels, const StagedFile& beside)
      : labels_(labels), spool_(beside.path(), 0), counts_(labels.source.objects().size()) {}

  // By object, and then from the top down.
  std::vector<Piece> sort_plane(std::int64_t plane) {
    std::vector<Piece> pieces;
    for_bands_of_plane(labels_, plane,
                       [&](std::int64_t y, const Runs& band) { add_band(y, band, pieces); });
    std::ranges::stable_sort(pieces, {}, &Piece::object);
    return pieces;
  }

  // From any thread.
  std::vector<RowSpan> read(std::span<const Piece> pieces) {
    std::vector<RowSpan> spans;
    for (const Piece& piece : pieces) {
      const std::string bytes = spool_.take({piece.offset, piece.spans * sizeof(RowSpan)});
      spans.resize(spans.size() + piece.spans);
      std::memcpy(&spans[spans.size() - piece.spans], bytes.data(), bytes.size());
    }
    return spans;
  }

 private:
  void add_band(std::int64_t top, const Runs& band, std::vector<Piece>& pieces) {
    const std::size_t first = pieces.size();
    for (const Run& run : band.all) {
      if (counts_[run.label - 1]++ == 0) pieces.push_back({run.label - 1});
    }
    const std::span added = std::span(pieces).subspan(first);
    // Each count becomes the place for its object's next span.
    for (std::uint32_t place = 0; Piece & piece : added) {
      piece.offset = place * sizeof(RowSpan);
      piece.spans = std::exchange(counts_[piece.object], place);
      place += piece.spans;
    }
    std::vector<RowSpan> spans(band.all.size());
    for (std::int64_t row = 0; row < band.rows(); ++row) {
      const auto y = static_cast<std::int32_t>(top + row);
      for (const Run& run : band.row(row))
        spans[counts_[run.label - 1]++] = {y, run.begin, run.end};
    }
    const Spool::Item item =
        spool_.write({reinterpret_cast<const char*>(spans.data()), spans.size() * sizeof(RowSpan)});
    for (Piece& piece : added) {
      piece.offset += item.offset;
      counts_[piece.object] = 0;
    }
  }

  const LabelExport& labels_;
  Spool spool_;
  // For each object; 0 between bands.
  std::vector<std::uint32_t> counts_;
};

using SpanPieces = std::span<const SortedSpans::Piece>;

// Takes the pieces of whole objects from the front, until they have so many spans.
SpanPieces take_objects(SpanPieces& rest, std::size_t spans) {
  std::size_t count = 0;
  for (std::size_t taken = 0; count < rest.size(); taken += rest[count++].spans) {
    if (taken >= spans && rest[count].object != rest[count - 1].object) break;
  }
  return std::exchange(rest, rest.subspan(count)).first(count);
}

void check_outlines_fit(SpanPieces pieces, double run_size) {
  double most = 0;
  while (!pieces.empty()) {
    double runs = 0;
    for (const SortedSpans::Piece& piece : take_objects(pieces, 1)) runs += piece.spans;
    most = std::max(most, runs);
  }
  try {
    check_fits_memory(most * run_size, "largest label's outlines");
  } catch (const Error& shortage) {
    throw Error(fmt::format("{}; remove specks, as --min-pixels does", shortage.what()));
  }
}

// Such as a name for label 1, with a mask of 0 and 255.
bool has_only_unused_names(const LabelExport& labels) {
  for (std::size_t i = 0; i < labels.source.objects().size(); ++i) {
    if (labels.names.contains(labels.label(i))) return false;
  }
  return !labels.names.empty();
}

void check_label_names(const LabelNames& names) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  for (const auto& [label, name] : names) {
    if (name.empty() || std::ranges::any_of(name, is_control) || as_valid_utf8(name) != name)
      throw OptionError(fmt::format("the name of label {} must be one line of UTF-8 text", label));
  }
}

}  // namespace

LabelNames parse_label_names(std::span<const std::string> texts) {
  LabelNames names;
  std::int64_t label = 0;
  for (std::string_view text : texts) {
    const std::size_t sign = text.find('=');
    const auto number = sign == text.npos
                            ? std::nullopt
                            : exact_number<std::int64_t>(trimmed(text.substr(0, sign)));
    label = number.value_or(std::min<std::int64_t>(label, INT64_MAX - 1) + 1);
    if (trimmed(text).empty()) continue;
    if (!names.emplace(label, trimmed(text.substr(number ? sign + 1 : 0))).second)
      throw OptionError(fmt::format("label {} has two names", label));
  }
  check_label_names(names);
  return names;
}

std::int64_t LabelExport::label(std::size_t object) const {
  const Label value = source.objects()[object].label;
  if (value < INT64_MIN || value > INT64_MAX) throw Error("a label does not fit in an int64");
  return static_cast<std::int64_t>(value);
}

std::string LabelExport::name(std::int64_t label) const {
  const auto named = names.find(label);
  return named != names.end() ? named->second : fmt::format("Label {}", label);
}

Color LabelExport::color(std::int64_t label) {
  // A palette's black would hide the outline.
  constexpr Color gray{128, 128, 128};
  return label == 0 ? gray : label_color(label);
}

Runs LabelExport::read_volume() const {
  Runs all{.shape = shape()};
  for (std::int64_t z = 0; z < shape().depth; ++z) {
    for_bands_of_plane(*this, z, [&](std::int64_t, const Runs& band) {
      if (all.all.size() + band.all.size() > UINT32_MAX) throw std::bad_alloc();
      append_rows(band, 0, band.rows(), all);
    });
  }
  return all;
}

const ExportFormat& export_format(const std::filesystem::path& path) {
  for (const ExportFormat& format : export_formats) {
    if (has_extension(path, fmt::format(".{}", format.extension))) return format;
  }
  throw OptionError(fmt::format(
      "{} names no format of export; use .geojson, .gpkg, .zip, .seg.nrrd or .dcm", path.string()));
}

StagedFile stage_export(const std::filesystem::path& path, const LabelExport& labels,
                        Marked marked) {
  const ExportFormat& format = export_format(path);
  check_label_names(labels.names);
  if (labels.shape().pixels() == 0) throw Error("the labels have no pixels");
  if (format.holds_voxels && labels.shape().frames > 1) {
    throw Error(fmt::format("the labels have {} time points, but a .{} holds one",
                            labels.shape().frames, format.extension));
  }
  if (labels.source.objects().empty()) {
    labels.notices.emplace_back("it holds no label");
  } else if (has_only_unused_names(labels)) {
    labels.notices.push_back(
        fmt::format("it has none of the labels that were named; its first is {}", labels.label(0)));
  }
  StagedFile file(path, marked);
  format.write(file, labels);
  seal_mark(file);
  file.finish();
  return file;
}

void for_each_outline(const LabelExport& labels, const StagedFile& beside, double run_size,
                      const std::function<void(std::span<Outline>)>& encode,
                      const std::function<void(std::span<const Outline>)>& emit) {
  constexpr std::size_t spans_per_task = 1 << 15;
  constexpr std::size_t spans_at_once = 16 * spans_per_task;
  const Shape& shape = labels.shape();
  SortedSpans sorted(labels, beside);
  for (std::int64_t plane = 0; plane < shape.frames * shape.depth; ++plane) {
    const std::vector<SortedSpans::Piece> pieces = sorted.sort_plane(plane);
    check_outlines_fit(pieces, run_size);
    for (SpanPieces rest = pieces; !rest.empty();) {
      check_canceled(labels.execution);
      std::vector<SpanPieces> tasks;
      for (SpanPieces batch = take_objects(rest, spans_at_once); !batch.empty();)
        tasks.push_back(take_objects(batch, spans_per_task));
      std::vector<std::vector<Outline>> done(tasks.size());
      const int workers = worker_count(labels.execution.threads, std::ssize(tasks));
      run_tasks(std::ssize(tasks), workers, [&](std::int64_t i, int) {
        while (!tasks[i].empty()) {
          const SpanPieces own = take_objects(tasks[i], 1);
          done[i].push_back({labels.label(own[0].object), plane / shape.depth, plane % shape.depth,
                             trace_polygons(sorted.read(own))});
        }
        encode(done[i]);
        for (Outline& outline : done[i]) outline.polygons = {};
      });
      for (const std::vector<Outline>& outlines : done) emit(outlines);
    }
  }
}

}  // namespace isopleth
