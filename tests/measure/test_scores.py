import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
import tifffile
from scipy import ndimage, spatial

import isopleth


def patches(shape, classes, seed, sigma=3):
    noise = np.random.default_rng(seed).normal(size=(classes, *shape))
    return np.argmax([ndimage.gaussian_filter(each, sigma) for each in noise], 0)


def squares(*corners, side=6):
    labels = np.zeros((40, 40), np.uint8)
    for number, (y, x) in enumerate(corners, 1):
        labels[y : y + side, x : x + side] = number
    return labels


def surface_distances(first, second, spacing):
    a, b = (np.argwhere(m & ~ndimage.binary_erosion(m)) * spacing for m in (first, second))
    return spatial.KDTree(b).query(a)[0], spatial.KDTree(a).query(b)[0]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("shape", "spacing"),
    [((150, 201), (1, 1)), ((61, 47), (0.7, 1.3)), ((17, 30, 41), (2.5, 0.8, 0.8))],
)
def test_boundaries_against_brute_force(shape, spacing, seed):
    truth = patches(shape, 3, seed)
    labels = np.roll(truth, seed, -1) if seed % 2 else patches(shape, 3, seed + 9, 1 + seed)
    mask = patches(shape, 9, 1) > (0 if seed > 3 else -1)
    tolerance = [None, 0, 3.3][seed % 3]
    result = isopleth.evaluate(
        labels, truth=truth, mask=mask, match="none", spacing=spacing, tolerance=tolerance
    )
    for value in range(3):
        both = surface_distances(mask & (labels == value), mask & (truth == value), spacing)
        every = np.concatenate(both)
        reach = max(spacing) if tolerance is None else tolerance
        assert result.hausdorff[value] == pytest.approx(every.max())
        assert result.hd95[value] == pytest.approx(max(np.percentile(d, 95) for d in both))
        assert result.surface_dice[value] == pytest.approx(np.mean(every <= reach + 1e-9))


def test_a_volume_in_millimeters_against_simpleitk(cli):
    z, y, x = np.ogrid[:20, :40, :50]
    images = []
    for name, shift, radius in [("found", 3, 11), ("truth", 0, 13)]:
        ball = (2 * z - 20) ** 2 + (y - 20) ** 2 + (0.75 * x - 18 - shift) ** 2 < radius**2
        images.append(sitk.GetImageFromArray(ball.astype(np.uint8)))
        images[-1].SetSpacing((0.75, 1, 2))
        sitk.WriteImage(images[-1], cli.folder / f"{name}.nii.gz")
    found = cli.record("evaluate", "found.nii.gz", "--truth", "truth.nii.gz", "--background", 0)
    distance, shapes = sitk.HausdorffDistanceImageFilter(), sitk.LabelShapeStatisticsImageFilter()
    distance.Execute(*images)
    volumes = [shapes.Execute(image) or shapes.GetPhysicalSize(1) for image in images]
    assert found["unit"] == "mm"
    assert found["mean_hausdorff"] == pytest.approx(distance.GetHausdorffDistance())
    assert found["volume_difference"][1] == pytest.approx(volumes[0] - volumes[1])


def test_time_points_are_averaged():
    truth = np.stack([squares((5, 5)), squares((5, 5))])[:, None]
    labels = np.stack([squares((5, 6)), squares((5, 8))])[:, None]
    assert isopleth.evaluate(labels, truth=truth).hausdorff[1] == 2


@pytest.mark.parametrize("seed", range(4))
def test_objects_against_brute_force(seed):
    truth = ndimage.label(patches((90, 90), 3, seed, 2) == 0)[0]
    labels = ndimage.label(np.roll(patches((90, 90), 4, seed, 2) == 0, 1, 0))[0]
    ious = [
        ((labels == a) & (truth == b)).sum() / ((labels == a) | (truth == b)).sum()
        for a in range(1, labels.max() + 1)
        for b in range(1, truth.max() + 1)
    ]
    matches = [iou for iou in ious if iou > 0.5]
    result = isopleth.evaluate(labels * 7, truth=truth)
    assert result.object_precision == len(matches) / labels.max()
    assert result.object_recall == len(matches) / truth.max()
    assert result.panoptic_quality == pytest.approx(2 * sum(matches) / (labels.max() + truth.max()))


