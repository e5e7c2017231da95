"""`evaluate` on 4096 x 4096 pixels, beside scikit-learn and scikit-image, and `hd95` on
256 x 256 x 256 voxels beside SimpleITK."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK
from numpy.typing import NDArray
from scipy import ndimage, optimize
from skimage import measure
from skimage import metrics as image_metrics
from sklearn import metrics

import isopleth
from bench.harness import Table, median_ms, speedup

SIDE = 4096
CLASSES = 8
MUST = 10
HD95_MUST = 5

Array = NDArray[Any]


def peer_against_truth(labels: Array, truth: Array) -> None:
    """Fewer scores than ours, and all but two from one table."""
    table = metrics.confusion_matrix(truth.ravel(), labels.ravel())
    rows, columns = optimize.linear_sum_assignment(table, maximize=True)
    _ = table[rows, columns] / (table.sum(1)[rows] + table.sum(0)[columns])
    peer_for_objects(labels, truth)


def peer_for_objects(labels: Array, truth: Array) -> None:
    """Without the matching, whose dense table would not fit in memory."""
    metrics.adjusted_rand_score(truth.ravel(), labels.ravel())
    image_metrics.variation_of_information(truth, labels)


def peer_against_image(labels: Array, image: Array) -> None:
    values = image.ravel().astype(float)
    counts = np.maximum(1, np.bincount(labels.ravel()))
    means = (np.bincount(labels.ravel(), values) / counts)[labels.ravel()]
    image_metrics.peak_signal_noise_ratio(values, means, data_range=255)
    metrics.mean_absolute_error(values, means)
    regions = measure.label(labels, background=-1).ravel()
    for weights in (None, values, values**2):
        np.bincount(regions, weights)


def peer_hd95(labels: Array, truth: Array) -> float:
    """Of one class, where ours also has the background's, and all other scores."""
    itk: Any = SimpleITK
    images = [itk.GetImageFromArray(each) for each in (labels, truth)]
    surfaces = [itk.GetArrayFromImage(itk.LabelContour(each)) > 0 for each in images]
    maps = [itk.SignedMaurerDistanceMap(each, squaredDistance=False) for each in images]
    return max(
        float(np.percentile(np.abs(itk.GetArrayViewFromImage(distances)[surface]), 95))
        for distances, surface in zip(maps, surfaces[::-1], strict=True)
    )


def organ(random: np.random.Generator) -> Array:
    """A ball with bumps of its own."""
    z, y, x = np.ogrid[-128:128, -128:128, -128:128]
    bumps = ndimage.zoom(random.normal(0, 4, (16, 16, 16)).astype(np.float32), 16, order=1)
    return np.asarray(np.sqrt(z**2 + y**2 + x**2) < 80 + bumps, np.uint8)


def run(data: Path | None) -> None:
    random = np.random.default_rng(0)
    field = ndimage.zoom(random.random((32, 32), np.float32), SIDE // 32, order=1)
    truth = (field * CLASSES).astype(np.uint8)
    noise = 4 * random.standard_normal(field.shape, np.float32)
    image = np.clip(256 * field + noise, 0, 255).astype(np.uint8)
    labels = image // (256 // CLASSES)
    y, x = np.indices(field.shape, np.uint32)
    objects, shifted = y // 4 * SIDE + x // 4, (y + 1) // 4 * SIDE + (x + 1) // 4

    def both() -> None:
        peer_against_truth(labels, truth)
        peer_against_image(labels, image)

    def add(name: str, ours: tuple[Any, ...], peer: Callable[[], None]) -> None:
        theirs = median_ms(peer)
        same_work = median_ms(partial(isopleth.evaluate, *ours, no_boundaries=True))
        table.row(name, *speedup(same_work, theirs, MUST))
        if len(ours) == 3:
            default = median_ms(partial(isopleth.evaluate, *ours))
            table.row("  with boundaries, which the peers lack", *speedup(default, theirs, MUST))

    table = Table("work", "isopleth, ms", "peers, ms", "ratio", "target")
    add("8 classes, every metric", (labels, image, truth), both)
    add(
        "against the truth alone", (labels, None, truth), partial(peer_against_truth, labels, truth)
    )
    add("against the image alone", (labels, image), partial(peer_against_image, labels, image))
    add(
        "a million objects against a truth",
        (shifted, None, objects),
        partial(peer_for_objects, shifted, objects),
    )
    found, wanted = organ(random), organ(random)
    ours = median_ms(partial(isopleth.evaluate, found, None, wanted))
    theirs = median_ms(partial(peer_hd95, found, wanted))
    table.row("hd95 of a volume", *speedup(ours, theirs, HD95_MUST))
