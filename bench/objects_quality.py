"""Objects against the nuclei of BBBC039: F1 at an overlap above half, pooled over the fields."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from skimage import feature, filters, measure, segmentation

import isopleth
from bench.harness import Table, needs_data
from bench.scores import Array, object_counts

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


@needs_data
def run(data: Path) -> None:
    fields = []
    for path in sorted((data / "nuclei/bbbc039/images").iterdir()):
        red = np.asarray(cv2.imread(path.parent.parent / "masks" / f"{path.stem}.png"))[..., 2]
        fields.append((isopleth.read(path).array, measure.label(red, connectivity=1)))
    nuclei = sum(int(truth.max()) for _, truth in fields)

    table = Table(f"{nuclei} nuclei", "F1", "missed", "extra", "on empty fields", "target")
    for name, find, target in [
        ("isopleth", ours_at(1), ".93; aim .96"),
        ("isopleth, at half the size", ours_at(0.5), ""),
        ("isopleth, at twice the size", ours_at(2), ""),
        ("Otsu and watershed, size given", otsu_and_watershed, ""),
    ]:
        counts = np.array([object_counts(find(image), truth) for image, truth in fields])
        filled = counts[:, 2] > 0
        right, found, _ = counts[filled].sum(axis=0)
        stray = counts[~filled, 1].sum()
        score = 2 * right / (found + nuclei)
        table.row(name, f"{score:.3f}", nuclei - right, found - right, stray, target)
