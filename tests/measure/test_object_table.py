import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage import measure

import isopleth
from support.balls import photograph, scatter_balls
from support.dicom import along_z, save_series
from support.files import read_rows

TRUTH = scatter_balls((100, 130), (6, 10), tries=40)
IMAGE = (photograph(TRUTH) + 40).astype(np.uint8)
SPECKLE = np.random.default_rng(0).random((40, 131)) < 0.4


@pytest.mark.parametrize(
    ("image", "spacing"),
    [
        (IMAGE, (0.5, 0.5)),
        (IMAGE, (1.2, 1)),
        (SPECKLE, (1, 1)),
        (photograph(scatter_balls((20, 40, 40), (7, 9), spacing=(2, 1, 1))), (2, 1, 1)),
    ],
)
def test_agreement_with_regionprops(image, spacing):
    result = isopleth.objects(image, spacing=spacing)
    axes = "zyx"[-image.ndim :]
    names = {"area" if image.ndim == 2 else "volume": "area", "pixels": "num_pixels"}
    names |= {"major_axis": "axis_major_length", "minor_axis": "axis_minor_length"}
    names |= {f"intensity_{kind}": f"intensity_{kind}" for kind in ("mean", "std", "min", "max")}
    if image.ndim == 2:
        names["eccentricity"] = "eccentricity"
    if len(set(spacing)) == 1:
        names["perimeter"] = "perimeter"
    regions = measure.regionprops(result.labels, image.astype(float), spacing=spacing)
    assert len(regions) == result.count > 1
    for index, region in enumerate(regions):
        row = {name: column[index] for name, column in result.table.items()}
        for ours, theirs in names.items():
            assert row[ours] == pytest.approx(region[theirs], abs=1e-6), ours
        assert [row[f"centroid_{axis}"] for axis in axes] == pytest.approx(region.centroid)
        start = np.array([row[f"box_{axis}"] for axis in axes])
        size = [row[f"box_{side}"] for side in ("depth", "height", "width")[-image.ndim :]]
        assert (*start, *(start + size)) == region.bbox


def test_unsplit_objects_are_the_connected_components():
    labels, _ = ndimage.label(SPECKLE, np.ones((3, 3)))
    assert np.array_equal(isopleth.objects(SPECKLE, no_split=True).labels, labels)
    large = isopleth.objects(SPECKLE, no_split=True, min_pixels=5)
    assert large.count == (np.bincount(labels.ravel())[1:] >= 5).sum()


def test_boundaries_under_anisotropic_spacing():
    box = isopleth.objects(np.pad(np.ones((11, 21), bool), 2), spacing=(3, 2))
    assert box.table["perimeter"] == pytest.approx([2 * (10 * 3 + 20 * 2)])
    z, y, x = np.ogrid[-20:21:2, -20:21, -20:21]
    ball = isopleth.objects(z**2 + y**2 + x**2 < 17.5**2, spacing=(2, 1, 1))
    assert ball.table["surface"] == pytest.approx([4 * np.pi * 17.5**2], rel=0.02)


def test_time_points_are_numbered_on():
    result = isopleth.objects(np.stack([IMAGE, IMAGE])[:, None])
    count = TRUTH.max()
    assert result.table["frame"].tolist() == [0] * count + [1] * count
    assert np.array_equal(np.bincount(result.labels.ravel())[1:], result.table["pixels"])


def test_the_command_writes_labels_outlines_and_a_table(cli):
    isopleth.write(cli.folder / "cells.png", IMAGE)
    record = cli.record("objects", "cells.png", "--spacing", "0.5")
    expected = isopleth.objects(IMAGE, spacing=0.5)
    assert record["count"] == TRUTH.max()
    assert np.array_equal(
        isopleth.read(cli.folder / record["output"], labels=True), expected.labels
    )
    assert isopleth.read(cli.folder / "cells.outlines.png").shape == (*IMAGE.shape, 3)
    rows = read_rows(cli.folder / "cells.objects.csv")
    for name, column in expected.table.items():
        assert [float(row[name]) for row in rows] == column.tolist()
    assert len(cli.records("objects", ".")) == 1


@pytest.mark.parametrize("target", ["baseline", "sse4", "avx2"])
def test_the_same_table_on_each_instruction_set(cli, target):
    isopleth.write(cli.folder / "cells.png", IMAGE)
    cli("objects", "cells.png", "--csv", "a.csv")
    cli("objects", "cells.png", "--csv", "b.csv", env={"ISOPLETH_SIMD": target})
    assert read_rows(cli.folder / "a.csv") == read_rows(cli.folder / "b.csv")


def test_one_table_for_a_mixed_batch(cli):
    dots = np.tile(np.pad([[255]], 1), (256, 256)).astype(np.uint8)
    isopleth.write(cli.folder / "=1+1.png", dots)
    isopleth.write(cli.folder / "ball.tif", np.pad(np.ones((5, 5, 5), np.uint8), 2))
    names = "=1+1.png", "missing.png", "ball.tif"
    many, failed, ball = cli.records("objects", *names, "--csv", "all.csv", status=1)
    assert (many["count"], many["output"], ball["count"]) == (65536, "=1+1.labels.tif", 1)
    assert "error" in failed
    rows = read_rows(cli.folder / "all.csv")
    assert (len(rows), rows[0]["input"], rows[0]["unit"]) == (65537, "'=1+1.png", "pixel")
    assert (rows[0]["volume"], rows[-1]["volume"], rows[-1]["area"]) == ("", "125", "")


@pytest.mark.parametrize(
    "options",
    ["--class 0", "-k 2 --class 3", "-k 2", "--foreground red", "--spacing 0", "--csv cells.png"],
)
def test_wrong_usage(cli, options):
    isopleth.write(cli.folder / "cells.png", IMAGE)
    cli("objects", "cells.png", *options.split(), status=2)
    assert [path.name for path in cli.folder.iterdir()] == ["cells.png"]


@pytest.mark.parametrize("levels", [np.arange(7) * 3.0, np.array([0, 2, 4, 4.9, 8.2, 11.5, 14.8])])
@pytest.mark.filterwarnings("ignore::isopleth.Notice")
def test_volumes_between_tilted_and_uneven_slices(cli, tmp_path, levels):
    volume = np.zeros((7, 20, 24), np.int16)
    volume[1:4, 2:6, 3:8] = volume[4:6, 10:16, 12:22] = 700
    save_series(tmp_path / "ct", volume, along_z(levels), [1, 0, 0, 0, 0.8, -0.6])
    slab = np.gradient(levels) * 0.8 * 0.5 * 0.75
    expected = pytest.approx([20 * slab[1:4].sum(), 60 * slab[4:6].sum()])
    assert isopleth.objects(isopleth.read(tmp_path / "ct")).table["volume"] == expected
    rows = read_rows(tmp_path / cli.record("objects", "ct")["csv"])
    assert [float(row["volume"]) for row in rows] == expected


def test_a_guessed_slice_distance_gets_a_notice(cli, tmp_path):
    volume = np.pad(np.full((2, 4, 5), 9, np.uint8), 3)
    tifffile.imwrite(
        tmp_path / "a.tif",
        volume,
        imagej=True,
        resolution=(10, 10),
        metadata={"axes": "ZYX", "unit": "mm"},
    )
    assert "no distance between its slices" in cli("objects", "a.tif").stderr
    assert cli("objects", "a.tif", "--spacing", "2,0.1,0.1", "-o", "given/").stderr == ""
