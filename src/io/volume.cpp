// Several files as the slices of one volume.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <numeric>

#include "image/copy.hpp"
#include "image/describe.hpp"
#include "image/driver.hpp"
#include "io/codecs.hpp"
#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/mark.hpp"
#include "io/resolution.hpp"
#include "io/text.hpp"
#include "io/visible_files.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

// Each number follows its count of digits, so that z2 sorts before z10.
std::string natural_key(const fs::path& path) {
  constexpr std::string_view digits = "0123456789";
  const std::string name = lower_case(path.string());
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t end = std::min(name.find_first_not_of(digits, at), name.size());
    if (end == at) {
      key += name[at++];
      continue;
    }
    at = std::min(name.find_first_not_of('0', at), end);
    key += fmt::format("{:03}{}", end - at, name.substr(at, end - at));
    at = end;
  }
  return key;
}

// A shell sorts the matches of a pattern by their bytes, or by their letters and digits alone.
bool is_in_shell_order(const std::vector<fs::path>& paths) {
  const auto letters_and_digits = [](const fs::path& path) {
    std::string name = lower_case(path.string());
    std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
    return name;
  };
  return std::ranges::is_sorted(paths, {}, [](const fs::path& path) { return path.string(); }) ||
         std::ranges::is_sorted(paths, {}, letters_and_digits);
}

std::vector<fs::path> slices_in_order(std::vector<fs::path> paths) {
  if (std::error_code missing; paths.size() == 1 && fs::is_directory(paths[0], missing)) {
    std::vector<fs::path> images = visible_files(paths[0]);
    std::erase_if(images, [](const fs::path& path) {
      return !has_image_extension(path) || has_dicom_extension(path);
    });
    // What the command wrote beside the slices is none of them.
    std::set<fs::path> outputs = outside_any_series(images);
    std::erase_if(outputs, std::not_fn(has_mark));
    if (2 * outputs.size() <= images.size())
      std::erase_if(images, [&](const fs::path& path) { return outputs.contains(path); });
    take_companions(images);
    // A DICOM series has an order of its own.
    if (!images.empty()) paths = std::move(images);
  }
  if (is_in_shell_order(paths)) std::ranges::stable_sort(paths, {}, natural_key);
  return paths;
}

// Where the numbers that end the names leave their usual step; empty if they never do.
std::string numbering_notice(const std::vector<fs::path>& paths) {
  constexpr std::string_view digits = "0123456789";
  std::vector<double> steps;
  for (const fs::path& path : paths) {
    std::string name = path.stem().string();
    name.erase(name.find_last_of(digits) + 1);
    if (name.empty()) return "";
    steps.push_back(leading_number(name.substr(name.find_last_not_of(digits) + 1)).value_or(0));
  }
  std::adjacent_difference(steps.begin(), steps.end(), steps.begin());
  steps.erase(steps.begin());
  const double usual = std::ranges::min(steps);
  const auto gap = std::ranges::find_if(steps, [&](double step) { return step != usual; });
  if (usual <= 0 || gap == steps.end() || 2 * std::ranges::count(steps, usual) <= std::ssize(steps))
    return "";
  const auto before = paths.begin() + (gap - steps.begin());
  return fmt::format("the numbers skip from {} to {}; the files are taken as evenly spaced",
                     before[0].filename().string(), before[1].filename().string());
}

std::string describe_slice(const Image& image) {
  return fmt::format("{} of {}{}", describe(image.shape(), image.channels()), name_of(image.type()),
                     image.nodata ? fmt::format(" with nodata {}", *image.nodata) : "");
}

void check_slice_fits(const Image& slice, const fs::path& path, const Image& first,
                      const fs::path& first_path) {
  // A slice in color that happens to have none was read as gray.
  const bool gray_and_color = slice.channels() * first.channels() == 3;
  if (slice.shape() == first.shape() && slice.type() == first.type() &&
      slice.nodata == first.nodata && (slice.channels() == first.channels() || gray_and_color)) {
    return;
  }
  throw FileError(path,
                  fmt::format("it is {}, so it makes no volume with {}, which is {}",
                              describe_slice(slice), first_path.string(), describe_slice(first)));
}

// Empties the slices, so that the memory of one copy is enough.
Image join_slices(std::vector<ImageFile>& slices, const Shape& shape, bool in_time) {
  const auto channels_of = [](const ImageFile& slice) { return slice.image.channels(); };
  const Image first = std::ranges::max_element(slices, {}, channels_of)->image;
  Image volume = allocate_claimed(first.type(), shape, first.channels());
  volume.nodata = first.nodata;
  volume.channel_names = first.channel_names;
  const Strides to = volume.view().strides;
  const Strides to_mask = Strides::dense(shape, 1, 1);
  for (std::size_t i = 0; i < slices.size(); ++i) {
    const Image slice = std::move(slices[i].image);
    ImageView from = slice.view();
    if (from.channels == 1) from.strides.channel = 0;
    copy_pixels(from.data, from.strides, &volume.bytes()[i * (in_time ? to.frame : to.z)], to,
                from.shape, volume.channels(), size_of(from.type));
    if (slice.mask().empty()) continue;
    copy_pixels(from.mask.data, from.mask.strides,
                &volume.ensure_mask()[i * (in_time ? to_mask.frame : to_mask.z)], to_mask,
                from.shape, 1, 1);
  }
  return volume;
}

}  // namespace

ImageFile read_volume(const std::vector<fs::path>& slices, const ReadOptions& options) {
  check_axes(options.axes);
  const std::vector<fs::path> paths = slices_in_order(slices);
  if (paths.empty()) throw OptionError("a volume needs at least one file");
  if (paths.size() == 1) return read(paths[0], options);

  const bool in_time = options.axes.starts_with('t');
  ReadOptions each = options;
  each.spacing = {};
  if (in_time || options.axes.starts_with('z')) each.axes.erase(0, 1);
  std::vector<ImageFile> files(paths.size());
  ImageFile volume = files[0] = read(paths[0], each);
  const Image first = volume.image;
  Shape shape = first.shape();
  std::int64_t& length = in_time ? shape.frames : shape.depth;
  if (length > 1) {
    throw FileError(paths[0], fmt::format("it has {} {} of its own; say what the files and their "
                                          "pages are with the axes, such as tzyx or zcyx",
                                          length, in_time ? "time points" : "slices"));
  }
  length = std::ssize(paths);
  naming_file(paths[0], [&] { check_fits_memory(1.0 * length * first.bytes().size(), shape); });

  each.threads = 1;
  run_tasks(length - 1, worker_count(options.threads, length - 1), [&](std::int64_t task, int) {
    files[task + 1] = read(paths[task + 1], each);
    check_slice_fits(files[task + 1].image, paths[task + 1], first, paths[0]);
  });
  for (const ImageFile& file : files) {
    for (const std::string& notice : file.notices) {
      if (std::ranges::count(volume.notices, notice) == 0) volume.notices.push_back(notice);
    }
  }
  if (std::string notice = numbering_notice(paths); !in_time && !notice.empty())
    volume.notices.push_back(std::move(notice));
  if (volume.label_extension == ".png") volume.label_extension = ".tif";
  naming_file(paths[0], [&] {
    volume.image = join_slices(files, shape, in_time);
    Geometry& geometry = volume.image.geometry = first.geometry;
    if (!in_time) {
      // One slice's place says nothing of the others'.
      geometry.affine.reset();
      geometry.nifti.reset();
      guess_z_spacing(geometry, true);
    }
    set_spacing(geometry, shape, options.spacing);
  });
  return volume;
}

}  // namespace isopleth
