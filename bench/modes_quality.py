"""How often the default method finds the right classes, beside the targets."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from bench.harness import PROGRAM, ROOT

# Apart from the seeds of the tests.
FIRST_SEED = 50_000
PHANTOM_SETS = {
    "gray phantoms": (200, (192, 192), 1),
    "color phantoms": (200, (192, 192), 3),
    "3-D phantoms": (50, (96, 96, 96), 1),
}


def segment(folder: Path, *arguments: str | Path) -> list[dict[str, Any]]:
    command = [PROGRAM, "segment", *arguments, "--json", "--quiet"]
    done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def report(name: str, scores: Sequence[float], must: float | None, aim: float) -> None:
    required = "" if must is None else f"{must:.2f}"
    print(f"{name:<44}{len(scores):>7}{np.mean(scores):>8.3f}{required:>6}{aim:>6.2f}")


def report_phantoms(folder: Path) -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    phantoms = import_module("support.phantoms")
    for name, (count, shape, channels) in PHANTOM_SETS.items():
        right, dice = [], []
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            made = phantoms.phantom(seed, shape, channels)
            photometric = "rgb" if channels == 3 else "minisblack"
            tifffile.imwrite(folder / "phantom.tif", made.image, photometric=photometric)
            (record,) = segment(folder, "phantom.tif", "-o", "labels.tif")
            right.append(record["k"] == made.k)
            if made.is_clear:
                dice.append(phantoms.mean_dice(made.truth, tifffile.imread(folder / "labels.tif")))
        report(f"{name}: right k", right, 0.9 if len(shape) == 2 else None, 0.98)
        report(f"{name}: Dice where sharp and clear", dice, 0.96, 0.99)


def report_data(folder: Path, data: Path) -> None:
    def counts(pattern: str, *options: str | Path) -> list[int]:
        files = sorted(data.glob(pattern))
        out = "labels" if len(files) > 1 else "labels.tif"
        return [record["k"] for record in segment(folder, *files, *options, "-o", out)]

    masked = [
        count
        for truth in sorted(data.glob("brain/brainweb/truth_*"))
        for count in counts(f"brain/brainweb/t1_*{truth.stem[5:]}.*", "--mask", truth)
    ]
    sets = {
        "coins: 2": (counts("papers/coins.png"), 2),
        "nuclei: 2": (counts("nuclei/bbbc039/images/*"), 2),
        "BrainWeb: 4": (counts("brain/brainweb/t1_*"), 4),
        "BrainWeb in its mask: 3": (masked, 3),
    }
    for name, (found, right) in sets.items():
        report(name, [count == right for count in found], 0.9, 1)


def run(data: Path | None) -> None:
    print(f"{'modes':<44}{'images':>7}{'score':>8}{'must':>6}{'aim':>6}")
    with tempfile.TemporaryDirectory() as folder:
        report_phantoms(Path(folder))
        if data is not None:
            report_data(Path(folder), data.resolve())
