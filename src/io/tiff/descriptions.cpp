#include "io/tiff/descriptions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "io/axes.hpp"
#include "io/bytes.hpp"
#include "io/text.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

std::int64_t described_length(std::string_view text) {
  const double value = leading_number(text).value_or(1);
  return value >= 1 && value <= INT32_MAX ? static_cast<std::int64_t>(value) : 1;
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
  if (!is_by_imagej(description)) return {};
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

bool is_qptiff(std::string_view description) {
  return description.find("<PerkinElmer-QPI-ImageDescription") != std::string_view::npos;
}

bool is_by_imagej(std::string_view description) {
  return description.starts_with("ImageJ=");
}

bool is_by_tifffile(std::string_view description, std::string_view software) {
  return description.starts_with(R"({"shape":)") || software.starts_with("tifffile");
}

std::string from_utf16(std::string_view bytes, std::endian order) {
  std::wstring text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const std::uint32_t unit = number_at(bytes, at, 2, order);
    const bool is_surrogate = unit >> 11 == 0xd800 >> 11;
    text += is_surrogate ? L'\ufffd' : static_cast<wchar_t>(unit);
  }
  return pugi::as_utf8(text);
}

std::vector<std::string> imagej_channel_names(const TiffEntries& entries, std::int64_t channels) {
  constexpr std::uint16_t sizes_tag = 50838;
  constexpr std::uint16_t data_tag = 50839;
  constexpr std::uint32_t label_kind = 0x6c61626c;
  const std::string sizes = entries.bytes(sizes_tag);
  const std::string data = entries.bytes(data_tag);
  const auto word = [&](std::string_view bytes, std::size_t index) {
    return 4 * index + 4 <= bytes.size() ? number_at(bytes, 4 * index, 4, entries.order()) : 0;
  };
  // A header lists each kind of item with its count, and the items follow it.
  const std::string_view header = std::string_view(data).substr(0, word(sizes, 0));
  std::vector<std::string> labels;
  for (std::size_t kind = 1, item = 1, at = header.size(); 4 * kind < header.size(); kind += 2) {
    for (std::size_t left = word(header, kind + 1);
         left > 0 && 4 * item < sizes.size() && at <= data.size();
         --left, at += word(sizes, item++)) {
      if (word(header, kind) != label_kind) continue;
      const std::string label = from_utf16(data.substr(at, word(sizes, item)), entries.order());
      labels.push_back(label.substr(0, label.find('\n')));
    }
  }
  // Each page has a label. They name channels only if they repeat, and are not Bio-Formats's count.
  if (std::ssize(labels) < channels || labels[0].starts_with("c:1/") ||
      !std::equal(labels.begin() + channels, labels.end(), labels.begin())) {
    return {};
  }
  labels.resize(channels);
  return labels;
}

}  // namespace isopleth
