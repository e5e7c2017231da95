#include "arrays.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

#include "image/describe.hpp"
#include "image/pixel_type.hpp"

namespace isopleth::python {
namespace {

// The buffer protocol counts strides in bytes, so unlike DLPack it describes any NumPy array.
class ArrayBuffer : public Py_buffer {
 public:
  explicit ArrayBuffer(nb::handle array) : Py_buffer{} {
    if (PyObject_GetBuffer(array.ptr(), this, PyBUF_RECORDS_RO) != 0) throw nb::python_error();
  }
  ArrayBuffer(const ArrayBuffer&) = delete;
  ArrayBuffer& operator=(const ArrayBuffer&) = delete;
  ~ArrayBuffer() { PyBuffer_Release(this); }

  PixelType pixel_type() const {
    using enum PixelType;
    const char code = std::string_view(format).back();
    const auto size_class = std::countr_zero(static_cast<std::size_t>(itemsize));
    if (code == '?') return boolean;
    if (code == 'f') return float32;
    // On Windows and on Apple's processors, a long double is a double.
    if (code == 'd' || (code == 'g' && itemsize == 8)) return float64;
    if (std::strchr("BHILQ", code)) return std::array{uint8, uint16, uint32, uint64}.at(size_class);
    if (std::strchr("bhilq", code)) return std::array{int8, int16, int32, int64}.at(size_class);
    throw nb::type_error("the array's type cannot be that of pixels");
  }
};

ImageView view_of_array(nb::handle array, std::string_view axes) {
  const ArrayBuffer buffer(array);
  if (buffer.ndim != std::ssize(axes)) throw nb::value_error("the array does not fit its axes");
  ImageView view{buffer.buf, buffer.pixel_type(), {1, 1, 1, 1}};
  std::int64_t channels = 1;
  const auto take = [&](char axis, std::int64_t& length, std::ptrdiff_t& stride) {
    const std::size_t index = axes.find(axis);
    if (index == std::string_view::npos) return;
    length = buffer.shape[index];
    stride = buffer.strides[index];
  };
  view.strides.channel = buffer.itemsize;
  take('c', channels, view.strides.channel);
  take('x', view.shape.width, view.strides.x);
  take('y', view.shape.height, view.strides.y);
  take('z', view.shape.depth, view.strides.z);
  take('t', view.shape.frames, view.strides.frame);
  view.channels = static_cast<int>(std::min<std::int64_t>(channels, INT_MAX));
  return view;
}

nb::object share_pixels(const Image& image, const std::vector<std::size_t>& shape) {
  auto* owner = new Image(image);
  const nb::capsule capsule(owner, [](void* held) noexcept { delete static_cast<Image*>(held); });
  const nb::dlpack::dtype type =
      image.type() == PixelType::boolean
          ? nb::dtype<bool>()
          : visit_type(image.type(), []<class T>(T) { return nb::dtype<T>(); });
  const nb::object array = nb::cast(nb::ndarray<nb::numpy>(owner->bytes().data(), shape.size(),
                                                           shape.data(), capsule, nullptr, type));
  // nanobind gives long long, which NumPy prints and tests as another type than its own int64.
  const bool long_long = image.type() == PixelType::int64 || image.type() == PixelType::uint64;
  return long_long ? array.attr("view")(name_of(image.type())) : array;
}

template <class T>
nb::object copy_values(std::span<const T> values, const std::vector<std::size_t>& shape) {
  Image copy(pixel_type_of<T>(), {.height = 1, .width = std::ssize(values)});
  std::ranges::copy(values, copy.values<T>().begin());
  return share_pixels(copy, shape);
}

}  // namespace

ImageView view_of(nb::handle image) {
  std::string axes(nb::cast<std::string_view>(image.attr("axes")));
  ImageView view = view_of_array(image.attr("array"), axes);
  view.nodata = nb::cast<std::optional<double>>(image.attr("nodata"));
  if (const nb::object mask = image.attr("mask"); !mask.is_none()) {
    std::erase(axes, 'c');
    const ImageView marks = view_of_array(mask, axes);
    if (marks.shape != view.shape || size_of(marks.type) != 1) {
      throw nb::value_error("the mask does not fit its image");
    }
    view.mask = {static_cast<const std::uint8_t*>(marks.data), marks.strides};
  }
  return view;
}

Geometry geometry_of(nb::handle image) {
  const nb::object geometry = image.attr("geometry");
  return geometry.is_none() ? Geometry{} : nb::cast<Geometry>(geometry);
}

nb::object array_of(const Image& image) {
  const std::vector<std::int64_t> lengths = array_shape(image.shape(), image.channels()).lengths;
  return share_pixels(image, {lengths.begin(), lengths.end()});
}

nb::object array_of(std::span<const double> values) {
  return copy_values(values, {values.size()});
}

nb::object array_of(std::span<const std::int64_t> values) {
  return copy_values(values, {values.size()});
}

nb::object array_of(const Centers& rows, int columns) {
  std::vector<double> values;
  for (const std::vector<double>& row : rows) values.insert(values.end(), row.begin(), row.end());
  return copy_values<double>(values, {rows.size(), static_cast<std::size_t>(columns)});
}

}  // namespace isopleth::python
