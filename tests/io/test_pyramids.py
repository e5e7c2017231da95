"""The TIFF outputs of a slide are pyramids that OpenSlide opens."""

import numpy as np
import openslide
import pytest
import tifffile

import isopleth

SHAPE = (531, 2203)


def save_slide(path, kind):
    y, x = np.indices(SHAPE)
    cells = (y % 59 - 29) ** 2 + (x % 113 - 56) ** 2 < 200
    pixels = np.where(cells[..., None], [90, 40, 120], [235, 235, 240]).astype("u1")
    with tifffile.TiffWriter(path, ome=kind == "ome") as file:
        layout = {"tile": (240, 240)} | ({} if kind == "ome" else {"metadata": None})
        text = "Aperio Image Library|MPP = 0.25" if kind == "aperio" else None
        file.write(pixels, description=text, subifds=int(kind == "ome"), **layout)
        if kind in ("pyramid", "ome"):
            file.write(pixels[::2, ::2], subfiletype=1, **layout)


def assert_is_pyramid(path):
    labels = tifffile.imread(path)
    assert labels.shape == SHAPE
    with openslide.OpenSlide(path) as slide:
        assert slide.level_count == 3
        for level, size in enumerate(slide.level_dimensions):
            shown = np.asarray(slide.read_region((0, 0), level, size))
            assert np.array_equal(shown[..., 0], labels[:: 4**level, :: 4**level])
    assert np.array_equal(isopleth.read(path, labels=True), labels)


@pytest.mark.parametrize("command", [("segment", "-k", 2), ("objects",)])
def test_openslide_reads_each_level_streamed_or_not(cli, tmp_path, command):
    save_slide(tmp_path / "a.svs", "aperio")
    assert "notices" not in cli.record(*command, "a.svs", "-o", "a.tif")
    cli(*command, "a.svs", "-o", "streamed.tif", env={"ISOPLETH_MEMORY": "1"})
    assert (tmp_path / "a.tif").read_bytes() == (tmp_path / "streamed.tif").read_bytes()
    assert_is_pyramid(tmp_path / "a.tif")
    labels = isopleth.read(tmp_path / "a.tif")
    assert (labels.spacing, labels.unit) == ((0.25, 0.25), "um")
    with openslide.OpenSlide(tmp_path / "a.tif") as slide:
        assert float(slide.properties["openslide.mpp-x"]) == 0.25


@pytest.mark.parametrize("kind", ["pyramid", "ome", "only tiles"])
def test_any_tiled_pyramid_is_a_slide(cli, tmp_path, kind):
    save_slide(tmp_path / "a.tif", kind)
    path = tmp_path / cli.record("segment", "a.tif", "-k", 2)["output"]
    if kind == "only tiles":
        with tifffile.TiffFile(path) as file:
            assert not file.pages.first.is_tiled
    else:
        assert_is_pyramid(path)


@pytest.mark.parametrize("dtype", ["u2", "u4"])
def test_wide_labels_keep_their_numbers_in_every_level(tmp_path, dtype):
    save_slide(tmp_path / "a.svs", "aperio")
    labels = np.random.default_rng(0).integers(0, 60000, SHAPE).astype(dtype)
    isopleth.write(tmp_path / "a.tif", labels, like=isopleth.read(tmp_path / "a.svs"), labels=True)
    for level in range(3):
        stored = tifffile.imread(tmp_path / "a.tif", level=level)
        assert np.array_equal(stored, labels[:: 4**level, :: 4**level])
    with openslide.OpenSlide(tmp_path / "a.tif") as slide:
        assert slide.level_count == 3
        if dtype == "u2":
            # libtiff shears the 16-bit tiles at the right edge when it turns them into colors.
            shown = np.asarray(slide.read_region((0, 0), 0, (2048, SHAPE[0])))
            assert np.array_equal(shown[..., 0], labels[:, :2048] >> 8)
