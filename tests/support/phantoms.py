"""Seeded test images whose classes are known: flat patches, with noise and perhaps blur."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

SMALLEST_SHARE = 0.02
# The smallest distance between two classes, in noise sigmas. None is no noise.
GAPS = (2, 3, 5, 8, None)
BLUR = 0.6


@dataclass(frozen=True)
class Phantom:
    image: np.ndarray
    truth: np.ndarray
    k: int
    gap: int | None
    blurred: bool

    @property
    def is_clear(self):
        """Whether single pixels show their class, so that thresholds can be nearly perfect."""
        return not self.blurred and (self.gap is None or self.gap >= 5)


def class_map(rng, shape, k):
    """A smooth random field, cut at quantiles into k classes of uneven shares."""
    coarseness = rng.uniform(0.04, 0.08) * np.prod(shape) ** (1 / len(shape))
    field = ndimage.gaussian_filter(rng.normal(size=shape), max(coarseness, 6))
    shares = SMALLEST_SHARE + (1 - k * SMALLEST_SHARE) * rng.dirichlet(np.full(k, 2.0))
    return np.digitize(field, np.quantile(field, np.cumsum(shares)[:-1]))


def gray_levels(rng, k):
    levels = np.concatenate([[0], np.cumsum(rng.uniform(1, 2, k - 1))])
    return rng.permutation(40 + 175 * levels / levels[-1])[:, None]


def color_levels(rng, k, channels):
    """Random colors, no two of which are much closer than the others."""
    levels = [rng.uniform(50, 205, channels)]
    while len(levels) < k:
        color = rng.uniform(50, 205, channels)
        if np.linalg.norm(np.array(levels) - color, axis=1).min() > 40:
            levels.append(color)
    return np.array(levels)


def phantom(seed, shape=(192, 192), channels=1):
    """An 8-bit phantom of 2 to 8 classes. Consecutive seeds cycle through gaps and blur."""
    rng = np.random.default_rng(seed)
    k = int(rng.integers(2, 9))
    gap = GAPS[seed % len(GAPS)]
    blurred = seed // len(GAPS) % 2 == 1
    truth = class_map(rng, shape, k)
    levels = gray_levels(rng, k) if channels == 1 else color_levels(rng, k, channels)
    image = levels[truth]
    if blurred:
        image = ndimage.gaussian_filter(image, [BLUR] * len(shape) + [0])
    if gap:
        distances = np.linalg.norm(levels[:, None] - levels, axis=2)
        image = image + rng.normal(0, distances[distances > 0].min() / gap, image.shape)
    # Strong noise would leave the 8-bit range.
    low, high = min(image.min(), 0), max(image.max(), 255)
    image = np.round((image - low) * 255 / (high - low)).astype(np.uint8)
    return Phantom(image[..., 0] if channels == 1 else image, truth, k, gap, blurred)


def mean_dice(truth, labels):
    """Each true class's Dice with the label that fits it best, averaged over the classes."""
    size = int(labels.max()) + 1
    pairs = truth.astype(int).ravel() * size + labels.ravel()
    table = np.bincount(pairs, minlength=(int(truth.max()) + 1) * size).reshape(-1, size)
    return float((2 * table / (table.sum(axis=0) + table.sum(axis=1)[:, None])).max(axis=1).mean())


def patches(shape, channels=0, dtype="uint8", noise=6, seed=0):
    """Three classes in slanted bands, with noise; channels are last."""
    rng = np.random.default_rng(seed)
    places = sum(axis * (i + 1) for i, axis in enumerate(np.ogrid[tuple(map(slice, shape))]))
    levels = np.array([[40, 60, 30], [120, 90, 150], [200, 180, 210]])
    values = levels[:, np.arange(max(channels, 1)) % 3][places // 37 % 3]
    values = (values + rng.normal(0, noise, values.shape)).clip(0, 255)
    values *= {"uint16": 257, "int8": 0.49}.get(dtype, 1)
    return (values if channels else values[..., 0]).astype(dtype)
