#include <cstdint>
#include <iostream>
#include <isopleth/segment.hpp>
#include <vector>

int main() {
  const std::vector<std::uint16_t> pixels{300, 310, 4000, 4010, 60000, 60010};
  const auto view = isopleth::ImageView::dense(pixels.data(), {.height = 2, .width = 3});
  const isopleth::Segmentation result = isopleth::segment(view, {.k = 3});
  for (const int label : result.labels.values<std::uint8_t>()) std::cout << label << ' ';
  std::cout << '\n';
}
