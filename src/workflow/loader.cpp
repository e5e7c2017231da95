#include "workflow/loader.hpp"

#include <fmt/core.h>

#include "image/describe.hpp"
#include "image/mask.hpp"
#include "image/view_source.hpp"
#include "io/grid.hpp"
#include "isopleth/error.hpp"
#include "workflow/stack.hpp"

namespace isopleth {
namespace {

ImageFile read_label_file(const std::filesystem::path& path, std::optional<int> page, int threads) {
  ImageFile file = read(path, {.labels = true, .threads = threads});
  if (!page || file.image.shape().depth * file.image.shape().frames == 1) return file;
  return read(path, {.labels = true, .page = page, .threads = threads});
}

}  // namespace

OptionFields input_fields(InputOptions& options) {
  return {
      {"mask", "FILE", "Leave out the pixels where this image is 0", &options.mask},
      {"nodata", "V", "Leave out the pixels that have this value in all channels", &options.nodata},
      {"page", "N", "Read one page of a multi-page file, from 0", &options.page},
      {"series", "UID", "Read this series of a DICOM folder that holds several", &options.series},
      {"stack", "", "Take the inputs as the channels of one image", &options.stack},
  };
}

Loader::Loader(InputOptions options) : options_(std::move(options)) {
  if (options_.page.value_or(0) < 0) {
    throw OptionError(fmt::format("page is {}; pages count from 0", *options_.page));
  }
  if (options_.mask.empty()) return;
  const Image mask = read_label_file(options_.mask, options_.page, 0).image;
  mask_ = nonzero_mask(mask.view());
  mask_.geometry = mask.geometry;
}

ImageFile Loader::load(const Input& input, int threads) const {
  if (!input.problem.empty()) throw FileError(input.path(), input.problem);
  const auto read_one = [&](const std::filesystem::path& path) {
    ImageFile file =
        read(path, {.page = options_.page, .threads = threads, .series = options_.series});
    if (options_.nodata) file.image.nodata = options_.nodata;
    return file;
  };
  ImageFile file = read_one(input.path());
  if (input.files.size() > 1) {
    std::vector<Image> bands{file.image};
    int channels = file.image.channels();
    for (std::size_t i = 1; i < input.files.size(); ++i) {
      const ImageFile band = read_one(input.files[i]);
      if (band.image.shape() != file.image.shape()) {
        throw FileError(input.files[i],
                        fmt::format("its shape is {}, so it cannot be stacked with {}, which is {}",
                                    describe(band.image.shape()), input.path().string(),
                                    describe(file.image.shape())));
      }
      on_grid_of(file.image, band.image, input.files[i].string());
      if ((channels += band.image.channels()) > max_channels) {
        throw FileError(input.files[i],
                        fmt::format("the stack would have over {} channels", max_channels));
      }
      file.notices.insert(file.notices.end(), band.notices.begin(), band.notices.end());
      bands.push_back(band.image);
    }
    file.image = stack_channels(bands);
  }
  if (!options_.mask.empty()) apply_mask(file.image);
  return file;
}

ImageFile Loader::load_labels(const std::filesystem::path& path, int threads) const {
  ImageFile file = read_label_file(path, options_.page, threads);
  if (!options_.mask.empty()) apply_mask(file.image);
  return file;
}

void Loader::apply_mask(Image& image) const {
  const Image mask = on_grid_of(image, mask_, "the mask " + options_.mask);
  intersect_mask(image, mask.values<std::uint8_t>());
}

}  // namespace isopleth
