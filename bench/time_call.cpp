// Prints the median milliseconds of one C++ call, for a work of works.py:
//
//   isopleth_time_call IMAGE CLASSES OBJECTS STROKES VERB [ARGUMENT...]

#include <algorithm>
#include <cctype>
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

isopleth::Image read_labels(const std::string& path) {
  return isopleth::read(path, {.labels = true}).image;
}

double time_verb(const std::vector<std::string>& words) {
  const isopleth::Image pixels = isopleth::read(words.at(0)).image;
  const isopleth::Image classes = read_labels(words.at(1));
  const isopleth::Image objects = read_labels(words.at(2));
  const isopleth::Image strokes = read_labels(words.at(3));
  const std::string& verb = words.at(4);
  const std::vector arguments(words.begin() + 5, words.end());
  std::vector<int> numbers;
  for (const std::string& argument : arguments) {
    if (std::isdigit(argument[0]) != 0) numbers.push_back(std::stoi(argument));
  }
  const auto first = numbers.empty() ? std::nullopt : std::optional(numbers[0]);

  const isopleth::ImageView image = pixels.view();
  const std::vector truths{classes.view()};
  const isopleth::MeasureOptions measuring{.ring = first.value_or(0), .texture = first.has_value()};
  const std::map<std::string, std::function<void()>> calls{
      {"segment", [&] { isopleth::segment(image, {.k = first, .method = arguments.at(0)}); }},
      {"tissue", [&] { isopleth::segment(image, {.k = 3, .smooth = true, .bias_field = true}); }},
      {"texture", [&] { isopleth::segment(image, {.k = 4, .texture = true}); }},
      {"strokes", [&] { isopleth::segment(image, {.strokes = {strokes.view()}}); }},
      {"fit", [&] { isopleth::fit(std::span(&image, 1), {.k = 8}); }},
      {"objects", [&] { isopleth::objects(image); }},
      {"regions", [&] { isopleth::regions(image); }},
      {"box", [&] { isopleth::extract(image, {.box = numbers}); }},
      {"point", [&] { isopleth::extract(image, {.point = numbers}); }},
      {"malaria", [&] { isopleth::malaria(image); }},
      {"evaluate", [&] { isopleth::evaluate(classes.view(), image, truths); }},
      {"compare", [&] { isopleth::compare(image, {}, {.runs = 1}); }},
      {"measure", [&] { isopleth::measure(objects.view(), image, measuring); }},
      {"export", [&] { isopleth::export_labels(objects.view(), arguments.at(0)); }}};
  return median_ms(calls.at(verb));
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