@pytest.mark.parametrize("as_mask", [False, True])
@pytest.mark.parametrize("background", [None, 0])
def test_an_invented_object_lowers_every_mean(as_mask, background):
    truth, labels = squares((2, 2), (20, 2)), squares((2, 2), (20, 2), (20, 20))
    if as_mask:
        truth, labels = truth > 0, labels > 0
    result = isopleth.evaluate(labels, truth=truth, background=background)
    assert (result.object_precision, result.object_recall, result.object_f1) == (2 / 3, 1, 0.8)
    assert max(result.mean_dice, result.mean_precision, result.mean_surface_dice) < 0.95
    if background == 0:
        assert result.mean_precision == pytest.approx(2 / 3)


@pytest.mark.parametrize("names", [(0, 1), (0, 255), (1, 2), (1, 0)])
@pytest.mark.filterwarnings("ignore:.*it is inverted")
def test_a_false_lesion_is_charged_to_the_lesions(names):
    lesion = squares((9, 9))
    labels = np.take(names, lesion)
    sick, healthy = (isopleth.evaluate(labels, truth=truth) for truth in (lesion, 0 * lesion))
    assert (healthy.support.tolist(), healthy.dice[1]) == ([1600, 0], 0)
    assert healthy.hd95[1] == pytest.approx(np.hypot(40, 40))
    pooled = isopleth.pool([healthy, sick])
    assert pooled.classes.tolist() == [0, 1]
    assert (pooled.precision[1], pooled.object_precision) == (0.5, 0.5)
    assert pooled.confusion.tolist() == [[3128, 36], [0, 36]]


def test_a_named_background_is_paired_with_no_object():
    truth = squares((2, 2))
    assert isopleth.evaluate(2 - truth, truth=truth).mean_dice == 1
    assert isopleth.evaluate(1 - truth, truth=truth, background=0).mean_dice == 0
    assert isopleth.evaluate(6 - truth, truth=truth, background=0).mean_dice == 1


def test_compare_charges_extra_classes():
    image = 100 * squares((2, 2), (20, 20))
    trial = isopleth.compare(image, image == 100, methods="kmeans", k=3, background=0)["kmeans"]
    assert (trial.mean_dice, trial.object_precision) == (0.5, 0.5)


@pytest.mark.parametrize("masked", [False, True])
def test_labels_gain_nothing_by_leaving_pixels_out(masked):
    truth = squares((2, 2), (20, 20))
    mask = np.indices(truth.shape)[0] < 38 if masked else None
    result = isopleth.evaluate(np.where(truth == 2, np.nan, truth), truth=truth, mask=mask)
    assert (result.recall.tolist(), result.excluded) == ([1, 1, 0], 80 * masked)


def test_transparent_labels_count(cli):
    PIL.Image.fromarray(np.uint8([[[0, 255], [1, 255], [1, 0]]])).save(cli.folder / "l.png")
    PIL.Image.fromarray(np.uint8([[0, 1, 1]])).save(cli.folder / "t.png")
    assert cli.record("evaluate", "l.png", "--truth", "t.png")["recall"] == [1, 0.5]
    with PIL.Image.open(cli.folder / "l.png") as picture:
        for labels in picture, isopleth.read(cli.folder / "l.png", labels=True):
            assert isopleth.evaluate(labels, truth=[[0, 1, 1]]).recall.tolist() == [1, 0.5]


def test_only_the_truths_nodata_is_left_out(cli):
    nodata = [(42113, "s", 0, "9")]
    tifffile.imwrite(cli.folder / "t.tif", np.uint8([[1, 1, 2, 2, 9]]), extratags=nodata)
    tifffile.imwrite(cli.folder / "l.tif", np.uint8([[1, 9, 2, 2, 2]]), extratags=nodata)
    found = cli.record("evaluate", "l.tif", "--truth", "t.tif")
    assert (found["excluded"], found["accuracy"]) == (1, 0.75)


