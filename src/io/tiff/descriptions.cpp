#include "io/tiff/descriptions.hpp"

#include <fmt/core.h>

#include <cmath>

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
TiffAxes tifffile_axes(std::string_view description, std::int64_t pages, int samples) {
  std::string_view letters = text_between(description, R"("axes": ")", "\"");
  auto lengths = split_at(text_between(description, R"("shape": [)", "]"), ", ");
  const bool sample_axis = samples > 1 || (!lengths.empty() && lengths.back() == "1");
  const std::int64_t page_axes = std::ssize(lengths) - (sample_axis ? 3 : 2);
  if (letters.empty() && page_axes == 2) letters = "TZ";
  if (letters.empty() && page_axes > 2) {
    lengths.resize(page_axes);
    std::erase(lengths, "1");
    if (lengths.size() == 2) letters = "TZ";
    if (lengths.size() > 2 && pages > 1) {
      throw Error(
          "its array does not say which axes are time, z and channels; save it with axes, such as "
          "metadata={'axes': 'TZCYX'}, or choose one page");
    }
  }
  TiffAxes axes;
  for (std::size_t i = 0; i < std::min(letters.size(), lengths.size()) && pages > 1; ++i) {
    const std::int64_t length = described_length(lengths[i]);
    pages /= length;
    if (letters[i] == 'T') axes.frames = length, axes.frame_step = pages;
    if (letters[i] == 'Z') axes.depth = length, axes.z_step = pages;
    if (letters[i] == 'C') axes.channels = length, axes.channel_step = pages;
  }
  return axes;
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
  for (const auto length : split_at(text_between(description, R"("shape": [)", "]"), ", "))
    values *= described_length(length);
  return std::floor(values / values_each);
}

TiffAxes described_axes(std::string_view description, std::int64_t pages, int samples) {
  if (is_qptiff(description)) return {.channels = pages, .channel_step = 1};
  const TiffAxes axes = description.starts_with('{') ? tifffile_axes(description, pages, samples)
                                                     : imagej_axes(description, pages, samples);
  const bool fits = static_cast<double>(axes.frames) * axes.depth * axes.channels == pages;
  return fits ? axes : TiffAxes{.depth = pages};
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
