"""The command's own outputs: streamed files, the summary and the picture."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import isopleth
from support.balls import assert_same_objects, photograph, scatter_balls
from support.files import load, read_rows, save

TRUTH = scatter_balls((160, 200), (8, 11), tries=40)
IMAGE = photograph(TRUTH).astype(np.float32)
BALLS = scatter_balls((30, 50, 60), (7, 7), tries=20)
PAGE = np.where(TRUTH > 0, 9, 200).astype(np.uint8)
TILES = {"tile": (32, 48)}
STRIPS = {"rowsperstrip": 7}
TIMES = {"imagej": True, "metadata": {"axes": "TYX"}}
SLICES = {"imagej": True, "metadata": {"axes": "ZYX"}}
SMALL_MEMORY = {"ISOPLETH_MEMORY": "0.02"}


def streamed_labels(cli, folder, *options):
    """Checks that they, the table and the record are those of a run in memory."""
    records = []
    for name, env in ("whole", {}), ("parts", SMALL_MEMORY):
        words = "in.tif", "-o", f"{name}/", "--summary", f"{name}.csv", *options
        record = cli.record("objects", *words, env=env)
        records.append({key: record[key] for key in record.keys() - {"output", "picture", "csv"}})
    assert records[0] == records[1]
    assert read_rows(folder / "whole.csv") == read_rows(folder / "parts.csv")
    for name in "in.labels.tif", "in.objects.csv":
        assert (folder / "parts" / name).read_bytes() == (folder / "whole" / name).read_bytes()
    return tifffile.imread(folder / "parts/in.labels.tif")


@pytest.mark.parametrize(
    ("pixels", "storage", "options"),
    [
        (IMAGE, TILES, ["--ring", 2, "--texture"]),
        (IMAGE, STRIPS, ["--exclude-border", "--min-pixels", 250]),
        (IMAGE, TILES, ["--no-split"]),
        (IMAGE, TILES, ["--class", 2, "-k", 2]),
        (np.dstack([IMAGE, -IMAGE, IMAGE[::-1]]), TILES | {"photometric": "rgb"}, ["--gray"]),
        (np.where(np.arange(200) < 60, np.nan, IMAGE), STRIPS, []),
        (PAGE, TILES, []),
        (TRUTH > 0, STRIPS | {"photometric": "minisblack"}, ["--no-split"]),
        (np.stack([IMAGE, 0 * IMAGE, PAGE]), TIMES, []),
        (photograph(BALLS).astype(np.float32), SLICES, []),
    ],
)
def test_a_streamed_file_gives_the_same_bytes(cli, tmp_path, pixels, storage, options):
    tifffile.imwrite(tmp_path / "in.tif", pixels, **storage)
    assert streamed_labels(cli, tmp_path, *options).max() > 3


def test_objects_on_the_seams_of_windows_count_once(cli, tmp_path):
    small = scatter_balls((200, 200), (5, 6), closest=1.5, tries=60)
    small[np.isin(small, np.r_[small[0], small[-1], small[:, 0], small[:, -1]])] = 0
    mask = np.ones((1300, 2100), np.uint8)
    mask[:, :400] = 0
    truth = np.zeros(mask.shape, bool)
    for shift in range(0, 1100, 200):
        truth[shift : shift + 200, 950:1150] |= small > 0
    for shift in 500, 700, 1200, 1400, 1600:
        truth[550:750, shift : shift + 200] |= small > 0
    truth = ndimage.label(truth)[0]
    tifffile.imwrite(tmp_path / "in.tif", photograph(truth).astype(np.int16), tile=(256, 256))
    tifffile.imwrite(tmp_path / "mask.tif", mask, tile=(256, 256))
    assert_same_objects(streamed_labels(cli, tmp_path, "--mask", "mask.tif"), truth)


def test_streamed_labels_are_as_wide_as_their_count_needs(cli, tmp_path):
    dots = np.zeros((520, 520), np.uint8)
    dots[::2, ::2] = 255
    tifffile.imwrite(tmp_path / "in.tif", dots, **TILES)
    labels = streamed_labels(cli, tmp_path)
    assert labels.dtype == np.uint32
    assert np.array_equal(labels, ndimage.label(dots)[0])


@pytest.mark.parametrize("spacing", [(1e6, 1), (1e-30, 1e30)])
def test_pixels_of_any_proportions_are_searched(spacing):
    assert isopleth.objects(IMAGE, spacing=spacing).count > 0


def test_the_summary_has_each_input_and_time_point(cli, tmp_path):
    frames = np.zeros((3, 20, 30), np.uint8)
    frames[0, 2:4, 2:4] = frames[0, 10:14, 10:14] = frames[2, 5:8, 5:8] = 255
    tifffile.imwrite(tmp_path / "a.tif", frames, **TIMES)
    (tmp_path / "b.png").write_text("no image")
    cli("objects", "a.tif", "b.png", "--summary", "s.csv", "--spacing", "2um", status=1)
    rows = read_rows(tmp_path / "s.csv")
    assert [(row["input"], row["frame"], row["count"], row["median_size"]) for row in rows] == [
        ("a.tif", "0", "2", "40"),
        ("a.tif", "1", "0", ""),
        ("a.tif", "2", "1", "36"),
        ("b.png", "", "", ""),
    ]
    assert [bool(row["error"]) for row in rows] == [False, False, False, True]
    assert [frame.objects for frame in isopleth.objects(frames, axes="tyx").frames] == [2, 0, 1]


def test_the_summary_has_the_positive_share(cli, tmp_path):
    colors = np.array([[240, 240, 240], [70, 70, 150], [120, 70, 30]], np.uint8)
    save(tmp_path / "a.png", colors[np.where(TRUTH > 0, 1 + TRUTH % 2, 0)])
    cli("objects", "a.png", "--stains", "hdab", "--summary", "s.csv")
    share = np.mean([float(row["positive"]) for row in read_rows(tmp_path / "a.objects.csv")])
    assert 0 < share < 1
    assert float(read_rows(tmp_path / "s.csv")[0]["positive_share"]) == pytest.approx(share)


@pytest.mark.parametrize("memory", ["256", "0.01"])
def test_outlines_show_which_nuclei_are_positive(cli, tmp_path, monkeypatch, memory):
    monkeypatch.setenv("ISOPLETH_MEMORY", memory)
    colors = np.array([[240, 240, 240], [70, 70, 150], [120, 70, 30]], np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", colors[np.where(TRUTH > 0, 1 + TRUTH % 2, 0)], **TILES)
    cli("objects", "a.tif", "--stains", "hdab")
    picture = load(tmp_path / "a.outlines.png")
    # An outline may reach a little into a nucleus that it touches.
    red, blue = (
        np.bincount(TRUTH[(picture == color).all(-1)], minlength=TRUTH.max() + 1)[1:]
        for color in ((255, 0, 0), (0, 80, 255))
    )
    brown = np.arange(1, TRUTH.max() + 1) % 2 == 1
    assert np.where(brown, red > 2 * blue, blue > 2 * red).all()


@pytest.mark.parametrize(("dtype", "bright"), [(np.uint8, 255), (np.uint16, 60000)])
def test_dim_objects_show_beside_a_bright_one(cli, tmp_path, dtype, bright):
    pixels = np.random.default_rng(0).normal(8, 1, TRUTH.shape) + 20 * (TRUTH > 0)
    pixels[TRUTH == 1] = pixels[::40, ::40] = bright
    save(tmp_path / "a.png", pixels.astype(dtype))
    cli("objects", "a.png")
    picture = load(tmp_path / "a.outlines.png")[..., 0]
    assert np.median(picture[TRUTH > 1]) > np.median(picture[TRUTH == 0]) + 60


def test_outputs_that_no_longer_fit_the_labels_are_named(cli, tmp_path):
    mask = np.zeros((40, 60), np.uint8)
    mask[:9, :9] = mask[20:30, 30:40] = 255
    save(tmp_path / "a.png", mask)
    cli("objects", "a.png")
    assert "not from this run" not in cli("objects", "a.png", "--csv", "all.csv").stderr
    changed = cli("objects", "a.png", "--csv", "all.csv", "--exclude-border")
    assert "not from this run, and left in place: a.objects.csv" in changed.stderr
    assert "not from this run" not in cli("objects", "a.png", "--csv", "a.objects.csv").stderr


def test_a_mask_does_not_lose_the_pale_nuclei(data):
    for file in sorted((data / "corpus/objects/ihc_ki67/images").iterdir()):
        image = isopleth.read(file)
        truth, marks = (
            load(file.parent.parent / k / f"{file.stem}.tif") for k in ("truth", "positive")
        )
        left = np.indices(truth.shape)[1] < truth.shape[1] / 2
        index = np.mean(ndimage.mean(marks > 0, truth, np.unique(truth * left)[1:]) > 0.5)
        found = isopleth.objects(image, mask=left, stains="hdab")
        assert found.positive_share == pytest.approx(index, abs=0.15)
