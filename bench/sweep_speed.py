"""`segment` on inputs of every kind, beside the fastest peer, with the closest races first.

SWEEP, in the environment, keeps the cases whose names hold all of its words.
"""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import faiss
import numpy as np
from sklearnex.cluster import KMeans

import isopleth
from bench import recipes, samples
from bench.harness import Table, median_ms, number
from bench.recipes import Array
from bench.samples import SIDES

TYPES = ["bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
TYPES += ["float32", "float64"]
LOOKS = ["masked", "speckled", "strided", "transposed", "planar", "noise", "constant"]


@dataclass(frozen=True)
class Case:
    size: str = "1MP"
    channels: int = 1
    dtype: str = "uint8"
    k: int = 8
    look: str = "plain"
    method: str = "kmeans"

    def __str__(self) -> str:
        return f"{self.size} {self.channels}ch {self.dtype} k={self.k} {self.look} {self.method}"


def cases() -> Iterator[Case]:
    channel_counts, usual_types = (1, 3, 16), ("uint8", "uint16", "float32")
    for size, channels, dtype, k in product(SIDES, channel_counts, usual_types, (2, 8, 64)):
        # The peers' copies of the others would not fit in memory.
        if (size, channels) != ("100MP", 16) or dtype == "uint8":
            yield Case(size, channels, dtype, k)
    for channels, dtype in product(channel_counts, TYPES):
        if dtype not in usual_types:
            yield Case(channels=channels, dtype=dtype)
    for channels, dtype in product(channel_counts, usual_types):
        for look in LOOKS:
            if look != "planar" or channels > 1:
                yield Case(channels=channels, dtype=dtype, look=look)
        for size in ("64²", "1MP"):
            yield Case(size, channels, dtype, method="kmeans++")


def image_of(case: Case) -> tuple[Array, Array | None]:
    """Channels last, and the mask."""
    side = SIDES[case.size]
    image = samples.scene(side, case.channels, case.dtype)
    random = np.random.default_rng(2)
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    match case.look:
        case "masked":
            return image, x * x + y * y < 0.8
        case "speckled":
            return image, random.random((side, side)) < 0.5
        case "strided":
            return image.repeat(2, axis=0).repeat(2, axis=1)[::2, ::2], None
        case "transposed":
            return image.swapaxes(0, 1), None
        case "planar":
            return np.moveaxis(np.moveaxis(image, 2, 0).copy(), 0, 2), None
        case "noise":
            return (random.random(image.shape) * image.max()).astype(image.dtype), None
        case "constant":
            return np.full_like(image, image[0, 0, 0]), None
    return image, None


def with_faiss(image: Array, k: int) -> Array:
    values = np.ascontiguousarray(image.reshape(-1, image.shape[-1]), np.float32)
    model = faiss.Kmeans(values.shape[1], k, min_points_per_centroid=1)
    model.train(values)
    labels: Array = model.assign(values)[1]
    return labels


def with_gray_recipe(image: Array, k: int) -> Array:
    plane = image[..., 0].view(np.uint8) if image.dtype == bool else image[..., 0]
    has_table = plane.dtype in (np.uint8, np.uint16)
    return recipes.gray(plane if has_table else plane.astype(np.float32, copy=False), k)


def with_lloyd(image: Array, k: int) -> Array:
    """Lloyd's iteration on all pixels, until no label changes."""
    pixels = image.reshape(-1, image.shape[-1]).astype(np.float32)
    labels: Array = KMeans(k, n_init=1, tol=0, random_state=0).fit(pixels).labels_
    return labels


def peers_of(case: Case) -> dict[str, recipes.Recipe]:
    if case.channels == 1:
        return {"gray recipe": with_gray_recipe}
    if case.method == "kmeans++":
        return {"scikit-learn-intelex": with_lloyd}
    peers: dict[str, recipes.Recipe] = {"band recipe": recipes.band}
    # faiss is the slower one from a megapixel on.
    if case.size != "100MP":
        peers["faiss"] = with_faiss
    if (case.channels, case.dtype) == (3, "uint8"):
        peers["color recipe"] = recipes.color
    return peers


def inside(peer: recipes.Recipe, image: Array, mask: Array | None, k: int) -> Array:
    if mask is None:
        return peer(image, k)
    labels = np.zeros(mask.shape, np.uint8)
    labels[mask] = peer(image[mask][None], k).ravel()
    return labels


def error_of(labels: Array, image: Array, mask: Array | None) -> float:
    """On about a million pixels."""
    step = max(1, len(image) // 1000)
    counted = (np.ones(image.shape[:2], bool) if mask is None else mask)[::step, ::step]
    few = labels.reshape(image.shape[:2])[::step, ::step][counted]
    return recipes.squared_error(image[::step, ::step][counted], few.astype(np.intp))


def race(case: Case) -> tuple[float, list[object]]:
    image, mask = image_of(case)
    ours = partial(isopleth.segment, image, k=case.k, method=case.method, mask=mask, channel_axis=2)
    peers: dict[str, Callable[[], Array]] = {
        name: partial(inside, peer, image, mask, case.k) for name, peer in peers_of(case).items()
    }
    time = median_ms(ours, 0.1)
    peer_time, name = min((median_ms(peer, 0.1), name) for name, peer in peers.items())
    errors = [error_of(labels, image, mask) for labels in (ours().labels, peers[name]())]
    excess = f"{errors[0] / errors[1] - 1:+.1%}" if errors[1] > 1e-3 else ""
    ratio = peer_time / time
    return ratio, [case, number(time), name, number(peer_time), f"{number(ratio)}x", excess]


def run(data: Path | None) -> None:
    warnings.simplefilter("ignore")
    words = set(os.environ.get("SWEEP", "").split())
    races = [race(case) for case in cases() if words <= set(str(case).split())]
    table = Table("case", "ms", "fastest peer", "ms", "speedup", "SSE over the peer's")
    for _, cells in sorted(races, key=lambda pair: pair[0]):
        table.row(*cells)
    slowest, middle = np.percentile([ratio for ratio, _ in races], [0, 50])
    print(f"\n{len(races)} cases: the median speedup is {middle:.2g}x, the least {slowest:.2g}x.")
