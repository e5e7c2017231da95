#include "objects/painted.hpp"

#include <fmt/core.h>

#include <map>
#include <numeric>

#include "grid/components.hpp"
#include "isopleth/error.hpp"
#include "objects/labeler.hpp"
#include "objects/mask.hpp"
#include "objects/parameters.hpp"
#include "objects/split.hpp"
#include "segment/label.hpp"

namespace isopleth::detection {
namespace {

// Calls `visit(label, pixels)` for each run that overlaps these pixels of a row.
void for_overlaps(const Runs& runs, const RowRun& pixels, auto visit) {
  const std::span<const Run> row = runs.row(pixels.row);
  for (auto run = std::ranges::upper_bound(row, pixels.begin, {}, &Run::end);
       run != row.end() && run->begin < pixels.end; ++run)
    visit(run->label, std::min(run->end, pixels.end) - std::max(run->begin, pixels.begin));
}

double share_within(std::span<const RowRun> patch, const Runs& runs) {
  double shared = 0;
  for (const RowRun& pixels : patch)
    for_overlaps(runs, pixels, [&](std::uint32_t /*label*/, int count) { shared += count; });
  return shared / static_cast<double>(size_of_patch(patch));
}

/// Of one frame: the painted runs, and whether each marks an object.
using FramePaint = std::vector<std::pair<RowRun, bool>>;

// For each label: its pixels that are painted as an object's, less those painted as background.
std::vector<std::int64_t> paint_on(const Runs& runs, const FramePaint& paint) {
  std::vector<std::int64_t> balance(runs.count + 1);
  for (const auto& [pixels, object] : paint) {
    for_overlaps(runs, pixels, [&, sign = object ? 1 : -1](std::uint32_t label, int count) {
      balance[label] += sign * count;
    });
  }
  return balance;
}

// Whether the pixels reach the middle half of a box's rows and columns.
bool reaches_middle(const RowRun& pixels, const Box& box, std::int64_t height) {
  const std::int64_t y = pixels.row % height - box.y;
  return y >= box.height / 4 && y < box.height - box.height / 4 &&
         pixels.end > box.x + box.width / 4 && pixels.begin < box.x + box.width - box.width / 4;
}

struct PaintEvidence {
  /// The share of an outline that lies in the objects' classes.
  double in_class = 0;
  bool confirmed = false;
  bool rejected = false;
};

// For each label, from 0. A stroke along an object often grazes its outline, so the background's
// paint must reach the middle, or have the classes on its side.
std::vector<PaintEvidence> evidence_on(const Runs& outlines, const Runs& of_class,
                                       const FramePaint& paint) {
  const std::vector<std::int64_t> balance = paint_on(outlines, paint);
  const std::int64_t height = outlines.shape.height;
  std::vector<PaintEvidence> all(1);
  std::vector<Box> boxes(1);
  for (const Patch& outline : patches_of(outlines)) {
    const double in_class = share_within(outline, of_class);
    const std::int64_t own = balance[all.size()];
    all.push_back({in_class, own > 0, own < 0 && in_class < 0.5});
    boxes.push_back(box_around(outline, height));
  }
  for (const auto& [pixels, object] : paint) {
    if (object) continue;
    for_overlaps(outlines, pixels, [&, run = pixels](std::uint32_t label, int /*count*/) {
      all[label].rejected |= balance[label] < 0 && reaches_middle(run, boxes[label], height);
    });
  }
  return all;
}

// The finder sees shapes, which the classes of a few strokes do not. So these overrule it only as
// far as the paint shows it to be wrong.
void drop_other_kinds(std::span<Runs> outlines, std::span<const Runs> of_class,
                      std::span<const FramePaint> paint) {
  std::vector<std::vector<PaintEvidence>> frames;
  std::int64_t confirmed = 0;
  std::int64_t rejected = 0;
  for (std::size_t frame = 0; frame < outlines.size(); ++frame) {
    frames.push_back(evidence_on(outlines[frame], of_class[frame], paint[frame]));
    confirmed += std::ranges::count(frames.back(), true, &PaintEvidence::confirmed);
    rejected += std::ranges::count(frames.back(), true, &PaintEvidence::rejected);
  }
  const double doubt = static_cast<double>(rejected) /
                       static_cast<double>(std::max<std::int64_t>(confirmed + rejected, 1));
  const double least =
      (1 - doubt) * parameters.in_class_if_trusted + doubt * parameters.in_class_if_not;
  for (std::size_t frame = 0; frame < outlines.size(); ++frame) {
    std::vector<bool> kept;
    for (const PaintEvidence& own : frames[frame])
      kept.push_back(own.confirmed || (!own.rejected && own.in_class >= least));
    outlines[frame] = keep_labels(outlines[frame], kept);
  }
}

RowRun row_run_of(const Box& box, const Shape& shape) {
  return {static_cast<std::uint32_t>(box.z * shape.height + box.y),
          static_cast<std::int32_t>(box.x), static_cast<std::int32_t>(box.x + box.width)};
}

struct PaintCount {
  double all = 0;
  double outlined = 0;
};

std::map<int, PaintCount> count_paint(const Strokes& strokes, std::span<const Runs> outlines) {
  std::map<int, PaintCount> counts;
  for (const auto& [box, label] : strokes) {
    PaintCount& count = counts[label];
    count.all += static_cast<double>(box.width);
    for_overlaps(outlines[box.frame], row_run_of(box, outlines[box.frame].shape),
                 [&](std::uint32_t /*label*/, int pixels) { count.outlined += pixels; });
  }
  return counts;
}

// The background fills much of the image, and little of its paint lies within outlines. Either sign
// alone misleads: in a crowded field, or where the finder took the gaps for objects. Where they
// leave it open, the user's order is a better guess than their sum.
int background_of(const LocalImage& image, const Fit& fit, std::span<const Runs> outlines,
                  std::vector<std::string>& notices, const Execution& execution) {
  const std::vector<std::int64_t> sizes = count_classes(image, fit, execution).counts;
  const double area = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  std::multimap<double, int, std::greater<>> by_score;
  for (const auto& [label, paint] : count_paint(fit.strokes, outlines)) {
    if (fit.model.uses_label(label))
      by_score.emplace(static_cast<double>(sizes[label - 1]) / area - paint.outlined / paint.all,
                       label);
  }
  const auto close_calls = std::ranges::subrange(
      by_score.begin(), by_score.lower_bound(by_score.begin()->first - parameters.clear_lead));
  int label = by_score.begin()->second;
  for (const auto& [score, other] : close_calls) label = std::min(label, other);
  if (std::ranges::distance(close_calls) > 1) {
    notices.push_back(fmt::format(
        "the strokes of {} are taken as the background, but that is in doubt; if it is wrong, give "
        "the class of the objects",
        label));
  }
  return label;
}

// Half of all their pixels lie in pieces of this size or more, so specks do not lower it.
std::int64_t typical_size(const std::vector<Patch>& pieces) {
  std::vector<std::int64_t> sizes(pieces.size());
  std::ranges::transform(pieces, sizes.begin(), size_of_patch);
  std::ranges::sort(sizes);
  std::int64_t rest = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0}) / 2;
  for (const std::int64_t size : sizes) {
    rest -= size;
    if (rest < 0) return size;
  }
  return 0;
}

