"""How the time and the memory of each command grow with ten times the pixels.

SWEEP, in the environment, keeps the works whose names hold one of its words.
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from bench import samples
from bench.harness import Table, cost_of, number
from bench.works import Scene, Work, chosen, malaria_work, smear, works

TENFOLD = (2, 5)


def compare(name: str, pixels: int, few: Iterable[Work], many: Iterable[Work]) -> None:
    table = Table(
        name, "seconds", "tenfold", "ratio", "MB", "tenfold", "bytes for each added pixel"
    )
    for pair in zip(chosen(few), chosen(many), strict=True):
        small, large = (cost_of(*work.words) for work in pair)
        times = [
            number(small.seconds),
            number(large.seconds),
            f"{large.seconds / small.seconds:.1f}x",
        ]
        added = (large.megabytes - small.megabytes) * 1e6 / (9 * pixels)
        table.row(
            pair[0].name, *times, number(small.megabytes), number(large.megabytes), f"{added:.1f}"
        )


def run(data: Path | None) -> None:
    tiles = {
        "1414² gray": samples.scene(1414, 1, "uint8"),
        "1414² RGB": samples.scene(1414, 3, "uint8"),
        "128³ int16": (samples.head(128) * 1000).astype("int16")[..., None],
        "a smear": smear(),
    }
    for name, tile in tiles.items():
        with tempfile.TemporaryDirectory() as folder:
            scenes = Scene(Path(folder, "small"), tile), Scene(Path(folder, "large"), tile, TENFOLD)
            lists = ([malaria_work(scene)] if tile is smear() else works(scene) for scene in scenes)
            compare(name, tile[..., 0].size, *lists)
