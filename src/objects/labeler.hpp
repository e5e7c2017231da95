#pragma once

#include <deque>

#include "objects/patch.hpp"

namespace isopleth::detection {

/// Which objects a user wants left out.
struct ObjectFilter {
  std::int64_t min_pixels = 0;
  std::int64_t max_pixels = INT64_MAX;
  bool exclude_border = false;

  bool keeps(std::span<const RowRun> pixels, const Shape& shape) const;
  /// The others are numbered anew.
  Runs apply(Runs objects) const;
};

/// Turns outlines, which may overlap, into labels in reading order, from the top down. It holds
/// only the rows that have not been taken.
class OutlineLabeler {
 public:
  OutlineLabeler(const Shape& shape, const ObjectFilter& filter) : shape_(shape), filter_(filter) {}

  /// It gets the largest connected part of the pixels that no earlier one has, unless it has lost
  /// too many to be an object of its own.
  void add(const Patch& outline);

  /// In place of `add`: all its pixels get the label 1, and no filter applies.
  void cover(const Patch& outline);

  /// The next rows, up to `end`: whole slices of a volume. Labels are numbered on from call to
  /// call.
  Runs take_rows(std::int64_t end);

 private:
  Patch unclaimed(const Patch& outline);
  void claim(const Patch& free, std::uint32_t label);

  Shape shape_;
  ObjectFilter filter_;
  std::int64_t first_row_ = 0;
  /// From left to right. A label is an index into `numbers_`, or 0 for an object that is left out.
  std::deque<std::vector<Run>> rows_;
  /// Each object's final label, once a row of it has been taken.
  std::vector<std::uint32_t> numbers_{0};
  std::uint32_t count_ = 0;
};

}  // namespace isopleth::detection
