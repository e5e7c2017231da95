#include "workflow/fit_files.hpp"

#include "api/tissue.hpp"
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

using SourceMaker = std::function<SourcePtr(const Image&, int threads)>;

// A source, with the pixels that it may point into.
struct LoadedSource {
  Image image;
  SourcePtr source;
};

class FileStudy {
 public:
  FileStudy(const std::vector<Input>& inputs, const Loader& loader, FittedFiles& record,
            SourceMaker source_of)
      : inputs_(inputs), loader_(loader), record_(record), source_of_(std::move(source_of)) {}

  /// Nothing if no image can be read.
  std::optional<Fit> fit(const SegmentOptions& options) {
    for (std::optional<ImageKind> kind = first_kind(options.execution.threads); kind;) {
      try {
        return fit_study(as_study(*kind), options, options.execution);
      } catch (const WiderKind& wider) {
        kind = wider.kind;
      }
    }
    return std::nullopt;
  }

  std::optional<LoadedSource> load(std::size_t index, int threads) {
    if (!record_.failures[index].empty()) return std::nullopt;
    try {
      ImageFile file = loader_.load(inputs_[index], threads);
      record_.notices[index] = std::move(file.notices);
      return LoadedSource{file.image, source_of_(file.image, threads)};
    } catch (const std::exception& failure) {
      record_.failures[index] = describe_failure(inputs_[index].path(), failure);
      return std::nullopt;
    }
  }

 private:
  /// Keeps the first image that can be read, so that there always is one.
  std::optional<ImageKind> first_kind(int threads) {
    for (; first_index_ < inputs_.size(); ++first_index_) {
      if (const std::optional<LoadedSource> image = load(first_index_, threads)) {
        first_ = *image;
        const Layout& layout = first_.source->layout();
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

  std::optional<Summary> summarize_file(std::size_t index, const ImageKind& kind,
                                        const Preparation& preparation, const SummaryPlan& plan,
                                        const Execution& execution) {
    const std::optional<LoadedSource> image =
        index == first_index_ ? first_ : load(index, execution.threads);
    if (!image) return std::nullopt;
    const SourcePtr& source = image->source;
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
  SourceMaker source_of_;
  std::size_t first_index_ = 0;
  LoadedSource first_;
};

SourcePtr plain_source(const Image& image, int /*threads*/) {
  return std::make_shared<ViewSource>(image.view());
}

// Each pass restores the images anew, so that they need not all be in memory.
Model fit_restored_files(const std::vector<Input>& inputs, const Loader& loader,
                         const SegmentOptions& options, FittedFiles& record) {
  const auto fit = [&](bool denoised, const SegmentOptions& plain) {
    const auto source_of = [&](const Image& image, int threads) {
      Model plan = restoration_plan(options, image.channels());
      plan.smooth &= denoised;
      return restore(plain_source(image, threads), plan,
                     image.geometry.spacing.value_or(unit_spacing), {threads})
          .denoised;
    };
    return FileStudy(inputs, loader, record, source_of).fit(plain).value_or(Fit());
  };
  return fit_restored(fit, options);
}

}  // namespace

FittedFiles fit_files(const std::vector<Input>& inputs, const Loader& loader,
                      const SegmentOptions& options) {
  FittedFiles fitted;
  fitted.failures.resize(inputs.size());
  fitted.notices.resize(inputs.size());
  FileStudy files(inputs, loader, fitted, plain_source);
  if (!options.smooth && !options.bias_field) {
    if (std::optional<Fit> found = files.fit(options)) fitted.model = std::move(found->model);
  } else if (inputs.size() > 1) {
    Model model = fit_restored_files(inputs, loader, options, fitted);
    if (std::ranges::count(fitted.failures, "") > 0) fitted.model = std::move(model);
  } else if (const std::optional<LoadedSource> only = files.load(0, options.execution.threads)) {
    SegmentOptions own = options;
    own.spacing = only->image.geometry.spacing;
    fitted.model = fit_tissue({only->source}, own);
  }
  return fitted;
}

}  // namespace isopleth
