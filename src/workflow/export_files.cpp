#include "workflow/export_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "image/driver.hpp"
#include "io/codecs.hpp"
#include "io/dicom/series.hpp"
#include "io/grid.hpp"

namespace isopleth {
namespace {

// Only its headers are read.
DicomSeries series_to_refer_to(const Input& image, const InputOptions& reading, int threads) {
  if (image.files.empty())
    throw OptionError("a .dcm refers to a DICOM series, so give its folder or file as the image");
  return naming_file(image.path(), [&] {
    return open_dicom_series(image.path(),
                             {.page = reading.page, .threads = threads, .series = reading.series});
  });
}

// Nothing of it but its grid.
OpenedFile grid_of_series(const DicomStack& stack) {
  static constexpr std::uint8_t nothing = 0;
  OpenedFile file{.source = std::make_shared<ViewSource>(ImageView{&nothing, {}, stack.shape}),
                  .streamed = true};
  file.header.image.geometry = stack.geometry;
  file.header.notices = stack.notices;
  return file;
}

// The library replaces what it is told to, but for its inputs.
Exported export_from_library(const std::filesystem::path& input, const OpenLabels& open_labels,
                             const std::filesystem::path& output, const Loader& loader,
                             const ExportOptions& options) {
  OutputGuard guard(true);
  guard.protect(input);
  guard.protect(options.image);
  std::vector<std::string> unwanted;
  OutputSet outputs(guard, unwanted);
  const Input image = options.image.empty() ? Input{} : Input{{options.image}};
  Exported exported = add_export(outputs, output, loader, open_labels, image, options, Marked::no);
  outputs.commit();
  return exported;
}

}  // namespace

Geometry export_geometry(const Geometry& labels, const Geometry& image) {
  const auto has_place = [](const Geometry& each) { return each.georeference || each.affine; };
  return has_place(image) || (!has_place(labels) && image.spacing) ? image : labels;
}

Exported add_export(OutputSet& outputs, const std::filesystem::path& path, const Loader& loader,
                    const OpenLabels& open_labels, const Input& image, const ExportOptions& options,
                    Marked marked) {
  const ExportFormat& format = export_format(path);
  outputs.claim(path);
  const Progress progress(options.execution, 2);
  std::optional<DicomSeries> series;
  std::optional<OpenedFile> grid;
  if (format.needs_series) {
    series = series_to_refer_to(image, loader.options(), options.execution.threads);
    grid = grid_of_series(series->stack);
  } else if (!image.files.empty()) {
    grid = loader.open(image, {options.execution.threads});
  }
  OpenedFile labels = open_labels(grid ? &*grid : nullptr, {options.execution.threads});
  Exported exported{.notices = labels.header.notices};
  Geometry geometry = labels.header.image.geometry;
  if (grid) {
    const Geometry& of_image = grid->header.image.geometry;
    // One time point of labels may belong to a series of several.
    const Shape& own = labels.source->layout().shape;
    Shape shape = grid->source->layout().shape;
    if (own == Shape{1, shape.depth, shape.height, shape.width}) shape = own;
    check_same_grid(own, geometry, shape, of_image, "the image " + image.path().string());
    geometry = export_geometry(geometry, of_image);
    if (series) std::ranges::copy(grid->header.notices, std::back_inserter(exported.notices));
    grid.reset();
  }
  const std::optional<double> nodata = options.nodata ? options.nodata : labels.header.image.nodata;
  if (format.holds_voxels && !series && !geometry.slice_positions.empty()) {
    const Image even = on_even_slices(render(*labels.source, {1}).view(), geometry);
    labels = {{even}, std::make_shared<ViewSource>(even.view())};
    geometry = even.geometry;
  }

  const Execution execution = labels.rest_of(progress.execution(), tile_memory);
  const LabelSource source(labels.source, execution, nodata);
  const auto is_zero = [](const ObjectSource::Object& object) { return object.label == 0; };
  if (!options.nodata && std::ranges::any_of(source.objects(), is_zero)) {
    exported.notices.push_back(fmt::format(
        "its nodata value is {}, so 0 is taken as a label; if it is none, give nodata 0", *nodata));
  }
  outputs.add(stage_export(
      path,
      {source, geometry, options.names, series ? &*series : nullptr, execution, exported.notices},
      marked));
  exported.count = std::ssize(source.objects());
  progress.finish();
  return exported;
}

Exported export_file(const std::filesystem::path& labels, const std::filesystem::path& output,
                     const ExportOptions& options, InputOptions reading) {
  reading.series = options.series;
  const Loader loader(std::move(reading));
  const auto open = [&](const OpenedFile* image, const Execution& execution) {
    return loader.open_labels({{labels}}, image, execution);
  };
  return export_from_library(labels, open, output, loader, options);
}

Exported export_labels(const std::filesystem::path& labels, const std::filesystem::path& output,
                       const ExportOptions& options) {
  return export_file(labels, output, options, {});
}

Exported export_labels(const ImageView& labels, const std::filesystem::path& output,
                       const ExportOptions& options) {
  const auto open = [&](const OpenedFile* image, const Execution&) {
    const std::optional<Image> turned =
        image == nullptr ? std::nullopt
                         : reoriented(labels, options.geometry, image->source->layout().shape,
                                      image->header.image.geometry);
    OpenedFile file{{turned.value_or(Image())},
                    std::make_shared<ViewSource>(turned ? turned->view() : labels)};
    file.header.image.nodata = labels.nodata;
    if (!turned) file.header.image.geometry = options.geometry;
    return file;
  };
  return export_from_library({}, open, output, Loader({.series = options.series}), options);
}

}  // namespace isopleth
