#include "workflow/job_mask.hpp"

#include <algorithm>
#include <utility>

#include "image/copy.hpp"
#include "image/view_source.hpp"
#include "io/drawn_masks.hpp"
#include "io/tiff/layout.hpp"
#include "io/tiff/parts.hpp"
#include "workflow/memory_limit.hpp"

namespace isopleth {
namespace {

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

}  // namespace isopleth
