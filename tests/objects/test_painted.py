"""Objects from strokes."""

import csv

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import isopleth
from bench.scores import object_counts
from support.files import save


def two_stains():
    """Brown and blue discs in turn; the truth of the brown; strokes with 2 on three of them."""
    y, x = np.mgrid[:200, :240]
    number = y // 40 * 6 + x // 40
    disc = np.hypot(y % 40 - 20, x % 40 - 20) < 10
    brown = disc & ((y // 40 + x // 40) % 2 == 0)
    image = np.full((*disc.shape, 3), 225.0)
    image[disc], image[brown] = (70, 80, 170), (130, 80, 40)
    image = ndimage.gaussian_filter(image, (1, 1, 0))
    image += np.random.default_rng(0).normal(0, 4, image.shape)
    strokes = np.zeros(disc.shape, np.uint8)
    strokes[19:21] = np.where(brown, 2, 1)[19:21]
    strokes[38:40, 10:200] = 1
    return image.astype(np.uint8), np.where(brown, number + 1, 0), strokes


def count(image, strokes, **options):
    return isopleth.objects(image, strokes=strokes, channel_axis=-1, **options)


@pytest.mark.parametrize("numbers", [(0, 1, 2), (0, 2, 1), (0, 255, 7)])
def test_only_the_painted_kind_is_counted_whichever_number_it_has(numbers):
    image, truth, strokes = two_stains()
    result = count(image, np.take(numbers, strokes))
    assert tuple(object_counts(result.labels, truth)) == (15, 15, 15)
    assert (result.foreground, result.notices) == ("strokes", ())
    assert result.table["area"] == pytest.approx(np.pi * 100, rel=0.2)


def test_further_numbers_are_objects_and_a_class_picks_one():
    image, truth, strokes = two_stains()
    strokes[19:21, 48:72] = strokes[19:21, 128:152] = strokes[19:21, 208:232] = 0
    strokes[19:21, 52:68] = strokes[19:21, 132:148] = 3
    assert count(image, strokes).count == 30
    assert tuple(object_counts(count(image, strokes, class_=2).labels, truth)) == (15, 15, 15)
    assert count(image, strokes, class_=3, no_split=True).count == 15
    assert count(image, strokes, max_pixels=100).count == 0


def discs():
    """Bright ones in rows, of which the last is faint; and strokes through the first."""
    y, x = np.mgrid[:200, :240]
    inside = np.hypot(y % 40 - 20, x % 40 - 20) < 10
    image = 30 + inside * np.where(y < 160, 150.0, 60)
    image = ndimage.gaussian_filter(image, 1) + np.random.default_rng(0).normal(0, 2, y.shape)
    strokes = np.zeros(y.shape, np.uint8)
    strokes[19:21] = 1 + inside[19:21]
    return image, strokes


def test_paint_that_agrees_with_the_finder_loses_no_object():
    image, strokes = discs()
    strokes[30:, 0:2] = 1
    # Along the tops of the second row.
    strokes[50:53] = 1
    plain = isopleth.objects(image).labels
    assert plain[52].any()
    labels = isopleth.objects(image, strokes=strokes).labels
    assert (labels[:160] == plain[:160]).all()


def test_a_dab_on_its_middle_removes_an_object_that_looks_like_the_others():
    image, strokes = discs()
    strokes[99:101, 99:101] = 1
    labels = isopleth.objects(image, strokes=strokes).labels
    assert not labels[90:110, 90:110].any()
    assert len(np.unique(labels[:160])) == 1 + 23


def test_where_the_background_is_in_doubt_it_is_the_lowest_number():
    y, x = np.mgrid[:120, :200]
    image = np.where(x < 90, 50, 150) + np.random.default_rng(0).normal(0, 5, x.shape)
    result = isopleth.objects(image, strokes=(y == 60) * np.where(x < 90, 3, 4), diameter=5)
    assert "strokes of 3 are taken as the background" in result.notices[0]
    assert not result.labels[:, :85].any()


def test_what_has_no_outline_is_found_by_its_texture():
    y, x = np.mgrid[:240, :320]
    inside = np.hypot(y % 120 - 60, x % 160 - 80) < 35
    noise = np.random.default_rng(0).normal(size=inside.shape)
    image = 100 + noise * np.where(inside, 20, 3)
    strokes = np.zeros(inside.shape, np.uint8)
    strokes[59:61, :160] = 1 + inside[59:61, :160]
    labels = isopleth.objects(image, strokes=strokes).labels
    assert tuple(object_counts(labels, ndimage.label(inside)[0])) == (4, 4, 4)


def test_one_painted_slice_serves_a_volume_of_thick_slices(cli, tmp_path):
    z, y, x = np.mgrid[:20, :80, :80]
    inside = np.sqrt((2 * (z % 10) - 10) ** 2 + (y % 40 - 20) ** 2 + (x % 40 - 20) ** 2) < 8
    volume = (50 + 100 * inside + np.random.default_rng(0).normal(0, 8, inside.shape)).astype("u1")
    strokes = np.zeros(inside.shape, np.uint8)
    strokes[5, 19:21] = 2 - inside[5, 19:21]
    for name, values in ("v", volume), ("s", strokes):
        nibabel.save(nibabel.Nifti1Image(values.T, np.diag([1, 1, 2, 1])), tmp_path / f"{name}.nii")
    cli("objects", "v.nii", "--strokes", "s.nii", "-o", "found.nii")
    labels = np.asarray(nibabel.load(tmp_path / "found.nii").dataobj).T
    assert tuple(object_counts(labels, ndimage.label(inside)[0])) == (8, 8, 8)
    assert (labels == isopleth.objects(volume, strokes=strokes, spacing=(2, 1, 1)).labels).all()


def test_files_of_any_kind_pair_by_name_and_stream(cli, tmp_path):
    image, _, strokes = two_stains()
    colors = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0]], np.uint8)
    for name in "deep", "palette", "rgb", "unpainted":
        save(tmp_path / f"in/{name}.png", image)
    save(tmp_path / "painted/rgb.png", colors[strokes])
    tifffile.imwrite(tmp_path / "painted/deep.tif", strokes.astype(np.uint16) * 300)
    palette = Image.fromarray(strokes)
    palette.putpalette(colors.tobytes())
    palette.save(tmp_path / "painted/palette.png")
    cli("objects", "in", "--strokes", "painted", "-o", "out/", "--summary", "s.csv", status=1)
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert [row["count"] for row in rows] == ["15", "15", "15", ""]
    assert "strokes" in rows[3]["error"]

    tifffile.imwrite(tmp_path / "tiled.tif", image, tile=(64, 64))
    small = {"ISOPLETH_MEMORY": "0.05"}
    cli("objects", "tiled.tif", "--strokes", "painted/deep.tif", "-o", "parts.tif", env=small)
    assert (tifffile.imread(tmp_path / "parts.tif") == count(image, strokes).labels).all()


def test_unusable_strokes_are_named():
    image, _, strokes = two_stains()
    for painted, options, cause in [
        (strokes == 2, {}, "only one class"),
        (strokes[1:], {}, "shape"),
        (strokes, {"class_": 3}, "no stroke has that number"),
        (strokes, {"k": 3}, "k does not go with strokes"),
        (strokes, {"model": isopleth.fit(image, 2, channel_axis=-1)}, "not both"),
    ]:
        with pytest.raises(ValueError, match=cause):
            count(image, painted, **options)