@pytest.mark.parametrize("side", [100, 128, 500])
@pytest.mark.parametrize("method", ["BILINEAR", "BICUBIC", "LANCZOS"])
@pytest.mark.parametrize(
    "levels",
    [
        np.uint8([0, 255]),
        np.uint8([0, 100, 200]),
        np.float32([0, 1]),
        np.uint8([[0, 0, 0], [255, 0, 0], [0, 255, 0]]),
    ],
    ids=["mask", "grays", "floats", "colors"],
)
def test_a_smoothly_resized_truth_keeps_its_classes(levels, method, side):
    classes = patches((256, 256), len(levels), 1, 20).astype(np.uint8)
    soft = PIL.Image.fromarray(levels[classes]).resize((side, side), PIL.Image.Resampling[method])
    labels = np.array(PIL.Image.fromarray(classes).resize((side, side), 0))
    with pytest.warns(isopleth.Notice, match="smooth resizing"):
        result = isopleth.evaluate(labels, truth=np.array(soft))
    assert len(result.classes) == len(levels)
    assert result.mean_dice > 0.97


def test_small_objects_and_thin_classes_are_no_soft_edges():
    specks = ndimage.label(np.random.default_rng(0).random((90, 90)) < 0.1)[0]
    specks[:20, :20] = 1000
    rings = ndimage.distance_transform_cdt(np.pad(np.ones((70, 70)), 10)).clip(0, 5)
    for truth in (specks, rings):
        assert np.array_equal(isopleth.evaluate(truth, truth=truth).classes, np.unique(truth))


def test_an_inverted_mask_is_named():
    truth = squares((2, 2))
    for labels, wanted in (1 - truth, truth), (truth == 0, 255 * truth), (truth >= 0, 0 * truth):
        with pytest.warns(isopleth.Notice, match="inverted"):
            isopleth.evaluate(labels, truth=wanted)
        assert isopleth.evaluate(labels, truth=wanted, match="none").mean_dice == 0
    for labels in truth, 0 * truth, 1 + truth, 2 - truth:
        assert not isopleth.evaluate(labels, truth=truth).notices


@pytest.mark.parametrize("extension", ["png", "tif"])
@pytest.mark.parametrize("opacity", [255, 90])
@pytest.mark.parametrize("color", [(0, 0, 0), (255, 0, 0)])
def test_a_drawing_on_a_clear_sheet_is_what_it_shows(cli, color, opacity, extension):
    drawn = squares((4, 4), side=20) > 0
    sheet = np.zeros((40, 40, 4), np.uint8)
    sheet[..., :3] = color
    # Fainter than half outside the square, and stronger inside it.
    sheet[..., 3] = opacity * (ndimage.uniform_filter(drawn * 0.8, 3) + 0.2 * drawn + 1e-6)
    name = f"sheet.{extension}"
    PIL.Image.fromarray(sheet).save(cli.folder / name)
    labels = drawn | (squares((30, 30), side=10) > 0)
    PIL.Image.fromarray(labels).save(cli.folder / "labels.png")
    found = cli.record("evaluate", "labels.png", "--truth", name)
    assert (found["support"], found["precision"]) == ([1200, 400], [1, 0.8])
    assert cli.record("evaluate", name, "--truth", "labels.png")["recall"] == [1, 0.8]
    for memory in "256", "0.001":
        words = "segment", "labels.png", "--mask", name
        assert cli.record(*words, env={"ISOPLETH_MEMORY": memory})["counts"] == [400]
    with PIL.Image.open(cli.folder / name) as picture:
        assert isopleth.evaluate(labels, truth=picture).precision.tolist() == [1, 0.8]
        assert isopleth.segment(labels, mask=picture).counts.tolist() == [400]


def test_a_fainter_class_on_a_sheet_is_kept():
    colors = np.uint8([[0, 0, 0, 0], [255, 0, 0, 255], [0, 0, 255, 60]])
    truth = squares((2, 2), (20, 20))
    assert isopleth.evaluate(truth, truth=PIL.Image.fromarray(colors[truth])).mean_dice == 1
