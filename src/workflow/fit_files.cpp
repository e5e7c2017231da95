#include "workflow/fit_files.hpp"

#include "image/view_source.hpp"
#include "io/drawn_masks.hpp"
#include "io/grid.hpp"
#include "isopleth/error.hpp"
#include "segment/label.hpp"

namespace isopleth {
namespace {

// Most studies are of one kind, so the first image speaks for all, and no file is read just to
// learn its kind. One that turns out otherwise starts the fit again with this.
struct WiderKind {
  ImageKind kind;
};

// A streamed file shows its damage only in a pass. It may have set the kind, so the fit starts
// again.
struct DamagedFile {};

// It keeps the file's pixels alive.
SourcePtr source_of(const OpenedFile& file) {
  return {std::make_shared<OpenedFile>(file), file.source.get()};
}

class FileStudy {
 public:
  FileStudy(const Job& job, FittedFiles& record)
      : job_(job), inputs_(job.inputs()), record_(record) {}

  /// Nothing if no image can be read.
  std::optional<Fit> fit(const SegmentOptions& options) {
    thread_memory_ = fitting_memory(options);
    const int threads = options.execution.threads;
    share_ = job_.share_threads(threads, thread_memory_);
    for (std::optional<ImageKind> kind = first_kind(options.execution.threads); kind;) {
      try {
        return fit_study(as_study(*kind), options, options.execution);
      } catch (const WiderKind& wider) {
        kind = wider.kind;
      } catch (const DamagedFile&) {
        kind = first_kind(options.execution.threads);
      }
    }
    return std::nullopt;
  }

  /// Nothing if the strokes of an input cannot be used, as a class might then be missing.
  std::optional<Fit> fit_painted(const SegmentOptions& options, std::span<const Input> strokes) {
    thread_memory_ = labeling_memory(true);
    share_ = job_.share_threads(options.execution.threads, thread_memory_);
    const Execution execution = memory_budget().limit(options.execution, thread_memory_);
    const Execution quietly{execution.threads};
    std::vector<PaintedImage> painted;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (strokes[i].files.empty() && inputs_.size() > 1) {
        record_.notices[i].push_back("it has no part in the fit: " + strokes[i].problem);
        continue;
      }
      const std::optional<OpenedFile> file = load(i, execution.threads);
      if (!file) return std::nullopt;
      try {
        painted.push_back(open_painted(job_, *file, strokes[i], quietly, record_.notices[i]));
      } catch (const Error& failure) {
        record_.failures[i] = describe_failure(inputs_[i].path(), failure);
        return std::nullopt;
      }
      if (inputs_.size() == 1) continue;
      painted.back().open = [this, i, quietly] {
        return source_of(job_.loader(i).open(inputs_[i], quietly));
      };
    }
    return Fit{fit_strokes(painted, options, execution)};
  }

  std::optional<OpenedFile> load(std::size_t index, int threads) {
    if (!record_.failures[index].empty()) return std::nullopt;
    try {
      OpenedFile file = job_.loader(index).open(inputs_[index], {threads});
      record_.notices[index] = std::move(file.header.notices);
      return file;
    } catch (const std::exception& failure) {
      record_.failures[index] = describe_failure(inputs_[index].path(), failure);
      return std::nullopt;
    }
  }

  /// Labels each image, for its figures alone.
  void count(const Model& model, const Execution& execution) {
    record_.classes.resize(inputs_.size());
    const auto tasks = std::ssize(inputs_);
    const int workers = worker_count(share_.inputs_at_once, tasks);
    const Execution own = share_.for_input({workers > 1 ? 1 : execution.threads});
    run_tasks(tasks, workers, [&](std::size_t i, int) {
      const std::optional<OpenedFile> file =
          i == first_index_ && first_ ? first_ : load(i, own.threads);
      try {
        if (file) record_.classes[i] = rows_of(i, *file, model, file->rest_of(own, thread_memory_));
      } catch (const Error& failure) {
        record_.failures[i] = describe_failure(inputs_[i].path(), failure);
      }
    });
  }

 private:
  ClassRows rows_of(std::size_t index, const OpenedFile& file, const Model& model,
                    const Execution& execution) const {
    const Geometry& geometry = file.header.image.geometry;
    const LocalImage image(file.source, geometry.spacing);
    const Fit fit = plan_labeling(image, {}, &model, {}, execution);
    // The sizes between uneven slices need the labels.
    Tally tally;
    const Segmentation result = geometry.slice_positions.empty()
                                    ? count_classes(image, fit, execution)
                                    : label_in_memory(image, fit, {}, execution, tally);
    return {inputs_[index].path().string(), result.centers, result.counts,
            class_sizes(result, image.layout().shape, geometry)};
  }

