"""Every command and method through C++, Python and the command line, from 64² to 100 MP."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import isopleth
from bench import samples
from bench.harness import PROGRAM, Table, command, median_ms, number

METHODS_WITH_K = ["kmeans", "lloyd", "kmeans++", "fcm", "kmedoids"]
METHODS_WITHOUT_K = ["modes", "subtractive", "hbk", "ikm", "akm", "makm"]


@dataclass
class Work:
    """The same job for bench/time_call.cpp, for Python and for the command."""

    cpp: list[object]
    python: Callable[[], object]
    words: list[object]


def works(source: Path, labels_file: Path) -> Iterator[Work]:
    image, labels = isopleth.read(source), isopleth.read(labels_file, labels=True)
    out = ["-o", source.parent / "out"]
    for method in METHODS_WITH_K + METHODS_WITHOUT_K:
        k = 8 if method in METHODS_WITH_K else None
        yield Work(
            ["segment", method, *[k] * bool(k)],
            partial(isopleth.segment, image, k=k, method=method),
            ["segment", source, *out, "--method", method, *["-k", k] * bool(k)],
        )
    yield Work(
        ["tissue"],
        partial(isopleth.segment, image, k=3, smooth=True, bias_field=True),
        ["segment", source, *out, "-k", 3, "--smooth", "--bias-field"],
    )
    yield Work(
        ["fit"],
        partial(isopleth.fit, [image], k=8),
        ["fit", source, "-k", 8, "-o", source.parent / "model.json"],
    )
    yield Work(
        ["evaluate"],
        partial(isopleth.evaluate, labels, image=image, truth=labels),
        ["evaluate", labels_file, "--image", source, "--truth", labels_file],
    )
    yield Work(
        ["compare"],
        partial(isopleth.compare, image, runs=1),
        ["compare", source, "--runs", 1, "-o", source.parent / "report.html"],
    )
    yield Work(["regions"], partial(isopleth.regions, image), ["regions", source, *out])
    yield Work(["objects"], partial(isopleth.objects, image), ["objects", source, *out])
    box = np.array([1, 1, 2, 2]) * (image.shape[1] // 4)
    yield Work(
        ["extract"],
        partial(isopleth.extract, image, box=box.tolist()),
        ["extract", source, *out, "--box", ",".join(map(str, box))],
    )


def three_times(work: Work, source: Path, labels_file: Path) -> str:
    words = [PROGRAM.with_name("isopleth_time_call"), source, labels_file, *work.cpp]
    in_cpp = float(subprocess.check_output([str(word) for word in words]))
    others = (median_ms(call, 0.2) for call in (work.python, partial(command, *work.words)))
    return ", ".join(map(number, [in_cpp, *others]))


def run(data: Path | None) -> None:
    rows: dict[str, list[str]] = {}
    inputs = [("64²", 1), ("1MP", 1), ("1MP", 3), ("100MP", 1)]
    with tempfile.TemporaryDirectory() as folder:
        source, labels = Path(folder, "image.png"), Path(folder, "classes.png")
        Path(folder, "out").mkdir()
        for size, channels in inputs:
            cv2.imwrite(str(source), samples.scene(samples.SIDES[size], channels, "uint8"))
            command("segment", source, "-k", 8, "-o", labels)
            for work in works(source, labels):
                name = " ".join(map(str, work.cpp))
                rows.setdefault(name, []).append(three_times(work, source, labels))
    table = Table("work", *(f"{size} {'RGB' if n == 3 else 'gray'}" for size, n in inputs))
    for name, cells in rows.items():
        table.row(name, *cells)
    print("\nEach cell has the ms in C++, in Python, and from PNG file to files.")
