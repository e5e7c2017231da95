"""Small images for the tests of the command line, and reading what it writes."""

import csv
import re

import numpy as np
from PIL import Image


def stripes(levels=(40, 120, 200), noise=0.0, shape=(48, 60), dtype=np.uint8, seed=0):
    """Upright stripes of equal width, and their true labels."""
    truth = np.tile(np.arange(shape[-1]) * len(levels) // shape[-1], (*shape[:-1], 1))
    values = np.asarray(levels, float)[truth]
    values = values + np.random.default_rng(seed).normal(0, noise, values.shape)
    if np.issubdtype(dtype, np.integer):
        values = values.round().clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype), truth + 1


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def load(path):
    with Image.open(path) as image:
        return np.asarray(image)


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def without_mark(path):
    """The bytes of the command's PNG or TIFF, as the library would have written them."""
    mark = rb"\0\0\0\x19isPLisopleth:[0-9a-f]{16}....|isopleth:[0-9a-f]{16}\Z"
    return re.sub(mark, b"", path.read_bytes(), flags=re.DOTALL)


def files_in(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )
