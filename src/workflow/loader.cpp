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
#include "io/nested_grids.hpp"
#include "io/parts.hpp"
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
  const bool named =
      std::ranges::any_of(images, [](const Image& image) { return !image.channel_names.empty(); });
  for (Image image : images) {
    image.channel_names.resize(named ? image.channels() : 0);
    std::ranges::copy(image.channel_names, std::back_inserter(stack.channel_names));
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

ImageFile read_nonzero_mask(const Input& mask, const ReadOptions& options) {
  ImageFile file = mask.slices ? read_volume(mask.files, options) : read_mask(mask.path(), options);
  const Image values = std::exchange(file.image, nonzero_mask(file.image.view()));
  file.image.geometry = values.geometry;
  return file;
}

// Labels and masks are stored like their image, but have no channels.
std::string without_channels(std::string axes) {
  std::erase(axes, 'c');
  return axes;
}

bool is_one_plane(const Shape& shape) {
  return shape.depth * shape.frames == 1;
}

// Where a 2-D mask says it lies in a scanner, that may be on any slice.
Geometry slice_under(const Image& mask, const Shape& volume, const Geometry& geometry) {
  if (!geometry.affine || !mask.geometry.affine) return geometry;
  const Shape plane{.height = volume.height, .width = volume.width};
  Geometry slice = geometry;
  slice.slice_positions.clear();
  for (std::int64_t z = volume.depth - 1; z >= 0; --z) {
    const double place = geometry.slice_positions.empty() ? z : geometry.slice_positions[z];
    slice.affine = geometry.affine;
    for (auto& row : *slice.affine) row[3] += place * row[2];
    if (placement_difference(plane, slice, mask.geometry).empty() ||
        reoriented(mask.view(), mask.geometry, plane, slice))
      break;
  }
  return slice;
}

// A mask of one frame serves each frame, and one of one slice each slice.
Box box_of_mask(Box box, const Shape& mask) {
  if (mask.frames == 1) box.frame = 0;
  if (mask.depth == 1) box.z = 0;
  if (mask.depth == 1) box.depth = 1;
  return box;
}

// Only the whole of such a mask or label map shows what is drawn on it.
bool is_lossy_or_sheet(const FileParts& file) {
  return file.stored().lossy ||
         (file.stored().meaning.alpha_channel && !file.stored().geometry.georeference);
}

// What such a palette leaves out depends on which entries the whole file uses.
bool has_late_black(const FileParts& file) {
  const auto& palette = file.stored().meaning.palette;
  const auto black = std::ranges::find_if(
      palette, [](const auto& color) { return color[0] + color[1] + color[2] == 0; });
  return black != palette.begin() && black != palette.end();
}

}  // namespace

/// The mask of one input, or of all, with one byte for each pixel. A large file is read whole only
/// for an input that is. Any thread may use it.
class JobMask {
 public:
  /// The page applies if the file has several. Throws FileError.
  JobMask(Input file, const InputOptions& options);

  const std::vector<std::string>& notices() const { return notices_; }

  /// For an image on this grid, over which it repeats. Throws Error if it lies elsewhere.
  Image whole(Shape shape, Geometry geometry) const;
  /// The file for one input to read in parts, or null if it is held whole.
  std::shared_ptr<FileParts> open() const;
  /// As `whole`, a box at a time, from what `open` gave.
  ReadBox parts(const Shape& shape, const Geometry& geometry,
                const std::shared_ptr<FileParts>& file) const;

 private:
  void read_header();
  bool has_axes_of(const Shape& shape) const;

  Input file_;
  std::string axes_;
  ReadOptions options_{.labels = true};
  Shape shape_;
  Geometry geometry_;
  std::vector<std::string> notices_;
  bool large_ = false;
  mutable std::mutex mutex_;
  mutable Image whole_;
};

JobMask::JobMask(Input file, const InputOptions& options)
    : file_(std::move(file)), axes_(without_channels(options.axes)) {
  read_header();
  if (!options.page || is_one_plane(shape_) || file_.slices) return;
  options_.page = options.page;
  read_header();
}

void JobMask::read_header() {
  const std::shared_ptr<FileParts> file = FileParts::open(file_.path(), options_);
  large_ = file && file->whole_size() > memory_budget().open_blocks / 2 &&
           !is_lossy_or_sheet(*file) && !has_late_black(*file);
  if (large_) file->start(memory_budget().cache);
  const ImageFile header = large_ ? file->header() : read_nonzero_mask(file_, options_);
  whole_ = large_ ? Image() : header.image;
  shape_ = large_ ? file->shape() : whole_.shape();
  geometry_ = header.image.geometry;
  notices_ = file_.notices;
  for (const std::string& notice : header.notices)
    notices_.push_back(fmt::format("the mask {}: {}", file_.path().string(), notice));
}

bool JobMask::has_axes_of(const Shape& shape) const {
  return shape_.height == shape.height && shape_.width == shape.width &&
         (is_one_plane(shape_) ||
          (shape_.depth == shape.depth && (shape_.frames == 1 || shape_.frames == shape.frames)));
}

Image JobMask::whole(Shape shape, Geometry geometry) const {
  Image mask;
  if (axes_.empty() || has_axes_of(shape) || is_one_plane(shape_)) {
    const std::lock_guard lock(mutex_);
    if (whole_.bytes().empty()) whole_ = read_nonzero_mask(file_, options_).image;
    mask = whole_;
  } else {
    mask = read_nonzero_mask(file_, {.labels = true, .page = options_.page, .axes = axes_}).image;
  }
  if (is_one_plane(mask.shape()) && shape.depth > 1) {
    geometry = slice_under(mask, shape, geometry);
    shape.depth = 1;
  }
  mask = reoriented(mask.view(), mask.geometry, shape, geometry).value_or(mask);
  mask = on_nested_grid(mask, {shape, geometry}, fitting_mask).value_or(mask);
  check_same_grid(shape, geometry, mask.shape(), mask.geometry,
                  "the mask " + file_.path().string());
  return mask;
}

std::shared_ptr<FileParts> JobMask::open() const {
  return large_ ? FileParts::open(file_.path(), options_) : nullptr;
}

ReadBox JobMask::parts(const Shape& shape, const Geometry& geometry,
                       const std::shared_ptr<FileParts>& file) const {
  const auto from_memory = [](const Image& mask) -> ReadBox {
    return [mask](const Box& box) {
      return copy_image(crop(mask.view(), box_of_mask(box, mask.shape())));
    };
  };
  const PlacedGrid own{shape_, geometry_};
  const PlacedGrid target{shape, geometry};
  const bool nested = is_nested(own, target) || is_nested(target, own);
  if (!nested &&
      !(file && has_axes_of(shape) && placement_difference(shape_, geometry, geometry_).empty()))
    return from_memory(whole(shape, geometry));
  ReadBox read = [file, size = shape_](const Box& box) {
    return nonzero_mask(file->read(box_of_mask(box, size)).view(), {.threads = 1});
  };
  if (!file) read = from_memory(whole(shape_, geometry_));
  return nested ? fitting_mask(std::move(read), own, target) : read;
}

Loader::Loader(InputOptions options) : options_(std::move(options)) {
  if (options_.page.value_or(0) < 0)
    throw OptionError(fmt::format("page is {}; pages count from 0", *options_.page));
  if (options_.stack && options_.volume)
    throw OptionError("the inputs are channels with --stack and slices with --volume; give one");
  check_axes(options_.axes);
  if (!options_.spacing.empty()) spacing_ = parse_spacing(options_.spacing);
}

Loader Loader::with_mask(const Input& mask) const {
  Loader masked = *this;
  masked.mask_ = std::make_shared<JobMask>(mask, options_);
  return masked;
}

std::vector<std::string> Loader::mask_notices() const {
  return mask_ ? mask_->notices() : std::vector<std::string>();
}

Image Loader::stack(std::vector<Image> bands, const Execution& execution) const {
  for (Image& band : bands) {
    if (options_.nodata) band.nodata = options_.nodata;
  }
  return bands.size() == 1 ? bands[0] : stack_channels(bands, execution);
}

// Checks that the bands fit together, and stacks them on the finest grid.
ImageFile Loader::combine(const Input& input, std::vector<Band> files, bool whole) const {
  const Band& finest =
      *std::ranges::max_element(files, {}, [](const Band& band) { return band.second.pixels(); });
  const PlacedGrid grid{finest.second, finest.first.image.geometry};
  for (std::size_t i = 0; i < files.size(); ++i) {
    auto& [band, shape] = files[i];
    if (!is_nested(grid, {shape, band.image.geometry})) continue;
    band.notices.push_back(fmt::format("the pixels of {} were repeated to fill the finer grid",
                                       input.files[i].filename().string()));
    if (whole) band.image = on_nested_grid(band.image, grid, enlarging).value();
    band.image.geometry = grid.geometry;
    shape = grid.shape;
  }
  auto [file, shape] = files[0];
  std::vector<Image> bands{file.image};
  int channels = file.image.channels();
  for (std::size_t i = 1; i < files.size(); ++i) {
    const auto& [band, band_shape] = files[i];
    if (band_shape != shape) {
      std::string problem =
          fmt::format("its shape is {}, so it cannot be stacked with {}, which is {}",
                      describe(band_shape), input.path().string(), describe(shape));
      if (band.image.geometry.georeference && file.image.geometry.georeference) {
        problem +=
            "; maps must cover one area in one coordinate system, with pixel sizes that are whole "
            "multiples of the finest, so resample it first, as with gdalwarp";
      }
      throw FileError(input.files[i], problem);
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
  const ReadOptions options{.page = options_.page,
                            .threads = threads,
                            .series = options_.series,
                            .axes = options_.axes,
                            .variable = options_.variable};
  std::vector<Band> bands;
  for (std::size_t i = 0; i < (input.slices ? 1 : input.files.size()); ++i) {
    ImageFile band =
        input.slices ? read_volume(input.files, options) : read(input.files[i], options);
    if (i > 0) band.image = oriented_like(bands[0].first.image, band.image);
    bands.emplace_back(band, band.image.shape());
  }
  ImageFile file = combine(input, std::move(bands), true);
  apply_mask_and_spacing(file.image);
  return file;
}

ImageFile Loader::load_labels(const Input& file, const Image* image, int threads) const {
  ReadOptions options{.labels = true, .threads = threads};
  const auto read_labels = [&] {
    return file.slices ? read_volume(file.files, options) : read(file.path(), options);
  };
  if (image == nullptr) options.axes = options_.axes;
  ImageFile labels = read_labels();
  if (options_.page && !file.slices && !is_one_plane(labels.image.shape())) {
    options.page = options_.page;
    labels = read_labels();
  }
  if (image != nullptr) {
    labels.image = oriented_like(*image, labels.image);
    options.axes = without_channels(options_.axes);
    if (labels.image.shape() != image->shape() && !options.axes.empty()) labels = read_labels();
  }
  apply_mask_and_spacing(labels.image);
  return labels;
}

// In this order, as the mask lies on the file's own grid.
void Loader::apply_mask_and_spacing(Image& image) const {
  if (mask_) {
    const Image mask = mask_->whole(image.shape(), image.geometry);
    intersect_mask(image, mask.values<std::uint8_t>());
  }
  set_spacing(image.geometry, image.shape(), spacing_);
}

std::optional<InputParts> Loader::open_parts(const Input& input) const {
  if (!input.problem.empty() || input.slices) return std::nullopt;
  std::optional<InputParts> parts = open_input_parts(
      input.files, {.page = options_.page, .axes = options_.axes, .variable = options_.variable});
  if (!parts) return std::nullopt;
  for (const auto& band : parts->bands) {
    // It may be a flipped copy of the grid, which only a loaded file is turned onto.
    const Geometry& geometry = band->stored().geometry;
    if (!is_nested({parts->shape, parts->geometry}, {band->shape(), geometry}) &&
        !placement_difference(parts->shape, parts->geometry, geometry).empty())
      return std::nullopt;
  }
  if (mask_) parts->add_mask(mask_->open());
  return parts;
}

OpenedFile Loader::stream(const Input& input, const InputParts& parts, const Execution& execution,
                          const std::filesystem::path& output) const {
  OpenedFile file{.streamed = true};
  const Layout layout = start_reading(parts, execution, output);
  std::vector<Band> headers;
  std::vector<ReadBox> readers;
  for (const auto& band : parts.bands) {
    headers.emplace_back(band->header(), band->shape());
    const ReadBox read = std::bind_front(&FileParts::read, band);
    const ReadBox enlarged =
        enlarging(read, {band->shape(), band->stored().geometry}, {parts.shape, parts.geometry});
    readers.push_back(enlarged ? enlarged : read);
  }
  file.header = combine(input, std::move(headers), false);
  Geometry& geometry = file.header.image.geometry;
  const ReadBox mask = mask_ ? mask_->parts(parts.shape, geometry, parts.mask) : nullptr;
  set_spacing(geometry, parts.shape, spacing_);
  file.source = source_of_parts(layout, file.header.image, [*this, readers, mask](const Box& box) {
    std::vector<Image> bands;
    bands.reserve(readers.size());
    for (const ReadBox& read : readers) bands.push_back(read(box));
    Image image = stack(std::move(bands), {.threads = 1});
    if (mask) intersect_mask(image, mask(box).values<std::uint8_t>());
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

OpenedFile Loader::open_labels(const Input& input, const OpenedFile* image,
                               const Execution& execution) const {
  if (!input.problem.empty()) throw FileError(input.path(), input.problem);
  // Only a whole file shows whether it needs the axes of its image.
  const bool whole = input.slices || !options_.axes.empty();
  std::optional<InputParts> parts =
      whole ? std::nullopt : open_input_parts(input.files, {.labels = true, .page = options_.page});
  if (parts && parts->whole_size > memory_budget().whole_images / 2 &&
      !is_lossy_or_sheet(*parts->bands[0])) {
    if (mask_) parts->add_mask(mask_->open());
    Loader plain = *this;
    plain.options_.nodata.reset();
    OpenedFile file = plain.stream(input, *parts, execution);
    if (image == nullptr ||
        placement_difference(parts->shape, image->header.image.geometry, file.header.image.geometry)
            .empty())
      return file;
  }
  const bool loaded = image != nullptr && !image->streamed;
  OpenedFile file{load_labels(input, loaded ? &image->header.image : nullptr, execution.threads)};
  Image& labels = file.header.image;
  if (image != nullptr && image->streamed) {
    labels = reoriented(labels.view(), labels.geometry, image->source->layout().shape,
                        image->header.image.geometry)
                 .value_or(labels);
  }
  file.source = std::make_shared<ViewSource>(labels.view());
  return file;
}

LabelFiles::LabelFiles(const Input& files, const Loader& loader, const Image* image, int threads)
    : paths(files.slices ? std::vector{files.path()} : files.files), notices(files.notices) {
  if (!files.problem.empty()) throw Error(files.problem);
  for (const std::filesystem::path& path : paths) {
    ImageFile file = loader.load_labels(files.slices ? files : Input{{path}}, image, threads);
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
