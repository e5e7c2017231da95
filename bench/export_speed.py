"""`export` of many objects and of a class map, beside GDAL's tracer as rasterio has it.

The peer reads the file and runs `rasterio.features.shapes`; it neither projects nor writes.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import tifffile
from numpy.typing import NDArray
from rasterio import features
from scipy import ndimage

from bench.harness import Table, cost_of, number
from bench.streaming_speed import UTM_33N

MOST_SECONDS = 2
RUNS = 3
CELL = 20


def objects(rows: int, columns: int) -> NDArray[Any]:
    """Ellipses of about 130 pixels and 30 corners."""
    random = np.random.default_rng(0)
    y, x = np.indices((CELL, CELL)) - (CELL - 1) / 2
    radii = random.uniform(4, 9, (2, 64, 1, 1))
    shapes = (y / radii[0]) ** 2 + (x / radii[1]) ** 2 < 1
    numbers = np.arange(1, rows * columns + 1, dtype=np.uint32).reshape(rows, columns, 1, 1)
    cells = shapes[random.integers(64, size=(rows, columns))] * numbers
    return np.asarray(cells.swapaxes(1, 2).reshape(rows * CELL, columns * CELL))


def land_cover(side: int) -> NDArray[Any]:
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(side, side)), 6)
    return np.asarray(np.digitize(field / field.std(), [-1, 0, 1]) + 1, np.uint8)


def export(labels: Path, output: Path) -> tuple[float, float, float]:
    output.unlink(missing_ok=True)
    return cost_of("export", labels, "-o", output)


def peer_seconds(path: Path) -> float:
    start = time.perf_counter()
    with rasterio.open(path) as file:
        labels = file.read(1).astype(np.int32)
        for _ in features.shapes(labels, labels > 0, transform=file.transform):
            pass
    return time.perf_counter() - start


def run(data: Path | None) -> None:
    table = Table("labels", "format", "ours, s", "processor, s", "MB", "peer, s", "ratio", "target")
    cases = {
        "100,000 objects": objects(250, 400),
        "1,000,000 objects": objects(1000, 1000),
        "4 classes, 4096 x 4096": land_cover(4096),
    }
    with tempfile.TemporaryDirectory() as scratch:
        plain, placed = Path(scratch, "plain.tif"), Path(scratch, "map.tif")
        for name, labels in cases.items():
            tifffile.imwrite(plain, labels, compression="zlib", tile=(512, 512))
            tifffile.imwrite(placed, labels, compression="zlib", tile=(512, 512), extratags=UTM_33N)
            peer = peer_seconds(placed)
            for kind, source in [
                ("geojson", plain),
                ("geojson, of a map", placed),
                ("gpkg, of a map", placed),
                ("zip", plain),
            ]:
                output = Path(scratch, f"out.{kind.split(',')[0]}")
                ours, busy, megabytes = np.median([export(source, output) for _ in range(RUNS)], 0)
                output.unlink()
                missed = " MISSED" * bool(ours > MOST_SECONDS)
                target = f"{MOST_SECONDS} s{missed}" if name == "100,000 objects" else ""
                figures = ours, busy, megabytes, peer, peer / ours
                table.row(name, kind, *map(number, figures), target)
