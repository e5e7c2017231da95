"""The same jobs for bench/time_call.cpp, for Python and for the command, on one scene's files."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import numpy as np

import isopleth
from bench import brush
from bench.harness import ROOT
from bench.samples import Array

METHODS_WITH_K = ["kmeans", "lloyd", "kmeans++", "gmm", "kmedoids"]
METHODS_WITH_K += ["fcm", "frfcm", "kfcm", "pcm", "khm"]
METHODS_WITHOUT_K = ["modes", "meanshift", "subtractive", "hbk", "ikm", "akm", "makm"]
K = 8


@dataclass
class Work:
    name: str
    cpp: list[object]
    python: Callable[[], object]
    words: list[object]


class Scene:
    """The files of `tile`, which has channels last, repeated along its rows and columns."""

    def __init__(self, folder: Path, tile: Array, repeats: tuple[int, int] = (1, 1)) -> None:
        self.folder, self.is_volume, self.tile_side = folder, tile.ndim == 4, tile.shape[-2]
        (folder / "out").mkdir(parents=True)
        classes = isopleth.segment(tile, 3, channel_axis=-1, median=5).labels
        strokes = np.zeros_like(classes)
        middle = len(classes) // 2 if self.is_volume else ...
        strokes[middle] = brush.paint(classes[middle], 0)
        for name, part in ("classes", classes), ("strokes", strokes):
            isopleth.write(self.path(name), np.tile(part, repeats))
        isopleth.write(self.path("image"), np.tile(tile, (*repeats, 1)), channel_axis=-1)
        pieces = isopleth.objects(np.tile(classes == 2, repeats), no_split=True, min_pixels=10)
        isopleth.write(self.path("objects"), pieces.labels)

    def path(self, name: str) -> Path:
        plane = ".tif" if name == "objects" else ".png"
        return self.folder / (name + (".nii" if self.is_volume else plane))

    def read(self, name: str) -> isopleth.Image:
        return isopleth.read(self.path(name), labels=name != "image")


def segment_works(scene: Scene) -> Iterator[Work]:
    image, source = scene.read("image"), scene.path("image")
    segment = partial(isopleth.segment, image)
    words = ["segment", source, "-o", scene.folder / "out"]
    for method in METHODS_WITH_K:
        call = partial(segment, k=K, method=method)
        yield Work(method, ["segment", method, K], call, [*words, "--method", method, "-k", K])
    for method in METHODS_WITHOUT_K:
        call = partial(segment, method=method)
        yield Work(method, ["segment", method], call, [*words, "--method", method])
    call = partial(segment, k=3, smooth=True, bias_field=True)
    yield Work("tissue", ["tissue"], call, [*words, "-k", 3, "--smooth", "--bias-field"])
    call = partial(segment, k=4, texture=True)
    yield Work("texture", ["texture"], call, [*words, "-k", 4, "--texture"])
    call = partial(segment, strokes=scene.read("strokes"))
    yield Work("strokes", ["strokes"], call, [*words, "--strokes", scene.path("strokes")])
    model = scene.folder / "out/model.json"
    yield Work(
        "fit", ["fit"], partial(isopleth.fit, [image], k=K), ["fit", source, "-k", K, "-o", model]
    )


def outline_works(scene: Scene) -> Iterator[Work]:
    image, inputs = scene.read("image"), [scene.path("image"), "-o", scene.folder / "out"]
    yield Work("objects", ["objects"], partial(isopleth.objects, image), ["objects", *inputs])
    if not scene.is_volume:
        yield Work("regions", ["regions"], partial(isopleth.regions, image), ["regions", *inputs])
    axes, quarter = 2 + scene.is_volume, scene.tile_side // 4
    box, point = [quarter] * axes + [2 * quarter] * axes, [2 * quarter] * axes
    extract = partial(isopleth.extract, image)
    for kind, marks, call in (
        ("box", box, partial(extract, box=box)),
        ("point", point, partial(extract, point=point)),
    ):
        words = ["extract", *inputs, f"--{kind}", ",".join(map(str, marks))]
        yield Work(f"extract {kind}", [kind, *marks], call, words)


def label_works(scene: Scene) -> Iterator[Work]:
    image, classes, objects = map(scene.read, ["image", "classes", "objects"])
    source, out = scene.path("image"), scene.folder / "out"
    yield Work(
        "evaluate",
        ["evaluate"],
        partial(isopleth.evaluate, classes, image=image, truth=classes),
        ["evaluate", scene.path("classes"), "--image", source, "--truth", scene.path("classes")],
    )
    yield Work(
        "compare",
        ["compare"],
        partial(isopleth.compare, image, runs=1),
        ["compare", source, "--runs", 1, "-o", out / "report.html"],
    )
    measure = partial(isopleth.measure, objects, image)
    words = ["measure", scene.path("objects"), "--image", source, "--csv", out / "table.csv"]
    yield Work("measure", ["measure"], measure, words)
    call = partial(measure, ring=3, texture=True)
    yield Work("measure all", ["measure", 3], call, [*words, "--ring", 3, "--texture"])
    outlines = out / "outlines.geojson"
    words = ["export", scene.path("objects"), "-o", outlines, "--overwrite"]
    yield Work("export", ["export", outlines], partial(isopleth.export, objects, outlines), words)


def works(scene: Scene) -> Iterator[Work]:
    yield from segment_works(scene)
    yield from outline_works(scene)
    yield from label_works(scene)


@cache
def smear() -> Array:
    """A generated field of 1280 x 960."""
    sys.path.insert(0, str(ROOT / "tests"))
    made = import_module("support.smears").smear(0, (960, 1280), radius=36, cells=120)
    return np.asarray(made.image)


def malaria_work(scene: Scene) -> Work:
    words = ["malaria", scene.path("image"), "-o", scene.folder / "out"]
    return Work("malaria", ["malaria"], partial(isopleth.malaria, scene.read("image")), words)


def chosen(listed: Iterable[Work]) -> list[Work]:
    words = os.environ.get("SWEEP", "").split() or [""]
    return [work for work in listed if any(word in work.name for word in words)]
