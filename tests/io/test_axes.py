"""Axes that a file declares or the user gives, files as slices, and a spacing with a unit."""

import itertools

import nibabel
import numpy as np
import pytest
import tifffile
import xarray
from PIL import Image

import isopleth

pytestmark = pytest.mark.filterwarnings("ignore::isopleth.Notice")

LENGTHS = {"t": 2, "z": 3, "y": 8, "x": 9, "c": 4}
SERIES = np.random.default_rng(0).integers(0, 250, tuple(LENGTHS.values()), "u1")
PLANES = {"photometric": "rgb", "planarconfig": "separate"}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_axes(axes):
    kept = SERIES[tuple(slice(None) if axis in axes else 0 for axis in LENGTHS)]
    return kept.transpose([in_our_order(axes).index(axis) for axis in axes])


def in_our_order(axes):
    return "".join(axis for axis in LENGTHS if axis in axes)


def assert_read_as(image, axes):
    assert (image.axes, image.mask) == (in_our_order(axes), None)
    np.testing.assert_array_equal(image, with_axes(image.axes))


@pytest.mark.parametrize("letters", ["zyx", "tyx", "cyx", "zcyx", "tzyx", "tzcyx"])
def test_any_order_of_an_array_is_obeyed(letters):
    for axes in map("".join, itertools.permutations(letters)):
        gray = {"photometric": "minisblack"}
        tifffile.imwrite("silent.tif", with_axes(axes), **gray)
        assert_read_as(isopleth.read("silent.tif", axes=axes), axes)
        tifffile.imwrite("named.tif", with_axes(axes), metadata={"axes": axes.upper()}, **gray)
        assert_read_as(isopleth.read("named.tif"), axes)


@pytest.mark.parametrize("axes", ["zyx", "cyx", "tzyx", "zcyx"])
def test_planes_that_tifffile_took_for_colors(axes):
    tifffile.imwrite("named.tif", with_axes(axes), metadata={"axes": axes.upper()}, **PLANES)
    assert_read_as(isopleth.read("named.tif"), axes)
    tifffile.imwrite("silent.tif", with_axes(axes), **PLANES)
    assert_read_as(isopleth.read("silent.tif", axes=axes), axes)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize("axes", ["yxc", "cyx", "tzcyx"])
def test_with_c_alpha_is_data(name, axes):
    Image.fromarray(with_axes("yxc")).save(name, lossless=True, exact=True)
    assert_read_as(isopleth.read(name, axes=axes), "yxc")


def test_colors_need_no_letter():
    tifffile.imwrite("a.tif", with_axes("zyxc")[..., :3], metadata=None)
    assert isopleth.read("a.tif", axes="tyx").axes == "tyxc"


@pytest.mark.parametrize("ome", [False, True])
def test_wrong_axes_are_corrected_in_the_order_of_the_file(ome):
    options = {"ome": ome, "imagej": not ome, "photometric": "minisblack"}
    tifffile.imwrite("a.tif", with_axes("czyx"), metadata={"axes": "ZCYX"}, **options)
    assert_read_as(isopleth.read("a.tif", axes="czyx"), "czyx")


def test_the_time_of_a_scan_as_channels():
    affine = np.diag([2.0, 3, 4, 1])
    nibabel.save(nibabel.Nifti1Image(with_axes("czyx").T, affine), "a.nii")
    image = isopleth.read("a.nii", axes="czyx")
    assert_read_as(image, "czyx")
    np.testing.assert_array_equal(image.affine, affine)
    with pytest.raises(OSError, match="must stay y and x"):
        isopleth.read("a.nii", axes="xyzc")


def test_axes_that_do_not_fit():
    tifffile.imwrite("a.tif", with_axes("tyx"), metadata=None)
    for axes in "yx", "zcyx":
        with pytest.raises(OSError, match="2 x 8 x 9"):
            isopleth.read("a.tif", axes=axes)
    for axes in "zy", "zzyx", "qyx":
        with pytest.raises(ValueError, match="once each"):
            isopleth.read("a.tif", axes=axes)


