"""Every system must give the results in same_results.json. `./dev record-results` rewrites it.

A hash covers what the product decides: each number that `--json` prints, the text of tables and
models, and the decoded pixels of each image. It leaves out times, the compressed bytes, which
depend on a codec's version, and pictures that a lossy codec has changed.
"""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

from support.files import files_in, load, save

RECORD = Path(__file__).with_name("same_results.json")
TIMES = "time", "time_sd"
METHODS = "kmeans", "lloyd", "gmm", "fcm", "frfcm", "kfcm", "pcm", "khm", "kmedoids"
CASES = [
    *(
        f"segment {image}.png -k 3 --method {name}"
        for image in ("gray", "color")
        for name in METHODS
    ),
    "segment gray.png --overlay --quantized --csv classes.csv",
    "segment color.png --color-space lab --quantized",
    "segment color.png --method meanshift",
    "segment color.png --method gmm --memberships",
    "segment color.png -k 3 --texture",
    "segment color.png --strokes strokes.png",
    "segment gray.png -k 3 --method fcm --fuzziness 1.7 --init subtractive --memberships",
    "segment gray.png -k 3 --method lloyd --init random --seed 5 --median 3 --min-pixels 9",
    "segment bands.tif --axes yxc",
    "segment volume.tif -k 2 --smooth --bias-field --field --fractions",
    "fit gray.png shaded.png -k 3 --normalize images -o model.json",
    "evaluate strokes.png --image color.png --truth truth.png --csv scores.csv",
    "compare gray.png --methods kmeans fcm --truth truth.png -k 3",
    "regions color.png",
    "extract color.png --box 20,20,60,60",
    "extract shaded.png --point 50,50",
    "objects cells.png --texture --ring 3 --csv objects.csv",
    "objects volume.tif --csv objects.csv",
    "measure truth.png --image color.png --texture --csv objects.csv",
    "malaria smear.png --csv cells.csv",
    "export truth.png -o truth.geojson",
    "info volume.tif",
]


# The inputs come from integers alone, so that they are the same with any NumPy on any system.
def noise(shape, most):
    bits = np.random.PCG64(7).random_raw((3, *shape)) >> np.uint64(32)
    return (bits.astype(np.int64) % (2 * most + 1)).sum(0) // 3 - most


def balls(shape, step, radius):
    """Numbered from 1, each a little off its node of a lattice."""
    places = np.indices(shape)
    nodes = places // step
    number = np.ravel_multi_index(nodes, nodes.max(tuple(range(1, nodes.ndim))) + 1) + 1
    squares = sum(
        (own % step - step // 2 + number * (7 + axis) % 5 - 2) ** 2
        for axis, own in enumerate(places)
    )
    return np.where(squares <= (radius + number % 3) ** 2, number, 0)


def photograph(levels, most_noise=14):
    return np.clip(levels + noise(levels.shape, most_noise), 0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    discs = balls((100, 200), 100, 24)
    y, x = np.indices(discs.shape)
    gray = np.array([50, 130, 190])[discs]
    save(folder / "truth.png", discs.astype(np.uint8))
    save(folder / "strokes.png", ((discs + 1) * (y % 16 == 2) * (x % 50 > 30)).astype(np.uint8))
    save(folder / "gray.png", photograph(gray, 30))
    save(folder / "shaded.png", photograph(gray * (200 + x // 3) // 256))
    colors = np.array([[70, 110, 160], [200, 60, 50], [230, 210, 90]])
    save(folder / "color.png", photograph(colors[discs], 30))
    save(folder / "cells.png", photograph(np.where(balls((160, 200), 20, 7), 170, 30)))
    bands = photograph(np.tile(colors, 2)[discs]).astype(np.float32) / np.float32(7)
    tifffile.imwrite(folder / "bands.tif", bands, photometric="minisblack", planarconfig="contig")
    volume = np.where(balls((20, 40, 60), 20, 5), 900, 300) * (200 + np.arange(60)) // 200
    tifffile.imwrite(folder / "volume.tif", (volume + noise(volume.shape, 90)).astype(np.uint16))
    cells = balls((336, 448), 56, 20)
    parasites = (cells % 7 == 3) & (balls(cells.shape, 56, 2) > 0)
    stains = np.array([[232, 226, 222], [205, 150, 160], [110, 50, 140]])
    save(folder / "smear.png", photograph(stains[(cells > 0) * 1 + parasites], 5))
    return folder


def without_times(record):
    if isinstance(record, dict):
        return {key: without_times(value) for key, value in record.items() if key not in TIMES}
    return [without_times(item) for item in record] if isinstance(record, list) else record


def content(path):
    if path.suffix in (".png", ".tif"):
        pixels = load(path) if path.suffix == ".png" else tifffile.imread(path)
        return f"{pixels.shape} {pixels.dtype}".encode() + pixels.tobytes()
    if path.suffix in (".csv", ".json", ".geojson"):
        return path.read_bytes()
    return b""


@pytest.mark.parametrize("case", CASES)
def test_the_recorded_result(cli, tmp_path, inputs, case):
    shutil.copytree(inputs, tmp_path, copy_function=shutil.copyfile, dirs_exist_ok=True)
    records = json.dumps(without_times(cli.records(*case.split())))
    found = hashlib.sha256(records.encode())
    for name in files_in(tmp_path):
        found.update(Path(name).name.encode() + content(tmp_path / name))
    recorded = json.loads(RECORD.read_text())
    if "ISOPLETH_RECORD" in os.environ:
        recorded[case] = found.hexdigest()[:16]
        RECORD.write_text(json.dumps({each: recorded.get(each) for each in CASES}, indent=2) + "\n")
    assert found.hexdigest()[:16] == recorded[case], "if that is meant, run ./dev record-results"


def test_every_command_has_a_case(cli):
    commands = re.findall(r"^  ([a-z]+)  ", cli("--help").stdout, re.MULTILINE)
    assert set(commands) == {case.split()[0] for case in CASES}
