#pragma once

// The inner loops of the ray search. Gains and totals hold `ray_steps` values for each ray.

#include <span>

namespace isopleth {

/// The places on a ray at which the outline may cross it.
inline constexpr int ray_steps = 16;

/// What each step of each ray gains: the root of its fall, in those of a typical ray's steepest.
/// `profiles` holds `ray_steps + 1` values for each ray. False if no ray falls.
bool weigh_edges(const float* profiles, int rays, float sign, float* gains);

/// Adds to each ray's totals the most that the rays on either side of it in a ring can gain, given
/// its step (max-sum message passing).
void add_ring_messages(const float* gains, std::span<const int> ring, float step_cost,
                       float* totals);

}  // namespace isopleth