  /// Keeps the first image that can be read, so that there always is one.
  std::optional<ImageKind> first_kind(int threads) {
    for (; first_index_ < inputs_.size(); ++first_index_) {
      if (const std::optional<OpenedFile> image = load(first_index_, threads)) {
        // A large image is not worth keeping while other files need the memory.
        const bool large = image->streamed || share_.threads_each > 0;
        first_ = large && inputs_.size() > 1 ? std::nullopt : image;
        const Layout& layout = image->source->layout();
        return ImageKind{layout.channels, layout.type};
      }
    }
    return std::nullopt;
  }

  Study as_study(const ImageKind& kind) {
    return {
        kind, inputs_.size(), [this, kind](const SummaryPass& pass, const Execution& execution) {
          Execution study = execution;
          study.threads = share_.inputs_at_once;
          return summarize_each(inputs_.size(), study, [&](std::size_t i, const Execution& own) {
            return summarize_file(i, kind, pass, share_.for_input(own));
          });
        }};
  }

  std::optional<Summary> summarize_file(std::size_t index, const ImageKind& kind,
                                        const SummaryPass& pass, const Execution& execution) {
    const std::optional<OpenedFile> image =
        index == first_index_ && first_ ? first_ : load(index, execution.threads);
    if (!image && index == first_index_) throw DamagedFile();
    if (!image) return std::nullopt;
    const SourcePtr& source = image->source;
    try {
      if (const ImageKind common = common_kind(kind, source->layout()); common != kind)
        throw WiderKind{common};
    } catch (const Error& failure) {
      record_.failures[index] = describe_failure(inputs_[index].path(), failure);
      return std::nullopt;
    }
    try {
      return LocalImage(source, image->header.image.geometry.spacing)
          .summarize(index, pass, image->rest_of(execution, thread_memory_));
    } catch (const FileError& failure) {
      record_.failures[index] = describe_failure(inputs_[index].path(), failure);
      record_.notices[index].clear();
      throw DamagedFile();
    }
  }

  const Job& job_;
  const std::vector<Input>& inputs_;
  FittedFiles& record_;
  std::size_t first_index_ = 0;
  std::optional<OpenedFile> first_;
  double thread_memory_ = 0;
  BatchShare share_;
};

// The colors of a file of strokes, if its palette has the page at another index than 0. Its indices
// are then an editor's choice, and no class numbers.
std::optional<Image> with_page_in_palette(const std::filesystem::path& path, const Strokes& strokes,
                                          const Layout& layout) {
  for (const auto& [index, size] : painted_sizes(strokes)) {
    if (2 * size <= layout.shape.pixels()) continue;
    bool is_page = false;
    ImageFile file = read_adjusted(path, {}, [&, at = std::size_t(index)](StoredImage& stored) {
      if (at >= stored.meaning.palette.size()) return;
      const auto [red, green, blue, alpha] = stored.meaning.palette[at];
      is_page = red == green && red == blue && (red == 0 || red == UINT8_MAX);
    });
    if (is_page) return std::move(file.image);
  }
  return std::nullopt;
}

}  // namespace

PaintedImage open_painted(const Job& job, const OpenedFile& image, const Input& strokes,
                          const Execution& execution, std::vector<std::string>& notices) {
  if (!strokes.problem.empty()) throw Error(strokes.problem);
  if (strokes.files.size() > 1 && !strokes.slices)
    throw Error("several files of strokes belong to it; paint all classes in one");
  // The mask is left to the image.
  const OpenedFile file = Loader(job.reading()).open_labels(strokes, &image, execution);
  const Layout& layout = image.source->layout();
  const Geometry& geometry = image.header.image.geometry;
  check_same_grid(layout.shape, geometry, file.source->layout().shape, file.header.image.geometry,
                  "the strokes' file " + strokes.path().string());
  notices.insert(notices.end(), strokes.notices.begin(), strokes.notices.end());
  for (const std::string& notice : file.header.notices)
    notices.push_back(strokes.path().string() + ": " + notice);
  Strokes found = find_strokes(*file.source, layout.shape, execution);
  if (!file.streamed && !strokes.slices && file.source->layout().type == PixelType::uint8) {
    if (const std::optional<Image> picture = with_page_in_palette(strokes.path(), found, layout))
      found = find_strokes(ViewSource(picture->view()), layout.shape, execution);
  }
  return {std::move(found), layout.channels, geometry.spacing,
          [source = source_of(image)] { return source; }};
}

FittedFiles fit_files(const Job& job, const SegmentOptions& options, std::span<const Input> strokes,
                      bool count_classes) {
  const std::vector<Input>& inputs = job.inputs();
  FittedFiles fitted;
  fitted.failures.resize(inputs.size());
  fitted.notices.resize(inputs.size());
  FileStudy study(job, fitted);
  const std::optional<Fit> found =
      strokes.empty() ? study.fit(options) : study.fit_painted(options, strokes);
  if (!found) return fitted;
  fitted.model = found->model;
  if (count_classes) study.count(found->model, options.execution);
  for (const std::size_t i : found->mismatched)
    fitted.notices[i].emplace_back(
        "its intensities do not match those of the study's median image");
  return fitted;
}

}  // namespace isopleth
