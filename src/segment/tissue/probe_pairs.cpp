#include "segment/tissue/probe_pairs.hpp"

#include <cmath>

#include "estimate/statistics.hpp"

namespace isopleth {

std::vector<ProbePair> pair_probes(const Probes& probes, int cells) {
  std::vector<ProbePair> pairs;
  // The second grid is shifted, so that its pairs tie the cells of the first together.
  for (const std::size_t round : {0, 1}) {
    const std::size_t side = cells + 1;
    const double shift = cells > 1 ? 0.5 * static_cast<double>(round) : 0;
    std::vector<std::vector<std::uint32_t>> members(2 * side * side * side);
    for (std::uint32_t i = 0; i < probes.all.size(); ++i) {
      const Probe& probe = probes.all[i];
      auto& cell = members[2 * cell_around(probe.place, cells, shift) + (probe.dark ? 1 : 0)];
      if (cell.size() > round) pairs.push_back({cell[cell.size() - 1 - round], i});
      cell.push_back(i);
    }
  }
  return pairs;
}

Tolerances measure_tolerances(const Probes& probes, std::span<const ProbedField> fields,
                              std::span<const ProbePair> close_pairs) {
  // A low quantile, because it must fall among the pairs of one class.
  constexpr double share = 0.3;
  constexpr double that_quantile_of_unit_noise = 0.385;
  constexpr double sigmas = 1.5;
  // Without noise, this leaves room for what a polynomial cannot follow.
  constexpr double least_share_of_field = 0.05;
  constexpr double least_share_of_spread = 0.003;
  Tolerances tolerances(fields.size());
  for (std::size_t c = 0; c < fields.size(); ++c) {
    std::array<std::vector<double>, 2> differences;
    for (const ProbePair pair : close_pairs) {
      differences[probes.all[pair.a].dark ? 1 : 0].push_back(
          std::abs(pair_difference(probes.values[c], fields[c], pair)));
    }
    const auto [lowest, highest] = std::ranges::minmax(fields[c].gains);
    const double signal = probes.lows[c] + probes.spreads[c] / 2 - fields[c].black;
    const double least =
        std::max(least_share_of_spread * probes.spreads[c],
                 least_share_of_field * signal * 2 * (highest - lowest) / (highest + lowest));
    for (std::size_t dark = 0; dark < 2; ++dark) {
      const double typical = quantile(differences[dark], share);
      tolerances[c][dark] = probes.spreads[c] == 0
                                ? HUGE_VAL
                                : std::max(sigmas * typical / that_quantile_of_unit_noise, least);
    }
  }
  return tolerances;
}

std::vector<double> pair_likeness(const Probes& probes, std::span<const ProbedField> fields,
                                  std::span<const ProbePair> pairs, const Tolerances& tolerances) {
  const double per_channel = 1 / static_cast<double>(fields.size());
  std::vector<double> likeness(pairs.size(), 1);
  for (std::size_t c = 0; c < fields.size(); ++c) {
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const double relative = pair_difference(probes.values[c], fields[c], pairs[i]) /
                              tolerances[c][probes.all[pairs[i].a].dark ? 1 : 0];
      likeness[i] = std::max(0.0, likeness[i] - per_channel * relative * relative);
    }
  }
  return likeness;
}

double pair_agreement(const Probes& probes, std::span<const ProbedField> fields,
                      std::span<const ProbePair> pairs, const Tolerances& tolerances) {
  // A product, so that a wide dark background cannot hide what the rest gains. The start keeps a
  // handful of pairs from deciding.
  constexpr double start_share = 0.01;
  const double start = start_share * static_cast<double>(pairs.size());
  std::array sums{start, start};
  const std::vector<double> likeness = pair_likeness(probes, fields, pairs, tolerances);
  for (std::size_t i = 0; i < pairs.size(); ++i)
    sums[probes.all[pairs[i].a].dark ? 1 : 0] += likeness[i] * likeness[i] * likeness[i];
  return sums[0] * sums[1];
}

}  // namespace isopleth
