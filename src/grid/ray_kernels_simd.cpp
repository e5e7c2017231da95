#include <algorithm>
#include <cmath>
#include <cstring>

#include "grid/ray_kernels.hpp"
#include "grid/rays.hpp"
#include "image/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "grid/ray_kernels_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Addresses and weights are worked out in vectors, and pairs of neighbors fetched one by one, which
// is quicker than gathering.
template <bool volume>
HWY_INLINE void sample_block(const RayField& field, const Point* points, int count, float* out) {
  constexpr int block = 128;
  constexpr int rows = volume ? 4 : 2;
  const int width = static_cast<int>(field.values.width());
  const int height = static_cast<int>(field.values.height());
  const int depth = static_cast<int>(field.values.depth());
  std::int32_t first[block];
  float along[3][block];
  const auto locate_from = [&](auto tag, int at) {
    const hn::RebindToSigned<decltype(tag)> whole;
    const int lanes = static_cast<int>(hn::Lanes(tag));
    for (; at + lanes <= count; at += lanes) {
      const auto locate = [&](auto place, float step, int length, int axis) {
        const auto end = hn::Set(tag, static_cast<float>(length));
        place = place * hn::Set(tag, 1 / step);
        const auto inside = hn::And(place >= hn::Zero(tag), place <= end);
        const auto inner = hn::IfThenElseZero(
            inside,
            hn::Min(hn::Max(place - hn::Set(tag, 0.5F), hn::Zero(tag)), end - hn::Set(tag, 1)));
        const auto cell =
            hn::Min(hn::ConvertTo(whole, inner), hn::Set(whole, std::max(length - 2, 0)));
        hn::StoreU(hn::IfThenElse(inside, inner - hn::ConvertTo(tag, cell), hn::NaN(tag)), tag,
                   along[axis] + at);
        return cell;
      };
      hn::Vec<decltype(tag)> z, y, x;
      hn::LoadInterleaved3(tag, &points[at].z, z, y, x);
      auto row = locate(y, field.step.y, height, 1);
      if (volume) row = row + locate(z, field.step.z, depth, 0) * hn::Set(whole, height);
      hn::StoreU(row * hn::Set(whole, width) + locate(x, field.step.x, width, 2), whole,
                 first + at);
    }
    return at;
  };
  locate_from(hn::CappedTag<float, 1>(), locate_from(hn::ScalableTag<float>(), 0));
  const int down = height > 1 ? width : 0;
  const int offsets[4] = {0, down, width * height, width * height + down};
  const float* values = field.values.data();
  float pairs[rows][2 * block];
  for (int i = 0; i < count; ++i) {
    for (int row = 0; row < rows; ++row)
      std::memcpy(&pairs[row][2 * i], values + first[i] + offsets[row], 2 * sizeof(float));
  }
  for (int i = 0; i < count; ++i) {
    const auto mix = [&](float a, float b, int axis) { return a + along[axis][i] * (b - a); };
    const auto in_row = [&](int row) { return mix(pairs[row][2 * i], pairs[row][2 * i + 1], 2); };
    const float front = mix(in_row(0), in_row(1), 1);
    out[i] = volume ? mix(front, mix(in_row(rows - 2), in_row(rows - 1), 1), 0) : front;
  }
}

void sample_field(const RayField& field, const Point* points, std::size_t count, float* out) {
  for (std::size_t done = 0; done < count; done += 128) {
    const int part = static_cast<int>(std::min<std::size_t>(128, count - done));
    if (field.values.depth() > 1) {
      sample_block<true>(field, points + done, part, out + done);
    } else {
      sample_block<false>(field, points + done, part, out + done);
    }
  }
}

bool weigh_edges(const float* profiles, int rays, float sign, float* gains) {
  const hn::CappedTag<float, ray_steps> tag;
  const int lanes = static_cast<int>(hn::Lanes(tag));
  float total = 0;
  float seen = 0;
  for (int ray = 0; ray < rays; ++ray) {
    const float* values = profiles + ray * (ray_steps + 1);
    auto steepest = hn::Zero(tag);
    for (int at = 0; at < ray_steps; at += lanes) {
      const auto fall =
          (hn::LoadU(tag, values + at) - hn::LoadU(tag, values + at + 1)) * hn::Set(tag, sign);
      hn::StoreU(fall, tag, gains + ray * ray_steps + at);
      steepest = hn::IfThenElse(fall > steepest, fall, steepest);
    }
    if (std::isnan(values[ray_steps / 2])) continue;
    total += hn::GetLane(hn::MaxOfLanes(tag, steepest));
    ++seen;
  }
  if (!(total > 0)) return false;
  for (int at = 0; at < rays * ray_steps; at += lanes) {
    const auto fall = hn::LoadU(tag, gains + at) * hn::Set(tag, seen / total);
    // Beyond the field lies half an edge, and the nearest place is the best.
    const auto unseen = hn::Set(tag, 0.5F) - hn::Iota(tag, at % ray_steps) * hn::Set(tag, 0.002F);
    const auto gain = hn::Sqrt(hn::IfThenElseZero(fall > hn::Zero(tag), fall));
    hn::StoreU(hn::IfThenElse(fall == fall, gain, unseen), tag, gains + at);  // NOLINT
  }
  return true;
}

// The two directions run together, to hide their latency.
void add_ring_messages(const float* gains, const int* ring, int length, float step_cost,
                       float* totals) {
  constexpr int reach = 4;
  const hn::CappedTag<float, ray_steps> tag;
  const int lanes = static_cast<int>(hn::Lanes(tag));
  float messages[2][ray_steps] = {};
  float sums[2][reach + ray_steps + reach];
  std::fill_n(&sums[0][0], std::size(sums[0]), -1e9F);
  std::fill_n(&sums[1][0], std::size(sums[1]), -1e9F);
  // A run-up closes the ring.
  for (int turn = -length / 4; turn < length; ++turn) {
    const int place = turn < 0 ? turn + length : turn;
    for (int way = 0; way < 2; ++way) {
      const int ray = ring[way == 0 ? place : length - 1 - place] * ray_steps;
      for (int at = 0; at < ray_steps; at += lanes) {
        const auto message = hn::LoadU(tag, messages[way] + at);
        if (turn >= 0)
          hn::StoreU(hn::LoadU(tag, totals + ray + at) + message, tag, totals + ray + at);
        hn::StoreU(message + hn::LoadU(tag, gains + ray + at), tag, sums[way] + reach + at);
      }
    }
    for (int way = 0; way < 2; ++way) {
      for (int at = 0; at < ray_steps; at += lanes) {
        const float* own = sums[way] + reach + at;
        auto best = hn::LoadU(tag, own);
        for (int move = 1; move <= reach; ++move) {
          best = hn::Max(best, hn::Max(hn::LoadU(tag, own - move), hn::LoadU(tag, own + move)) -
                                   hn::Set(tag, step_cost * static_cast<float>(move * move)));
        }
        hn::StoreU(best, tag, messages[way] + at);
      }
    }
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

void RayField::sample(std::span<const Point> points, float* out) const {
  ISOPLETH_DISPATCH(sample_field)(*this, points.data(), points.size(), out);
}

bool weigh_edges(const float* profiles, int rays, float sign, float* gains) {
  return ISOPLETH_DISPATCH(weigh_edges)(profiles, rays, sign, gains);
}

void add_ring_messages(const float* gains, std::span<const int> ring, float step_cost,
                       float* totals) {
  const int length = static_cast<int>(ring.size());
  ISOPLETH_DISPATCH(add_ring_messages)(gains, ring.data(), length, step_cost, totals);
}

}  // namespace isopleth
#endif
