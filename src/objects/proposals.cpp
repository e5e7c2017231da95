#include "objects/proposals.hpp"

#include "grid/components.hpp"
#include "image/driver.hpp"
#include "objects/split.hpp"

namespace isopleth::detection {
namespace {

// Where a candidate starts: an ellipse from which to cast rays, or a region to take as it is.
struct Seed {
  float sign = 1;
  float strength = 0;
  Ellipse ellipse;
  std::size_t octave = 0;
  Patch region;
  bool has_no_waist = false;
};

// The seeds of one band: its blobs at rising thresholds. Each threshold visits only the pixels that
// passed the last one.
class BlobLadder {
 public:
  BlobLadder(const ScaleSpace& space, std::size_t octave, const Grid<float>& band, float sign)
      : octave_(space.octaves()[octave]),
        index_(octave),
        band_(band),
        sign_(sign),
        volume_(space.is_volume()),
        least_pixels_(parameters.seed_pixels * (volume_ ? parameters.volume_seed_factor : 1.0F)),
        threshold_(std::max(space.noise(octave_),
                            std::min(parameters.least_contrast * space.range(),
                                     parameters.most_seed_sigmas * space.noise()))) {}

  std::vector<Seed> climb() && {
    Mask above(band_.shape());
    std::ranges::transform(band_, above.begin(), [sign = sign_, least = threshold_](float value) {
      return sign * value > least;
    });
    runs_ = runs_of(above, true, {1});
    limits_.assign(runs_.all.size(), std::numeric_limits<float>::infinity());
    for (; !runs_.all.empty(); threshold_ *= parameters.threshold_step) {
      connect_runs(runs_, Connectivity::sides, {1});
      rise(take_seeds());
    }
    return std::move(seeds_);
  }

 private:
  struct Blob {
    Moments moments;
    float peak = 0;
    // It is a seed once it has at most so many pixels.
    float limit = 0;
    // The seed that takes its pixels, from 1.
    std::size_t region = 0;
  };

  std::vector<Blob> take_seeds() {
    std::vector<Blob> blobs(runs_.count + 1);
    for (std::int64_t row = 0; row < runs_.rows(); ++row) {
      const auto [z, y] = std::div(row, runs_.shape.height);
      const float* values = band_.row(row);
      for (std::size_t i = runs_.row_starts[row]; i < runs_.row_starts[row + 1]; ++i) {
        const Run& run = runs_.all[i];
        Blob& blob = blobs[run.label];
        blob.moments.add_run(static_cast<double>(z), static_cast<double>(y), run.begin,
                             run.end - run.begin);
        blob.limit = limits_[i];
        float peak = blob.peak;
        for (std::int32_t x = run.begin; x < run.end; ++x) peak = std::max(peak, sign_ * values[x]);
        blob.peak = peak;
      }
    }
    for (Blob& blob : blobs) {
      const auto size = static_cast<float>(blob.moments.size);
      if (!lasts(blob, threshold_) || size > blob.limit) continue;
      Seed seed{sign_, blob.peak * std::sqrt(size) * octave_.scale,
                Ellipse(blob.moments, octave_.field.step, volume_), index_};
      const double fill = size / blob.moments.ellipse_size(volume_);
      // A wider blob is seen better in the next octave.
      if (seed.ellipse.minor_radius() <
              parameters.widest_seed * parameters.working_radius * octave_.scale &&
          fill > parameters.seed_fill * (volume_ ? parameters.volume_seed_fill : 1)) {
        seeds_.push_back(seed);
        blob.limit = size / parameters.seed_shrinkage;
      }
      // At thresholds far below a blob's peak its neighbors run into it, so those give no region.
      if ((fill < parameters.seed_fill || seed.ellipse.aspect() > parameters.seed_aspect) &&
          size > parameters.smallest_region * least_pixels_ &&
          size < parameters.largest_region * least_pixels_ &&
          parameters.region_peak_ratio * threshold_ > blob.peak) {
        seeds_.push_back(seed);
        blob.region = seeds_.size();
        blob.limit = size / parameters.seed_shrinkage;
      }
    }
    return blobs;
  }

