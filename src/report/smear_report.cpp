#include "report/smear_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "assets/smears_css.hpp"
#include "assets/smears_html.hpp"
#include "image/copy.hpp"
#include "image/view_source.hpp"
#include "report/display.hpp"
#include "report/pictures.hpp"
#include "report/text.hpp"

namespace isopleth {
namespace {

constexpr std::size_t most_flagged_shown = 2000;
constexpr std::size_t most_misses_shown = 48;

struct GalleryEntry {
  const SmearRecord* record;
  const CellPicture* picture;

  const RedCell& cell() const { return record->smear.cells[picture->cell]; }
};

// Every byte is encoded, so that no name can be read as a scheme, a query or markup.
std::string linked_to_outlines(const SmearRecord& record, const std::string& content) {
  if (record.outlines.empty()) return content;
  std::string address;
  for (const unsigned char byte : record.outlines.filename().string())
    address += fmt::format("%{:02X}", byte);
  return fmt::format(R"(<a href="{}">{}</a>)", address, content);
}

std::string gallery_of(std::span<const SmearRecord> records, bool infected, std::size_t most) {
  std::vector<GalleryEntry> entries;
  for (const SmearRecord& record : records) {
    for (const CellPicture& picture : record.pictures) {
      const GalleryEntry entry{&record, &picture};
      if (entry.cell().infected == infected) entries.push_back(entry);
    }
  }
  if (entries.empty()) return "<p>None.</p>";
  std::ranges::stable_sort(entries, std::greater(),
                           [](const GalleryEntry& entry) { return entry.cell().score; });
  std::string html;
  if (infected && entries.size() > most)
    html = fmt::format("<p>The first {} of {}.</p>", most, entries.size());
  entries.resize(std::min(entries.size(), most));
  html += "<div class=\"gallery\">\n";
  for (const GalleryEntry& entry : entries) {
    const std::string& input = entry.record->input;
    const std::string name = html_escaped(std::filesystem::path(input).filename().string());
    html += fmt::format(
        R"(<figure class="card" title="{}"><img alt="Cell {}" src="{}"><figcaption><b>{:.2f}</b> )"
        R"(<span class="muted">at {:.0f}, {:.0f}</span><br>{}</figcaption></figure>)"
        "\n",
        html_escaped(input), entry.picture->cell + 1, entry.picture->uri, entry.cell().score,
        entry.cell().x, entry.cell().y, linked_to_outlines(*entry.record, name));
  }
  return html + "</div>";
}

std::string smear_rows(std::span<const SmearRecord> records) {
  std::string html;
  for (const SmearRecord& record : records) {
    const InfectionCount& count = record.smear.count;
    html += "<tr><td>" + linked_to_outlines(record, html_escaped(record.input)) + "</td>";
    html +=
        record.error.empty()
            ? fmt::format("<td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td>", count.cells,
                          count.infected, parasitemia_text(count), interval_text(count),
                          record.smear.set_aside)
            : fmt::format(R"(<td colspan="5" class="warning">{}</td>)", html_escaped(record.error));
    html += "</tr>\n";
  }
  return html;
}

}  // namespace

Image smear_outlines(const Image& image, const Smear& smear, const Execution& execution) {
  // No stain has either color, and they differ in brightness too.
  constexpr Color healthy{0, 110, 90};
  constexpr Color infected{255, 230, 0};
  std::vector<Color> colors;
  colors.reserve(smear.cells.size());
  for (const RedCell& cell : smear.cells) colors.push_back(cell.infected ? infected : healthy);
  return outline_picture(image, smear.labels, colors, execution);
}

std::vector<CellPicture> suspicious_cells(const Image& image, const Smear& smear,
                                          const Execution& execution) {
  constexpr std::int64_t misses_per_field = 12;
  constexpr double radii_shown = 1.6;
  std::vector<std::size_t> order(smear.cells.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return smear.cells[i].score; });
  order.resize(std::min(smear.count.infected + misses_per_field, smear.count.cells));

  const Image shown = display_image(image.view(), execution);
  std::vector<CellPicture> pictures;
  for (const std::size_t index : order) {
    const RedCell& cell = smear.cells[index];
    const Box center{.y = std::lround(cell.y), .x = std::lround(cell.x), .height = 1, .width = 1};
    const Box box = center.grown(std::lround(radii_shown * cell.radius), shown.shape());
    pictures.push_back({index, picture_uri(copy_image(crop(shown.view(), box)))});
  }
  return pictures;
}

InfectionCount total_count(std::span<const SmearRecord> records) {
  InfectionCount total;
  for (const SmearRecord& record : records) total += record.smear.count;
  return total;
}

std::string parasitemia_text(const InfectionCount& count) {
  return fmt::format("{:.2f}%", 100 * count.parasitemia());
}

std::string interval_text(const InfectionCount& count) {
  const auto [low, high] = count.interval();
  return fmt::format("{:.2f}% to {:.2f}%", 100 * low, 100 * high);
}

std::string cells_csv(std::span<const SmearRecord> records) {
  CsvWriter csv;
  for (const char* name : {"input", "cell", "x", "y", "radius", "infected", "score"})
    csv.text(name);
  csv.end_row();
  for (const SmearRecord& record : records) {
    std::size_t number = 0;
    for (const RedCell& cell : record.smear.cells) {
      csv.text(record.input).number(++number).number(cell.x).number(cell.y).number(cell.radius);
      csv.number(cell.infected ? 1 : 0).number(cell.score).end_row();
    }
  }
  return csv.str();
}

std::string smear_report(std::span<const SmearRecord> records) {
  const InfectionCount total = total_count(records);
  const auto counted = std::ranges::count_if(
      records, [](const SmearRecord& record) { return record.error.empty(); });
  const std::string body = fmt::format(
      fmt::runtime(assets::smears_html), fmt::arg("parasitemia", parasitemia_text(total)),
      fmt::arg("interval", interval_text(total)), fmt::arg("infected", total.infected),
      fmt::arg("cells", total.cells), fmt::arg("counted", counted),
      fmt::arg("inputs", records.size()),
      fmt::arg("flagged", gallery_of(records, true, most_flagged_shown)),
      fmt::arg("misses", gallery_of(records, false, most_misses_shown)),
      fmt::arg("rows", smear_rows(records)));
  return html_page({.title = "Infected red cells", .body = body, .style = assets::smears_css});
}

}  // namespace isopleth
