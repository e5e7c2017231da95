import csv
import os

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import io, ndimage, optimize, stats
from skimage import measure
from skimage import metrics as image_metrics
from sklearn import metrics

from support.programs import posix_only


@pytest.fixture
def save(tmp_path):
    def save(name, values):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        if name.endswith(".tif"):
            tifffile.imwrite(path, values, photometric="minisblack")
        else:
            Image.fromarray(np.uint8(values)).save(path)
        return name

    return save


def blobs(shape, classes, seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    return np.digitize(field, np.quantile(field, np.linspace(0, 1, classes + 1)[1:-1] ** 1.3))


def borsotti(image, regions):
    values = image.reshape(regions.size, -1)
    parts = [values[regions.ravel() == label] for label in np.unique(regions)]
    areas = np.array([len(part) for part in parts])
    errors = np.array([((part - part.mean(0)) ** 2).sum() for part in parts])
    alike = (areas[:, None] == areas).sum(1)
    terms = errors / (1 + np.log(areas)) + (alike / areas) ** 2
    return np.sqrt(len(parts)) / (1e4 * regions.size) * terms.sum()


def box_of(mask):
    box = np.zeros_like(mask)
    box[ndimage.find_objects(mask.astype(int))[0]] = True
    return box


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("gray.png", (40, 50), np.uint8),
        ("color.png", (40, 50, 3), np.uint8),
        ("volume.tif", (9, 20, 30), np.uint16),
        ("float.tif", (40, 50), np.float32),
    ],
)
def test_scores_against_the_image(cli, save, name, shape, dtype):
    labels = blobs(shape[:2] if name == "color.png" else shape, 4, 1)
    noise = np.random.default_rng(0).integers(5, 90, shape)
    image = (noise.T + 40 * labels.T).T.astype(dtype)
    found = cli.record("evaluate", save("l.tif", np.int32(labels)), "--image", save(name, image))

    peak = float(np.ptp(image) if dtype == np.float32 else np.iinfo(dtype).max)
    image = image.astype(float)
    means = np.array([image[labels == label].mean(0) for label in range(4)])[labels]
    expected = {
        "mse": image_metrics.mean_squared_error(image, means),
        "rmse": np.sqrt(np.mean((image - means) ** 2)),
        "mae": np.abs(image - means).mean(),
        "psnr": image_metrics.peak_signal_noise_ratio(image, means, data_range=peak),
        "entropy": stats.entropy(np.bincount(labels.ravel()), base=2),
        "q": borsotti(image * 255 / peak, labels),
        "q_regions": borsotti(image * 255 / peak, measure.label(labels, background=-1)),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("match", ["one", "many", "none"])
@pytest.mark.parametrize(("shape", "k"), [((60, 70), 3), ((60, 70), 7), ((8, 20, 30), 5)])
def test_scores_against_a_truth(cli, save, match, shape, k):
    truth, labels = blobs(shape, 5, 2), np.roll(blobs(shape, k, 2), 1, -1)
    truth[..., :4][truth[..., :4] == 4] = 3
    files = save("l.tif", np.uint16(labels)), "--truth", save("t.tif", np.float32(truth))
    found = cli.record("evaluate", *files, "--match", match)

    table = metrics.cluster.contingency_matrix(labels.ravel(), truth.ravel())
    names = table.argmax(1) if match == "many" else np.arange(k)
    if match == "one":
        rows, columns = optimize.linear_sum_assignment(table, maximize=True)
        names[:] = -1
        names[rows] = np.where(table[rows, columns] > 0, columns, -1)
        spare = [label for label in dict.fromkeys(labels.ravel()) if names[label] < 0]
        names[spare] = found["classes"][5:]
    matched = names[labels]
    pair = truth.ravel(), matched.ravel()
    classes = found["classes"]
    assert classes[:5] == [0, 1, 2, 3, 4]
    assert sorted(classes) == np.union1d(truth, matched).tolist()
    each = {"labels": classes, "average": None, "zero_division": 0}
    precision, recall, dice, support = metrics.precision_recall_fscore_support(*pair, **each)
    iou = metrics.jaccard_score(*pair, **each)
    union = table.sum(0) + table.sum(1)[:, None] - table
    expected = {
        "kappa": metrics.cohen_kappa_score(*pair),
        "confusion": metrics.confusion_matrix(*pair, labels=classes),
        "volume_difference": [(matched == c).sum() - (truth == c).sum() for c in classes],
        "support": support,
        "precision": precision,
        "recall": recall,
        "dice": dice,
        "iou": iou,
        "mean_iou": iou.mean(),
        "accuracy": metrics.accuracy_score(*pair),
        "ari": metrics.adjusted_rand_score(truth.ravel(), labels.ravel()),
        "pri": metrics.rand_score(truth.ravel(), labels.ravel()),
        "vi": image_metrics.variation_of_information(truth, labels).sum(),
        "covering": (table / union).max(0) @ table.sum(0) / truth.size,
    }
    for name, value in expected.items():
        assert found[name] == pytest.approx(value, rel=1e-9), name
    for value, score in zip(classes, found["box_iou"], strict=True):
        masks = truth == value, matched == value
        boxes = [box_of(mask) if mask.any() else mask for mask in masks]
        assert score == pytest.approx((boxes[0] & boxes[1]).sum() / (boxes[0] | boxes[1]).sum())
    assert found.get("upper_bound", False) == (match == "many")


def test_the_berkeley_demo(cli, save, data):
    demo = data / "bsds500/bench/data"
    for file in (demo / "segs").glob("*.mat"):
        for level, labels in enumerate(io.loadmat(file)["segs"][0]):
            save(f"{level}/{file.stem}.tif", labels)
        for rater, truth in enumerate(
            io.loadmat(demo / "groundTruth" / file.name)["groundTruth"][0]
        ):
            save(f"truths/{file.stem}_gt{rater}.tif", truth["Segmentation"][0, 0])
    pri, vi = np.loadtxt(demo / "test_5/eval_RI_VOI_thr.txt")[:, 1:].T
    covering = np.loadtxt(demo / "test_5/eval_cover_th.txt")[:, 1]
    pooled = [cli.records("evaluate", level, "--truth", "truths")[-1] for level in range(5)]
    for name, published in {"pri": pri, "vi": vi, "covering": covering}.items():
        assert [record[name] for record in pooled] == pytest.approx(published, abs=1e-5)


def test_many_objects_that_all_tie(cli, save):
    y, x = np.indices((800, 800), np.uint32)
    save("truth.tif", y // 2 * 1000 + x // 2)
    save("labels.tif", (y + 1) // 2 * 1000 + (x + 1) // 2)
    found = cli.record("evaluate", "labels.tif", "--truth", "truth.tif")
    assert (found["accuracy"], len(found["dice"]), found["confusion"]) == (0.25, 401**2, None)


def test_a_palette_gives_indices_as_labels_and_colors_as_an_image(cli, tmp_path):
    picture = Image.frombytes("P", (4, 1), bytes([0, 1, 2, 255]))
    picture.putpalette([10, 0, 0, 30, 0, 0] + [0, 0, 0] * 254)
    picture.save(tmp_path / "p.png")
    Image.new("L", (4, 1)).save(tmp_path / "one.png")
    assert cli.record("evaluate", "p.png", "--truth", "p.png")["classes"] == [0, 1, 2, 255]
    found = cli.record(
        "evaluate", "one.png", "--image", "p.png", "--truth", "p.png", "--ignore", 255
    )
    assert (found["classes"], found["excluded"]) == ([0, 1, 2], 1)
    assert found["mse"] == pytest.approx(np.var([10, 30, 0]) / 3)


def test_colors_and_a_transparent_background_are_classes(cli, save):
    save("drawn.png", [[[9, 9, 9, 0], [0, 0, 255, 255], [255, 255, 255, 255], [1, 2, 3, 0]]])
    save("gray.png", [[0, 0, 255, 0]])
    found = cli.record("evaluate", "gray.png", "--truth", "drawn.png", "--match", "none")
    assert (found["classes"], found["recall"]) == ([0, 255, 1_000_000_255], [1, 1, 0])


def test_what_is_left_out(cli, save):
    save("image.tif", np.float32([[1, np.nan, 3, 50, 7, 8]]))
    save("labels.png", [[1, 1, 1, 0, 2, 2]])
    save("mask.png", [[1, 1, 1, 1, 1, 0]])
    files = "labels.png", "--image", "image.tif", "--truth", "labels.png", "--mask", "mask.png"
    found = cli.record("evaluate", *files, "--ignore-label", 0)
    assert (found["support"], found["mse"]) == ([2, 1], pytest.approx(2 / 3))


def test_a_perfect_psnr_is_not_a_missing_one(cli, save):
    save("a.png", [[1, 2]])
    assert cli.record("evaluate", "a.png", "--image", "a.png")["psnr"] == "inf"
    nothing = cli.record("evaluate", "a.png", "--image", "a.png", "--ignore-label", "1,2")
    assert nothing["psnr"] is None


def test_bad_input(cli, save):
    save("a.png", [[1, 2]])
    save("b.png", [[1], [2]])
    assert "2 x 1" in cli("evaluate", "a.png", "--truth", "b.png", status=1).stderr
    assert "2 x 1" in cli("evaluate", "a.png", "--image", "b.png", status=1).stderr
    assert "c.png" in cli("evaluate", "a.png", "--truth", "c.png", status=1).stderr
    assert "names an image" in cli("evaluate", "a.png", "--csv", "a.png", status=2).stderr
    cli("evaluate", "a.png", "--truth", "a.png", "--match", "best", status=2)
    cli("evaluate", "a.png", "--ignore", 0, status=2)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("l/x.labels.png l/x.png l/x.overlay.png t/X.tif", {"x.labels": "X.tif"}),
        ("l/x.png t/x.png t/x_seg.png", {"x": "x_seg.png"}),
        ("l/x_pred.png t/x_gt1.png t/x_gt2.png", {"x_pred": "x_gt1.png x_gt2.png"}),
        ("l/x_1.png l/x_10.png t/x_1.png t/x_10.png", {"x_1": "x_1.png", "x_10": "x_10.png"}),
        ("l/c_pred_2.png t/c_mask_1.png t/c_mask_2.png", {"c_pred_2": "c_mask_2.png"}),
        ("l/x.png t/x-1.png t/x-2.png t/xy.png", {"x": "x-1.png x-2.png"}),
        ("l/x.png t/x.labels.png", {"x": "x.labels.png"}),
        ("l/image_1.labels.png t/image_1.png t/mask_1.png", {"image_1.labels": "mask_1.png"}),
        ("l/img1.png l/img2.png t/gt1.png t/gt2.png", {"img1": "gt1.png", "img2": "gt2.png"}),
        ("l/21_training.labels.png t/21_manual1.png", {"21_training.labels": "21_manual1.png"}),
        (
            "l/img_1.png l/raw_1.png t/img_1.png t/raw_1.png",
            {"img_1": "img_1.png", "raw_1": "raw_1.png"},
        ),
    ],
)
def test_folders_pair_by_name(cli, save, files, expected):
    for name in files.split():
        save(name, np.uint8([[1, 2]]))
    left_over = "c_mask_1" in files or "xy" in files
    *records, _ = cli.records("evaluate", "l", "--truth", "t", status=int(left_over))
    found = {r["input"][2:-4]: " ".join(name[2:] for name in r["truth"]) for r in records}
    assert found == expected


def test_our_names_for_inputs_of_one_name_pair_with_them(cli, save):
    images = [save(f"{folder}/x.png", [[1, 200]]) for folder in "ab"]
    truths = [save(f"{folder}/x_gt.png", [[1, 2]]) for folder in "ab"]
    cli("segment", *images, "-k", 2, "-o", "l")
    *records, _ = cli.records("evaluate", "l", "--image", "b", "a", "--truth", "b", "a")
    assert [(r["image"], *r["truth"]) for r in records] == list(zip(images, truths, strict=True))


def test_lists_pair_in_order_only_if_no_names_pair(cli, save):
    a, b, one, two, b_gt = (
        save(f"{name}.png", [[1, 2]]) for name in ["a", "b", "one", "two", "b_gt"]
    )
    *records, _ = cli.records("evaluate", a, b, "--truth", two, one)
    assert [record["truth"] for record in records] == [[two], [one]]
    assert "places in the lists" in records[0]["notices"][0]
    assert "error" in cli.records("evaluate", a, b, "--truth", b_gt, one, status=1)[0]


def test_a_longer_name_is_no_silent_partner(cli, save):
    for name in ["l/img_1", "l/img_2", "t/img_1_1", "t/img_2_lesion"]:
        save(name + ".png", [[1, 2]])
    first, second, _ = cli.records("evaluate", "l", "--truth", "t", status=1)
    assert "x_mask" in first["error"]
    assert "img_2_lesion.png is taken" in second["notices"][0]


def test_a_folder_for_each_patient(cli, save):
    labels = [save(f"{patient}/pred.png", [[1, 2]]) for patient in "ab"]
    truths = [save(f"truths/{patient}/pred.png", [[1, 2]]) for patient in "ab"]
    *records, _ = cli.records("evaluate", *labels, "--truth", *truths)
    assert [record["truth"] for record in records] == [[truth] for truth in truths]


def test_unpaired_and_ambiguous_files_are_named(cli, save):
    for name in ["l/a", "l/b", "l/c", "t/a", "t/c_seg", "t/c_mask", "t/d"]:
        save(name + ".png", [[1, 2]])
    _, b, c, pooled = cli.records("evaluate", "l", "--truth", "t", status=1)
    assert "no truth" in b["error"]
    assert "c_mask.png and t/c_seg.png" in c["error"]
    assert (pooled["images"], pooled["unpaired"]) == (1, ["t/d.png"])


def test_a_truth_without_labels_fails_a_folder(cli, save):
    for name in ["l/a", "t/a_mask", "t/b_mask"]:
        save(name + ".png", [[1, 2]])
    assert "t/b_mask.png" in cli("evaluate", "l", "--truth", "t", "--quiet", status=1).stderr
    assert cli.record("evaluate", "l/a.png", "--truth", "t")["accuracy"] == 1
    # An image that has neither labels nor a truth is no part of the set.
    for name in ["all/a", "all/a.labels", "all/a_mask", "all/c"]:
        save(name + ".png", [[1, 2]])
    assert cli.records("evaluate", "all", "--truth", "all")[-1]["unpaired"] == ["all/c.png"]


@pytest.mark.parametrize("folder", ["set", "labels"])
def test_an_image_does_not_stand_in_for_a_missing_truth(cli, save, folder):
    for name in ["set/a", "set/a_mask", "set/b", f"{folder}/a.labels", f"{folder}/b.labels"]:
        save(name + ".png", [[1, 2]])
    a, b, _ = cli.records("evaluate", folder, "--truth", "set", "--image", "set", status=1)
    assert a["truth"] == ["set/a_mask.png"]
    assert "no truth" in b["error"]


def test_a_folder_against_itself(cli, save):
    save("set/a.png", [[1, 2]])
    assert cli.records("evaluate", "set", "--truth", "set")[-1]["accuracy"] == 1


def test_pooling_sums_pixels_and_averages_the_rest(cli, save):
    for name, labels, truth in [("a", [0, 1], [0, 1]), ("b", [0, 0, 0, 2], [0, 1, 1, 1])]:
        save(f"all/{name}.labels.png", [labels])
        save(f"all/{name}_mask.png", [truth])
        save(f"all/{name}.png", [range(len(truth))])
    arguments = "all", "--truth", "all", "--image", "all", "--match", "none"
    a, b, pooled = cli.records("evaluate", *arguments)
    assert (a["image"], pooled["unpaired"]) == ("all/a.png", [])
    assert (pooled["accuracy"], pooled["iou"], pooled["mean_iou"]) == (0.5, [0.5, 0.25, 0], 0.25)
    assert (pooled["mse"], pooled["vi"]) == pytest.approx((b["mse"] / 2, b["vi"] / 2))
    assert "pooled over 2 inputs" in cli("evaluate", *arguments).stdout


@posix_only
def test_odd_names_stay_text(cli, save, tmp_path):
    names = ["=1+1.png", "<b>.png", 'a,"b".png', "é 图.PNG", os.fsdecode(b"\xff.png")]
    for name in names:
        save(name, [[1, 2]])
        save(f"t/{name}", [[1, 2]])
    *records, _ = cli.records("evaluate", *names, "--truth", "t", "--csv", "s.csv")
    shown = [*names[:-1], "\ufffd.png"]
    assert [record["input"] for record in records] == shown
    rows = csv.DictReader((tmp_path / "s.csv").read_text().splitlines())
    assert [row["input"] for row in rows] == ["'=1+1.png", *shown[1:]]