  bool lasts(const Blob& blob, float threshold) const {
    return blob.moments.size >= least_pixels_ && blob.peak >= threshold * parameters.threshold_step;
  }

  void rise(const std::vector<Blob>& blobs) {
    const float next = threshold_ * parameters.threshold_step;
    std::vector<std::uint32_t> sizes(runs_.rows());
    std::vector<Run> kept;
    kept.reserve(runs_.all.size());
    limits_.clear();
    for (std::uint32_t row = 0; row < runs_.rows(); ++row) {
      const float* values = band_.row(row);
      for (const Run& run : runs_.row(row)) {
        const Blob& blob = blobs[run.label];
        if (blob.region > 0) seeds_[blob.region - 1].region.push_back({row, run.begin, run.end});
        if (!lasts(blob, next)) continue;
        for (std::int32_t x = run.begin; x < run.end; ++x) {
          if (sign_ * values[x] <= next) continue;
          const std::int32_t begin = x;
          while (x < run.end && sign_ * values[x] > next) ++x;
          kept.push_back({begin, x, 1});
          limits_.push_back(blob.limit);
          ++sizes[row];
        }
      }
    }
    runs_ = make_runs(runs_.shape, std::move(sizes), std::move(kept));
  }

  const ScaleSpace::Octave& octave_;
  std::size_t index_;
  const Grid<float>& band_;
  float sign_;
  bool volume_;
  float least_pixels_;
  float threshold_;
  Runs runs_;
  // For each run, its blob's.
  std::vector<float> limits_;
  std::vector<Seed> seeds_;
};

// The parts of one of the signal's two classes, whole and cut at their waists. On a plain ground
// these are the objects, whatever their shape.
std::vector<Seed> class_seeds(const ScaleSpace& space, float sign) {
  Runs parts = space.class_pixels(sign);
  connect_runs(parts, Connectivity::sides, {1});
  // A part that spreads over most of the image is its ground.
  std::vector<bool> kept;
  for (const Moments& part : moments_of(parts)) {
    kept.push_back(part.size > parameters.crumb_size &&
                   part.ellipse_size(space.is_volume()) <
                       parameters.ground_share * static_cast<double>(space.shape().pixels()));
  }
  parts = keep_labels(parts, kept);
  std::vector<Patch> patches = patches_of(parts);
  const Point step = space.step();
  const std::size_t wholes = patches.size();
  std::vector<bool> uncut(wholes);
  for (Patch& piece : patches_of(split_touching(std::move(parts), {step.z, step.y, step.x}, {1}))) {
    // Both lists are in reading order.
    const auto start = [](const Patch& patch) { return std::pair(patch[0].row, patch[0].begin); };
    const auto end = patches.begin() + static_cast<std::ptrdiff_t>(wholes);
    const auto whole = std::ranges::lower_bound(patches.begin(), end, start(piece), {}, start);
    if (whole == end || start(*whole) != start(piece) ||
        size_of_patch(*whole) != size_of_patch(piece)) {
      patches.push_back(std::move(piece));
    } else {
      uncut[whole - patches.begin()] = true;
    }
  }
  std::vector<Seed> seeds;
  seeds.reserve(patches.size());
  for (Patch& patch : patches) {
    const float strength = space.range() / parameters.range_over_class_seed *
                           std::sqrt(static_cast<float>(size_of_patch(patch)));
    seeds.push_back({.sign = sign,
                     .strength = strength,
                     .region = std::move(patch),
                     .has_no_waist = seeds.size() >= wholes || uncut[seeds.size()]});
  }
  return seeds;
}

bool is_plausible(const std::optional<Candidate>& candidate) {
  return candidate && weigh(candidate->features, Weights().objectness) >
                          (candidate->is_class_part ? parameters.least_part_objectness
                                                    : parameters.least_objectness);
}

std::optional<Candidate> trace_candidate(const ScaleSpace& space, const Seed& seed) {
  Ellipse ellipse = seed.ellipse;
  std::optional<Star> star;
  for (const RaySearch& search : {parameters.first_rays, parameters.second_rays}) {
    const RayField& field = space.octaves()[space.octave_for(ellipse.minor_radius())].field;
    star = Star::trace(field, seed.sign, ellipse, search);
    if (!star) return std::nullopt;
    ellipse = star->ellipse();
  }
  std::optional<Candidate> found =
      examine(space, seed.sign, star->edge(), ellipse, ellipse.minor_radius());
  if (!is_plausible(found)) return std::nullopt;
  found->pixels = star->pixels(space.shape(), space.step());
  return found;
}

// Points spread over the faces of a region. Each normal leads away from the region's pixels nearby.
std::vector<EdgePoint> edge_of_region(
    const PatchMask& own, Point step, std::int64_t window,
    std::span<const std::pair<std::int64_t, std::int64_t>> faces) {
  const bool volume = own.box.depth > 1;
  const std::size_t count = std::min<std::size_t>(
      faces.size(), volume ? parameters.volume_edge_points : parameters.image_edge_points);
  const std::int64_t slices = volume ? window : 0;
  std::vector<EdgePoint> edge;
  for (std::size_t i = 0; i < count; ++i) {
    // Even steps could keep to one side of the rows.
    const auto [in, out] = faces[(i * 64 + i * 39 % 64) * faces.size() / (count * 64)];
    std::array<std::int64_t, 3> sums{};
    for (std::int64_t z = -slices; z <= slices; ++z) {
      for (std::int64_t y = -window; y <= window; ++y) {
        const std::int64_t offset = (z * own.box.height + y) * own.box.width;
        for (std::int64_t x = -window; x <= window; ++x) {
          const std::int64_t weight =
              (own.mask[in + offset + x] + own.mask[out + offset + x]) *
              std::max<std::int64_t>(0, window * window + 2 - z * z - y * y - x * x);
          sums = {sums[0] - weight * z, sums[1] - weight * y, sums[2] - weight * x};
        }
      }
    }
    const Point normal{static_cast<float>(sums[0]) / step.z, static_cast<float>(sums[1]) / step.y,
                       static_cast<float>(sums[2]) / step.x};
    if (normal.length() == 0) continue;
    edge.push_back(
        {(own.place(in, step) + own.place(out, step)) * 0.5F, normal * (1 / normal.length())});
  }
  return edge;
}

std::optional<Candidate> region_candidate(const ScaleSpace& space, const Seed& seed) {
  const bool volume = space.is_volume();
  const std::int64_t widest_window =
      volume ? parameters.volume_normal_window : parameters.image_normal_window;
  const RayField& field = space.octaves()[seed.octave].field;
  const Shape& shape = field.values.shape();
  PatchMask own(seed.region, shape, widest_window + 1);
  Patch patch = seed.region;
  // A hole needs two runs in one row.
  if (std::ranges::adjacent_find(patch, {}, &RowRun::row) != patch.end()) {
    fill_holes(own.mask, INT64_MAX, {1});
    patch = own.patch();
  }
  Moments moments;
  for (const RowRun& run : patch) {
    const auto [z, y] = std::div(std::int64_t{run.row}, shape.height);
    moments.add_run(static_cast<double>(z), static_cast<double>(y), run.begin, run.end - run.begin);
  }
  std::vector<std::pair<std::int64_t, std::int64_t>> faces;
  own.for_faces(patch, [&](std::int64_t in, std::int64_t out) { faces.emplace_back(in, out); });
  const Ellipse ellipse(moments, field.step, volume);
  // A ball has 4.5 faces, and a disc 2.55, for each pixel over its radius.
  const auto thickness =
      static_cast<float>((volume ? 4.5 : 2.55) * moments.size / static_cast<double>(faces.size()));
  const float minor_radius = std::min(ellipse.minor_radius(), thickness * field.step.x);
  const auto window = std::clamp<std::int64_t>(
      std::lround(parameters.normal_window_share * thickness), 2, widest_window);
  std::optional<Candidate> found = examine(
      space, seed.sign, edge_of_region(own, field.step, window, faces), ellipse, minor_radius);
  if (found && seed.has_no_waist) {
    found->is_class_part = true;
    Features& features = found->features;
    features.freeform = std::max(features.roughness + parameters.freeform_roughness, 0.0F) *
                        std::max(-features.unevenness - parameters.freeform_evenness, 0.0F);
  }
  if (!is_plausible(found)) return std::nullopt;
  // Its ellipse may be far larger than it is.
  const double fill = moments.size / moments.ellipse_size(volume);
  found->size += rough_log(static_cast<float>(fill)) * (volume ? 2.0F / 3 : 1);
  found->pixels = upsampled(patch, shape, space.shape());
  return found;
}

std::vector<Seed> find_seeds(const ScaleSpace& space, const Wanted& wanted,
                             const Execution& execution) {
  std::vector<float> signs;
  if (wanted.bright) signs.push_back(1);
  if (wanted.dark) signs.push_back(-1);
  // Each sign has a task for its class, and then one for each octave.
  std::vector<std::pair<std::size_t, Grid<float>>> bands(1);
  for (std::size_t index = 0; index < space.octaves().size(); ++index) {
    const ScaleSpace::Octave& octave = space.octaves()[index];
    if (parameters.working_radius * octave.scale >= wanted.least_radius &&
        octave.scale <= wanted.most_radius)
      bands.emplace_back(index, space.band(octave, execution));
  }
  std::vector<std::vector<Seed>> found(signs.size() * bands.size());
  const int workers =
      space.shape().pixels() > 1 << 14 ? worker_count(execution.threads, std::ssize(found)) : 1;
  run_tasks(std::ssize(found), workers, [&](std::int64_t task, int) {
    const auto& [octave, band] = bands[task / signs.size()];
    const float sign = signs[task % signs.size()];
    found[task] =
        band.empty() ? class_seeds(space, sign) : BlobLadder(space, octave, band, sign).climb();
  });
  std::vector<Seed> seeds;
  for (std::vector<Seed>& part : found) std::ranges::move(part, std::back_inserter(seeds));
  std::ranges::stable_sort(seeds, std::greater(), &Seed::strength);
  return seeds;
}

}  // namespace

std::vector<Candidate> propose_candidates(const ScaleSpace& space, const Wanted& wanted,
                                          const Execution& execution) {
  const std::vector<Seed> seeds = find_seeds(space, wanted, execution);
  // Small images can afford more.
  const double megapixels =
      std::max(static_cast<double>(space.shape().pixels()) / 1e6, parameters.least_megapixels);
  const auto batch = static_cast<std::size_t>(
      parameters.seeds_per_megapixel * megapixels *
      (wanted.bright && wanted.dark ? parameters.both_signs_batch : parameters.one_sign_batch));
  const Weights weights;
  std::vector<Candidate> candidates;
  // The strongest seeds first, and more for as long as the weakest quarter still gives strong
  // objects.
  for (std::size_t done = 0; done < seeds.size(); done += batch) {
    check_canceled(execution);
    const std::span part = std::span(seeds).subspan(done, std::min(batch, seeds.size() - done));
    std::vector<std::optional<Candidate>> found(part.size());
    for_ranges(std::ssize(part), 4000, execution, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t i = first; i < last; ++i)
        found[i] = part[i].region.empty() ? trace_candidate(space, part[i])
                                          : region_candidate(space, part[i]);
    });
    std::size_t good = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (!found[i] || size_of_patch(found[i]->pixels) <= parameters.crumb_size) continue;
      const Features& features = found[i]->features;
      if (4 * i > 3 * batch && features.contrast > parameters.strong_contrast &&
          weigh(features, weights.member) > parameters.strong_membership)
        ++good;
      candidates.push_back(std::move(*found[i]));
    }
    if (parameters.seeds_per_strong_object * good < batch) break;
  }
  return candidates;
}

}  // namespace isopleth::detection
