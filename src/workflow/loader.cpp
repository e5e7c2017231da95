#include "workflow/loader.hpp"

#include <fmt/core.h>

#include "image/describe.hpp"
#include "image/view_source.hpp"
#include "io/grid.hpp"
#include "io/tiff/parts.hpp"
#include "isopleth/error.hpp"
#include "workflow/memory_limit.hpp"
#include "workflow/stack.hpp"

namespace isopleth {

Loader::Loader(InputOptions options) : options_(std::move(options)) {
  if (options_.page.value_or(0) < 0) {
    throw OptionError(fmt::format("page is {}; pages count from 0", *options_.page));
  }
  if (!options_.mask.empty()) mask_ = std::make_shared<JobMask>(options_.mask, options_.page);
}

Image Loader::stack(std::vector<Image> bands, const Execution& execution) const {
  for (Image& band : bands) {
    if (options_.nodata) band.nodata = options_.nodata;
  }
  return bands.size() == 1 ? bands[0] : stack_channels(bands, execution);
}

// Checks that the bands fit together, and stacks them.
ImageFile Loader::combine(const Input& input,
                          const std::function<Band(std::size_t)>& read_band) const {
  auto [file, shape] = read_band(0);
  std::vector<Image> bands{file.image};
  int channels = file.image.channels();
  for (std::size_t i = 1; i < input.files.size(); ++i) {
    const auto [band, band_shape] = read_band(i);
    if (band_shape != shape) {
      throw FileError(input.files[i],
                      fmt::format("its shape is {}, so it cannot be stacked with {}, which is {}",
                                  describe(band_shape), input.path().string(), describe(shape)));
    }
    check_same_grid(shape, file.image.geometry, shape, band.image.geometry,
                    input.files[i].string());
    channels += band.image.channels();
    if (channels > max_channels) {
      throw FileError(input.files[i],
                      fmt::format("the stack would have over {} channels", max_channels));
    }
    file.notices.insert(file.notices.end(), band.notices.begin(), band.notices.end());
    bands.push_back(band.image);
  }
  file.image = stack(std::move(bands), {});
  for (const std::string& notice : mask_notices()) file.notices.push_back(notice);
  return file;
}

ImageFile Loader::load(const Input& input, int threads) const {
  if (!input.problem.empty()) throw FileError(input.path(), input.problem);
  Image first;
  ImageFile file = combine(input, [&](std::size_t i) {
    ImageFile band = read(input.files[i],
                          {.page = options_.page, .threads = threads, .series = options_.series});
    if (i == 0) first = band.image;
    band.image = oriented_like(first, band.image);
    return Band(band, band.image.shape());
  });
  if (mask_) apply_mask(file.image);
  return file;
}

ImageFile Loader::load_labels(const std::filesystem::path& path, const Image* image,
                              int threads) const {
  ImageFile file = read(path, {.labels = true, .threads = threads});
  if (options_.page && file.image.shape().depth * file.image.shape().frames > 1) {
    file = read(path, {.labels = true, .page = options_.page, .threads = threads});
  }
  if (image != nullptr) file.image = oriented_like(*image, file.image);
  if (mask_) apply_mask(file.image);
  return file;
}

std::vector<std::string> Loader::mask_notices() const {
  if (!mask_) return {};
  std::vector<std::string> notices = mask_->notices();
  for (std::string& notice : notices)
    notice = fmt::format("the mask {}: {}", options_.mask, notice);
  return notices;
}

void Loader::apply_mask(Image& image) const {
  const Image mask = on_grid_of(image, mask_->whole(), "the mask " + options_.mask);
  intersect_mask(image, mask.values<std::uint8_t>());
}

std::optional<InputParts> Loader::open_parts(const Input& input) const {
  if (!input.problem.empty()) return std::nullopt;
  std::optional<InputParts> parts = open_input_parts(input.files, {.page = options_.page});
  if (parts && mask_) parts->add_mask(mask_->open());
  return parts;
}

OpenedFile Loader::stream(const Input& input, const InputParts& parts,
                          const Execution& execution) const {
  OpenedFile file{.streamed = true};
  const Layout layout = start_reading(parts, execution);
  file.header = combine(input, [&](std::size_t i) {
    return Band(parts.bands[i]->header(), parts.bands[i]->shape());
  });
  if (mask_) {
    check_same_grid(parts.shape, file.header.image.geometry, mask_->shape(), mask_->geometry(),
                    "the mask " + options_.mask);
  }
  file.source = source_of_parts(layout, file.header.image, [this, parts](const Box& box) {
    std::vector<Image> bands;
    bands.reserve(parts.bands.size());
    for (const auto& band : parts.bands) bands.push_back(band->read(box));
    Image image = stack(std::move(bands), {.threads = 1});
    if (mask_) intersect_mask(image, mask_->part(box, parts.mask.get()).values<std::uint8_t>());
    return image;
  });
  return file;
}

OpenedFile Loader::open(const Input& input, const Execution& execution) const {
  const std::optional<InputParts> parts = open_parts(input);
  if (parts && parts->whole_size > memory_budget().whole_images)
    return stream(input, *parts, execution);
  OpenedFile file{load(input, execution.threads), nullptr};
  file.source = std::make_shared<ViewSource>(file.header.image.view());
  return file;
}

}  // namespace isopleth
