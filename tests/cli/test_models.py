import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from skimage import data

from support.files import load, save, stripes

STORED = Path(__file__).parent / "models"


@pytest.fixture
def study(cli, tmp_path):
    save(tmp_path / "study/a.png", stripes((10, 100, 200))[0])
    save(tmp_path / "study/b.png", stripes((10, 200))[0])
    return cli.record("fit", "study", "-k", 3, "-o", "model.json")


def test_labels_mean_the_same_across_a_study(cli, tmp_path, study):
    assert study["centers"] == [[10], [100], [200]]
    records = cli.records("segment", "study", "--model", "model.json")
    assert [record["counts"] for record in records] == [[960, 960, 960], [1440, 0, 1440]]
    assert np.unique(load(tmp_path / "b.labels.png")).tolist() == [1, 3]


@pytest.mark.parametrize(
    "options",
    [
        "", "-k 5", "--gray", "--method makm", "--method ikm --stretch", "--method fcm -k 3",
        "--color-space lab", "-k 4 --channels 2,0 --stretch --median 3", "--method kmedoids",
        "--method lloyd -k 4 --seed 9", "--method frfcm -k 3", "--method meanshift",
        "-k 3 --normalize bands --min-pixels 9", "-k 3 --normalize images --range 9,240",
        "--gray --thresholds 50,150",
    ],
)  # fmt: skip
def test_fitting_and_applying_equals_segmenting(cli, tmp_path, options):
    save(tmp_path / "photo.png", data.astronaut()[::3, ::3].copy())
    direct = cli.record("segment", "photo.png", *options.split())
    labels = (tmp_path / direct["output"]).read_bytes()
    cli("fit", "photo.png", "-o", "model.json", *options.split())
    assert cli.record("segment", "photo.png", "--model", "model.json") == direct
    assert (tmp_path / direct["output"]).read_bytes() == labels


def test_a_study_may_mix_gray_color_and_types_in_any_order(cli, tmp_path):
    save(tmp_path / "gray.png", stripes((10, 200))[0])
    save(tmp_path / "color.png", stripes([(10, 10, 10), (200, 0, 0)])[0])
    tifffile.imwrite(tmp_path / "float.tif", stripes((10, 200), dtype=np.float32)[0])
    names = ["gray.png", "color.png", "float.tif"]
    for order in (names, names[::-1]):
        record = cli.record("fit", *order, "-k", 3, "-o", "model.json")
        assert record["centers"] == [[10, 10, 10], [200, 0, 0], [200, 200, 200]]
    assert cli.record("segment", "gray.png", "--model", "model.json")["counts"] == [1440, 0, 1440]


def test_a_bad_file_is_left_out_of_a_fit(cli, tmp_path, study):
    (tmp_path / "study/0.png").write_text("text")
    bands = np.arange(40, dtype=np.uint8).reshape(2, 4, 5)
    tifffile.imwrite(
        tmp_path / "study/c.tif", bands, photometric="minisblack", planarconfig="contig"
    )
    *failures, fitted = cli.records("fit", "study", "-k", 3, "-o", "model.json", status=1)
    assert [failure["input"] for failure in failures] == ["study/0.png", "study/c.tif"]
    assert fitted == study
    cli("fit", "study/0.png", "-o", "none.json", status=1)
    assert not (tmp_path / "none.json").exists()


@pytest.mark.parametrize(
    "arguments",
    ["fit study", "fit -o study/a.png study/b.png", "segment study --model model.json -k 3"],
)
def test_wrong_usage_with_models(cli, study, arguments):
    assert "error" in cli(*arguments.split(), status=2).stderr


def test_a_model_saved_on_windows_loads(cli, tmp_path, study):
    text = (tmp_path / "model.json").read_text()
    (tmp_path / "model.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert cli.record("segment", "study/a.png", "--model", "model.json")["counts"] == [960] * 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3, "novelty": 1}, "newer"),
        ({"format": "other"}, "not an isopleth model"),
        ({"thresholds": [150, 55]}, "ascending"),
        ({"centers": [[1], [2, 3], [4]]}, "each channel"),
        ({"median": 2.5}, '"median"'),
        ({"medain": 3}, '"medain"'),
        ({"channels": [1]}, "channels"),
        ({"box": {"offset": 0, "step": 1, "window": 9999}}, "window"),
        ({"input_channels": 2, "centers": [[1, 2]], "thresholds": []}, "for images with 2"),
    ],
)
def test_a_model_that_cannot_be_used_gets_a_clear_error(cli, tmp_path, study, change, cause):
    model = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(model | change))
    assert cause in cli("segment", "study/a.png", "--model", "model.json", status=1).stderr
    assert not (tmp_path / "a.labels.png").exists()


@pytest.mark.parametrize("name", ["missing.json", "study", "study/a.png"])
def test_a_model_that_cannot_be_read_is_named(cli, study, name):
    assert f"{name}: " in cli("segment", "study/b.png", "--model", name, status=1).stderr


# Each format version keeps its files here for good. Their labels were worked out from the format's
# description, not by the program.
@pytest.mark.parametrize(
    ("name", "pixels", "labels"),
    [
        ("v1-thresholds", [0, 55, 56, 150, 151], [1, 1, 2, 2, 3]),
        ("v1-tissue", [10] * 6 + [200] * 6, [1] * 6 + [2] * 6),
        ("v1-box", [(90, 90, 90), (90, 90, 90), (210, 210, 211), (210, 210, 210)], [1, 2, 2, 1]),
        ("v1-penalties", [(0, 9, 0), (60, 9, 60), (70, 9, 70), (100, 9, 100)], [1, 1, 2, 2]),
        (
            "v2-mixture",
            [(50, 0, 50), (62, 9, 38), (90, 0, 90), (10, 0, 10), (0, 0, 9)],
            [1, 2, 1, 1, 1],
        ),
        ("v2-line-mixture", [0, 40, 61, 62, 255], [1, 1, 1, 2, 2]),
        (
            "v1-lab",
            [(250, 0, 0), (0, 0, 250), (250, 0, 0), (0, 0, 250), (0, 0, 250)],
            [2, 2, 1, 1, 1],
        ),
    ],
)
def test_stored_models_keep_their_labels(cli, tmp_path, name, pixels, labels):
    save(tmp_path / "row.png", np.array([pixels], np.uint8))
    cli("segment", "row.png", "--model", STORED / f"{name}.json")
    assert load(tmp_path / "row.labels.png").tolist() == [labels]
