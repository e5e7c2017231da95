#pragma once

#include <functional>
#include <optional>

#include "io/spool.hpp"
#include "report/pictures.hpp"
#include "workflow/outputs.hpp"
#include "workflow/streaming.hpp"

namespace isopleth {

/// Takes the labels of a streamed image, and makes every output that follows from them at once.
class StreamedOutputs : public TileSink {
 public:
  /// Makes a part of an output from that part's labels.
  using FromLabels = std::function<Image(const Image& labels)>;
  enum class Picture { overlay, outlines };

  StreamedOutputs(const OpenedFile& input, std::filesystem::path labels, PixelType label_type);

  void add_from_labels(std::filesystem::path path, FromLabels make);
  /// Of the image reduced to a few million pixels.
  void add_picture(std::filesystem::path path, Picture kind);
  /// Takes a pass of its own, at once.
  void add_rendered(std::filesystem::path path, const TileSource& source,
                    const Execution& execution);

  void* memory(const Box& box, Scratch& scratch) override;
  void store(const Box& box, const void* labels) override;

  /// Once all the labels are stored. The colors are those of `outline_picture`.
  void stage_in(OutputSet& set, int threads, std::span<const Color> outline_colors = {});

 private:
  struct Output {
    std::shared_ptr<TileSink> sink;
    std::function<StagedFile(int threads)> stage;
    FromLabels make;
  };
  struct Overlay {
    std::filesystem::path path;
    Picture kind;
    Reduction image;
    Reduction labels;
  };

  TileSink& add(std::filesystem::path path, PixelType type, int channels, FromLabels make);

  const OpenedFile& input_;
  PixelType label_type_;
  Spool spool_;
  /// The labels come first.
  std::vector<Output> outputs_;
  std::optional<Overlay> overlay_;
};

}  // namespace isopleth
