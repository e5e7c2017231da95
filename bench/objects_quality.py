"""Objects against the nuclei of BBBC039: F1 at an overlap above half, pooled over the fields."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import feature, filters, measure, segmentation

import isopleth
from bench.harness import Table, needs_data

Array = NDArray[Any]

# In pixels, set by hand for these nuclei.
PEER_DISTANCE = 12


def otsu_and_watershed(image: Array) -> Array:
    smooth = filters.gaussian(image, 1)
    mask = ndimage.binary_fill_holes(smooth > filters.threshold_otsu(smooth))
    distance = filters.gaussian(ndimage.distance_transform_edt(mask), 1)
    peaks = feature.peak_local_max(distance, PEER_DISTANCE, exclude_border=False)
    seeds = np.zeros(image.shape, int)
    seeds[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    return np.asarray(segmentation.watershed(-distance, seeds, mask=mask))


def ours_at(zoom: float) -> Callable[[Array], Array]:
    def find(image: Array) -> Array:
        method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        resized = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=method)
        labels = isopleth.objects(resized).labels.astype(np.uint16)
        return np.asarray(
            cv2.resize(labels, image.shape[::-1], None, 0, 0, cv2.INTER_NEAREST_EXACT)
        )

    return find


def matches(labels: Array, truth: Array) -> int:
    rows, columns = int(labels.max()) + 1, int(truth.max()) + 1
    pairs = labels.astype(int) * columns + truth
    shared = np.bincount(pairs.ravel(), minlength=rows * columns).reshape(rows, columns)
    union = shared.sum(0) + shared.sum(1)[:, None] - shared
    return int((2 * shared > union)[1:, 1:].sum())


@needs_data
def run(data: Path) -> None:
    fields = []
    for path in sorted((data / "nuclei/bbbc039/images").iterdir()):
        red = np.asarray(cv2.imread(path.parent.parent / "masks" / f"{path.stem}.png"))[..., 2]
        fields.append((isopleth.read(path).array, measure.label(red, connectivity=1)))
    nuclei = sum(int(truth.max()) for _, truth in fields)

    table = Table(f"{nuclei} nuclei", "F1", "missed", "extra", "on empty fields", "target")
    for name, find, target in [
        ("isopleth", ours_at(1), ".92; aim .95"),
        ("isopleth, at half the size", ours_at(0.5), ""),
        ("isopleth, at twice the size", ours_at(2), ""),
        ("Otsu and watershed, size given", otsu_and_watershed, ""),
    ]:
        results = [(find(image), truth) for image, truth in fields]
        right = sum(matches(labels, truth) for labels, truth in results)
        counts = [(int(labels.max()), truth.any()) for labels, truth in results]
        found = sum(count for count, filled in counts if filled)
        stray = sum(count for count, filled in counts if not filled)
        score = 2 * right / (found + nuclei)
        table.row(name, f"{score:.3f}", nuclei - right, found - right, stray, target)
