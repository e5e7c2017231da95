"""Every command and method through C++, Python and the command line, from 64² to 25 MP.

SWEEP, in the environment, keeps the works whose names hold one of its words.
"""

import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

from bench import samples
from bench.harness import PROGRAM, Table, command, median_ms, number
from bench.works import Scene, Work, chosen, malaria_work, smear, works


def three_times(work: Work, scene: Scene) -> str:
    files = map(scene.path, ["image", "classes", "objects", "strokes"])
    words = [PROGRAM.with_name("isopleth_time_call"), *files, *work.cpp]
    in_cpp = float(subprocess.check_output([str(word) for word in words]))
    others = (median_ms(call, 0.1) for call in (work.python, partial(command, *work.words)))
    return " / ".join(map(number, [in_cpp, *others]))


def run(data: Path | None) -> None:
    warnings.simplefilter("ignore")
    inputs = {
        "64² gray": (samples.scene(64, 1, "uint8"), (1, 1)),
        "1 MP gray": (samples.scene(1000, 1, "uint8"), (1, 1)),
        "1 MP RGB": (samples.scene(1000, 3, "uint8"), (1, 1)),
        "25 MP gray": (samples.scene(2500, 1, "uint8"), (2, 2)),
    }
    print("Each cell has the ms in C++, in Python, and from file to files.")
    with tempfile.TemporaryDirectory() as folder:
        scenes = [Scene(Path(folder, name), *parts) for name, parts in inputs.items()]
        table = Table("work", *inputs)
        for row in zip(*(chosen(works(scene)) for scene in scenes), strict=True):
            table.row(row[0].name, *map(three_times, row, scenes))
        fields = [Scene(Path(folder, f"smear {n}"), smear(), (n, n)) for n in (1, 4)]
        cells = [
            three_times(work, field) for field in fields for work in chosen([malaria_work(field)])
        ]
        Table("work", "1280 x 960", "5120 x 3840").row("malaria", *cells)
