"""`measure` beside scikit-image's `regionprops_table`, and its memory on a slide."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from scipy import ndimage
from skimage import feature, measure

import isopleth
from bench.harness import Table, cost_of, median_ms, speedup
from bench.objects_speed import discs

MUST = 20
SLIDE_SIDE = 40_960
TILE = 512

PLAIN = ["label", "area", "num_pixels", "centroid", "bbox", "perimeter", "eccentricity"]
PLAIN += ["axis_major_length", "axis_minor_length", "orientation"]
PLAIN += ["intensity_mean", "intensity_std", "intensity_min", "intensity_max"]
ALL = [*PLAIN, "intensity_median", "perimeter_crofton", "solidity", "feret_diameter_max"]


def slide_row(table: Table, folder: Path) -> None:
    cells, count = ndimage.label(discs(TILE, 3))
    colors = np.where(cells[..., None] > 0, [90, 60, 30], 240).astype(np.uint8)
    tiles = (SLIDE_SIDE // TILE) ** 2

    def label_tiles() -> Iterator[NDArray[Any]]:
        return (np.where(cells > 0, cells + i * count, 0).astype(np.uint32) for i in range(tiles))

    packing: dict[str, Any] = {"tile": (TILE, TILE), "compression": "zstd"}
    shape = (SLIDE_SIDE, SLIDE_SIDE)
    tifffile.imwrite(folder / "labels.tif", label_tiles(), shape=shape, dtype="u4", **packing)
    same = (colors for _ in range(tiles))
    tifffile.imwrite(folder / "slide.tif", same, shape=(*shape, 3), dtype="u1", **packing)
    image = ["--image", folder / "slide.tif", "--stains", "hdab"]
    cost = cost_of("measure", folder / "labels.tif", *image, "--csv", folder / "nuclei.csv")
    table.row(f"{tiles * count:,} nuclei", f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}", 512)


def texture_by_scikit_image(labels: NDArray[Any], image: NDArray[Any]) -> None:
    """Six of the 25 features."""
    for region in measure.regionprops(labels, image // 128 + 1):
        bins = region.image_intensity.astype(np.uint8)
        pairs = feature.graycomatrix(bins, [1], np.arange(4) * np.pi / 4, 33, symmetric=True)
        for name in "contrast", "dissimilarity", "homogeneity", "ASM", "correlation", "entropy":
            feature.graycoprops(pairs[1:, 1:].sum(axis=3, keepdims=True), name)


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        slide_row(Table(f"slide of {SLIDE_SIDE}²", "seconds", "peak MB", "target"), Path(folder))

    labels = ndimage.label(discs(4000, 3))[0].astype(np.uint16)
    image = np.random.default_rng(0).integers(0, 4096, labels.shape, np.uint16)
    ours = median_ms(partial(isopleth.measure, labels, image))
    table = Table(
        f"{labels.max():,} objects", "isopleth, ms", "scikit-image, ms", "ratio", "target"
    )
    for name, columns in [("the same columns", ALL), ("the peer without its slowest", PLAIN)]:
        theirs = median_ms(partial(measure.regionprops_table, labels, image, columns))
        table.row(name, *speedup(ours, theirs, MUST))
    ours = median_ms(partial(isopleth.measure, labels, image, texture=True))
    theirs = median_ms(partial(texture_by_scikit_image, labels, image))
    table.row("with texture; the peer only that", *speedup(ours, theirs, None))
