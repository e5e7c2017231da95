#pragma once

#include "io/parts.hpp"

// Tells measurements from what only says how to show them, where a file's marks cannot be trusted.

namespace isopleth {

/// A color map for numbers changes little from one entry to the next. A picture's palette jumps.
bool is_color_map(const std::vector<std::array<std::uint16_t, 4>>& palette);

/// The stored values of one channel, along some rows from all over the first plane.
std::vector<double> sample_values(const ReadBox& read, const Shape& shape, int channel);

/// Writers mark a fourth band as alpha unless they are told otherwise. This makes it data if it
/// looks measured, and says which way it went.
void settle_alpha(SampleMeaning& meaning, bool labels, const Shape& shape, int channels,
                  const ReadBox& read, std::vector<std::string>& notices);

}  // namespace isopleth
