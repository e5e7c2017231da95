"""The fastest ways that an expert would cluster an image with today's libraries."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Recipe = Callable[[Array, int], Array]


def lloyd_thresholds(counts: Array, values: Array, k: int) -> Array:
    """Lloyd's iteration on a histogram's prefix sums, from its quantiles."""
    weights = np.concatenate([[0], np.cumsum(counts, dtype=np.float64)])
    sums = np.concatenate([[0], np.cumsum(counts * values)])
    cuts = np.searchsorted(weights, np.linspace(0, weights[-1], k + 1))
    cuts[0], cuts[-1] = 0, len(counts)
    for _ in range(100):
        centers = np.diff(sums[cuts]) / np.maximum(np.diff(weights[cuts]), 1)
        thresholds: Array = (centers[1:] + centers[:-1]) / 2
        moved = np.searchsorted(values, thresholds, "right")
        if np.array_equal(moved, cuts[1:-1]):
            break
        cuts[1:-1] = moved
    return thresholds


def gray(image: Array, k: int) -> Array:
    """cv2.calcHist, Lloyd on prefix sums, cv2.LUT; for floats 4096 bins and NumPy's comparisons."""
    flat = image.reshape(-1, image.shape[-1])
    if image.dtype.kind == "u":
        size = 1 << 8 * image.itemsize
        levels = np.arange(size, dtype=np.float64)
        counts = cv2.calcHist([flat], [0], None, [size], [0, size]).ravel()
        table = np.searchsorted(lloyd_thresholds(counts, levels, k), levels).astype(np.uint8)
        looked_up: Array = cv2.LUT(flat, table)
        return looked_up.reshape(image.shape)
    low, high = float(flat.min()), float(flat.max())
    if low == high:
        return np.zeros(image.shape, np.uint8)
    counts = cv2.calcHist([flat], [0], None, [4096], [low, high + 1e-6 * (high - low)]).ravel()
    middles = low + (np.arange(4096) + 0.5) * (high - low) / 4096
    first, *others = lloyd_thresholds(counts, middles, k).astype(image.dtype)
    labels: Array = (image > first).view(np.uint8)
    for threshold in others:
        labels += (image > threshold).view(np.uint8)
    return labels


def color(image: Array, k: int) -> Array:
    """A 32 x 32 x 32 cv2.calcHist, weighted k-means with five starts, cv2.calcBackProject."""
    from sklearnex.cluster import KMeans

    ranges = [0, 256] * 3
    counts = cv2.calcHist([image], [0, 1, 2], None, [32] * 3, ranges)
    cells = np.nonzero(counts)
    colors = (np.stack(cells, axis=1) * 8 + 3.5).astype(np.float32)
    table = np.zeros_like(counts)
    search = KMeans(min(k, len(colors)), n_init=5, random_state=0)
    table[cells] = search.fit(colors, sample_weight=counts[cells]).labels_
    # A plain array would be taken for a 2-D table with 32 channels.
    labels: Array = cv2.calcBackProject(
        [image], [0, 1, 2], cv2.Mat(table, wrap_channels=False), ranges, 1
    )
    return labels


def band(image: Array, k: int) -> Array:
    """scikit-learn-intelex fitted on 20,000 pixels, then `predict`."""
    from sklearnex.cluster import KMeans

    pixels = image.reshape(-1, image.shape[-1]).astype(np.float32)
    sample = pixels[np.random.default_rng(0).integers(len(pixels), size=20_000)]
    labels: Array = KMeans(k, n_init=1, random_state=0).fit(sample).predict(pixels)
    return labels.reshape(image.shape[:-1])


def squared_error(image: Array, labels: Array) -> float:
    """About the class means, so that any tool's labels are scored alike."""
    flat = labels.ravel()
    counts = np.maximum(np.bincount(flat), 1)
    total = 0.0
    for channel in image.reshape(len(flat), -1).T:
        values = channel - channel.mean(dtype=np.float64)
        total += values @ values - (np.bincount(flat, values) ** 2 / counts).sum()
    return total
