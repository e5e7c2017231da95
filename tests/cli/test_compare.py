import numpy as np
import pytest
import tifffile
from PIL import Image

from support.files import read_rows


@pytest.fixture(autouse=True)
def scan(tmp_path):
    truth = np.arange(60)[None].repeat(40, 0) // 20
    noise = np.random.default_rng(0).normal(0, 14, truth.shape)
    (tmp_path / "set").mkdir()
    Image.fromarray(np.uint8(60 + 60 * truth + noise)).save(tmp_path / "set/scan.png")
    Image.fromarray(np.uint8(truth)).save(tmp_path / "set/scan_mask.png")


def test_rows_are_what_segment_and_evaluate_give(cli, tmp_path):
    found = cli.record("compare", "set", "--truth", "set", "-k", 6, "--runs", 3, "--csv", "t.csv")
    rows = {row["method"]: row for row in found["methods"]}
    assert len(rows) >= 11
    table = read_rows(tmp_path / "t.csv")
    assert {row["method"]: float(row["rmse"]) for row in table} == {
        name: row["rmse"] for name, row in rows.items()
    }
    for method, row in rows.items():
        assert row["runs"] == (3 if method in ("lloyd", "kmeans++") else 1)
        assert row["time"] > 0
        k = [] if method in ("ikm", "akm", "makm", "meanshift") else ["-k", 6]
        runs = []
        for seed in range(row["runs"]):
            cli("segment", "set/scan.png", "--method", method, "--seed", seed, *k)
            files = "scan.labels.png", "--image", "set/scan.png", "--truth", "set/scan_mask.png"
            runs.append(cli.record("evaluate", *files))
        for name in ("q", "rmse", "mae", "psnr", "entropy", "mean_dice", "mean_iou"):
            values = [run[name] for run in runs]
            assert row[name] == pytest.approx(np.mean(values))
            assert row[name + "_sd"] == pytest.approx(
                np.std(values, ddof=1) if len(runs) > 1 else 0
            )
    assert rows["lloyd"]["rmse_sd"] > 0


def test_a_start_goes_to_the_methods_that_take_one(cli):
    found = cli.record("compare", "set/scan.png", "--methods", "ikm,fcm", "kmeans", "--init", "ikm")
    ikm, fcm, kmeans = found["methods"]
    assert (fcm["starts"], kmeans["method"]) == (ikm["starts"], "kmeans")


def test_refusals_and_failures_leave_the_rest(cli, tmp_path):
    bands = np.random.default_rng(0).integers(0, 999, (9, 9, 6), np.uint16)
    tifffile.imwrite(tmp_path / "b.tif", bands, photometric="minisblack", planarconfig="contig")
    rows = cli.record("compare", "b.tif", "-k", 2, "--runs", 1, "-o", "b.html")["methods"]
    assert all("error" in row or row["rmse"] > 0 for row in rows)
    inputs = "missing.png", "set/scan.png"
    done = cli("compare", *inputs, "--methods", "akm", "-o", "r.html", status=1)
    assert "missing.png" in done.stderr
    assert "akm" in done.stdout
    assert (tmp_path / "r.html").exists()


@pytest.mark.parametrize(
    "options",
    ["--methods best", "--runs 0", "-k 0", "--init x", "-o r.png", "-o r.html --csv ./r.html"],
)
def test_wrong_usage(cli, options):
    assert cli("compare", "set/scan.png", *options.split(), status=2).stdout == ""


def test_no_output_replaces_a_truth(cli):
    files = "set/scan.png", "--truth", "set/scan_mask.png", "--csv", "set/scan_mask.png"
    assert "names an image" in cli("compare", *files, status=2).stderr


def test_an_input_fails_if_every_method_does(cli):
    error = cli.record("compare", "set/scan.png", "--channels", 7, status=1)["error"]
    assert "no method could run" in error


def test_a_setting_goes_to_the_methods_that_take_it_and_one_must(cli):
    settings = "-k", 3, "--fuzziness", 3
    rows = cli.record("compare", "set/scan.png", "--methods", "kmeans,fcm,ikm", *settings)[
        "methods"
    ]
    assert not any("error" in row for row in rows)
    assert (
        rows[1]["centers"]
        == cli.record("segment", "set/scan.png", "--method", "fcm", *settings)["centers"]
    )
    for unused in "-k 3", "--seed 1", "--fuzziness 3", "--init random":
        done = cli("compare", "set/scan.png", "--methods", "akm,ikm", *unused.split(), status=2)
        assert "none of akm, ikm takes" in done.stderr
