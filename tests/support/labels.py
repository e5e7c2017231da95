"""Label maps that are hard to outline."""

import numpy as np
from scipy import ndimage


def tangle(shape=(40, 53), numbers=(1, 2, 3), seed=0, dtype="u2"):
    """Blobs with holes, islands and specks, many of which touch only at a corner."""
    random = np.random.default_rng(seed)
    fields = ndimage.uniform_filter(random.random((len(numbers) + 1, *shape)), 5, axes=(-2, -1))
    classes = fields.argmax(0)
    specks = random.random(shape) < 0.2
    classes[specks] = random.integers(0, len(numbers) + 1, specks.sum())
    return np.array([0, *numbers], dtype)[classes]
