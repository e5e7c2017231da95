#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "image/steady_sum.hpp"
#include "image/tile.hpp"
#include "isopleth/model.hpp"

namespace isopleth {

/// What labeling found.
struct Tally {
  /// By label, so the first one counts the pixels that are left out.
  std::vector<std::int64_t> counts;
  SteadySum errors;
  /// If the classes' means are wanted: the pixels' steps from their centers, by class and channel.
  std::vector<SteadySum> steps = {};

  void add(const Tally& other);
  void count(std::span<const std::uint8_t> labels);
  void count(std::span<const std::uint16_t> labels);
};

/// A few pixels whose labels and squared errors are known, but not yet stored.
struct LabelChunk {
  static constexpr std::size_t capacity = 1024;

  std::size_t first = 0;
  std::size_t size = 0;
  alignas(64) std::int32_t labels[capacity];
  alignas(64) double errors[capacity];
};

/// Writes the chunk into its tile's `labels`, with 0 where `valid` says so, and counts it in
/// `tally` unless that is null.
void store_chunk(LabelChunk& chunk, const std::uint8_t* valid, int k, void* labels, Tally* tally);

/// Writes a label for each pixel of a tile, 0 where it is left out, and counts them in `tally`
/// unless that is null.
using Labeler = std::function<void(const Tile& tile, void* labels, Tally* tally)>;

/// For one channel of 8 or 16 bits. It counts nothing: a histogram does that faster.
Labeler level_labeler(const Model::Classes& classes, PixelType type);

/// For one channel of any type. It leaves out NaN and infinity itself.
Labeler threshold_labeler(const Model::Classes& classes);

struct NearestClass {
  std::size_t index = 0;
  double squared_distance = 0;
};

/// The definition of a pixel's class for several channels: the lowest squared distance plus
/// penalty, in doubles, and of equal ones the first.
NearestClass nearest_class(const Model::Classes& classes, std::span<const double> pixel);

/// Gives each pixel that class: in floats where that leaves no doubt, and by the definition
/// otherwise.
Labeler nearest_labeler(const Model::Classes& classes, PixelType type);

/// The padding keeps planes of floats out of each other's cache sets.
inline constexpr std::size_t chunk_plane_size = LabelChunk::capacity + 16;

/// Gives each pixel of several channels the likeliest class of the classes' mixture.
Labeler mixture_labeler(const Model::Classes& classes, const Layout& layout);

/// Several channels go by their mixture, but gray values that count as color keep their boundaries
/// as penalties.
inline bool labels_by_mixture(const Model::Classes& classes) {
  return classes.mixture && classes.centers[0].size() > 1 && classes.penalties.empty();
}

/// The fastest of those for tiles of this type and these channels.
Labeler labeler_for(const Model::Classes& classes, const Layout& layout);

}  // namespace isopleth
