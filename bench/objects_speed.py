"""Nuclei and components beside the usual recipes, and how the time grows with the image."""

from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import feature, filters, segmentation

import isopleth
from bench.harness import Table, median_ms, number, speedup

SIDE = 4096
# The least distance, in pixels, from the seed of a nucleus to its edge or to another seed.
NUCLEUS_CORE = 7


def discs(side: int, scatter: int) -> NDArray[Any]:
    """One in each cell of a lattice, moved by up to `scatter` pixels; from 5 on, some touch."""
    random = np.random.default_rng(0)
    image = np.zeros((side, side), np.uint8)
    for y in range(20, side, 40):
        for x in range(20, side, 40):
            center = np.array([x, y]) + random.integers(-scatter, scatter + 1, 2)
            cv2.circle(image, center.tolist(), int(random.integers(8, 16)), [255], -1)
    return image


def blobs(sigma: float, share: float) -> NDArray[Any]:
    noise = np.random.default_rng(0).standard_normal((SIDE, SIDE), np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), sigma)
    return np.asarray(smooth > np.quantile(smooth[::8, ::8], 1 - share), np.uint8)


def nuclei(data: Path | None) -> NDArray[Any]:
    """13 MP: 36 fields of BBBC039 side by side, or else blurred discs in noise."""
    if data is None:
        noise = np.random.default_rng(1).normal(500, 10, (3600, 3600))
        return np.asarray(cv2.GaussianBlur(discs(3600, 14), (0, 0), 1.5) + noise, np.uint16)
    paths = sorted((data / "nuclei/bbbc039/images").iterdir())
    fields = [isopleth.read(paths[i % len(paths)]).array for i in range(36)]
    return np.block([fields[row : row + 6] for row in range(0, 36, 6)])


def opencv_recipe(image: NDArray[Any]) -> Any:
    gray = cv2.convertScaleAbs(cv2.GaussianBlur(image, (0, 0), 1.5), alpha=255 / image.max())
    mask = cv2.threshold(gray, 0, 1, cv2.THRESH_BINARY + cv2.THRESH_OTSU)[1]
    cores = cv2.distanceTransform(mask, cv2.DIST_L2, 5) > NUCLEUS_CORE
    markers = cv2.connectedComponents(cores.view(np.uint8))[1] + 1
    markers[(mask > 0) & ~cores] = 0
    return cv2.watershed(cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR), markers)


def skimage_recipe(image: NDArray[Any]) -> Any:
    smooth = filters.gaussian(image, 1.5)
    mask = smooth > filters.threshold_otsu(smooth)
    distance = ndimage.distance_transform_edt(mask)
    peaks = feature.peak_local_max(distance, min_distance=NUCLEUS_CORE, labels=mask)
    markers = np.zeros(mask.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-distance, markers, mask=mask)


def run(data: Path | None) -> None:
    field = nuclei(data)
    table = Table(f"{field.size / 1e6:.0f} MP of nuclei", "ms", "peer, ms", "ratio", "must")
    ours = median_ms(partial(isopleth.objects, field))
    for name, recipe, must in ("OpenCV", opencv_recipe, 0.6), ("scikit-image", skimage_recipe, 5):
        peer = median_ms(partial(recipe, field))
        table.row(f"{name}: blur, Otsu, distance, watershed", *speedup(ours, peer, must))

    heading = "no_split, ms", "OpenCV, ms", "ratio", "must", "with splitting, ms"
    table = Table(f"binary {SIDE}x{SIDE}", *heading)
    for name, mask in [
        ("separate discs", discs(SIDE, 3)),
        ("touching discs", discs(SIDE, 14)),
        ("blobs", blobs(6, 0.3)),
        ("speckle", blobs(1, 0.3)),
    ]:
        ours = median_ms(partial(isopleth.objects, mask, no_split=True))
        peer = median_ms(partial(cv2.connectedComponentsWithStats, mask))
        split = median_ms(partial(isopleth.objects, mask))
        table.row(name, *speedup(ours, peer, 1), number(split))

    table = Table("noisy touching discs", "ms", "ns per pixel")
    for side in 640, 2024:
        noise = np.random.default_rng(1).normal(500, 10, (side, side))
        image = (discs(side, 14) + noise).astype(np.uint16)
        time = median_ms(partial(isopleth.objects, image))
        table.row(f"{side}x{side}", number(time), number(time * 1e6 / image.size))
