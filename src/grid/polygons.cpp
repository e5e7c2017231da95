// Span i has two upright edges: 2i on its left, which is walked toward lower y, and 2i + 1 on its
// right, toward higher y. On the line between two rows, each edge that arrives is linked to one
// that leaves, and following the links gives the rings.

#include "grid/polygons.hpp"

#include <algorithm>
#include <utility>

#include "grid/components.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

class SpanEdges {
 public:
  explicit SpanEdges(std::span<const RowSpan> spans) : spans_(spans), next_(2 * spans.size()) {
    DisjointSets sets(spans.size());
    for_each_line([&](Row above, Row below) { join_parts(above, below, sets); });
    parts_.resize(spans.size());
    for (std::uint32_t span = 0; span < parts_.size(); ++span) parts_[span] = sets.root(span);
    for_each_line([this](Row above, Row below) { link_edges(above, below); });
  }

  Polygons<std::int32_t> rings() && {
    Polygons<std::int32_t> traced;
    traced.points.reserve(2 * next_.size());
    std::vector<std::pair<std::uint32_t, Polygons<std::int32_t>::Ring>> found;
    for (std::uint32_t first = 0; first < next_.size(); ++first) {
      if (next_[first] == none) continue;
      const std::size_t begin = traced.points.size();
      for (std::uint32_t edge = first; next_[edge] != none;) {
        const std::uint32_t next = std::exchange(next_[edge], none);
        const auto y = static_cast<std::int32_t>(spans_[edge / 2].y + edge % 2);
        if (x_of(edge) != x_of(next)) {
          traced.points.push_back({x_of(edge), y});
          traced.points.push_back({x_of(next), y});
        }
        edge = next;
      }
      // The left edge of a part's first span lies on its outer ring.
      const std::uint32_t part = parts_[first / 2];
      found.push_back({part, {begin, traced.points.size(), first != 2 * part}});
    }
    std::ranges::stable_sort(found, {}, [](const auto& each) { return each.first; });
    for (const auto& [part, ring] : found) traced.rings.push_back(ring);
    return traced;
  }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;

  // A range of spans.
  struct Row {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  std::int32_t x_of(std::uint32_t edge) const {
    return edge % 2 == 0 ? spans_[edge / 2].begin : spans_[edge / 2].end;
  }

  template <class Visit>
  void for_each_line(Visit visit) const {
    Row above;
    while (above.end < spans_.size()) {
      Row row{above.end, above.end};
      const std::int32_t y = spans_[row.first].y;
      while (row.end < spans_.size() && spans_[row.end].y == y) ++row.end;
      if (row.first > 0 && spans_[above.first].y + 1 < y) visit(std::exchange(above, {}), Row{});
      visit(std::exchange(above, row), row);
    }
    visit(above, Row{});
  }

  void join_parts(Row above, Row below, DisjointSets& sets) const {
    for (std::uint32_t a = above.first, b = below.first; a < above.end && b < below.end;) {
      if (spans_[a].begin < spans_[b].end && spans_[b].begin < spans_[a].end) sets.join(a, b);
      ++(spans_[a].end < spans_[b].end ? a : b);
    }
  }

  // From left to right, the edges that meet the line pair off.
  void link_edges(Row above, Row below) {
    std::uint32_t a = 2 * above.first;
    std::uint32_t b = 2 * below.first;
    const auto above_is_next = [&] {
      if (a == 2 * above.end || b == 2 * below.end) return a < 2 * above.end;
      if (x_of(a) != x_of(b)) return x_of(a) < x_of(b);
      // Where pixels touch only at a corner, the ring stays with its own pixel. But if both are of
      // one part, it would then come here twice, so it crosses over.
      return (a % 2 == 1) != (parts_[a / 2] == parts_[b / 2]);
    };
    while (a < 2 * above.end || b < 2 * below.end) {
      const bool from_above = above_is_next();
      const std::uint32_t left = from_above ? a++ : b++;
      const std::uint32_t right = above_is_next() ? a++ : b++;
      if (from_above == (left % 2 == 1)) {
        next_[left] = right;
      } else {
        next_[right] = left;
      }
    }
  }

  std::span<const RowSpan> spans_;
  // For each span, the first span of its part.
  std::vector<std::uint32_t> parts_;
  std::vector<std::uint32_t> next_;
};

}  // namespace

Polygons<std::int32_t> trace_polygons(std::span<const RowSpan> spans) {
  if (spans.size() > INT32_MAX) throw Error("a label has too many pieces to be outlined");
  return SpanEdges(spans).rings();
}

void restore_winding(Polygons<double>& polygons) {
  for (const auto& ring : polygons.rings) {
    const auto points = std::span(polygons.points).subspan(ring.begin, ring.end - ring.begin);
    // From the first point, as a small ring may lie far from the origin.
    const auto [x, y] = points[0];
    double area = 0;
    for (std::size_t i = 2; i < points.size(); ++i) {
      area +=
          (points[i - 1][0] - x) * (points[i][1] - y) - (points[i][0] - x) * (points[i - 1][1] - y);
    }
    if ((area < 0) != ring.is_hole) std::ranges::reverse(points);
  }
}

}  // namespace isopleth
