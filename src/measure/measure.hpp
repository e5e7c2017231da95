#pragma once

// Objects are measured in bands of whole layers, so neither labels nor image need be in memory.
// A layer is a row of an image, or a slice of a volume.

#include <functional>
#include <span>

#include "grid/joined_runs.hpp"
#include "isopleth/measure.hpp"
#include "measure/label_map.hpp"

namespace isopleth {

inline std::int64_t layer_count(const Shape& shape) {
  return shape.depth > 1 ? shape.depth : shape.height;
}

/// The layers from `first` up to `end`.
inline Box layer_box(const Shape& shape, std::int64_t frame, std::int64_t first, std::int64_t end) {
  if (shape.depth > 1) return {frame, first, 0, 0, end - first, shape.height, shape.width};
  return {frame, 0, first, 0, 1, end - first, shape.width};
}

class ObjectSource {
 public:
  struct Object {
    Label label = 0;
    std::int32_t frame = 0;
    /// It lies within the layers from `first` up to `end`.
    std::int32_t first = INT32_MAX;
    std::int32_t end = 0;
  };

  virtual ~ObjectSource() = default;

  /// Only its shape and grain count.
  const Layout& layout() const { return layout_; }
  /// By frame. None is without pixels.
  const std::vector<Object>& objects() const { return objects_; }

  /// The runs in a `layer_box`. A run's label is its object's place in `objects()`, from 1, and no
  /// run continues the one before it.
  virtual Runs read(const Box& layers, const Execution& execution) const = 0;

  /// Set it if all pixels of an object count and have one value in the image, to save reading them.
  bool flat = false;

 protected:
  Layout layout_;
  std::vector<Object> objects_;
};

/// The objects of each frame as runs, which must outlive it. They are numbered on across frames.
class RunsSource : public ObjectSource {
 public:
  explicit RunsSource(std::span<const Runs> frames);
  Runs read(const Box& layers, const Execution& execution) const override;

 private:
  std::span<const Runs> frames_;
  std::vector<std::uint32_t> objects_before_;
};

/// The objects of any label map, which this reads once to list them.
class LabelSource : public ObjectSource {
 public:
  /// `background` is no object, in place of 0. Throws Error if a label is no whole number.
  LabelSource(SourcePtr labels, const Execution& execution, std::optional<double> background = {});
  Runs read(const Box& layers, const Execution& execution) const override;

 private:
  bool is_background(std::uint64_t key) const {
    return map_.ignores_any() ? map_.ignores(key) : key == 0;
  }

  LabelMap map_;
  /// Numbers each pair of key and frame, and then gives that number's place in `objects_`.
  KeyIndex index_;
  std::vector<std::uint32_t> places_;
};

using TakeRows = std::function<void(const ObjectTable&)>;

/// `image` may be null. With `take`, the table is handed to it in one or more parts of bounded
/// size, and the result's has no rows. Throws as `measure` does.
Measurements measure_objects(const ObjectSource& source, const TileSource* image,
                             const MeasureOptions& options, const TakeRows& take = nullptr);

/// The size of a pixel in each slice, as the slices lie; of one slice, its area.
std::vector<double> pixel_sizes(const Shape& shape, const Geometry& geometry);
/// What the sizes of objects in this geometry rest on.
std::vector<std::string> size_notices(const Shape& shape, const Geometry& geometry);

}  // namespace isopleth
