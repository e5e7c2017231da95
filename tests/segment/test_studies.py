"""Fixed thresholds, ranges, normalization, small patches, partial volumes and the table."""

import json
import warnings

import nibabel
import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage import data, measure

import isopleth
from support.files import load, read_rows, save, stripes


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32])
def test_thresholds_keep_their_classes_even_if_empty(dtype):
    image, bounds = data.coins().astype(dtype), [-5, 50, 50.5, 150, 300]
    result = isopleth.segment(image, thresholds=bounds)
    assert np.array_equal(result.labels, np.digitize(image, bounds, right=True) + 1)
    assert result.thresholds.tolist() == bounds
    assert result.counts[[0, 2, 5]].tolist() == [0, 0, 0]
    assert result.centers[3, 0] == pytest.approx(image[result.labels == 4].mean(dtype=float))


def test_thresholds_need_one_channel():
    with pytest.raises(ValueError, match="one channel"):
        isopleth.segment(data.astronaut(), thresholds=[100], channel_axis=-1)
    gray = np.dstack([data.coins()] * 3)
    labels = isopleth.segment(gray, thresholds=[100], channel_axis=-1).labels
    assert np.array_equal(labels, (data.coins() > 100) + 1)


@pytest.mark.parametrize(
    "options",
    [{}, {"k": 3}, {"k": 3, "smooth": True, "bias_field": True}, {"k": 3, "normalize": "images"}],
)
def test_a_range_acts_as_a_mask(options):
    image = data.coins()[:120]
    ours = isopleth.segment(image, range=(60, 200), **options)
    masked = isopleth.segment(image, mask=(image >= 60) & (image <= 200), **options)
    assert np.array_equal(ours.labels, masked.labels)
    assert np.array_equal(ours.model.predict(image), masked.labels)


