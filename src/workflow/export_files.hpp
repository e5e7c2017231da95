#pragma once

// The steps of `export` that the command, Python and C++ share.

#include "export/export.hpp"
#include "workflow/loader.hpp"
#include "workflow/outputs.hpp"

namespace isopleth {

/// Reads the labels, on the grid of the image if that is not null.
using OpenLabels = std::function<OpenedFile(const OpenedFile* image, const Execution& execution)>;

/// The image's, unless that of the labels says more.
Geometry export_geometry(const Geometry& labels, const Geometry& image);

/// Adds the export to `outputs`. `image` may have no files, and stands for `options.image`.
Exported add_export(OutputSet& outputs, const std::filesystem::path& path, const Loader& loader,
                    const OpenLabels& open_labels, const Input& image, const ExportOptions& options,
                    Marked marked);

/// As `export_labels`, with these options for reading.
Exported export_file(const std::filesystem::path& labels, const std::filesystem::path& output,
                     const ExportOptions& options, InputOptions reading);

}  // namespace isopleth
