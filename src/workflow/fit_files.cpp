#include "workflow/fit_files.hpp"

#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "segment/fit.hpp"
#include "segment/preparation.hpp"
#include "workflow/batch.hpp"

namespace isopleth {
namespace {

// Most studies are of one kind, so the first image speaks for all, and no file is read just to
// learn its kind. One that turns out otherwise starts the fit again with this.
struct WiderKind {
  ImageKind kind;
};

class FileStudy {
 public:
  FileStudy(const std::vector<Input>& inputs, const Loader& loader, FittedFiles& record)
      : inputs_(inputs), loader_(loader), record_(record) {}

  /// Keeps the first image that can be read, so that there always is one.
  std::optional<ImageKind> first_kind(int threads) {
    for (; first_index_ < inputs_.size(); ++first_index_) {
      if (const std::optional<Image> image = load(first_index_, threads)) {
        first_ = *image;
        const Layout layout = ViewSource(image->view()).layout();
        return ImageKind{layout.channels, layout.type};
      }
    }
    return std::nullopt;
  }

  Study as_study(const ImageKind& kind) {
    return {kind, [this, kind](const Preparation& preparation, const SummaryPlan& plan,
                               const Execution& execution) {
              return summarize_each(inputs_.size(), execution,
                                    [&](std::size_t i, const Execution& own) {
                                      return summarize_file(i, kind, preparation, plan, own);
                                    });
            }};
  }

 private:
  std::optional<Image> load(std::size_t index, int threads) {
    if (!record_.failures[index].empty()) return std::nullopt;
    try {
      ImageFile file = loader_.load(inputs_[index], threads);
      record_.notices[index] = std::move(file.notices);
      return file.image;
    } catch (const std::exception& failure) {
      record_.failures[index] = describe_failure(inputs_[index].path(), failure);
      return std::nullopt;
    }
  }

  std::optional<Summary> summarize_file(std::size_t index, const ImageKind& kind,
                                        const Preparation& preparation, const SummaryPlan& plan,
                                        const Execution& execution) {
    const std::optional<Image> image =
        index == first_index_ ? first_ : load(index, execution.threads);
    if (!image) return std::nullopt;
    const SourcePtr source = std::make_shared<ViewSource>(image->view());
    try {
      if (const ImageKind common = common_kind(kind, source->layout()); common != kind)
        throw WiderKind{common};
    } catch (const Error& failure) {
      record_.failures[index] = describe_failure(inputs_[index].path(), failure);
      return std::nullopt;
    }
    return summarize(*prepare(source, preparation), plan, execution);
  }

  const std::vector<Input>& inputs_;
  const Loader& loader_;
  FittedFiles& record_;
  std::size_t first_index_ = 0;
  Image first_;
};

}  // namespace

FittedFiles fit_files(const std::vector<Input>& inputs, const Loader& loader,
                      const SegmentOptions& options) {
  FittedFiles fitted;
  fitted.failures.resize(inputs.size());
  fitted.notices.resize(inputs.size());
  FileStudy files(inputs, loader, fitted);
  for (std::optional<ImageKind> kind = files.first_kind(options.execution.threads);
       kind && !fitted.model;) {
    try {
      fitted.model = fit_study(files.as_study(*kind), options, options.execution).model;
    } catch (const WiderKind& wider) {
      kind = wider.kind;
    }
  }
  return fitted;
}

}  // namespace isopleth
