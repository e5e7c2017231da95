#include "workflow/loader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "filter/pointwise.hpp"
#include "image/copy.hpp"
#include "image/describe.hpp"
#include "image/view_source.hpp"
#include "io/drawn_masks.hpp"
#include "io/grid.hpp"
#include "io/tiff/layout.hpp"
#include "io/tiff/parts.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

// In a type that holds them all, with the first one's geometry.
Image stack_channels(const std::vector<Image>& images, const Execution& execution) {
  const Image& first = images.front();
  const bool one_type =
      std::ranges::all_of(images, [&](const Image& image) { return image.type() == first.type(); });
  const bool one_nodata =
      std::ranges::all_of(images, [&](const Image& image) { return image.nodata == first.nodata; });
  int channels = 0;
  for (const Image& image : images) channels += image.channels();

  Image stack(one_type ? first.type() : PixelType::float64, first.shape(), channels);
  stack.geometry = first.geometry;
  // Bands that share a nodata value are read as they would be from one file.
  if (one_nodata) stack.nodata = first.nodata;
  const Strides strides = stack.view().strides;
  std::byte* place = stack.bytes().data();
  for (Image image : images) {
    if (one_nodata) image.nodata.reset();
    if (!one_type || image.nodata) {
      const SourcePtr source = std::make_shared<ViewSource>(image.view());
      image = render(*(one_type ? source : subtract_offset(source, 0)), execution);
    }
    copy_pixels(image.bytes().data(), image.view().strides, place, strides, stack.shape(),
                image.channels(), strides.channel);
    intersect_mask(stack, image.mask());
    place += image.channels() * strides.channel;
  }
  return stack;
}

ImageFile read_nonzero_mask(const std::filesystem::path& path, const ReadOptions& options) {
  ImageFile file = read_mask(path, options);
  const Image values = std::exchange(file.image, nonzero_mask(file.image.view()));
  file.image.geometry = values.geometry;
  return file;
}

// What such a palette leaves out depends on which entries the whole file uses.
bool has_late_black(const std::filesystem::path& path, const ReadOptions& options) {
  const auto palette = read_tiff_layout(InputFile(path), options).meaning.palette;
  const auto black = std::ranges::find_if(
      palette, [](const auto& color) { return color[0] + color[1] + color[2] == 0; });
  return black != palette.begin() && black != palette.end();
}

}  // namespace

/// The mask of one input, or of all. A large TIFF is read whole only for an input that
/// is. Any thread may use it.
class JobMask {
 public:
  /// `page` applies if the file has several. Throws FileError.
  JobMask(std::filesystem::path path, std::optional<int> page);

  const Shape& shape() const { return shape_; }
  const Geometry& geometry() const { return geometry_; }
  const std::vector<std::string>& notices() const { return notices_; }

  /// One byte for each pixel.
  const Image& whole() const;
  /// The file for one input to read in parts, or null if it is held whole.
  std::shared_ptr<TiffParts> open() const;
  /// One byte for each pixel of a box of an input, from what `open` gave.
  Image part(Box box, const TiffParts* opened) const;

 private:
  void read_header();

  std::filesystem::path path_;
  ReadOptions options_{.labels = true};
  Shape shape_;
  Geometry geometry_;
  std::vector<std::string> notices_;
  bool large_ = false;
  mutable std::mutex mutex_;
  mutable Image whole_;
};

JobMask::JobMask(std::filesystem::path path, std::optional<int> page) : path_(std::move(path)) {
  read_header();
  if (!page || shape_.depth * shape_.frames == 1) return;
  options_.page = page;
  read_header();
}

void JobMask::read_header() {
  const std::shared_ptr<TiffParts> file = TiffParts::open(path_, options_);
  large_ = file && file->whole_size() > memory_budget().open_blocks / 2 && !file->stored().lossy &&
           !has_late_black(path_, options_);
  if (large_) file->start(memory_budget().cache);
  const ImageFile header = large_ ? file->header() : read_nonzero_mask(path_, options_);
  whole_ = large_ ? Image() : header.image;
  shape_ = large_ ? file->shape() : whole_.shape();
  geometry_ = header.image.geometry;
  notices_ = header.notices;
}

