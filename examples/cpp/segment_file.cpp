#include <iostream>
#include <isopleth/isopleth.hpp>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: segment_file IMAGE LABELS\n";
    return 2;
  }
  try {
    const isopleth::Image image = isopleth::read(argv[1]).image;
    const isopleth::Segmentation result = isopleth::segment(image.view());
    isopleth::write(argv[2], result.labels.view(), image.geometry, {.labels = true});
    std::cout << result.model.k() << " classes\n";
  } catch (const isopleth::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
