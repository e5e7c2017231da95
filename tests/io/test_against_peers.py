"""Our readers and writers against Pillow, tifffile and imagecodecs."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import isopleth

pytestmark = pytest.mark.filterwarnings("ignore::isopleth.Notice")

TIFF_SUFFIXES = (".tif", ".tiff", ".svs")
SAMPLE_TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
ORIENTATION_TAG = 274
PNG_DEPTH_BYTE = 24
NOT_COMPARABLE = {
    "dscf0013.tif": "Pillow cannot read its subsampled YCbCr",
    "off_l16.tif": "we refuse LogL by name",
    "text.tif": "we refuse pages that differ in type",
}
Photometric = tifffile.PHOTOMETRIC


def by_pillow(path):
    """The values with channels last, and the mask or None."""
    with Image.open(path) as stored:
        # Pillow narrows 16-bit colors, and misses the transparent gray of 2 and 4 bits.
        depth = path.read_bytes()[PNG_DEPTH_BYTE] if stored.format == "PNG" else None
        if depth == 16 or (depth and stored.mode == "L" and stored.has_transparency_data):
            values = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
            has_alpha = values.shape[2] in (2, 4)
            return (values[..., :-1], values[..., -1] > 0) if has_alpha else (values, None)
        image = ImageOps.exif_transpose(stored)
        if stored.format == "BMP" and image.mode == "1":
            image = image.convert("L")  # Its black and white are a palette.
    mask = np.array(image.convert("RGBA"))[..., 3] > 0 if image.has_transparency_data else None
    values = np.array(image if image.mode in ("1", "L", "I", "I;16") else image.convert("RGB"))
    return np.atleast_3d(values.astype("u2") if image.mode == "I" else values), mask


def tiff_colors(values, page):
    full = 1 if values.dtype.kind == "f" else 2**page.bitspersample - 1
    if page.photometric == Photometric.MINISWHITE:
        return ~values if values.dtype == bool else (full - values).astype(values.dtype)
    if page.photometric == Photometric.PALETTE:
        colors = page.colormap.T
        if ((colors % 256 == 0) | (colors % 257 == 0)).all():
            colors = (colors >> 8).astype("u1")
        return colors[values[..., 0].astype(int)]
    if page.photometric == Photometric.SEPARATED:
        light = full - values.astype(float)
        return (light[..., :3] * light[..., 3:] / full + (full > 1) / 2).astype(values.dtype)
    return values


def as_displayed(values, orientation):
    if orientation >= 5:
        values = values.swapaxes(-2, -3)
    if orientation in (2, 3, 6, 7):
        values = values[..., ::-1, :]
    return values[..., ::-1, :, :] if orientation in (3, 4, 7, 8) else values


def by_tifffile(path):
    with tifffile.TiffFile(path) as file:
        page, series = file.pages[0], file.series[0]
        converted = page.photometric in (Photometric.YCBCR, Photometric.CIELAB)
        if converted and page.compression != tifffile.COMPRESSION.JPEG:
            return by_pillow(path)
        values, axes = series.asarray(), series.axes.replace("C", "S")
        values = np.moveaxis(values, axes.index("S"), -1) if "S" in axes else values[..., None]
        values = values.astype("f4") if values.dtype == "f2" else values
        mask = None
        for index, kind in enumerate(page.extrasamples):
            if kind != tifffile.EXTRASAMPLE.UNSPECIFIED:
                alpha = index - len(page.extrasamples)
                mask, values = values[..., alpha] != 0, np.delete(values, alpha, -1)
                break
        for other in file.pages:
            if getattr(other, "subfiletype", 0) == tifffile.FILETYPE.MASK:
                mask = other.asarray() > 0
        orientation = page.tags.valueof(ORIENTATION_TAG, 1)
        return as_displayed(tiff_colors(values, page), orientation), mask


def difference(path):
    """What our reader and the peer disagree on, if anything."""
    ours = isopleth.read(path)
    values, mask = (by_tifffile if path.suffix in TIFF_SUFFIXES else by_pillow)(path)
    mask = np.ones(values.shape[:-1], bool) if mask is None else mask
    if values.shape[-1] == 3 and (values[mask] == values[mask][:, :1]).all():
        values = values[..., :1]
    if (ours.array.squeeze().shape, ours.dtype) != (values.squeeze().shape, values.dtype):
        return f"{ours} against {values.shape} {values.dtype}"
    if not np.array_equal(ours.array.ravel(), values.ravel(), equal_nan=values.dtype.kind == "f"):
        return "values"
    same_mask = mask.all() if ours.mask is None else np.array_equal(ours.mask.ravel(), mask.ravel())
    return None if same_mask else "mask"


def picture(mode, size=(53, 41)):
    rng = np.random.default_rng(0)
    rgba = np.array(Image.fromarray(rng.integers(0, 256, (6, 7, 4), "u1")).resize(size))
    rgba ^= rng.integers(0, 32, rgba.shape, "u1")
    rgba[:9, :9, 3] = 0
    return Image.fromarray(rgba if "A" in mode else rgba[..., :3]).convert(mode)


@pytest.mark.parametrize(
    ("suffix", "mode", "options"),
    [
        *[("png", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
        *[("bmp", mode, {}) for mode in ("1", "L", "P", "RGB")],
        *[("ppm", mode, {}) for mode in ("1", "L", "RGB")],
        *[("jpg", mode, {}) for mode in ("L", "CMYK")],
        *[("tif", mode, {}) for mode in ("P", "RGBA", "CMYK")],
        ("tif", "1", {"compression": "group4"}),
        ("tif", "RGB", {"compression": "tiff_lzw"}),
        ("webp", "RGBA", {"lossless": True}),
        ("webp", "RGBA", {}),
    ],
)
def test_files_that_pillow_writes(tmp_path, suffix, mode, options):
    path = tmp_path / f"picture.{suffix}"
    picture(mode).save(path, **options)
    assert difference(path) is None


def test_ycbcr_tiff_within_rounding(tmp_path):
    picture("YCbCr").save(tmp_path / "a.tif")
    expected, _ = by_pillow(tmp_path / "a.tif")
    assert np.abs(isopleth.read(tmp_path / "a.tif") - expected.astype(int)).max() <= 1


@pytest.mark.parametrize("subsampling", range(3))
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 7}])
def test_jpeg_large_enough_for_threads(tmp_path, subsampling, options):
    picture("RGB", (1531, 1177)).save(tmp_path / "a.jpg", subsampling=subsampling, **options)
    assert difference(tmp_path / "a.jpg") is None


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["RGB.jpg", "RGB.webp", "RGB.tif", "RGBA.png"])
def test_orientation(tmp_path, name, orientation):
    path = tmp_path / name
    exif = Image.Exif()
    exif[ORIENTATION_TAG] = orientation
    picture(path.stem).save(path, exif=exif)
    assert difference(path) is None


def samples(dtype, shape=(41, 53, 5)):
    return (np.random.default_rng(0).normal(size=shape) * 30).astype("i8").astype(dtype)


@pytest.mark.parametrize("dtype", SAMPLE_TYPES)
@pytest.mark.parametrize(
    "options",
    [
        {"byteorder": ">", "planarconfig": "contig", "bigtiff": True},
        {"planarconfig": "separate", "tile": (16, 32), "compression": "zlib"},
        {"compression": "lzw", "rowsperstrip": 7},
    ],
    ids=["big-endian", "planes", "volume"],
)
def test_tiff_both_ways(tmp_path, dtype, options):
    values = samples(dtype) if "byteorder" in options else samples(dtype).T
    tifffile.imwrite(tmp_path / "theirs.tif", values, photometric="minisblack", **options)
    assert difference(tmp_path / "theirs.tif") is None

    image = isopleth.read(tmp_path / "theirs.tif")
    isopleth.write(tmp_path / "ours.tif", image)
    assert np.array_equal(by_tifffile(tmp_path / "ours.tif")[0].squeeze(), image)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 3, 4, 9, 11), {"imagej": True, "metadata": {"axes": "TZCYX"}}),
        ((9, 11), {"photometric": "miniswhite"}),
    ],
)
def test_other_tiffs(tmp_path, shape, options):
    tifffile.imwrite(tmp_path / "theirs.tif", samples("u2", shape), **options)
    assert difference(tmp_path / "theirs.tif") is None


def test_public_files(data):
    suffixes = (".png", ".jpg", ".bmp", ".pgm", *TIFF_SUFFIXES)
    paths = sorted(path for path in (data / "formats").rglob("*") if path.suffix in suffixes)
    assert len(paths) > 100
    results = {path.name: difference(path) for path in paths if path.name not in NOT_COMPARABLE}
    assert {name: result for name, result in results.items() if result} == {}
