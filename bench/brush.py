"""Brush strokes as a user might paint them, simulated from a truth."""

import numpy as np
from scipy import ndimage

from bench.scores import Array

STROKES_PER_CLASS = 6
# Of the image's pixels, for all strokes together.
PAINTED_SHARE = 0.007
SHORTEST, LONGEST = 3, 60
WIDTH = 2
# In radians: the hand's tremor at each step, and the turns that it tries at a border, in order.
TREMOR = 0.15
TURNS = np.array([0, 0.4, -0.4, 0.8, -0.8, 1.3, -1.3, np.pi])
# In pixels: how far a stroke keeps from the border, and what counts as near it.
MARGIN, NEAR = 2, 4


def stroke(depth: Array, start: int, length: int, random: np.random.Generator) -> Array:
    """The (y, x) of a wavering line through a class, given each pixel's depth in that class."""
    place = np.array(divmod(start, depth.shape[1]), float)
    margin, heading = min(MARGIN, depth.flat[start]), random.uniform(0, 2 * np.pi)
    last = np.array(depth.shape) - 1
    path = []
    for _ in range(length):
        path.append(place)
        headings = heading + (random.normal(0, TREMOR) + TURNS)
        steps = place + np.column_stack([np.sin(headings), np.cos(headings)])
        within = steps.clip(0, last)
        free = (within == steps).all(axis=1) & (depth[*np.rint(within).astype(int).T] >= margin)
        if free.any():
            place, heading = steps[free.argmax()], headings[free.argmax()]
    return np.asarray(np.rint(path), int)


def paint(truth: Array, seed: int) -> Array:
    """Strokes with the numbers of their classes, on 0. Every third starts near another class."""
    random = np.random.default_rng(seed)
    classes = np.setdiff1d(truth, 0)
    length = PAINTED_SHARE * truth.size / (WIDTH * STROKES_PER_CLASS * len(classes))
    painted = np.zeros(truth.shape, np.uint8)
    for value in classes:
        inside = truth == value
        depth = ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
        near_others = (depth >= MARGIN) & (ndimage.distance_transform_edt(inside) <= NEAR)
        brushed = np.zeros_like(inside)
        for number in range(1, STROKES_PER_CLASS + 1):
            # A thin class may have no such pixels, so each of its own gets a slight chance.
            odds = 1e-6 * inside + (depth.clip(0, NEAR) ** 2 if number % 3 else near_others)
            start = random.choice(odds.size, p=odds.ravel() / odds.sum())
            for y, x in stroke(depth, start, min(max(int(length), SHORTEST), LONGEST), random):
                brushed[y : y + WIDTH, x : x + WIDTH] = True
        painted[brushed & inside] = value
    return painted
