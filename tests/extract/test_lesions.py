import nibabel
import nrrd
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import pdist

import isopleth
from support.dicom import along_z, save_series
from support.scenes import iou, noisy


def radii(shape, center, spacing=1):
    """Each pixel's distance from a place; all three are along (z, y, x)."""
    return np.linalg.norm((np.moveaxis(np.indices(shape), 0, -1) - center) * spacing, axis=-1)


def marks_of(truth, room=0.25):
    (bounds,) = ndimage.find_objects(truth.astype(int))
    sides = np.array([s.stop - s.start for s in bounds])
    corner = np.array([s.start for s in bounds])
    margin = np.ceil(room * sides).astype(int)
    box = (*(corner - margin)[::-1], *(sides + 2 * margin)[::-1])
    return {"box": box}, {"point": (corner + sides * 0.45).astype(int)[::-1]}


@pytest.mark.parametrize("spacing", [(1, 1, 1), (4, 0.8, 0.8), (0.7, 2, 0.7)])
@pytest.mark.parametrize("channels", [1, 2, 3])
def test_a_ball_has_its_volume_and_diameter(spacing, channels):
    shape = np.round(np.array([80, 90, 100]) / spacing).astype(int)
    ball = radii(shape, shape * 0.45, spacing) < 15
    # Only the last channel shows it.
    image = noisy(ball[..., None] * (np.arange(channels) == channels - 1), 0.1)
    for mark in marks_of(ball):
        found = isopleth.extract(image, channel_axis=-1, spacing=spacing, **mark)
        assert iou(found.mask, ball) > 0.95
        assert found.volume == pytest.approx(found.mask.sum() * np.prod(spacing))
        assert found.diameter == pytest.approx(30, abs=max(spacing) + 1)
        assert found.box == marks_of(found.mask, 0)[0]["box"]
        assert found.area is found.milliliters is None


@pytest.mark.parametrize("missing", [[27], [20, 21], [17, 28]])
def test_a_ball_goes_on_beyond_missing_slices(missing):
    ball = radii((50, 60, 70), (24, 28, 33)) < 15
    present = np.ones_like(ball)
    present[missing] = False
    for mark in marks_of(ball):
        found = isopleth.extract(noisy(ball, 0.1) * present, mask=present, **mark)
        assert iou(found.mask, ball & present) > 0.95
        assert not found.mask[missing].any()
        unknown = isopleth.extract(np.where(present, noisy(ball, 0.1), np.nan), **mark)
        assert iou(unknown.mask, ball & present) > 0.95


def test_a_wide_gap_ends_an_outline_with_a_notice():
    balls = (radii((60, 40, 40), (15, 20, 20)) < 10) | (radii((60, 40, 40), (40, 20, 20)) < 10)
    present = np.ones_like(balls)
    present[20:36] = False
    with pytest.warns(isopleth.Notice, match="ends at the gap between the slices 19 and 36"):
        found = isopleth.extract(noisy(balls, 0.1), mask=present, point=(20, 20, 14))
    assert iou(found.mask[:20], balls[:20]) > 0.9
    assert not found.mask[20:].any()


def test_the_diameter_is_the_longest_distance_within_the_mask():
    y, x = np.ogrid[-50:50, -60:60]
    found = isopleth.extract(
        (x + y) ** 2 / 9 + (x - y) ** 2 < 300, box=(20, 10, 80, 80), spacing="0.5mm"
    )
    assert 0 <= found.diameter - pdist(np.argwhere(found.mask) * 0.5).max() <= 0.5
    assert (found.unit, found.volume) == ("mm", None)


@pytest.mark.parametrize("shape", [(120, 130), (50, 54, 58)])
@pytest.mark.parametrize("core", [-0.3, 0, 0.4])
def test_a_necrotic_core_is_taken_with_its_rim(shape, core):
    distances = radii(shape, np.array(shape) / 2) / shape[0]
    lesion = distances < 0.25
    image = noisy(np.where(distances < 0.17, core, lesion), 0.08)
    for mark in marks_of(lesion):
        assert iou(isopleth.extract(image, **mark).mask, lesion) > 0.93


def test_a_soft_mass_on_a_slope_among_clutter():
    distances = radii((400, 400), (210, 180))
    clutter = ndimage.gaussian_filter(noisy(np.zeros((400, 400)), 1), 3)
    image = ndimage.gaussian_filter(1.0 * (distances < 25), 4) + np.arange(400) / 60
    for mark in marks_of(distances < 25):
        found = isopleth.extract(image + 0.15 * clutter / clutter.std(), **mark)
        assert iou(found.mask, distances < 25) > 0.8


@pytest.mark.parametrize("shape", [(100, 100), (40, 40, 40)])
@pytest.mark.parametrize("slope", [0, 1])
def test_noise_gets_a_notice(shape, slope):
    image = noisy(np.zeros(shape) + slope * np.arange(shape[-1]), 1)
    for mark in marks_of(radii(shape, np.array(shape) / 2) < shape[0] / 5):
        with pytest.warns(isopleth.Notice, match="stands out"):
            isopleth.extract(image, **mark)