def test_files_as_slices_in_natural_order(tmp_path):
    names = ["z2.png", "z10.png", "Z011.png"]
    for name, values in zip(names, with_axes("zyx"), strict=True):
        Image.fromarray(values).save(name)
    for given in tmp_path, names, sorted(names):
        assert_read_as(isopleth.read(given, volume=True), "zyx")
    assert isopleth.read(names, volume=True, axes="tyx").axes == "tyx"
    mixed = isopleth.read([names[1], names[0], names[2]], volume=True, spacing="2,0.5,0.5mm")
    np.testing.assert_array_equal(mixed, with_axes("zyx")[[1, 0, 2]])
    assert (mixed.spacing, mixed.unit) == ((2, 0.5, 0.5), "mm")
    Image.fromarray(with_axes("xy")).save("z12.png")
    with pytest.raises(OSError, match=r"z12.png: it is 9 x 8"):
        isopleth.read(tmp_path, volume=True)


def test_slices_in_color_may_be_gray_or_transparent(tmp_path):
    slices = with_axes("zyxc").copy()
    slices[0, ..., :3] = 7
    for z, values in enumerate(slices):
        Image.fromarray(values).save(f"{z}.png")
    volume = isopleth.read(tmp_path, volume=True)
    np.testing.assert_array_equal(volume, slices[..., :3])
    np.testing.assert_array_equal(volume.mask, slices[..., 3] > 0)


def test_stacks_as_time_points(tmp_path):
    for t, values in enumerate(with_axes("tzyx")):
        tifffile.imwrite(f"{t}.tif", values, photometric="minisblack")
    assert_read_as(isopleth.read(tmp_path, volume=True, axes="tzyx"), "tzyx")
    with pytest.raises(OSError, match="3 slices of its own"):
        isopleth.read(tmp_path, volume=True)


@pytest.mark.parametrize(
    ("text", "voxel", "unit"),
    [
        ("0.5um", 0.125, "um^3"),
        ("2, 0.5, 5e-1 mm", 0.5, "mm^3"),
        ("2µm,1µm,1µm", 2, "um^3"),
        ("3Å", 27, "angstrom^3"),
        ("2", 8, ""),
    ],
)
def test_a_spacing_with_a_unit(text, voxel, unit):
    result = isopleth.segment(with_axes("zyx"), 1, spacing=text)
    assert (result.sizes[0], result.size_unit) == (3 * 8 * 9 * voxel, unit)


@pytest.mark.parametrize("text", ["", "um", "1,,1", "0", "-1mm", "1 parsec", "1mm,1um,1um", "1,2"])
def test_a_mistyped_spacing(text):
    with pytest.raises(ValueError, match="spacing is"):
        isopleth.segment(with_axes("zyx"), 1, spacing=text)


@pytest.mark.parametrize("lazy", [False, True])
def test_an_xarray_gives_its_bands_and_nodata(lazy):
    values = with_axes("tcyx")
    array = xarray.DataArray(values, dims=("time", "band", "y", "x"), attrs={"_FillValue": 7})
    result = isopleth.segment(array.chunk(4) if lazy else array, 2)
    assert result.centers.shape == (2, 4)
    assert (values == 7).any()
    np.testing.assert_array_equal(result.labels == 0, (values == 7).any(1))
    expected = isopleth.segment(values, 2, axes="tcyx", nodata=7)
    np.testing.assert_array_equal(result.labels, expected.labels)


def test_pillow_shows_one_page_of_a_stack():
    tifffile.imwrite("a.tif", with_axes("tyx"))
    with Image.open("a.tif") as picture, pytest.warns(isopleth.Notice, match="first of 2 pages"):
        assert isopleth.segment(picture, 2).labels.shape == (8, 9)
