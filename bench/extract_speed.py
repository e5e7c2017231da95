"""The time of `extract` beside OpenCV's GrabCut, and how it grows with the size."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage import segmentation

import isopleth
from bench.harness import Table, median_ms, number, speedup
from bench.samples import Array, photograph

Box = tuple[int, int, int, int]

GRABCUT_ROUNDS = 5
LEVEL_SET_ROUNDS = 10
SIZES = [(500, 375), (1581, 1186), (4000, 3000)]
VOLUME_SIDES = [160, 400]


def grabcut(photo: Array, box: Box) -> Array:
    mask = np.zeros(photo.shape[:2], np.uint8)
    models = np.zeros((2, 1, 65))
    cv2.setRNGSeed(0)
    cv2.grabCut(photo, mask, box, models[0], models[1], GRABCUT_ROUNDS, cv2.GC_INIT_WITH_RECT)
    found: Array = np.isin(mask, [cv2.GC_FGD, cv2.GC_PR_FGD])
    return found


def level_set(volume: Array) -> Array:
    """Chan and Vese's contour within a box, from a ball in its middle."""
    start = segmentation.disk_level_set(volume.shape)
    found: Array = segmentation.morphological_chan_vese(volume, LEVEL_SET_ROUNDS, start)
    return found


def middle_box(width: int, height: int) -> Box:
    return width // 4, height // 4, width // 2, height // 2


def run(data: Path | None) -> None:
    table = Table("500x375, a box", "isopleth, ms", "grabCut, ms", "ratio", "must")
    for index in range(3):
        photo, box = photograph(*SIZES[0], index), middle_box(*SIZES[0])
        ours = median_ms(partial(isopleth.extract, photo, box=box, channel_axis=-1))
        peer = median_ms(partial(grabcut, photo, box))
        table.row(f"photograph {index + 1}", *speedup(ours, peer, 10))

    table = Table("size", "a box, ms", "a point, ms")
    for width, height in SIZES:
        extract = partial(isopleth.extract, photograph(width, height), channel_axis=-1)
        from_box = median_ms(partial(extract, box=middle_box(width, height)))
        from_point = median_ms(partial(extract, point=(width // 2, height // 2)))
        table.row(f"{width}x{height}", number(from_box), number(from_point))

    table = Table(
        "a ball in a volume",
        "a 100³ box, ms",
        "must",
        "aim",
        "3 clicks too",
        "a point",
        "Chan-Vese",
    )
    for side in VOLUME_SIDES:
        middle = side // 2
        z, y, x = np.ogrid[-middle:middle, -middle:middle, -middle:middle]
        noise = np.random.default_rng(0).integers(0, 100, (side,) * 3, np.int16)
        volume = noise + np.int16(100) * (z * z + y * y + x * x < 35**2)
        extract = partial(isopleth.extract, volume)
        contour = partial(level_set, volume[(slice(middle - 50, middle + 50),) * 3])
        in_box = partial(extract, box=(middle - 50,) * 3 + (100,) * 3)
        inside = [(middle + 38, middle, middle), (middle, middle - 40, middle)]
        clicked = partial(in_box, point=inside, outside=(middle, middle, middle + 31))
        at_point = partial(extract, point=(middle,) * 3)
        box_ms, *others = (number(median_ms(work)) for work in (in_box, clicked, at_point, contour))
        table.row(f"{side}³", box_ms, 200, 50, *others)
