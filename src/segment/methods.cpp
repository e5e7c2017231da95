#include "segment/methods.hpp"

#include <array>

#include "cluster/algorithms.hpp"
#include "cluster/gmm.hpp"
#include "cluster/modes.hpp"

namespace isopleth {
namespace {

constexpr StartRow random_row{.name = "random", .function = random_start, .random = true};
constexpr StartRow kmeanspp_row{.name = "kmeans++", .function = kmeanspp_start, .random = true};
constexpr StartRow ikm_row{
    .name = "ikm", .function = ikm_start, .k = KRule::found, .gray_only = true};
constexpr StartRow hbk_row{
    .name = "hbk", .function = hbk_start, .k = KRule::found_or_given, .gray_only = true};
constexpr StartRow subtractive_row{
    .name = "subtractive", .function = subtractive_start, .k = KRule::found_or_given};
constexpr std::array start_table{random_row, kmeanspp_row, ikm_row, hbk_row, subtractive_row};

// Lloyd's iteration stalls early on coarse cells.
constexpr std::size_t fine_cells = 1 << 17;
// Enough for fuzzy centers within 0.5% of the range, and for members that make good medoids.
constexpr std::size_t middling_cells = 1 << 16;

constexpr std::array method_table{
    Method{.name = "modes",
           .summary = "the classes that are really there: flat levels, or a mixture",
           .start = {.k = KRule::found_or_given},
           .solve_in_context = find_modes,
           .evens_light = true},
    Method{.name = "kmeans",
           .summary = "the lowest squared error; exact for one channel",
           .solve = solve_kmeans},
    Method{.name = "gmm",
           .summary = "a Gaussian mixture, with a covariance for each class",
           .solve = solve_gmm,
           .solve_in_context = find_mixture,
           .takes_init = true,
           .mixture = true},
    Method{.name = "lloyd",
           .summary = "Lloyd's k-means from random pixels",
           .start = random_row,
           .solve = solve_lloyd,
           .takes_init = true,
           .color_capacity = fine_cells},
    Method{.name = "kmeans++",
           .summary = "Lloyd's k-means from well-spread random pixels",
           .start = kmeanspp_row,
           .solve = solve_lloyd,
           .color_capacity = fine_cells},
    Method{.name = "ikm",
           .summary = "k-means from histogram peaks (Khan et al.)",
           .start = ikm_row,
           .solve = solve_lloyd},
    Method{.name = "hbk",
           .summary = "k-means from histogram peaks and pits",
           .start = hbk_row,
           .solve = solve_lloyd},
    Method{.name = "subtractive",
           .summary = "k-means from density peaks (Chiu)",
           .start = subtractive_row,
           .solve = solve_lloyd,
           .color_capacity = fine_cells},
    Method{.name = "akm",
           .summary = "adaptive k-means, which peels classes off the histogram",
           .start = {.k = KRule::found, .gray_only = true},
           .solve = solve_akm},
    Method{.name = "makm",
           .summary = "akm after a box filter (Debelee et al.)",
           .start = {.k = KRule::found, .gray_only = true},
           .solve = solve_akm,
           .box_filtered = true},
    Method{.name = "fcm",
           .summary = "fuzzy c-means",
           .start = {"kmeans", kmeans_start},
           .solve = solve_fcm,
           .takes_init = true,
           .fuzzy = true,
           .color_capacity = middling_cells},
    Method{.name = "kmedoids",
           .summary = "real pixels as centers, with the lowest sum of distances",
           .solve = solve_kmedoids,
           .takes_init = true,
           .needs_members = true,
           .color_capacity = middling_cells},
};

}  // namespace

std::span<const Method> methods() {
  return method_table;
}

std::span<const StartRow> starts() {
  return start_table;
}

}  // namespace isopleth
