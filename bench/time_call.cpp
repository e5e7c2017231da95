// Prints the median milliseconds of one C++ call: isopleth_time_call IMAGE LABELS VERB [METHOD [K]]

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "isopleth/io.hpp"
#include "isopleth/isopleth.hpp"

namespace {

double median_ms(const std::function<void()>& call) {
  using Clock = std::chrono::steady_clock;
  constexpr double budget_ms = 200;
  std::vector<double> times;
  for (double spent = 0; spent < budget_ms || (times.size() < 5 && spent < 1000);) {
    const auto start = Clock::now();
    call();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    spent += times.back();
  }
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

double time_verb(const std::vector<std::string>& words) {
  const isopleth::Image pixels = isopleth::read(words.at(0)).image;
  const isopleth::Image labels = isopleth::read(words.at(1), {.labels = true}).image;
  const isopleth::ImageView image = pixels.view();
  const std::vector truths{labels.view()};
  const auto quarter = static_cast<int>(image.shape.width / 4);
  isopleth::SegmentOptions options;
  if (words.size() > 3) options.method = words[3];
  if (words.size() > 4) options.k = std::stoi(words[4]);
  const std::map<std::string, std::function<void()>> calls{
      {"segment", [&] { isopleth::segment(image, options); }},
      {"tissue", [&] { isopleth::segment(image, {.k = 3, .smooth = true, .bias_field = true}); }},
      {"fit",
       [&] {
         isopleth::fit({&image, 1}, {.k = 8});
       }},
      {"evaluate", [&] { isopleth::evaluate(labels.view(), image, truths); }},
      {"compare", [&] { isopleth::compare(image, {}, {.runs = 1}); }},
      {"regions", [&] { isopleth::regions(image); }},
      {"objects", [&] { isopleth::objects(image); }},
      {"extract", [&] {
         isopleth::extract(image, {.box = {quarter, quarter, 2 * quarter, 2 * quarter}});
       }}};
  return median_ms(calls.at(words.at(2)));
}

}  // namespace

int main(int count, char** arguments) {
  try {
    std::cout << time_verb({arguments + 1, arguments + count}) << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
