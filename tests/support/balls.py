"""Generated discs and balls with their true labels."""

import numpy as np


def scatter_balls(shape, radii, closest=0.88, spacing=1.0, tries=150, seed=0):
    """Labels of balls whose centers are at least `closest` times the sum of their radii apart."""
    random = np.random.default_rng(seed)
    spacing = np.broadcast_to(spacing, len(shape))
    axes = np.ix_(*(np.arange(length) * step for length, step in zip(shape, spacing, strict=True)))
    labels, power, placed = np.zeros(shape, np.int32), np.zeros(shape), []
    for _ in range(tries):
        radius = np.exp(random.uniform(*np.log(radii)))
        center = random.uniform(radius + 1, shape * spacing - radius - 1)
        if any(
            np.linalg.norm(center - other) < closest * (radius + size) for other, size in placed
        ):
            continue
        placed.append((center, radius))
        own = radius**2 - sum((axis - at) ** 2 for axis, at in zip(axes, center, strict=True))
        labels[own > power] = len(placed)
        power = np.maximum(power, own)
    return labels


def photograph(labels, noise=5.0, seed=1):
    return (labels > 0) * 100.0 + np.random.default_rng(seed).normal(0, noise, labels.shape)


def assert_same_objects(labels, truth):
    """As many objects, each overlapping its own true one by over half of their union."""
    assert labels.max() == truth.max()
    side = truth.max() + 1
    shared = np.bincount((labels.astype(int) * side + truth).ravel(), minlength=side**2)
    shared = shared.reshape(side, side)
    union = shared.sum(0) + shared.sum(1)[:, None] - shared
    assert (2 * shared > union)[1:, 1:].any(0).all()
