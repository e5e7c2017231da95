"""The time of `regions` beside scikit-image's Felzenszwalb, and how it grows with the size."""

from functools import partial
from pathlib import Path

from skimage.segmentation import felzenszwalb

import isopleth
from bench.harness import Table, median_ms, number, speedup
from bench.samples import photograph

PEER_SETTINGS = {"scale": 500, "sigma": 0.8, "min_size": 1000}
SIZES = [(481, 321), (1521, 1015), (4240, 2830)]


def run(data: Path | None) -> None:
    table = Table("481x321", "isopleth, ms", "felzenszwalb, ms", "ratio", "must")
    for index in range(3):
        photo = photograph(*SIZES[0], index)
        ours = median_ms(partial(isopleth.regions, photo, channel_axis=-1))
        peer = median_ms(partial(felzenszwalb, photo, **PEER_SETTINGS))
        table.row(f"photograph {index + 1}", *speedup(ours, peer, 4))

    table = Table("size", "ms", "ms per megapixel")
    for width, height in SIZES:
        time = median_ms(partial(isopleth.regions, photograph(width, height), channel_axis=-1))
        table.row(f"{width}x{height}", number(time), number(time / (width * height / 1e6)))
