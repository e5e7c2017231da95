import pickle

import numpy as np
import pytest
from scipy import optimize
from sklearn import metrics

import isopleth

random = np.random.default_rng(0)
TRUTH = random.integers(0, 3, (20, 30))
LABELS = np.where(random.random(TRUTH.shape) < 0.8, TRUTH, 3)
COLORS = random.integers(0, 256, (20, 30, 3), np.uint8)


def test_the_command_line_gives_the_same(cli, tmp_path):
    for name, values in {"l": LABELS, "t": TRUTH, "i": COLORS}.items():
        isopleth.write(tmp_path / f"{name}.tif", values, channel_axis=-1 if name == "i" else None)
    record = cli.record("evaluate", "l.tif", "--image", "i.tif", "--truth", "t.tif", "--ignore", 2)
    result = isopleth.evaluate(LABELS, image=COLORS, truth=TRUTH, ignore=2)
    assert result.dice is result["dice"]
    assert result.matching == dict(record["matching"])
    for name in set(result) - {"matching", "notices"}:
        assert np.array_equal(result[name], record[name]), name


def test_layouts_masks_and_colors():
    plain = isopleth.evaluate(LABELS, COLORS, TRUTH)
    first = np.moveaxis(COLORS, -1, 0)
    assert isopleth.evaluate(np.asfortranarray(LABELS), first, TRUTH, channel_axis=0) == plain
    painted = np.uint8([[0, 0, 0], [255, 0, 0], [0, 0, 255]])[TRUTH]
    assert isopleth.evaluate(LABELS, truth=painted).mean_iou == plain.mean_iou
    masked = isopleth.evaluate(LABELS, COLORS, np.ma.masked_equal(TRUTH, 2))
    assert masked == isopleth.evaluate(LABELS, COLORS, TRUTH, mask=TRUTH != 2)
    assert masked == isopleth.evaluate(LABELS, COLORS, TRUTH, ignore=2)
    assert isopleth.evaluate(COLORS // 128, COLORS).k == 2


def test_huge_labels_stay_apart():
    truth = np.uint64([0, 2**64 - 2, 2**64 - 1])
    assert isopleth.evaluate(truth, truth=truth).classes.tolist() == truth.tolist()


@pytest.mark.parametrize("pixels", [1500, 20_000, 200_000])
def test_the_matching_is_the_best_on_random_labels(pixels):
    labels, truth = np.random.default_rng(1).integers(0, 500, (2, pixels))
    table = metrics.cluster.contingency_matrix(labels, truth)
    best = table[optimize.linear_sum_assignment(table, maximize=True)].sum()
    assert isopleth.evaluate(labels, truth=truth).accuracy == best / pixels


def test_many_objects_give_the_same_on_any_number_of_threads():
    y, x = np.indices((600, 600))
    labels, truth = y // 2 * 1000 + (x + 1) // 2, (y + 1) // 3 * 1000 + x // 2
    alone = isopleth.evaluate(labels, truth=truth, threads=1)
    assert alone.ari == pytest.approx(metrics.adjusted_rand_score(truth.ravel(), labels.ravel()))
    assert isopleth.evaluate(labels, truth=truth, threads=3) == alone


def test_several_truths_are_averaged():
    truths = [TRUTH, TRUTH[::-1] + 5]
    result = isopleth.evaluate(LABELS, truth=truths)
    assert result.pri == pytest.approx(
        np.mean([metrics.rand_score(t.ravel(), LABELS.ravel()) for t in truths])
    )
    assert result.mean_iou == pytest.approx(
        np.mean([isopleth.evaluate(LABELS, truth=t).mean_iou for t in truths])
    )


def test_halves_pool_to_the_whole_after_pickling():
    halves = [isopleth.evaluate(LABELS[i::2], truth=TRUTH[i::2], match="none") for i in (0, 1)]
    pooled = isopleth.pool(pickle.loads(pickle.dumps(halves)))
    assert np.array_equal(pooled.iou, isopleth.evaluate(LABELS, truth=TRUTH, match="none").iou)


def test_errors_and_notices():
    with pytest.raises(ValueError, match="30 x 20"):
        isopleth.evaluate(LABELS, truth=TRUTH.T)
    with pytest.raises(AttributeError, match="no 'mse'"):
        _ = isopleth.evaluate(LABELS, truth=TRUTH).mse
    with pytest.warns(isopleth.Notice, match="upper bound"):
        isopleth.evaluate(LABELS, truth=TRUTH, match="many")


def test_compare(tmp_path):
    trials = isopleth.compare(COLORS, TRUTH, k=3, channel_axis=-1, report=tmp_path / "r.html")
    labels = isopleth.segment(COLORS, 3, channel_axis=-1).labels
    assert np.array_equal(trials["kmeans"].labels, labels)
    assert trials["kmeans"].q == isopleth.evaluate(labels, COLORS).q
    assert trials["lloyd"].q_sd > 0
    assert "kmedoids" in (tmp_path / "r.html").read_text()
