"""Masks and stacks as other programs save them, and labels as other programs read them."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import isopleth
from support.files import load, save, stripes

pytestmark = pytest.mark.filterwarnings("ignore::isopleth.Notice")

PIXELS, CLASSES = stripes()
INSIDE = np.hypot(*np.ogrid[-20:28, -25:35]) < 17


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "x.png", PIXELS)


def with_palette(name, indices, colors):
    picture = Image.fromarray(np.uint8(indices))
    picture.putpalette(colors)
    picture.save(name)


def min_is_white(name, values, **options):
    tifffile.imwrite(name, values, photometric="miniswhite", **options)


MASKS = {
    "white-first.png": lambda name: with_palette(name, ~INSIDE, [255] * 3 + [0] * 3 + [9, 0, 0]),
    "white-first.tif": lambda name: with_palette(name, ~INSIDE, [255] * 3 + [0] * 3),
    "white-first.bmp": lambda name: with_palette(name, ~INSIDE, [250] * 3 + [0] * 3),
    "colors.png": lambda name: with_palette(name, INSIDE, [200, 0, 0, 0, 0, 0]),
    "fax.tif": lambda name: min_is_white(name, ~INSIDE, metadata=None, software="scanner"),
    "tifffile.tif": lambda name: min_is_white(name, INSIDE),
    "bytes.tif": lambda name: min_is_white(name, np.uint8(INSIDE)),
    "lossy.jpg": lambda name: Image.fromarray(INSIDE).convert("RGB").save(name, quality=60),
    "lossy.tif": lambda name: tifffile.imwrite(name, np.uint8(INSIDE) * 255, compression="jpeg"),
    "lossy.webp": lambda name: Image.fromarray(INSIDE).convert("RGB").save(name),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_keeps_what_was_drawn(cli, name):
    MASKS[name](name)
    done = cli("segment", "x.png", "--mask", name, "-k", 3)
    np.testing.assert_array_equal(load("x.labels.png"), CLASSES * INSIDE)
    assert (f"the mask {name}" in done.stderr) == (not name.startswith(("white", "colors")))
    masks = [isopleth.read(name), isopleth.read(name, labels=True)]
    for mask in masks + [Image.open(name)] * name.endswith(".png"):
        np.testing.assert_array_equal(isopleth.segment(PIXELS, 3, mask=mask).labels > 0, INSIDE)


def test_a_truth_keeps_the_indices_of_a_gray_palette():
    MASKS["white-first.png"]("t.png")
    np.testing.assert_array_equal(isopleth.read("t.png", labels=True), ~INSIDE)


def test_a_jpeg_truth_has_two_classes(cli):
    MASKS["lossy.jpg"]("t.jpg")
    found = cli.record("evaluate", "x.png", "--truth", "t.jpg")
    assert [count for count in found["support"] if count] == [(~INSIDE).sum(), INSIDE.sum()]
    assert "black and white" in found["notices"][0]


@pytest.mark.parametrize("flag", ["--mask", "--truth"])
def test_other_jpeg_labels_are_refused(cli, tmp_path, flag):
    small_class = INSIDE * 255
    small_class[40:46, 50:56] = 128
    for values in PIXELS, INSIDE, small_class, INSIDE[..., None] * [255, 0, 0]:
        save(tmp_path / "t.jpg", np.uint8(values), quality=95)
        assert "does not keep" in cli("evaluate", "x.png", flag, "t.jpg", status=1).stderr


@pytest.mark.parametrize("exact", [False, True])
def test_webp_labels_must_be_lossless(exact):
    save(Path("t.webp"), PIXELS, lossless=exact)
    codec = {"compression": "webp", "compressionargs": {"lossless": exact, "level": 80}}
    tifffile.imwrite("t.tif", np.dstack([PIXELS] * 3), **codec)
    for name in "t.webp", "t.tif":
        if exact:
            np.testing.assert_array_equal(isopleth.read(name, labels=True), PIXELS)
        else:
            with pytest.raises(OSError, match="does not keep"):
                isopleth.read(name, labels=True)


def test_the_fourth_sample_is_alpha_unless_it_is_declared_a_band():
    rgba = np.dstack([PIXELS, PIXELS // 2, PIXELS // 3, np.uint8(INSIDE) * 255])
    cv2.imwrite("cv.tif", rgba)
    image = isopleth.read("cv.tif")
    assert image.shape == (*INSIDE.shape, 3)
    np.testing.assert_array_equal(image.mask, INSIDE)
    tifffile.imwrite("nir.tif", rgba, photometric="rgb", extrasamples=["unspecified"])
    np.testing.assert_array_equal(isopleth.read("nir.tif"), rgba)


@pytest.mark.parametrize("shape", [(2, 5, 8, 9), (2, 5, 8, 9, 3), (5, 8, 9, 3), (5, 8, 9)])
def test_tifffile_stacks_keep_their_shape(shape):
    values = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    tifffile.imwrite("whole.tif", values)
    np.testing.assert_array_equal(isopleth.read("whole.tif"), values)
    tifffile.imwrite("short.tif", values, truncate=True)
    np.testing.assert_array_equal(isopleth.read("short.tif"), values)


def test_five_axes_without_names_are_not_guessed():
    values = np.random.default_rng(0).integers(0, 255, (2, 5, 6, 8, 9), np.uint8)
    tifffile.imwrite("five.tif", values)
    with pytest.raises(OSError, match="which axes"):
        isopleth.read("five.tif")
    np.testing.assert_array_equal(isopleth.read("five.tif", page=7), values[0, 1, 1])
    tifffile.imwrite("four.tif", values[:, :1])
    np.testing.assert_array_equal(isopleth.read("four.tif"), values[:, 0])


def test_opencv_reads_the_numbers_of_a_label_tiff(cli):
    cli("segment", "x.png", "-k", 3, "-o", "l.tif")
    np.testing.assert_array_equal(cv2.imread("l.tif", cv2.IMREAD_UNCHANGED), CLASSES)
