"""Whatever holds the pixels, the labels are those of a plain copy."""

import tracemalloc

import numpy as np
import PIL.Image
import pytest

import isopleth
from support.phantoms import patches

TYPES = "uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 float32 float64 longdouble"


def labels(image, **options):
    return isopleth.segment(image, 3, **options).labels


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def in_records(array):
    """Unaligned, with strides that are no multiple of a value's size."""
    records = np.zeros(array.shape, [("flag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "transposed": lambda a: a.T,
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, :, ::-1],
    "stepped": lambda a: a[:, 1::2, ::3],
    "broadcast": lambda a: np.broadcast_to(a[:, :1], a.shape),
    "read-only": read_only,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "records": in_records,
}


@pytest.mark.parametrize("dtype", TYPES.split())
def test_every_type(dtype):
    result = isopleth.segment(np.array([[100, 5, 50, 52, 5]], dtype), 3)
    assert result.labels.tolist() == [[3, 1, 2, 2, 1]]
    assert result.centers.tolist() == [[5], [51], [100]]


def test_values_are_never_narrowed(tmp_path):
    image = np.array([[300, 4000, 60000]], np.uint16)
    for name in "wide.png", "wide.tif":
        PIL.Image.fromarray(image).save(tmp_path / name)
    for each in image, isopleth.read(tmp_path / "wide.png"), isopleth.read(tmp_path / "wide.tif"):
        assert isopleth.segment(each, 3).centers.ravel().tolist() == [300, 4000, 60000]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["uint16", "float64"])
def test_every_layout(layout, dtype):
    image = LAYOUTS[layout](patches((7, 40, 50), dtype=dtype))
    plain = np.array(image.tolist(), dtype)
    assert np.array_equal(labels(image, median=3), labels(plain, median=3))


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "big-endian"])
def test_no_copy_is_made(layout):
    image = LAYOUTS[layout](patches((20, 100, 100), dtype="uint16"))
    mask = np.broadcast_to(np.uint8(255), image.shape)
    tracemalloc.start()
    result = isopleth.segment(image, 3, mask=mask)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.excluded == 0
    assert peak < image.size


@pytest.mark.parametrize("axis", [0, 1, 2, 3, -2, np.int64(-1)])
def test_channels_on_any_axis(axis):
    image = patches((5, 20, 30), 3)
    moved = np.ascontiguousarray(np.moveaxis(image, -1, axis))
    assert np.array_equal(labels(moved, channel_axis=axis), labels(image, channel_axis=-1))


@pytest.mark.parametrize("shape", [(600,), (20, 30), (2, 10, 30), (2, 2, 5, 30), (1, 600, 1)])
def test_labels_have_the_shape_of_the_image(shape):
    values = patches((600,))
    assert np.array_equal(labels(values.reshape(shape)), labels(values).reshape(shape))


@pytest.mark.parametrize("shape", [(0,), (0, 5), (5, 0), (2, 0, 5)])
def test_no_pixels(shape):
    with pytest.warns(isopleth.Notice, match="no classes"):
        result = isopleth.segment(np.zeros(shape), method="fcm", memberships=True)
    assert (result.labels.shape, result.memberships.shape) == (shape, (*shape, 0))
    assert (result.k, result.centers.shape, result.counts.shape) == (0, (0, 1), (0,))


@pytest.mark.parametrize("shape", [(8, 9, 3), (8, 9, 4), (2, 8, 9, 3), (100, 3)])
def test_a_last_length_of_3_or_4_is_ambiguous(shape):
    image = patches(shape)
    with pytest.raises(ValueError, match="channel_axis=-1"):
        labels(image)
    assert labels(image, channel_axis=-1).shape == shape[:-1]
    assert labels(image[..., None], channel_axis=-1).shape == shape


