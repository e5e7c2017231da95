#include "report/smear_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "assets/smears_css.hpp"
#include "assets/smears_html.hpp"
#include "assets/smears_js.hpp"
#include "grid/grid.hpp"
#include "image/copy.hpp"
#include "image/view_source.hpp"
#include "report/display.hpp"
#include "report/pictures.hpp"
#include "report/text.hpp"

namespace isopleth {
namespace {

constexpr std::array cell_columns{"input", "cell",           "x",    "y", "radius", "infected",
                                  "score", "parasite_share", "stage"};
constexpr std::size_t most_cells_shown = 2000;
// Below this score few cells are infected, and a gallery shows only so many.
constexpr double doubtful_score = 0.7;
constexpr std::size_t unlikely_cells_shown = 18;

enum class Gallery : std::uint8_t { flagged, misses, set_aside };

const RedCell& cell_at(const Smear& smear, std::size_t index) {
  const std::size_t counted = smear.cells.size();
  return index < counted ? smear.cells[index] : smear.uncounted[index - counted];
}

Gallery gallery_for(const Smear& smear, std::size_t index) {
  if (index >= smear.cells.size()) return Gallery::set_aside;
  return smear.cells[index].infected ? Gallery::flagged : Gallery::misses;
}

/// Sorts the items by falling score, and drops those that a gallery has no room for.
template <class Item, class Score>
void keep_shown(std::vector<Item>& items, Score score) {
  std::ranges::stable_sort(items, std::greater(), score);
  const std::size_t doubtful =
      std::ranges::count_if(items, [&](const Item& item) { return score(item) >= doubtful_score; });
  items.resize(std::min({items.size(), doubtful + unlikely_cells_shown, most_cells_shown}));
}

struct GalleryEntry {
  const SmearRecord* record;
  const CellPicture* picture;

