#pragma once

#include <string>
#include <string_view>

#include "isopleth/image.hpp"

namespace isopleth {

/// Any bytes as the text of an element or of a quoted attribute. What is not UTF-8 becomes U+FFFD.
std::string html_escaped(std::string_view text);

/// An element that holds JSON for the page's script, whatever its strings contain.
std::string html_json(std::string_view id, std::string_view json);

std::string base64(std::string_view bytes);

/// A uint8 picture, gray or RGB, as a JPEG for an `src` attribute.
std::string picture_uri(const Image& picture);

struct HtmlPage {
  /// Plain text; it is also the heading.
  std::string_view title;
  std::string_view body;
  /// Added to assets/page.css.
  std::string_view style = {};
  std::string_view script = {};
};

/// A whole document, which the browser allows to load nothing from elsewhere.
std::string html_page(const HtmlPage& page);

}  // namespace isopleth