const Image& JobMask::whole() const {
  const std::lock_guard lock(mutex_);
  if (whole_.bytes().empty()) whole_ = read_nonzero_mask(path_, options_).image;
  return whole_;
}

std::shared_ptr<TiffParts> JobMask::open() const {
  return large_ ? TiffParts::open(path_, options_) : nullptr;
}

Image JobMask::part(Box box, const TiffParts* opened) const {
  if (shape_.frames == 1) box.frame = 0;
  if (opened != nullptr) return nonzero_mask(opened->read(box).view(), {.threads = 1});
  return copy_image(crop(whole_.view(), box));
}

Loader::Loader(InputOptions options) : options_(std::move(options)) {
  if (options_.page.value_or(0) < 0) {
    throw OptionError(fmt::format("page is {}; pages count from 0", *options_.page));
  }
  const std::vector<double>& sizes = options_.spacing;
  if (sizes.size() > 3)
    throw OptionError(
        fmt::format("spacing has {} values; give one, or Y,X, or Z,Y,X", sizes.size()));
  if (!std::ranges::all_of(sizes, [](double size) { return size > 0 && std::isnormal(size); }))
    throw OptionError("spacing is not positive; give positive numbers");
}

Loader Loader::with_mask(const std::filesystem::path& mask,
                         std::vector<std::string> notices) const {
  Loader masked = *this;
  masked.options_.mask = mask.string();
  masked.mask_ = std::make_shared<JobMask>(mask, options_.page);
  for (const std::string& notice : masked.mask_->notices())
    notices.push_back(fmt::format("the mask {}: {}", mask.string(), notice));
  masked.mask_notices_ = std::move(notices);
  return masked;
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
  if (const std::vector<double>& sizes = options_.spacing; !sizes.empty()) {
    if (sizes.size() == 2 && file.image.shape().depth > 1)
      throw Error("it is a volume, but the spacing has two values; give Z,Y,X");
    file.image.geometry = {{{sizes[0], sizes[sizes.size() / 3], sizes.back()}}};
  }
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
  file.source = source_of_parts(layout, file.header.image, [*this, parts](const Box& box) {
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

OpenedFile Loader::open_labels(const Input& input, const Image* image,
                               const Execution& execution) const {
  if (!input.problem.empty()) throw FileError(input.path(), input.problem);
  std::optional<InputParts> parts =
      open_input_parts(input.files, {.labels = true, .page = options_.page});
  if (parts && parts->whole_size > memory_budget().whole_images / 2 &&
      !parts->bands[0]->stored().lossy) {
    if (mask_) parts->add_mask(mask_->open());
    Loader plain = *this;
    plain.options_.nodata.reset();
    return plain.stream(input, *parts, execution);
  }
  OpenedFile file{load_labels(input.path(), image, execution.threads)};
  file.source = std::make_shared<ViewSource>(file.header.image.view());
  return file;
}

LabelFiles::LabelFiles(const Input& files, const Loader& loader, const Image* image, int threads)
    : paths(files.files), notices(files.notices) {
  if (!files.problem.empty()) throw Error(files.problem);
  for (const std::filesystem::path& path : files.files) {
    ImageFile file = loader.load_labels(path, image, threads);
    for (const std::string& notice : file.notices)
      notices.push_back(fmt::format("{}: {}", path.filename().string(), notice));
    views.push_back(images.emplace_back(file.image).view());
  }
}

void LabelFiles::check_grids(const Image& other) const {
  for (std::size_t i = 0; i < images.size(); ++i) {
    check_same_grid(other.shape(), other.geometry, images[i].shape(), images[i].geometry,
                    "the truth " + paths[i].string());
  }
}

}  // namespace isopleth