  const RedCell& cell() const { return cell_at(record->smear, picture->cell); }
};

// Every byte is encoded, so that no name can be read as a scheme, a query or markup.
std::string linked_to_outlines(const SmearRecord& record, const std::string& content) {
  if (record.outlines.empty()) return content;
  std::string address;
  for (const unsigned char byte : record.outlines.filename().string())
    address += fmt::format("%{:02X}", byte);
  return fmt::format(R"(<a href="{}">{}</a>)", address, content);
}

std::string gallery_of(std::span<const SmearRecord> records, Gallery gallery) {
  std::vector<GalleryEntry> entries;
  std::size_t all = 0;
  for (const SmearRecord& record : records) {
    for (const CellPicture& picture : record.pictures) {
      if (gallery_for(record.smear, picture.cell) == gallery)
        entries.push_back({&record, &picture});
    }
    all += gallery == Gallery::flagged ? record.smear.count.infected : record.smear.set_aside;
  }
  if (entries.empty()) return "<p>None.</p>";
  keep_shown(entries, [](const GalleryEntry& entry) { return entry.cell().score; });
  std::string html;
  if (gallery != Gallery::misses && entries.size() < all)
    html = fmt::format("<p>The first {} of {}.</p>", entries.size(), all);
  html += "<div class=\"gallery\">\n";
  for (const GalleryEntry& entry : entries) {
    const std::string& input = entry.record->input;
    const std::string name = html_escaped(std::filesystem::path(input).filename().string());
    const RedCell& cell = entry.cell();
    const CellPicture& picture = *entry.picture;
    const std::string finding =
        cell.infected ? fmt::format("<br>{}, covers {:.0f}%",
                                    cell.stage == Stage::ring ? "ring" : "later stage",
                                    100 * cell.parasite_share)
                      : "";
    html += fmt::format(
        R"(<figure class="card" title="{0}"><button data-field="{1}" data-cell="{2}" aria-pressed="{3}">)"
        R"(<img alt="Cell {4} of {5}" src="{6}"><svg viewBox="0 0 {7} {8}"><path d="{9}"/></svg></button>)"
        R"(<figcaption><b>{10:.2f}</b> <span class="muted">at {11:.0f}, {12:.0f}</span>{13}<br>{14})"
        "</figcaption></figure>\n",
        html_escaped(input), entry.record - records.data(), picture.cell, cell.infected,
        picture.cell + 1, name, picture.uri, picture.box.width, picture.box.height,
        picture.parasite, cell.score, cell.x, cell.y, finding,
        linked_to_outlines(*entry.record, name));
  }
  return html + "</div>";
}

std::string smear_rows(std::span<const SmearRecord> records) {
  std::string html;
  for (const SmearRecord& record : records) {
    const InfectionCount& count = record.smear.count;
    html += "<tr><td>" + linked_to_outlines(record, html_escaped(record.input));
    for (const std::string& notice : record.smear.notices)
      html += fmt::format(R"(<p class="warning">{}</p>)", html_escaped(notice));
    html += "</td>";
    html +=
        record.error.empty()
            ? fmt::format(
                  "<td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td>"
                  "<td><button>Review</button></td>",
                  count.cells, count.infected, parasitemia_text(count), interval_text(count),
                  record.smear.white_cells, record.smear.set_aside)
            : fmt::format(R"(<td colspan="7" class="warning">{}</td>)", html_escaped(record.error));
    html += "</tr>\n";
  }
  return html;
}

/// What the page's script needs to show each cell and to write the table.
std::string fields_json(std::span<const SmearRecord> records) {
  Json fields = Json::array();
  for (const SmearRecord& record : records) {
    Json cells = Json::array();
    for (const RedCell& cell : record.smear.cells) cells.push_back(cell_json(cell));
    for (const RedCell& cell : record.smear.uncounted) {
      cells.push_back(cell_json(cell));
      cells.back()["aside"] = true;
    }
    fields.push_back({{"input", record.input},
                      {"quoted", CsvWriter().text(record.input).str()},
                      {"width", record.shape.width},
                      {"height", record.shape.height},
                      {"overview", record.overview},
                      {"cells", std::move(cells)}});
  }
  return html_json("data", json_text({{"columns", cell_columns}, {"fields", std::move(fields)}}));
}

/// The pixel edges around one label, within a box.
std::string svg_outline(const Image& labels, const Box& box, std::size_t label) {
  const Planes part = read_planes(crop(labels.view(), box), {.threads = 1});
  const auto inside = [&](std::int64_t y, std::int64_t x) {
    return y >= 0 && x >= 0 && y < box.height && x < box.width &&
           part.channels[0].at(0, y, x) == static_cast<float>(label);
  };
  std::string path;
  for (std::int64_t y = 0; y <= box.height; ++y) {
    for (std::int64_t x = 0; x <= box.width; ++x) {
      if (inside(y, x) != inside(y - 1, x)) path += fmt::format("M{} {}h1", x, y);
      if (inside(y, x) != inside(y, x - 1)) path += fmt::format("M{} {}v1", x, y);
    }
  }
  return path;
}

}  // namespace

Image smear_outlines(const Image& image, const Smear& smear, const Execution& execution) {
  // No stain has either color, and they differ in brightness too.
  constexpr Color healthy{0, 110, 90};
  constexpr Color infected{255, 230, 0};
  constexpr std::array<Color, 1> parasite{Color{0, 255, 255}};
  std::vector<Color> colors;
  colors.reserve(smear.cells.size());
  for (const RedCell& cell : smear.cells) colors.push_back(cell.infected ? infected : healthy);
  return outline_picture(smear.count.infected > 0
                             ? outline_picture(image, smear.parasites, parasite, execution)
                             : image,
                         smear.labels, colors, execution);
}

void add_pictures(SmearRecord& record, const Image& image, const Execution& execution) {
  constexpr double radii_shown = 1.6;
  constexpr double overview_radius = 22;
  const Smear& smear = record.smear;
  std::array<std::vector<std::size_t>, 3> galleries;
  for (std::size_t i = 0; i < smear.cells.size() + smear.uncounted.size(); ++i)
    galleries[static_cast<int>(gallery_for(smear, i))].push_back(i);
  std::vector<std::size_t> order;
  for (std::vector<std::size_t>& gallery : galleries) {
    keep_shown(gallery, [&](std::size_t i) { return cell_at(smear, i).score; });
    order.insert(order.end(), gallery.begin(), gallery.end());
  }

  const Image shown = display_image(image.view(), execution);
  for (const std::size_t index : order) {
    const RedCell& cell = cell_at(smear, index);
    const Box center{.y = std::lround(cell.y), .x = std::lround(cell.x), .height = 1, .width = 1};
    const Box box = center.grown(std::lround(radii_shown * cell.radius), shown.shape());
    record.pictures.push_back({index, box, picture_uri(copy_image(crop(shown.view(), box))),
                               cell.infected ? svg_outline(smear.parasites, box, index + 1) : ""});
  }
  double radii = 0;
  for (const RedCell& cell : smear.cells) radii += cell.radius;
  const double scale = overview_radius * static_cast<double>(smear.cells.size()) / radii;
  record.shape = shown.shape();
  const double pixels = scale * scale * static_cast<double>(record.shape.pixels());
  record.overview = picture_uri(average_thumbnail(shown, thumbnail_shape(record.shape, pixels)));
}

Json cell_json(const RedCell& cell) {
  return {{"x", cell.x},
          {"y", cell.y},
          {"radius", cell.radius},
          {"infected", cell.infected},
          {"score", cell.score},
          {"parasite_share", cell.parasite_share},
          {"stage", name_of(cell.stage)}};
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
  for (const char* name : cell_columns) csv.text(name);
  csv.end_row();
  for (const SmearRecord& record : records) {
    std::size_t number = 0;
    for (const RedCell& cell : record.smear.cells) {
      csv.text(record.input).number(++number).number(cell.x).number(cell.y).number(cell.radius);
      csv.number(cell.infected ? 1 : 0).number(cell.score).number(cell.parasite_share);
      csv.text(name_of(cell.stage)).end_row();
    }
  }
  return csv.str();
}

std::string smear_report(std::span<const SmearRecord> records) {
  const InfectionCount total = total_count(records);
  const auto counted = std::ranges::count_if(
      records, [](const SmearRecord& record) { return record.error.empty(); });
  const auto doubtful = std::ranges::count_if(
      records, [](const SmearRecord& record) { return !record.smear.notices.empty(); });
  const std::string body = fmt::format(
      fmt::runtime(assets::smears_html), fmt::arg("parasitemia", parasitemia_text(total)),
      fmt::arg("interval", interval_text(total)), fmt::arg("infected", total.infected),
      fmt::arg("cells", total.cells), fmt::arg("counted", counted),
      fmt::arg("inputs", records.size()),
      fmt::arg("flagged", gallery_of(records, Gallery::flagged)),
      fmt::arg("misses", gallery_of(records, Gallery::misses)),
      fmt::arg("set_aside", gallery_of(records, Gallery::set_aside)),
      fmt::arg("rows", smear_rows(records)), fmt::arg("doubtful", doubtful),
      fmt::arg("doubts", doubtful > 0 ? "" : " hidden"), fmt::arg("data", fields_json(records)));
  return html_page({.title = "Infected red cells",
                    .body = body,
                    .style = assets::smears_css,
                    .script = assets::smears_js});
}

}  // namespace isopleth
