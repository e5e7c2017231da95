#include "io/drawn_masks.hpp"

#include <algorithm>

#include "image/copy.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

// The black entries in use, if those are all gray. Transparent entries have no color.
std::vector<std::size_t> blacks_of_gray_palette(const StoredImage& stored) {
  const auto& palette = stored.meaning.palette;
  if (stored.meaning.model != SampleMeaning::Model::palette) return {};
  std::vector<char> used(UINT16_MAX + 1);
  const auto mark = [&]<class Index>(Index) {
    const std::span<const Index> values = stored.image.values<Index>();
    const int step = stored.image.channels();
    for (std::size_t i = 0; i < values.size(); i += step) used[values[i]] = 1;
  };
  size_of(stored.image.type()) == 1 ? mark(std::uint8_t{}) : mark(std::uint16_t{});
  std::vector<std::size_t> blacks;
  bool has_light = false;
  bool has_clear = false;
  for (std::size_t i = 0; i < std::min(palette.size(), used.size()); ++i) {
    if (used[i] == 0) continue;
    const auto [red, green, blue, alpha] = palette[i];
    if (alpha == 0) {
      has_clear = true;
    } else if (red != green || red != blue) {
      return {};
    } else if (red == 0) {
      blacks.push_back(i);
    } else {
      has_light = true;
    }
  }
  // Black on a clear sheet is the drawing, not its background.
  if (has_clear && !has_light) return {};
  return blacks;
}

[[noreturn]] void refuse_lossy_labels() {
  throw Error(
      "its lossy compression does not keep values exactly, and it is not just black and white, so "
      "it cannot "
      "serve as a mask, a truth or labels; save the original as PNG or lossless TIFF");
}

}  // namespace

ImageFile read_mask(const std::filesystem::path& path, ReadOptions options) {
  options.labels = true;
  return read_adjusted(path, options, [](StoredImage& stored) {
    if (blacks_of_gray_palette(stored).empty()) return;
    stored.image = interpret_samples(std::move(stored.image), stored.meaning, false);
    stored.meaning = {};
  });
}

std::vector<std::vector<double>> mask_zeros(const StoredImage& stored, bool labels) {
  const SampleMeaning& meaning = stored.meaning;
  if (meaning.inverts(labels) && !meaning.inverts(true)) {
    Image zero(stored.image.type(), {.height = 1, .width = 1});
    std::ranges::fill(zero.bytes(), std::byte{0});
    const Image white =
        interpret_samples(zero, {.model = meaning.model, .bits = meaning.bits}, false);
    return {{visit_type(white.type(),
                        [&]<class T>(T) { return static_cast<double>(white.values<T>()[0]); })}};
  }
  if (meaning.model != SampleMeaning::Model::palette || meaning.palette.empty()) return {};
  const std::vector<std::size_t> blacks = blacks_of_gray_palette(stored);
  std::vector<std::vector<double>> zeros;
  if (labels) {
    for (const std::size_t index : blacks) zeros.push_back({static_cast<double>(index)});
  } else if (blacks.empty()) {
    zeros.emplace_back(meaning.palette[0].begin(), meaning.palette[0].begin() + 3);
  }
  return zeros;
}

Image black_and_white(const Image& lossy) {
  // Compression rings along edges, by up to about this much. It leaves no even patch of gray.
  constexpr int most_ringing = 64;
  constexpr int most_drift = 24;
  constexpr int patch_side = 4;
  constexpr double most_unclear_share = 0.05;
  constexpr int middle = 128;
  if (lossy.type() != PixelType::uint8) refuse_lossy_labels();
  const std::span<const std::uint8_t> values = lossy.values<std::uint8_t>();
  const std::int64_t width = lossy.shape().width;
  const int channels = lossy.channels();
  Image result = image_like(lossy, PixelType::uint8, 1);
  const std::span<std::uint8_t> levels = result.values<std::uint8_t>();
  // For each column: in how many rows on end a run of gray pixels has ended there.
  std::vector<int> gray_rows(width);
  std::int64_t unclear = 0;
  std::int64_t gray_run = 0;
  for (std::int64_t i = 0; i < std::ssize(levels); ++i) {
    const auto [low, high] = std::ranges::minmax(values.subspan(i * channels, channels));
    const int error = std::min<int>(high, UINT8_MAX - low);
    levels[i] = low + high >= 2 * middle ? UINT8_MAX : 0;
    if (error > most_ringing) ++unclear;
    if (i % width == 0) gray_run = 0;
    gray_run = error > most_drift ? gray_run + 1 : 0;
    int& rows = gray_rows[i % width];
    rows = gray_run >= patch_side ? rows + 1 : 0;
    if (rows >= patch_side) refuse_lossy_labels();
  }
  // Small numbers, such as 0 and 1, drown in the noise.
  const bool faint = std::ranges::max(levels) == 0 && std::ranges::max(values) > 0;
  if (faint || unclear > most_unclear_share * levels.size()) refuse_lossy_labels();
  return result;
}

void clear_faint_edges(Image& samples, int alpha_channel) {
  if (samples.type() != PixelType::uint8) return;
  const std::span<std::uint8_t> values = samples.values<std::uint8_t>();
  const std::size_t step = samples.channels();
  const std::size_t row = step * samples.shape().width;
  // An opacity that was painted covers areas, and one of an edge does not.
  std::array<std::int64_t, UINT8_MAX + 1> flat_excess{};
  int opacity = 0;
  for (std::size_t i = alpha_channel; i < values.size(); i += step) {
    const bool flat = i >= row && values[i] == values[i - step] && values[i] == values[i - row];
    flat_excess[values[i]] += flat ? 1 : -1;
    opacity = std::max<int>(opacity, values[i]);
  }
  for (int level = opacity; level > 0; --level) {
    if (flat_excess[level] > 0) opacity = level;
  }
  for (std::size_t i = alpha_channel; i < values.size(); i += step) {
    if (2 * values[i] < opacity) values[i] = 0;
  }
}

Image with_transparent_background(const Image& labels, bool sheet) {
  const std::span<const std::uint8_t> visible = labels.mask();
  if (visible.empty()) return labels;
  Image drawn = nonzero_mask(labels.view());
  const std::int64_t blank = std::ranges::count(drawn.values<std::uint8_t>(), 0);
  if (sheet && blank == std::ssize(visible)) {
    std::ranges::transform(visible, drawn.values<std::uint8_t>().begin(),
                           [](std::uint8_t shown) { return shown != 0 ? UINT8_MAX : 0; });
    drawn.geometry = labels.geometry;
    return drawn;
  }
  if (blank != std::ranges::count(visible, 0)) return labels;
  ImageView all = labels.view();
  all.mask = {};
  Image filled = copy_image(all);
  filled.geometry = labels.geometry;
  clear_left_out(visible.data(), visible.size(), filled.bytes().data(),
                 size_of(filled.type()) * filled.channels());
  return filled;
}

}  // namespace isopleth
