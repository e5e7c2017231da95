#include "io/dicom/data_set.hpp"

#include <cmath>

#include "io/bytes.hpp"
#include "io/text.hpp"

namespace isopleth {

std::string_view DicomDataSet::bytes(DicomTag tag) const {
  const auto element = elements.find(tag);
  return element == elements.end() ? std::string_view() : element->second.bytes;
}

std::string_view DicomDataSet::text(DicomTag tag) const {
  return trimmed(bytes(tag));
}

std::vector<double> DicomDataSet::numbers(DicomTag tag) const {
  std::vector<double> values;
  for (const std::string_view part : split_at(text(tag), "\\")) {
    values.push_back(leading_number(part).value_or(NAN));
    if (!std::isfinite(values.back())) return {};
  }
  return values;
}

std::optional<double> DicomDataSet::number(DicomTag tag) const {
  const std::optional<double> value = leading_number(text(tag));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::vector<std::uint16_t> DicomDataSet::words(DicomTag tag) const {
  const std::string_view stored = bytes(tag);
  std::vector<std::uint16_t> values(stored.size() / 2);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = number_at(stored, 2 * i, 2, big_endian ? std::endian::big : std::endian::little);
  }
  return values;
}

int DicomDataSet::word(DicomTag tag, int absent) const {
  const std::string_view stored = bytes(tag);
  if (stored.size() < 2) return absent;
  return number_at(stored, 0, 2, big_endian ? std::endian::big : std::endian::little);
}

const DicomDataSet& DicomDataSet::item(DicomTag tag, std::size_t index) const {
  static const DicomDataSet none;
  const auto element = elements.find(tag);
  if (element == elements.end() || index >= element->second.items.size()) return none;
  return element->second.items[index];
}

}  // namespace isopleth