def test_negative_and_open_bounds_on_the_command_line(cli, tmp_path):
    tifffile.imwrite(tmp_path / "ct.tif", stripes((-1000, -100, 40, 3000), dtype=np.int16)[0])
    record = cli.record("segment", "ct.tif", "--range", "-500,1500", "--thresholds", "-50,100")
    assert (record["counts"], record["excluded"]) == ([720, 720, 0], 1440)
    cli("fit", "ct.tif", "--range", "-inf,0", "-k", 2, "-o", "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 2
    assert cli.record("segment", "ct.tif", "--model", "model.json")["centers"] == [[-1000], [-100]]


@pytest.mark.parametrize(
    "options",
    [
        "--range 5", "--range 9,1", "--range nan,1", "--thresholds 9,1", "--thresholds 1,inf",
        "--thresholds 1 -k 3", "--thresholds 1 --method fcm", "--normalize all", "--min-pixels -1",
        "--normalize spectra --gray", "--normalize images --quantized", "--bandwidth 5",
        "--method meanshift --bandwidth 0", "--method khm --fuzziness 3",
    ],
)  # fmt: skip
def test_wrong_usage(cli, tmp_path, options):
    save(tmp_path / "in.png", stripes()[0])
    error = cli("segment", "in.png", *options.split(), status=2).stderr
    assert any(word.strip("-").replace("-", "_") in error for word in options.split()[::2])


def test_bands_in_unlike_units_count_alike():
    signal, truth = stripes((0, 1), noise=0.05, dtype=float)
    image = np.dstack([signal, np.random.default_rng(1).normal(5000, 900, signal.shape)])
    assert (isopleth.segment(image, k=2, channel_axis=-1).labels == truth).mean() < 0.6
    result = isopleth.segment(image, k=2, normalize="bands", channel_axis=-1)
    scores = (image - image.mean(axis=(0, 1))) / image.std(axis=(0, 1))
    assert result.sse == pytest.approx(isopleth.segment(scores, k=2, channel_axis=-1).sse)
    assert abs(np.corrcoef(result.labels.ravel(), truth.ravel())[0, 1]) > 0.999
    assert result.centers[0] == pytest.approx(image[result.labels == 1].mean(axis=0))


def test_spectra_ignore_the_light():
    colors, truth = stripes([(9, 1, 1), (5, 6, 7)], dtype=float)
    image = colors * np.geomspace(1, 100, 48)[:, None, None]
    result = isopleth.segment(image, k=2, normalize="spectra", channel_axis=-1)
    assert np.array_equal(result.labels, truth)
    assert np.linalg.norm(result.centers, axis=1) == pytest.approx(1)
    with pytest.raises(ValueError, match="several channels"):
        isopleth.segment(truth, normalize="spectra")


def test_each_image_is_scored_within_its_mask():
    image, truth = stripes((40, 120, 200, 5), noise=4, dtype=float)
    other = np.where(truth < 4, 3 * image + 500, 1e6)
    model = isopleth.fit([image, other], k=3, mask=truth < 4, normalize="images")
    inside = image[truth < 4]
    means = [image[truth == label].mean() for label in (1, 2, 3)]
    assert model.centers.ravel() == pytest.approx((means - inside.mean()) / inside.std())
    assert np.array_equal(model.predict(other, mask=truth < 4), truth % 4)


def test_a_series_is_scored_even_if_most_frames_are_left_out():
    series = np.full((20, 48, 60), np.nan)
    series[0], truth = stripes()
    model = isopleth.fit(series[0], k=3, normalize="images")
    assert np.array_equal(model.predict(series, axes="tyx")[0], truth)


@pytest.fixture
def cohort(tmp_path):
    """Three scans with a skull outside their masks. The last has less gain."""
    for folder in ("scans", "masks"):
        (tmp_path / folder).mkdir()
    for seed, gain in enumerate((10, 10.2, 6)):
        scan, truth = stripes((40, 120, 200, 900), 5, (6, 20, 40), float, seed)
        for name, voxels in {"scans/s{}": scan * gain, "masks/s{}_mask": truth < 4}.items():
            file = nibabel.Nifti1Image(voxels.T.astype(np.int16), np.diag([1, 1, 2, 1]))
            file.header.set_xyzt_units("mm")
            nibabel.save(file, tmp_path / f"{name.format(seed)}.nii.gz")
    return "scans", "--mask", "masks"


def test_a_cohort_gives_one_table_of_volumes(cli, tmp_path, cohort):
    fitted = cli("fit", *cohort, "-k", 3, "--normalize", "images", "-o", "m.json", "--csv", "a.csv")
    assert fitted.stderr == ""
    rows = read_rows(tmp_path / "a.csv")
    assert [(row["input"], row["label"]) for row in rows] == [
        (f"scans/s{scan}.nii.gz", label) for scan in range(3) for label in "123"
    ]
    assert {(row["pixels"], row["size"], row["size_unit"]) for row in rows} == {
        ("1200", "2400", "mm^3")
    }
    for _ in range(2):
        cli("segment", *cohort, "--model", "m.json", "--csv", "b.csv")
    assert read_rows(tmp_path / "b.csv") == rows


def test_a_scan_with_another_gain_is_named(cli, cohort):
    notices = cli("fit", *cohort, "-k", 3, "-o", "m.json").stderr
    assert "--normalize images" in notices
    assert [f"s{scan}.nii" in notices for scan in range(3)] == [False, False, True]


def test_a_study_of_8_and_16_bits(cli, tmp_path):
    save(tmp_path / "study/a.png", data.coins())
    save(tmp_path / "study/b.png", data.camera().astype(np.uint16) * 257)
    save(tmp_path / "study/c.png", data.coins().astype(np.uint16) * 257)
    assert "--normalize images" in cli("fit", "study", "-k", 3, "-o", "m.json").stderr
    cli("fit", "study", "-k", 3, "-o", "m.json", "--normalize", "images")
    cli("segment", "study", "--model", "m.json")
    assert np.array_equal(load(tmp_path / "a.labels.png"), load(tmp_path / "c.labels.png"))


def test_other_content_on_the_same_scale_is_no_mismatch():
    scenes = [(40, 120, 200), (40, 200), (40, 40, 40, 120), (40,)]
    with warnings.catch_warnings(action="error"):
        assert isopleth.fit([stripes(levels, noise=5)[0] for levels in scenes], k=3).k == 3


def test_the_table_of_colors_skips_a_file_that_fails(cli, tmp_path):
    save(tmp_path / "in/a.png", stripes([(10, 20, 30), (200, 0, 0)])[0])
    (tmp_path / "in/b.png").write_text("text")
    cli("segment", "in", "-k", 2, "--csv", "t.csv", status=1)
    assert (tmp_path / "t.csv").read_text().splitlines() == [
        "input,label,center_0,center_1,center_2,pixels,share,size,size_unit",
        "in/a.png,1,10,20,30,1440,0.5,,",
        "in/a.png,2,200,0,0,1440,0.5,,",
    ]


def test_a_small_patch_joins_its_largest_neighbor():
    image = np.full((20, 30), 200, np.uint8)
    image[:, :8] = 10
    # Most of its edge is with the smaller neighbor.
    image[5:7, 4:8] = 100
    image[12:15, 20:23] = 100
    expected = np.digitize(image, [50, 150]) + 1
    expected[5:7, 4:8] = 3
    result = isopleth.segment(image, k=3, min_pixels=9)
    assert np.array_equal(result.labels, expected)
    assert result.counts.tolist() == [152, 9, 439]
    model = isopleth.fit(image, k=3)
    assert np.array_equal(isopleth.segment(image, model=model, min_pixels=9).labels, expected)


@pytest.mark.parametrize("shape", [(60, 70), (12, 20, 25)])
@pytest.mark.parametrize("least", [2, 7, 60])
def test_no_small_patch_is_left_and_no_large_one_changes(shape, least):
    image = ndimage.gaussian_filter(np.random.default_rng(least).random(shape), 0.6)
    image[..., 30:, 10] = np.nan
    before, after = (isopleth.segment(image, k=4, min_pixels=n).labels for n in (0, least))

    def sizes(labels):
        patches = measure.label(labels, connectivity=1)
        return np.bincount(patches.ravel())[patches]

    assert sizes(before).min() < least <= sizes(after)[after > 0].min()
    kept = (sizes(before) >= least) | (before == 0)
    assert np.array_equal(after[kept], before[kept])


@pytest.mark.parametrize("levels", [[50, 200], [[20, 60, 20], [200, 90, 160]]])
def test_fractions_recover_the_coverage_of_a_disk(levels):
    fine = np.hypot(*np.ogrid[-256:256, -256:256]) < 170
    coverage = fine.reshape(64, 8, 64, 8).mean(axis=(1, 3))
    image = np.stack([1 - coverage, coverage], -1) @ np.reshape(levels, (2, -1))
    image += np.random.default_rng(0).normal(0, 3, image.shape)
    image[0, 0] = np.nan
    result = isopleth.segment(image, k=2, fractions=True, channel_axis=-1)
    assert result.fractions.sum(axis=-1) == pytest.approx((result.labels > 0).astype(float))
    assert abs(result.fractions[..., 1] - coverage).max() < 0.08
    assert result.fractions[..., 1].sum() == pytest.approx(coverage.sum(), rel=0.005)
    assert (result.fractions[:8, 1:, 0] == 1).mean() > 0.98


def test_fractions_follow_a_slow_ramp():
    ramp = np.tile(np.interp(np.arange(2000), [990, 1010], [0, 1]), (3, 1))
    assert isopleth.segment(ramp, k=2, fractions=True).fractions[..., 1] == pytest.approx(
        ramp, abs=0.06
    )


@pytest.mark.parametrize("painted", [False, True])
def test_a_model_says_when_an_image_is_on_another_scale(painted):
    image = data.immunohistochemistry()
    strokes = np.zeros(image.shape[:2], np.uint8)
    strokes[::9, ::9] = 1 + (image[::9, ::9, 2] > 150)
    model = isopleth.fit(image, channel_axis=-1, **{"strokes": strokes} if painted else {"k": 3})
    for other in image.astype(np.uint16) * 257, image.astype(np.uint16) * 16:
        with pytest.warns(isopleth.Notice, match="another scale"):
            model.predict(other, channel_axis=-1)
    plain = np.broadcast_to(model.centers[-1] + 10, (64, 64, 3))
    for usual in image, plain:
        assert isopleth.segment(usual, model=model, channel_axis=-1).notices == ()


def test_strokes_for_no_image_are_an_error():
    with pytest.raises(ValueError, match="only None"):
        isopleth.fit([data.coins()] * 2, strokes=[None, None])
