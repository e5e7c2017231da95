"""How labels are scored against a truth, and how a user's marks are simulated.

None of it calls `isopleth.evaluate`, so that a fault there cannot flatter a method.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

Array = NDArray[Any]
Window = tuple[slice, ...]


def contingency(labels: Array, truth: Array) -> Array:
    """The pixels of each label (rows) in each value of the truth (columns), 0 included."""
    shape = int(labels.max()) + 1, int(truth.max()) + 1
    cells = np.ravel_multi_index((labels.ravel(), truth.ravel()), shape)
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def object_counts(labels: Array, truth: Array) -> tuple[int, int, int]:
    """The pairs of objects with an IoU above a half, the objects found, and the true ones."""
    shared = contingency(labels, truth)
    found, true = shared.sum(1)[1:], shared.sum(0)[1:]
    shared = shared[1:, 1:]
    pairs = 2 * shared > found[:, None] + true - shared
    return int(pairs.sum()), int(np.count_nonzero(found)), int(np.count_nonzero(true))


def without_border_objects(labels: Array) -> Array:
    inner = np.zeros(labels.shape, bool)
    inner[(slice(1, -1),) * labels.ndim] = True
    return np.where(np.isin(labels, labels[~inner]), 0, labels)


def matched_dice(labels: Array, truth: Array) -> float:
    """The mean over the truth's classes, each paired with one label so that most pixels agree.

    Where the truth is 0, nothing counts. A class without a partner scores 0.
    """
    shared = contingency(labels[truth > 0], truth[truth > 0])
    true = shared.sum(0)
    shared, true = shared[1:, true > 0], true[true > 0]
    rows, columns = linear_sum_assignment(shared, maximize=True)
    dice = 2 * shared[rows, columns] / (shared.sum(1)[rows] + true[columns])
    return float(dice.sum() / len(true))


def numbered_dice(labels: Array, truth: Array, classes: Iterable[int]) -> float:
    """As `matched_dice`, for labels that have the truth's numbers."""
    labels, truth = labels[truth > 0], truth[truth > 0]
    pairs = [(labels == value, truth == value) for value in classes]
    return float(np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs]))


def iou(mask: Array, truth: Array) -> float:
    return float((mask & truth).sum() / (mask | truth).sum())


def loose_window(truth: Array, room: Array | float = 0) -> Window:
    """The bounds of a mask, with the two ends of each axis moved out by their share in `room`."""
    (tight,) = ndimage.find_objects(truth.astype(np.uint8))
    window = []
    for bounds, (before, after), length in zip(
        tight, np.broadcast_to(room, (truth.ndim, 2)), truth.shape, strict=True
    ):
        side = bounds.stop - bounds.start
        start, stop = round(bounds.start - before * side), round(bounds.stop + after * side)
        window.append(slice(max(start, 0), min(stop, length)))
    return tuple(window)


def box_of(window: Window) -> Any:
    """As `extract` takes it: the corner and then the sides, x first."""
    return (*(s.start for s in window[::-1]), *(s.stop - s.start for s in window[::-1]))


def innermost(truth: Array) -> Any:
    """The pixel of a mask that is farthest from its edge, x first."""
    window = loose_window(truth)
    depth = ndimage.distance_transform_edt(np.pad(truth[window], 1))
    place = np.unravel_index(depth.argmax(), depth.shape)
    return tuple(int(at) - 1 + s.start for at, s in zip(place, window, strict=True))[::-1]


def next_click(mask: Array, truth: Array) -> tuple[str, Any]:
    """The keyword of `extract` and the pixel that correct the middle of the largest error."""
    window = loose_window(mask | truth)
    errors = []
    for keyword, wrong in (("point", truth & ~mask), ("outside", mask & ~truth)):
        pieces, _ = ndimage.label(wrong[window])
        sizes = np.bincount(pieces.ravel(), minlength=2)[1:]
        errors.append((sizes.max(), keyword, pieces == sizes.argmax() + 1))
    _, keyword, piece = max(errors, key=lambda error: error[0])
    return keyword, tuple(np.add(innermost(piece), box_of(window)[: truth.ndim]))


def ellipse_in(window: Window, shape: tuple[int, ...], shrink: float) -> Array:
    """An answer that never looks at the image: the window's ellipse, `shrink` times smaller."""
    radii = np.ix_(*(np.linspace(-shrink, shrink, s.stop - s.start) for s in window))
    mask = np.zeros(shape, bool)
    mask[window] = sum(radius**2 for radius in radii) <= 1
    return mask


def match_cells(points: Array, centers: Array, sides: Array, reach: float = 0) -> dict[int, int]:
    """Each point's mark, one to one and nearest first.

    A mark takes points within its box, or within `reach` if its sides are 0.
    """
    offsets = abs(points[:, None] - centers)
    distances = np.hypot(offsets[..., 0], offsets[..., 1])
    near = np.where(sides[:, 0] > 0, (offsets <= sides / 2).all(axis=2), distances < reach)
    marks: dict[int, int] = {}
    for point, mark in np.argwhere(near)[np.argsort(distances[near], kind="stable")].tolist():
        if point not in marks and mark not in marks.values():
            marks[point] = mark
    return marks


def edge_distances(points: Array, shape: tuple[int, ...]) -> Array:
    """From each (x, y) to the nearest edge of an image."""
    distances: Array = np.minimum(points, shape[1::-1] - points).min(axis=1)
    return distances
