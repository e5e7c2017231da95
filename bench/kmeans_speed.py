"""Array to labels through the Python call, beside the expert's recipe and the library calls."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import faiss
import numpy as np

import isopleth
from bench import recipes, samples
from bench.harness import Table, median_ms, number, speedup
from bench.recipes import Array, Recipe


def cases() -> Iterator[tuple[str, Array, int, Recipe, float]]:
    yield "8-bit 512²", samples.gray_photograph(512), 4, recipes.gray, 1.5
    yield "8-bit 4096²", samples.gray_photograph(4096), 4, recipes.gray, 2.7
    yield "12-bit 256³", (samples.head() * 4000).astype(np.uint16), 4, recipes.gray, 1.5
    yield "16-bit 256³", (samples.head() * 60000).astype(np.uint16), 4, recipes.gray, 2
    yield "float 256³", samples.head(), 4, recipes.gray, 3
    yield "RGB 481x321", samples.photograph(481, 321), 8, recipes.color, 2
    yield "RGB 1080p", samples.photograph(1920, 1080), 8, recipes.color, 2
    yield "RGB 12 MP", samples.photograph(4000, 3000), 8, recipes.color, 4
    yield "6 bands 2048²", samples.bands(2048, 6), 8, recipes.band, 3


def with_opencv(pixels: Array, k: int) -> object:
    stop = (
        cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER,
        100,
        1e-3 * float(np.ptp(pixels[::97])),
    )
    return cv2.kmeans(pixels.astype(np.float32), k, None, stop, 1, cv2.KMEANS_PP_CENTERS)


def with_faiss(pixels: Array, k: int) -> object:
    values = pixels.astype(np.float32)
    model = faiss.Kmeans(values.shape[1], k)
    model.train(values)
    return model.assign(values)


def run(data: Path | None) -> None:
    table = Table(
        "work",
        "k",
        "cv2.kmeans",
        "faiss",
        "isopleth",
        "recipe",
        "speedup",
        "must",
        "SSE over the recipe's",
    )
    for name, image, k, recipe, must in cases():
        channel_axis = None if recipe is recipes.gray else -1
        ours = partial(isopleth.segment, image, k=k, channel_axis=channel_axis)
        labels = ours().labels
        excess = recipes.squared_error(image, labels) / recipes.squared_error(
            image, recipe(image, k)
        )
        times = speedup(median_ms(ours), median_ms(partial(recipe, image, k)), must)
        pixels = image.reshape(labels.size, -1)
        libraries = [
            number(median_ms(partial(call, pixels, k), 0)) for call in (with_opencv, with_faiss)
        ]
        table.row(name, k, *libraries, *times, f"{excess - 1:+.3%}")

    tiny = samples.gray_photograph(64)
    microseconds = 1e3 * median_ms(partial(isopleth.segment, tiny, k=3))
    print(f"\nTimes are in ms. A 64² 8-bit array with k=3: {microseconds:.1f} µs (must: under 50).")
    large = partial(isopleth.segment, samples.photograph(4000, 3000), k=8, channel_axis=-1)
    in_lab = median_ms(partial(large, color_space="lab")) / median_ms(large)
    print(f"RGB 12 MP in Lab takes {in_lab:.2f} times as long (must: at most 1.5).")
