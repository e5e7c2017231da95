"""Time and memory of `segment -k 4` on TIFF files that are streamed.

The floor is decoding every tile twice and compressing the labels once, with tifffile and
imagecodecs on as many threads. The files take about 3 GB; to keep them between runs, name a folder
in ISOPLETH_LARGE_FILES.
"""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from scipy import ndimage
from skimage import data as pictures

from bench.harness import Cost, Table, cost_of, number

TILE = 512
# A file repeats a mosaic of this many tiles along each side, so that it is quick to make.
MOSAIC = 8
THREADS = len(os.sched_getaffinity(0))
RUNS = 3
MOST_TIME = 1.3
MOST_MEGABYTES = 256
UTM_33N: list[Any] = [
    (33550, "d", 3, (10.0, 10.0, 0.0)),
    (33922, "d", 6, (0, 0, 0, 399960, 5300040, 0)),
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633)),
]


def tissue_tile(random: np.random.Generator) -> Any:
    """A stained section, turned, tinted and noisy."""
    tile = np.rot90(pictures.immunohistochemistry(), int(random.integers(4)))
    tile = tile * random.uniform(0.85, 1.05, 3) + random.normal(0, 1.5, tile.shape)
    return tile.clip(0, 255).astype(np.uint8, order="C")


def land_tile(random: np.random.Generator) -> Any:
    """Water, forest, fields and towns in blue, green, red and near infrared."""
    spectra = np.array(
        [
            [700, 550, 350, 250],
            [350, 550, 400, 3000],
            [850, 1150, 1300, 2500],
            [1500, 1600, 1750, 2000],
        ]
    )
    cover, light = ndimage.gaussian_filter(random.normal(size=(2, TILE, TILE)), (0, 6, 6))
    tile = spectra[np.digitize(cover / cover.std(), [-1, 0, 1])] * (1 + 2 * light[..., None])
    return (tile + random.normal(0, 30, tile.shape)).clip(1, None).astype(np.uint16)


def write_mosaic(
    path: Path, side: int, draw: Callable[[np.random.Generator], Any], **options: Any
) -> None:
    random = np.random.default_rng(0)
    tiles = [draw(random) for _ in range(MOSAIC**2)]
    if options["compression"] == "jpeg":
        packed = [imagecodecs.jpeg8_encode(tile, level=85) for tile in tiles]
    else:
        packed = [imagecodecs.deflate_encode(imagecodecs.delta_encode(t, axis=1)) for t in tiles]
    count = -(-side // TILE)
    partial = path.with_suffix(".partial")
    tifffile.imwrite(
        partial,
        (
            bytes(packed[y % MOSAIC * MOSAIC + x % MOSAIC])
            for y in range(count)
            for x in range(count)
        ),
        shape=(side, side, tiles[0].shape[2]),
        dtype=tiles[0].dtype,
        tile=(TILE, TILE),
        planarconfig="contig",
        **options,
    )
    partial.rename(path)


DEFLATE = {"compression": "zlib", "predictor": True}
FILES: dict[str, tuple[int, Callable[[np.random.Generator], Any], dict[str, Any]]] = {
    "rgb-32768-deflate.tif": (32768, tissue_tile, DEFLATE),
    "rgb-32768-jpeg.tif": (32768, tissue_tile, {"compression": "jpeg"}),
    "bands-10980.tif": (
        10980,
        land_tile,
        DEFLATE | {"photometric": "minisblack", "extratags": UTM_33N},
    ),
}


def seconds_for(work: Callable[[Any], object], items: Sequence[Any]) -> Any:
    """On the clock and on the processors."""
    start = np.array([time.perf_counter(), time.process_time()])
    with ThreadPoolExecutor(THREADS) as pool:
        list(
            pool.map(
                lambda i: sum(work(item) is None for item in items[i::THREADS]), range(THREADS)
            )
        )
    return [time.perf_counter(), time.process_time()] - start


def floor_seconds(image: Path, labels: Path) -> Any:
    def tile_reader(file: tifffile.TiffFile) -> tuple[Callable[[int], Any], range]:
        page = file.pages.first
        offsets, sizes, decode = page.dataoffsets, page.databytecounts, page.decode
        descriptor = file.filehandle.fileno()
        return lambda i: decode(os.pread(descriptor, sizes[i], offsets[i]), i)[0], range(len(sizes))

    with tifffile.TiffFile(image) as file:
        total = 2 * seconds_for(*tile_reader(file))
    with tifffile.TiffFile(labels) as file:
        read, indices = tile_reader(file)
        for first in indices[::512]:
            tiles = [read(i) for i in indices[first : first + 512]]
            total += seconds_for(lambda tile: imagecodecs.deflate_encode(tile, level=1), tiles)
    return total


def segment(image: Path, labels: Path) -> Cost:
    return cost_of("segment", image, "-k", 4, "-o", labels)


def run(data: Path | None) -> None:
    table = Table(
        "file", "ours, s", "floor, s", "ratio", "in processor time", "MB", "serial", "target"
    )
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("ISOPLETH_LARGE_FILES", scratch))
        folder.mkdir(parents=True, exist_ok=True)
        labels = Path(scratch, "labels.tif")
        for name, (side, draw, options) in FILES.items():
            if not (folder / name).exists():
                write_mosaic(folder / name, side, draw, **options)
            path = folder / name
            runs = [(*segment(path, labels), *floor_seconds(path, labels)) for _ in range(RUNS)]
            ours, busy, megabytes, floor, floor_busy = np.median(runs, axis=0)
            met = ours <= MOST_TIME * floor and megabytes <= MOST_MEGABYTES
            figures = ours, floor, ours / floor, busy / floor_busy, megabytes
            target = f"{MOST_TIME}x, {MOST_MEGABYTES} MB{'' if met else ' MISSED'}"
            # Amdahl's law, solved for the share of the work that only one core does.
            serial = (cores * ours / busy - 1) / max(cores - 1, 1)
            table.row(name, *map(number, figures), f"{serial:.0%}", target)
