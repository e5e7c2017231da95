"""`regions` against the people who outlined BSDS500's validation photographs."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat
from skimage.segmentation import felzenszwalb

import isopleth
from bench.harness import Table, command, needs_data
from bench.regions_speed import PEER_SETTINGS
from bench.samples import Array


def regions_at(zoom: float, photo: Array) -> Array:
    """The labels of a reduced or enlarged copy, in the photograph's own size."""
    blend = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    scaled = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=blend)
    labels = isopleth.regions(scaled, channel_axis=-1).labels
    resized: Array = cv2.resize(labels, photo.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return resized


METHODS: dict[str, Callable[[Array], Array]] = {
    "isopleth": partial(regions_at, 1),
    "isopleth, at half the size": partial(regions_at, 0.5),
    "isopleth, at three times the size": partial(regions_at, 3),
    "felzenszwalb": partial(felzenszwalb, **PEER_SETTINGS),
}


def scores_of(path: Path, truth_file: Path, folder: Path) -> list[list[float]]:
    """For each method: PRI, VI, covering, regions, and the number of truths."""
    truths = []
    for index, person in enumerate(loadmat(truth_file)["groundTruth"][0]):
        truths.append(folder / f"truth{index}.png")
        isopleth.write(truths[-1], person["Segmentation"][0, 0])
    photo = isopleth.read(path).array
    rows = []
    for method in METHODS.values():
        labels = method(photo)
        isopleth.write(folder / "labels.png", labels.astype(np.uint16))
        (record,) = command("evaluate", folder / "labels.png", "--truth", *truths)
        scores = [record[name] for name in ("pri", "vi", "covering")]
        rows.append([*scores, len(np.unique(labels)), len(truths)])
    return rows


@needs_data
def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scores = np.array(
            [
                scores_of(path, data / f"bsds500/groundTruth/val/{path.stem}.mat", Path(folder))
                for path in sorted((data / "bsds500/images/val").glob("*.jpg"))
            ]
        )
    table = Table(f"{len(scores)} photographs", "PRI", "VI", "covering", "regions")
    for name, (pri, vi, covering, count, truths) in zip(
        METHODS, scores.transpose(1, 2, 0), strict=True
    ):
        pooled = np.average(covering, weights=truths)
        cells = f"{pri.mean():.3f}", f"{vi.mean():.2f}", f"{pooled:.3f}", f"{count.mean():.1f}"
        table.row(name, *cells)
    table.row("must", "0.815", "1.62", "0.600", "")
    table.row("aim", "0.850", "1.45", "0.650", "")
