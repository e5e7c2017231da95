#include "workflow/job.hpp"

#include <algorithm>
#include <climits>
#include <map>
#include <mutex>
#include <new>

#include "image/driver.hpp"
#include "io/dicom/series.hpp"
#include "io/formats.hpp"
#include "io/visible_files.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

// Any other folder is a DICOM series, which is one image.
bool is_folder_of_images(const fs::path& path) {
  return std::ranges::any_of(files_if_folder(path), [](const fs::path& file) {
    return has_image_extension(file) && !seems_dicom(file);
  });
}

}  // namespace

Job::Job(std::vector<Input> inputs, const InputOptions& reading, bool overwrite)
    : inputs_(std::move(inputs)), loader_(reading), names_({}, ""), guard_(overwrite) {
  // Masks may lie among the images, in one folder.
  const bool own_masks = is_folder_of_images(reading.mask);
  if (own_masks) inputs_ = without_truths(inputs_, {reading.mask});
  name_outputs("");
  for (const Input& input : inputs_) {
    for (const fs::path& file : input.files) protect(file);
  }
  if (own_masks) {
    masks_ = pair({reading.mask}, Partner::mask).partners;
  } else if (!reading.mask.empty()) {
    protect(reading.mask);
    loader_ = loader_.with_mask({{reading.mask}});
  }
}

Loader Job::loader(std::size_t input) const {
  if (masks_.empty() || !inputs_[input].problem.empty()) return loader_;
  const Input& mask = masks_[input];
  if (!mask.problem.empty()) throw Error(mask.problem);
  return loader_.with_mask(mask);
}

Pairing Job::pair(const std::vector<std::string>& arguments, Partner partner) {
  Pairing pairing = reading().volume ? Pairing{{partner_of_volume(inputs_[0], arguments, partner)}}
                                     : pair_by_name(inputs_, arguments, partner);
  for (const Input& partners : pairing.partners) {
    for (const fs::path& file : partners.files) protect(file);
  }
  for (const fs::path& file : pairing.unpaired) protect(file);
  return pairing;
}

void Job::add_shared(const fs::path& path, const TextKind& kind,
                     std::function<std::string()> text) {
  add_shared(path, kind, [text = std::move(text)](StagedFile& file) { file.append(text()); });
}

void Job::add_shared(const fs::path& path, const TextKind& kind, WriteText write) {
  if (path.empty()) return;
  guard_.reserve(path, shared_.emplace_back(Shared{path, kind, std::move(write)}).kind);
}

std::vector<fs::path> Job::write_shared(std::vector<std::string>& notices) const {
  OutputSet outputs(guard_, notices);
  std::vector<fs::path> paths;
  for (const Shared& shared : shared_)
    outputs.add_text(paths.emplace_back(shared.path), shared.kind, shared.write);
  outputs.commit();
  return paths;
}

BatchShare Job::share_threads(int threads, double bytes_per_thread,
                              const std::function<double(const InputParts&)>& size) const {
  const int workers = worker_count(threads, std::ssize(inputs_));
  if (workers == 1) return {threads};
  std::vector<double> largest(workers);
  run_tasks(std::ssize(inputs_), workers, [&](std::int64_t i, int worker) {
    // A batch of other formats is not opened twice.
    if (has_whole_image_extension(inputs_[i].path())) return;
    try {
      if (const std::optional<InputParts> parts = loader_.open_parts(inputs_[i]))
        largest[worker] = std::max(largest[worker], size(*parts));
    } catch (const Error&) {
      // Reading it gives the reason.
    }
  });
  const double most = std::ranges::max(largest);
  if (most == 0) return {threads};
  // Threads gain little from sharing an image so small that this many fit.
  constexpr double many_images = 8;
  const MemoryBudget budget = memory_budget();
  const double room = budget.whole_images / most;
  if (room >= many_images) return {threads};
  const int allowed = budget.limit({threads}, bytes_per_thread).threads;
  const int at_once = std::clamp(static_cast<int>(room), 1, std::min(workers, allowed));
  // A single input is held to the limit anyway.
  return {at_once, at_once == 1 ? worker_count(threads, INT_MAX) : allowed / at_once};
}

Task::Task(const Job& whole, std::size_t place, Execution share)
    : job(whole),
      index(place),
      input(job.inputs()[index]),
      execution(std::move(share)),
      loader(job.loader(index)),
      outputs(job.guard(), notices, execution.threads) {}

ImageFile Task::load(double added) {
  ImageFile file = loader.load(input, execution.threads);
  require_memory(file.image, added);
  add_notices(file.notices);
  return file;
}

void Task::add_notices(const std::vector<std::string>& more) {
  notices.insert(notices.end(), more.begin(), more.end());
}

fs::path Task::claim_labels(const Shape& shape, std::string_view extension) {
  fs::path path = job.names().labels(index, extension);
  check_writable(path, shape, PixelType::uint8);
  const auto add_companion = [&](std::string_view role, std::string_view ending) {
    outputs.add_companion(job.names().beside(index, role, ending));
  };
  for (const char* role : {"overlay", "outlines"}) add_companion(role, ".png");
  for (const char* role : {"quantized", "memberships", "fractions", "field"})
    add_companion(role, has_extension(path, ".png") && role != "quantized"sv
                            ? ".tif"
                            : whole_extension(path));
  add_companion("objects", ".csv");
  return outputs.claim(std::move(path));
}

fs::path Task::claim(std::string_view role, std::string_view extension) {
  return outputs.claim(job.names().beside(index, role, extension));
}

fs::path Task::claim(std::string_view role, const TextKind& kind) {
  return outputs.claim(job.names().beside(index, role, kind.extension), &kind);
}

fs::path Task::add_labels(const Image& labels, const ImageFile& file) {
  fs::path path = job.names().labels(index, extension_for(labels, file.label_extension));
  outputs.add_labels(path, labels, file.image.geometry);
  return path;
}

fs::path Task::add_picture(std::string_view role, const Image& picture) {
  fs::path path = claim(role, extension_for(picture, ".png"));
  outputs.add_image(path, picture);
  return path;
}

void run_batch(std::size_t count, const Execution& execution,
               const std::function<std::function<void()>(std::size_t, const Execution&)>& work) {
  const int workers = worker_count(execution.threads, static_cast<std::int64_t>(count));
  std::mutex mutex;
  std::map<std::size_t, std::function<void()>> waiting;
  std::size_t delivered = 0;
  double done = 0;

  run_tasks(static_cast<std::int64_t>(count), workers, [&](std::int64_t index, int) {
    double own_share = 0;
    const auto advance = [&](double share) {
      const std::lock_guard lock(mutex);
      done += share - own_share;
      own_share = share;
      execution.progress(done / static_cast<double>(count));
    };
    Execution own = execution;
    if (workers > 1) own.threads = worker_count(execution.threads, INT_MAX) / workers;
    if (execution.progress) own.progress = advance;
    const Progress progress(own, 1);
    std::function<void()> deliver = work(index, progress.execution());
    {
      const std::lock_guard lock(mutex);
      waiting.emplace(index, std::move(deliver));
      for (; waiting.contains(delivered); ++delivered) waiting.extract(delivered).mapped()();
    }
    progress.finish();
  });
}

std::string describe_failure(const std::filesystem::path& input, const std::exception& failure) {
  const auto* about_file = dynamic_cast<const FileError*>(&failure);
  if (about_file != nullptr && about_file->path() == input) return failure.what();
  const bool memory = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
  return input.string() + ": " + (memory ? "there is not enough memory for it" : failure.what());
}

}  // namespace isopleth