@pytest.mark.filterwarnings("ignore::isopleth.Notice")
def test_any_box_of_any_volume_holds_one_piece():
    random = np.random.default_rng(0)
    for _ in range(30):
        shape = random.integers([2, 1, 1], random.choice([4, 40], 3))
        corner, sides = random.integers(0, shape), random.integers(1, random.choice([2, 50], 3))
        counted = random.random(shape) < random.choice([0.1, 0.9, 2])
        counted[tuple(corner)] = True
        allowed = np.zeros(shape, bool)
        allowed[tuple(map(slice, corner, corner + sides))] = True
        image = random.integers(0, 3, (*shape, random.integers(1, 5)))
        options = {"mask": counted, "channel_axis": -1, "spacing": 10 ** random.uniform(-2, 2, 3)}
        mask = isopleth.extract(image, box=(*corner[::-1], *sides[::-1]), **options).mask
        assert ndimage.label(mask, np.ones((3, 3, 3)))[1] <= 1
        assert not mask[~(counted & allowed)].any()
        far = tuple(shape - 1)
        clicks = {"point": corner[::-1], "outside": [far[::-1]] if any(far != corner) else []}
        assert not isopleth.extract(image, **clicks, **options).mask[~counted].any()


def test_what_lies_far_from_the_box_does_not_matter():
    ball = radii((40, 40, 40), (20, 20, 20)) < 8
    image = noisy(ball, 0.3)
    alone = isopleth.extract(image, box=(8, 8, 8, 24, 24, 24)).mask
    wider = np.pad(image, (0, 30), constant_values=1e6)
    assert np.array_equal(
        isopleth.extract(wider, box=(8, 8, 8, 24, 24, 24)).mask[:40, :40, :40], alone
    )


def test_a_time_series_is_refused():
    with pytest.raises(ValueError, match="one time point"):
        isopleth.extract(np.zeros((3, 20, 20)), axes="tyx", point=(5, 5))


SPACING = (2.5, 0.5, 0.75)
# Far from the middle slices.
TUMOR = radii((30, 100, 120), (7, 25, 90), SPACING) < 10
SCAN = noisy(100 + 200 * TUMOR, 10).astype(np.int16)
AFFINE = np.array([[0, -0.5, 0, 10], [0.75, 0, 0, -20], [0, 0, 2.5, 30], [0, 0, 0, 1]])


def check_tumor(cli, name):
    record = cli.record("extract", name, "--point", "90,25,7")
    assert record["milliliters"] == pytest.approx(TUMOR.sum() * np.prod(SPACING) / 1000, rel=0.01)
    assert record["volume"] == pytest.approx(1000 * record["milliliters"])
    assert (record["unit"], record["area"]) == ("mm", None)

    # Three round outlines, side by side.
    picture = np.asarray(Image.open(cli.folder / record["picture"]).convert("RGB"))
    outlines, count = ndimage.label(np.ptp(picture, axis=2) > 0, np.ones((3, 3)))
    assert count == 3
    for rows, columns in ndimage.find_objects(outlines):
        assert rows.stop - rows.start == pytest.approx(columns.stop - columns.start, rel=0.15)
    return cli.folder / record["output"]


def test_a_nifti_mask_keeps_its_place(cli):
    scan = nibabel.Nifti1Image(SCAN.T, AFFINE)
    scan.header.set_xyzt_units("mm")
    nibabel.save(scan, cli.folder / "scan.nii.gz")
    mask = nibabel.load(check_tumor(cli, "scan.nii.gz"))
    assert np.allclose(mask.affine, AFFINE)
    assert iou(mask.get_fdata().T, TUMOR) > 0.99


def test_a_nrrd_mask_keeps_its_place(cli):
    place = {"space directions": AFFINE[:3, :3].T, "space origin": AFFINE[:3, 3]}
    space = {"space": "left-posterior-superior", "space units": ["mm"] * 3}
    nrrd.write(str(cli.folder / "scan.nrrd"), SCAN.T, space | place)
    mask, header = nrrd.read(str(check_tumor(cli, "scan.nrrd")))
    assert all(np.allclose(header[key], value) for key, value in place.items())
    assert iou(mask.T, TUMOR) > 0.99


def test_the_mask_of_a_dicom_series_lies_on_it(cli):
    save_series(cli.folder / "series", SCAN, along_z(2.5 * np.arange(30)))
    mask = nibabel.load(check_tumor(cli, "series"))
    center = nibabel.affines.apply_affine(mask.affine, ndimage.center_of_mass(mask.get_fdata()))
    x, y, _ = along_z([0])[0]
    assert center == pytest.approx([-x - 90 * 0.75, -y - 25 * 0.5, 7 * 2.5], abs=0.2)
