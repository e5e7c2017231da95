"""Time and memory of `segment -k 4` on a JPEG 2000 scene and a JPEG 2000 slide.

The floor is decoding the file once, with the same library on as many threads. To keep the files
between runs, name a folder in ISOPLETH_LARGE_FILES.
"""

import os
import tempfile
import threading
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import openslide
import openslide_bin
import rasterio
import tifffile

from bench.harness import Table, number
from bench.streaming_speed import MOSAIC, TILE, land_tile, seconds_for, segment, tissue_tile

MOST_TIME = 1.3
MOST_MEGABYTES = 512
# As in Sentinel-2's bands and Aperio's slides.
SCENE_TILE = 1024
SLIDE_TILE = 256


def write_scene(path: Path, side: int) -> None:
    random = np.random.default_rng(0)
    mosaic = np.block([[land_tile(random)[..., 3] for _ in range(MOSAIC)] for _ in range(MOSAIC)])
    count = -(-side // len(mosaic))
    place = "EPSG:32633", rasterio.Affine(10, 0, 399960, 0, -10, 5300040)
    options = {"reversible": "YES", "quality": 100, "codec": "JP2"}
    options |= {"blockxsize": SCENE_TILE, "blockysize": SCENE_TILE}
    with rasterio.open(
        path, "w", "JP2OpenJPEG", side, side, 1, *place, "uint16", **options
    ) as file:
        file.write(np.tile(mosaic, (count, count))[:side, :side], 1)


def write_slide(path: Path, side: int) -> None:
    random = np.random.default_rng(0)
    tiles = [tissue_tile(random)[:SLIDE_TILE, :SLIDE_TILE].copy() for _ in range(MOSAIC**2)]
    packed = [bytes(imagecodecs.jpeg2k_encode(t, level=40, codecformat="j2k")) for t in tiles]
    tifffile.imwrite(
        path,
        (packed[i % len(packed)] for i in range((-(-side // SLIDE_TILE)) ** 2)),
        shape=(side, side, 3),
        dtype="uint8",
        tile=(SLIDE_TILE, SLIDE_TILE),
        compression=33005,
        description="Aperio Image Library\n|MPP = 0.25",
        metadata=None,
    )


def decode_scene(path: Path) -> Any:
    own = threading.local()

    def read(window: Any) -> Any:
        if not hasattr(own, "file"):
            own.file = rasterio.open(path)
        return own.file.read(1, window=window)

    with rasterio.Env(GDAL_NUM_THREADS=1), rasterio.open(path) as file:
        return seconds_for(read, [window for _, window in file.block_windows(1)])


def decode_slide(path: Path) -> Any:
    with openslide.OpenSlide(path) as slide:
        width, height = slide.dimensions
        corners = [(x, y) for y in range(0, height, TILE) for x in range(0, width, TILE)]
        return seconds_for(lambda corner: slide.read_region(corner, 0, (TILE, TILE)), corners)


def use_libraries_of_peers() -> None:
    (gdal,) = Path(rasterio.__file__).parents[1].glob("rasterio.libs/libgdal*")
    (slides,) = Path(openslide_bin.__file__).parent.glob("libopenslide*")
    os.environ.update(ISOPLETH_GDAL=str(gdal), ISOPLETH_OPENSLIDE=str(slides))


def run(data: Path | None, scene_side: int = 10980, slide_side: int = 16384) -> None:
    files = [
        (f"band-{scene_side}.jp2", scene_side, write_scene, decode_scene),
        (f"slide-{slide_side}.svs", slide_side, write_slide, decode_slide),
    ]
    use_libraries_of_peers()
    table = Table("file", "ours, s", "decoding, s", "ratio", "in processor time", "MB", "target")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("ISOPLETH_LARGE_FILES", scratch))
        folder.mkdir(parents=True, exist_ok=True)
        for name, side, write, decode in files:
            path = folder / name
            if not path.exists():
                write(path.with_stem("partial"), side)
                path.with_stem("partial").rename(path)
            ours, busy, megabytes = segment(path, Path(scratch, f"{path.stem}.tif"))
            floor, floor_busy = decode(path)
            met = ours <= MOST_TIME * floor and megabytes <= MOST_MEGABYTES
            figures = ours, floor, ours / floor, busy / floor_busy, megabytes
            target = f"{MOST_TIME}x, {MOST_MEGABYTES} MB{'' if met else ' MISSED'}"
            table.row(name, *map(number, figures), target)
    del os.environ["ISOPLETH_GDAL"], os.environ["ISOPLETH_OPENSLIDE"]
