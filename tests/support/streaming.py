"""Images for the tests that stream them."""

import os

import numpy as np

# So little that every image here streams, in several panels, with bands and spills to disk.
STREAMED = {"ISOPLETH_MEMORY": "0.1"}
ONE_STRIP = {"rowsperstrip": 301}
TILED = {"tile": (32, 48), "compression": "zlib"}


def scene(channels=3, dtype=np.uint8, shape=(301, 433), seed=0):
    """Noisy patches of four classes."""
    random = np.random.default_rng(seed)
    *_, y, x = np.indices(shape)
    classes = (y // 37 + x // 53 + (y + x) // 91) % 4
    values = random.uniform(30, 220, (4, channels))[classes]
    values += random.normal(0, 6, values.shape)
    if np.dtype(dtype).itemsize > 1:
        values *= 100
    return np.squeeze(values.clip(0, 255 if dtype == np.uint8 else None).astype(dtype))


def outputs(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def cut_short(path):
    """tifffile puts the directory first, so only pixels are lost."""
    os.truncate(path, path.stat().st_size * 3 // 4)
