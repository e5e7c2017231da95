#include "workflow/job_mask.hpp"

#include "image/copy.hpp"
#include "image/mask.hpp"
#include "image/view_source.hpp"
#include "io/tiff/parts.hpp"
#include "workflow/memory_limit.hpp"

namespace isopleth {
namespace {

Image read_nonzero_mask(const std::filesystem::path& path, const ReadOptions& options) {
  const Image values = read(path, options).image;
  Image mask = nonzero_mask(values.view());
  mask.geometry = values.geometry;
  return mask;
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
  large_ = file && file->whole_size() > memory_budget().open_blocks / 2;
  whole_ = large_ ? Image() : read_nonzero_mask(path_, options_);
  shape_ = large_ ? file->shape() : whole_.shape();
  if (large_) file->start(memory_budget().cache);
  geometry_ = large_ ? file->header().image.geometry : whole_.geometry;
}

const Image& JobMask::whole() const {
  const std::lock_guard lock(mutex_);
  if (whole_.bytes().empty()) whole_ = read_nonzero_mask(path_, options_);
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