// Adds the pieces that no outline has: the painted ones, and with `all` any that is no speck.
Runs with_missed_pieces(Runs outlines, const Runs& pieces, std::span<const std::int64_t> paint,
                        bool all) {
  OutlineLabeler labeler(outlines.shape, {});
  const std::vector<Patch> patches = patches_of(pieces);
  const double least = parameters.speck_share * static_cast<double>(typical_size(patches));
  if (all) {
    // What the finder saw may then be only the grain of the objects.
    std::vector<bool> kept;
    for (const std::int64_t size : label_sizes(outlines))
      kept.push_back(!kept.empty() && static_cast<double>(size) >= least);
    outlines = keep_labels(outlines, kept);
  }
  for (const Patch& outline : patches_of(outlines)) labeler.add(outline);
  for (std::size_t i = 0; i < patches.size(); ++i) {
    const bool wanted =
        paint[i + 1] > 0 || (all && static_cast<double>(size_of_patch(patches[i])) >= least);
    if (wanted && share_within(patches[i], outlines) < parameters.outlined_overlap)
      labeler.add(patches[i]);
  }
  return labeler.take_rows(outlines.rows());
}

}  // namespace

PaintedObjects objects_like_painted(const LocalImage& image, const Fit& fit,
                                    std::vector<Runs> outlines, std::optional<int> label,
                                    const PerAxis& spacing, const Execution& execution) {
  if (label && !fit.model.uses_label(*label))
    throw Error(fmt::format("class is {}, but no stroke has that number", *label));
  PaintedObjects result{.notices = fit.model.notices};
  const int named = label ? *label : background_of(image, fit, outlines, result.notices, execution);
  const auto is_object = [&](int number) { return (number == named) == label.has_value(); };
  std::vector<Runs> pixels = pixels_of_class(image, fit, named, execution, !label);

  std::vector<FramePaint> paint(outlines.size());
  for (const auto& [box, number] : fit.strokes)
    paint[box.frame].emplace_back(row_run_of(box, outlines[0].shape), is_object(number));
  drop_other_kinds(outlines, pixels, paint);

  bool kind_is_missed = false;
  for (const auto& [number, count] : count_paint(fit.strokes, outlines))
    kind_is_missed |=
        is_object(number) && count.outlined < parameters.least_outlined_paint * count.all;
  for (std::size_t frame = 0; frame < outlines.size(); ++frame) {
    connect_runs(pixels[frame], Connectivity::corners, execution);
    const Runs pieces = split_touching(std::move(pixels[frame]), spacing, execution);
    result.frames.push_back(with_missed_pieces(std::exchange(outlines[frame], {}), pieces,
                                               paint_on(pieces, paint[frame]), kind_is_missed));
  }
  return result;
}

}  // namespace isopleth::detection
