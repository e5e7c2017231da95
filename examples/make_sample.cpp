// Draws the demo's sample: noisy cells with nuclei, in four shades of gray.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <isopleth/io.hpp>
#include <random>
#include <vector>

namespace {

constexpr int width = 480;
constexpr int height = 320;
constexpr double background = 40;
constexpr double body = 100;
constexpr double nucleus = 160;
constexpr double granule = 220;
constexpr double noise = 9;

class Painter {
 public:
  // The standard distributions differ between libraries; the generator does not.
  double uniform(double from, double to) {
    return from + (to - from) * static_cast<double>(random_()) / 0x1p32;
  }

  void blob(double center_x, double center_y, double radius, double shade) {
    const double turn = uniform(0, 6.28);
    const double stretch = uniform(0.05, 0.16);
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        const double distance = std::hypot(x - center_x, y - center_y);
        if (distance > 1.5 * radius + 1) continue;
        const double angle = std::atan2(y - center_y, x - center_x) + turn;
        const double edge =
            radius * (1 + stretch * std::cos(2 * angle) + 0.05 * std::sin(5 * angle));
        double& pixel = canvas_[y * width + x];
        pixel += std::clamp(edge - distance + 0.5, 0.0, 1.0) * (shade - pixel);
      }
    }
  }

  std::vector<std::uint8_t> with_noise() {
    std::vector<std::uint8_t> pixels;
    for (double value : canvas_) {
      for (int i = 0; i < 3; ++i) value += uniform(-noise, noise);
      pixels.push_back(static_cast<std::uint8_t>(std::clamp(value, 0.0, 255.0)));
    }
    return pixels;
  }

 private:
  std::mt19937 random_{7};
  std::vector<double> canvas_ = std::vector<double>(std::size_t{width} * height, background);
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: isopleth_sample OUT.png\n", stderr);
    return 2;
  }
  Painter painter;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 4; ++column) {
      const double x = 60 + 120 * column + painter.uniform(-14, 14);
      const double y = 54 + 106 * row + painter.uniform(-8, 8);
      const double radius = painter.uniform(32, 44);
      painter.blob(x, y, radius, body);
      const double nucleus_x = x + painter.uniform(-7, 7);
      painter.blob(nucleus_x, y, radius * 0.5, nucleus);
      painter.blob(nucleus_x + 4, y - 3, radius * painter.uniform(0.14, 0.24), granule);
    }
  }
  const std::vector<std::uint8_t> pixels = painter.with_noise();
  isopleth::write(argv[1],
                  isopleth::ImageView::dense(pixels.data(), {.height = height, .width = width}));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
