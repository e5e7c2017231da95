#include "io/tiff/descriptions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/axes.hpp"
#include "io/text.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

std::string_view text_between(std::string_view text, std::string_view before,
                              std::string_view enders) {
  const std::size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find_first_of(enders));
}

std::int64_t described_length(std::string_view text) {
  const double value = leading_number(text).value_or(1);
  return value >= 1 && value <= INT32_MAX ? static_cast<std::int64_t>(value) : 1;
}

bool is_qptiff(std::string_view description) {
  return description.find("<PerkinElmer-QPI-ImageDescription") != std::string_view::npos;
}

TiffAxes imagej_axes(std::string_view description, std::int64_t pages, int samples) {
  const auto length = [&](const char* key) {
    return described_length(imagej_value(description, key));
  };
  if (length("images") > pages && pages == 1 && samples != length("images")) {
    throw Error(
        fmt::format("it is an ImageJ stack of {} images, but does not hold them all; choose page 0 "
                    "to read the first",
                    length("images")));
  }
  const std::int64_t channels = length("channels");
  const std::int64_t depth = length("slices");
  return {length("frames"), depth, channels, channels * depth, channels, 1};
}

// From {"shape": [3, 5, 64, 64], "axes": "CZYX"}.
std::vector<std::int64_t> tifffile_shape(std::string_view description) {
  std::vector<std::int64_t> lengths;
  if (!description.starts_with('{')) return lengths;
  for (const auto length : split_at(text_between(description, R"("shape": [)", "]"), ", "))
    lengths.push_back(described_length(length));
  return lengths;
}

// The leading axes of the array count its pages. They are z, or t and z, until they are named.
TiffAxes tifffile_axes(std::string_view description, int samples) {
  std::vector<std::int64_t> lengths = tifffile_shape(description);
  while (lengths.size() > 2 && lengths.back() == 1) lengths.pop_back();
  lengths.resize(std::max<std::int64_t>(std::ssize(lengths) - (samples > 1 ? 3 : 2), 0));
  if (lengths.size() > 2) std::erase(lengths, 1);
  if (lengths.size() < 2) lengths.insert(lengths.begin(), 1);
  lengths.resize(3, 1);
  return {lengths[0], lengths[1], lengths[2], lengths[1] * lengths[2],
          lengths[2], 1,          "tzcyx",    false};
}

}  // namespace

std::string_view imagej_value(std::string_view description, std::string_view key) {
  if (!description.starts_with("ImageJ=")) return {};
  return text_between(description, fmt::format("\n{}=", key), "\r\n");
}

double described_images(std::string_view description, double values_each) {
  if (!description.starts_with('{') ||
      text_between(description, R"("truncated": )", ",}") != "true")
    return described_length(imagej_value(description, "images"));
  double values = 1;
  for (const std::int64_t length : tifffile_shape(description)) values *= length;
  return std::floor(values / values_each);
}

TiffAxes described_axes(std::string_view description, std::int64_t pages, int samples) {
  if (is_qptiff(description)) return {.channels = pages, .channel_step = 1};
  const TiffAxes axes = description.starts_with('{') ? tifffile_axes(description, samples)
                                                     : imagej_axes(description, pages, samples);
  const bool fits = static_cast<double>(axes.frames) * axes.depth * axes.channels == pages;
  return fits ? axes : TiffAxes{.depth = pages};
}

std::string axis_names(std::string_view description, std::string_view given) {
  const std::vector<std::int64_t> lengths = tifffile_shape(description);
  std::string letters = lower_case(std::string(text_between(description, R"("axes": ")", "\"")));
  // `info` shows channels last, wherever the file has them.
  const bool restated = given.ends_with("yxc") && letters.ends_with("yx") &&
                        std::ranges::is_permutation(given, letters);
  if (!given.empty() && !restated) letters = given;
  if (letters.size() != lengths.size()) return std::string(given);
  std::string names;
  for (std::size_t i = 0; i < letters.size(); ++i) {
    if (lengths[i] > 1 || letters[i] == 'y' || letters[i] == 'x') names += letters[i];
  }
  // The samples of a color stay channels without being named, and may include alpha.
  const bool in_color = std::erase(names, 's') > 0;
  if (in_color && names.find('c') != std::string::npos)
    throw Error("each of its channels is in color; choose one page");
  // tifffile has more letters. A wavelength is a channel, and the others take what is free.
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    for (const char other : std::string_view(*name == 'e' && !in_color ? "czt" : "zt")) {
      if (axis_letters.find(*name) == std::string::npos && names.find(other) == std::string::npos)
        *name = other;
    }
  }
  const auto is_sound = [&](char name) {
    return axis_letters.find(name) != std::string::npos && std::ranges::count(names, name) == 1;
  };
  const bool has_plane = std::ranges::count(names, 'y') + std::ranges::count(names, 'x') == 2;
  return has_plane && std::ranges::all_of(names, is_sound) ? names : "";
}

bool stores_plain_numbers(std::string_view description, std::string_view software) {
  return description.starts_with("ImageJ=") || description.starts_with(R"({"shape":)") ||
         software.starts_with("tifffile");
}

std::optional<double> aperio_pixel_size(std::string_view description) {
  if (!description.starts_with("Aperio")) return std::nullopt;
  const double size = leading_number(text_between(description, "|MPP =", "|")).value_or(0);
  return std::isnormal(size) && size > 0 ? std::optional(size) : std::nullopt;
}

bool is_slide_description(std::string_view description) {
  return description.starts_with("Aperio") || is_qptiff(description);
}

}  // namespace isopleth