def test_other_kinds_of_arrays():
    class Tensor:
        def __dlpack__(self, **options):
            return image.__dlpack__(**options)

        def __dlpack_device__(self):
            return image.__dlpack_device__()

    class Wrapper:
        def __array__(self, dtype=None, copy=None):
            return image

    image = patches((20, 30))
    for each in Tensor(), Wrapper(), image.tolist(), memoryview(image), PIL.Image.fromarray(image):
        assert np.array_equal(labels(each), labels(image))
    assert isopleth.segment([True, False], 2).labels.tolist() == [2, 1]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P", "1", "I;16", "F"])
def test_pillow_image_is_like_its_file(mode, tmp_path):
    rgba = patches((40, 50), 4)
    rgba[:5, :, 3] = 0
    picture = PIL.Image.fromarray(rgba if "A" in mode else rgba[..., :3])
    picture = (picture.convert("L") if mode == "I;16" else picture).convert(mode)
    picture.save(tmp_path / "picture.tif")
    expected = isopleth.segment(isopleth.read(tmp_path / "picture.tif"), 2)
    assert np.array_equal(isopleth.segment(picture, 2).labels, expected.labels)


def test_every_way_to_leave_pixels_out():
    image = np.repeat(np.int16([-9999, 10, 20]), 10)
    inside = image != -9999
    for values, options in [
        (image, {"nodata": -9999}),
        (image, {"nodata": image[0]}),
        (image, {"mask": inside}),
        (image, {"mask": inside * 256}),
        (image, {"mask": inside.tolist()}),
        (image, {"mask": np.where(inside, 0.5, np.nan)}),
        (image, {"mask": np.ma.array(np.ones(30), mask=~inside)}),
        (np.ma.masked_equal(image, -9999), {}),
        (np.ma.array(image, mask=np.arange(30) < 5), {"mask": np.arange(30) // 5 != 1}),
        (np.where(inside, image, np.nan), {}),
    ]:
        result = isopleth.segment(values, 2, **options)
        assert result.centers.tolist() == [[10], [20]]
        assert result.labels.tolist() == [0] * 10 + [1] * 10 + [2] * 10
        assert result.excluded == 10


def test_a_pixel_with_one_masked_channel_is_left_out():
    image = np.ma.masked_equal([[1, 1, 9, 9], [2, -1, 8, 8]], -1)
    assert isopleth.segment(image, 2, channel_axis=0).labels.tolist() == [1, 0, 2, 2]


def test_a_mask_of_one_time_point_serves_all():
    image = patches((2, 3, 20, 30))
    mask = image[0] > 50
    assert np.array_equal(labels(image, mask=mask) > 0, [mask, mask])


@pytest.mark.parametrize(
    ("image", "options", "error", "message"),
    [
        (5, {}, ValueError, "1 to 4 axes"),
        (np.zeros((2,) * 5), {}, ValueError, "1 to 4 axes"),
        (np.zeros(5, complex), {}, TypeError, "complex128"),
        (["a"], {}, TypeError, "pixels must be"),
        (None, {}, TypeError, "pixels must be"),
        ("scan.png", {}, TypeError, r"isopleth\.read"),
        (np.zeros((2, 4097)), {"channel_axis": 1}, ValueError, "4097 channels"),
        (np.zeros((2, 0)), {"channel_axis": 1}, ValueError, "0 channels"),
        (np.zeros((2, 5)), {"channel_axis": 2}, ValueError, "has 2 axes"),
        (np.zeros((2, 5)), {"channel_axis": True}, TypeError, "integer"),
        (np.zeros((2, 5)), {"mask": np.ones(5)}, ValueError, r"\(5,\).*\(2, 5\)"),
        (np.zeros((2, 5)), {"nodata": "0"}, TypeError, "nodata"),
        (np.zeros((2, 5)), {"spacing": (1, 2, 3)}, ValueError, "spacing"),
        (np.zeros((2, 5)), {"spacing": (1, 0)}, ValueError, "spacing"),
        (np.broadcast_to(np.uint8(0), (2**30, 2**30)), {"k": 10**4}, ValueError, "1024"),
    ],
)
def test_refusals(image, options, error, message):
    with pytest.raises(error, match=message):
        isopleth.segment(image, **options)
