// The two filters of fast robust fuzzy c-means.

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "filter/window.hpp"
#include "image/pixel_type.hpp"

namespace isopleth {
namespace {

/// Gray-scale morphology with a 3 x 3 square, on each channel of one slice. Pixels that are left
/// out or beyond the slice take no part.
template <class T>
class SliceMorphology {
 public:
  SliceMorphology(const Tile& tile, Scratch& scratch)
      : channels_(tile.channels),
        row_(tile.box.width * channels_),
        size_(row_ * tile.box.height),
        marker_(scratch.take<T>(size_)),
        spare_(scratch.take<T>(size_)) {}

  /// An opening by reconstruction, and then a closing.
  void smooth(T* values, const std::uint8_t* valid, int steps) {
    const auto lower = [](T a, T b) { return b < a ? b : a; };
    const auto higher = [](T a, T b) { return a < b ? b : a; };
    const T lowest = std::numeric_limits<T>::lowest();
    const T highest = std::numeric_limits<T>::max();
    reconstruct(values, valid, steps, lower, higher, highest, lowest);
    reconstruct(values, valid, steps, higher, lower, lowest, highest);
  }

 private:
  // `kept` never wins in `shrink`, and `gone` never in `grow`.
  void reconstruct(T* values, const std::uint8_t* valid, int steps, auto shrink, auto grow, T kept,
                   T gone) {
    const auto fill_left_out = [&](T* plane, T value) {
      for (std::size_t i = 0; valid != nullptr && i < size_ / channels_; ++i) {
        if (valid[i] == 0) std::fill_n(plane + i * channels_, channels_, value);
      }
    };
    fill_left_out(values, kept);
    std::copy_n(values, size_, marker_);
    spread(shrink);
    fill_left_out(values, gone);
    fill_left_out(marker_, gone);
    for (int step = 0; step < steps; ++step) {
      spread(grow);
      std::transform(marker_, marker_ + size_, values, marker_, shrink);
    }
    std::copy_n(marker_, size_, values);
  }

  void spread(auto pick) {
    for (std::size_t first = 0; first < size_; first += row_)
      pick_of_three(marker_ + first, row_, channels_, spare_ + first, pick);
    pick_of_three(spare_, size_, row_, marker_, pick);
  }

  static void pick_of_three(const T* __restrict in, std::size_t size, std::size_t step,
                            T* __restrict out, auto pick) {
    if (size == step) return void(std::copy_n(in, size, out));
    std::transform(in, in + step, in + step, out, pick);
    for (std::size_t i = step; i < size - step; ++i)
      out[i] = pick(pick(in[i - step], in[i]), in[i + step]);
    std::transform(in + size - step, in + size, in + size - 2 * step, out + size - step, pick);
  }

  std::size_t channels_;
  std::size_t row_;
  std::size_t size_;
  T* marker_;
  T* spare_;
};

class Reconstruction : public TileSource {
 public:
  Reconstruction(const Layout& layout, SourcePtr input, int steps)
      : TileSource(layout), input_(std::move(input)), steps_(steps) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Tile tile =
        input_->read(box.grown(reconstruction_border(steps_), layout().shape), scratch);
    const std::size_t pixel_size = tile.channels * size_of(tile.type);
    void* out = scratch.take_bytes(box.pixels() * pixel_size);
    visit_type(tile.type, [&]<class T>(T) {
      T* values = scratch.take<T>(tile.box.pixels() * tile.channels);
      std::copy_n(tile.values<T>(), tile.box.pixels() * tile.channels, values);
      SliceMorphology<T> morphology(tile, scratch);
      const std::size_t area = tile.box.height * tile.box.width;
      for (std::size_t first = 0; first < tile.box.pixels(); first += area) {
        morphology.smooth(values + first * tile.channels,
                          tile.valid == nullptr ? nullptr : tile.valid + first, steps_);
      }
      copy_part(values, tile.box, box, pixel_size, out);
    });
    return {box, tile.type, tile.channels, out, valid_within(tile, box, scratch)};
  }

 private:
  SourcePtr input_;
  int steps_;
};

float median_of_three(float a, float b, float c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

void medians_of_nine(const std::array<const float*, 9>& in, std::size_t count,
                     float* __restrict out) {
  const auto [a, b, c, d, e, f, g, h, j] = in;
  const auto least = [](float x, float y, float z) { return std::min(std::min(x, y), z); };
  const auto most = [](float x, float y, float z) { return std::max(std::max(x, y), z); };
  for (std::size_t i = 0; i < count; ++i) {
    out[i] = median_of_three(
        most(least(a[i], b[i], c[i]), least(d[i], e[i], f[i]), least(g[i], h[i], j[i])),
        median_of_three(median_of_three(a[i], b[i], c[i]), median_of_three(d[i], e[i], f[i]),
                        median_of_three(g[i], h[i], j[i])),
        least(most(a[i], b[i], c[i]), most(d[i], e[i], f[i]), most(g[i], h[i], j[i])));
  }
}

class ShareMedians : public TileSource {
 public:
  ShareMedians(const Layout& layout, SourcePtr input)
      : TileSource(layout), input_(std::move(input)) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Tile tile = input_->read(box.grown(1, layout().shape), scratch);
    auto* medians = scratch.take<float>(box.pixels() * tile.channels);
    for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
      for (std::int64_t y = box.y; y < box.y + box.height; ++y)
        filter_row(tile, z, y, box, medians + box.index(z, y, box.x) * tile.channels);
    }
    return {box, tile.type, tile.channels, medians, valid_within(tile, box, scratch)};
  }

 private:
  static void filter_row(const Tile& tile, std::int64_t z, std::int64_t y, const Box& box,
                         float* out) {
    const std::size_t k = tile.channels;
    const Box& held = tile.box;
    const auto counts = [&](std::size_t at) { return !tile.valid || tile.valid[at] != 0; };
    for (std::int64_t x = box.x, length = 1; x < box.x + box.width; x += length) {
      const std::size_t own = held.index(z, y, x);
      std::array<const float*, 9> window{};
      for (int i = 0; i < 9; ++i) {
        const std::size_t at =
            held.index(z, std::clamp(y + i / 3 - 1, held.y, held.y + held.height - 1),
                       std::clamp(x + i % 3 - 1, held.x, held.x + held.width - 1));
        window[i] = tile.values<float>() + (counts(at) && counts(own) ? at : own) * k;
      }
      // Between the ends of a row without gaps, the windows just slide.
      const bool slides = tile.valid == nullptr && x > held.x;
      length = slides ? std::max<std::int64_t>(1, held.x + held.width - 1 - x) : 1;
      medians_of_nine(window, length * k, out);
      for (std::int64_t i = 0; i < length; ++i, out += k) {
        const float total = std::accumulate(out, out + k, 0.0F);
        for (std::size_t j = 0; j < k; ++j)
          out[j] = total > 0 ? out[j] / total : window[4][i * k + j];
      }
    }
  }

  SourcePtr input_;
};

}  // namespace

SourcePtr smooth_by_reconstruction(const SourcePtr& input, int steps) {
  Layout layout = input->layout();
  layout.border += reconstruction_border(steps);
  return std::make_shared<Reconstruction>(layout, input, steps);
}

SourcePtr median_of_shares(const SourcePtr& shares) {
  Layout layout = shares->layout();
  ++layout.border;
  return std::make_shared<ShareMedians>(layout, shares);
}

}  // namespace isopleth
