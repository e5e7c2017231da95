"""Components with measurements beside OpenCV's, and how the time grows with the image."""

from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import isopleth
from bench.harness import Table, median_ms, number, speedup

SIDE = 4096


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


def run(data: Path | None) -> None:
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
