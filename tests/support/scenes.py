"""A scene of simple shapes at any size, and the agreement of a result with it."""

import numpy as np

GRAYS = np.array([60, 140, 200, 120])
COLORS = np.array([[70, 110, 160], [200, 60, 50], [230, 210, 90], [60, 160, 80]])


def shapes(height, width):
    """0 around a rectangle (1), a disc (2) and a triangle (3)."""
    y, x = np.ogrid[:height, :width]
    y, x = (y + 0.5) / height, (x + 0.5) / width
    truth = np.zeros((height, width), np.uint8)
    truth[(x > 0.1) & (x < 0.4) & (y > 0.1) & (y < 0.5)] = 1
    truth[np.hypot(x - 0.7, y - 0.6) < 0.2] = 2
    truth[(y < 0.9) & (abs(x - 0.25) < (y - 0.65) * 0.7)] = 3
    return truth


def noisy(values, sigma):
    return values + sigma * np.random.default_rng(0).standard_normal(values.shape)


def iou(a, b):
    return np.logical_and(a, b).sum() / np.logical_or(a, b).sum()


def agreement(labels, truth):
    """The share of pixels that lie in the truth's class that most of their region does."""
    table = np.zeros((int(labels.max()) + 1, int(truth.max()) + 1))
    np.add.at(table, (labels, truth), 1)
    return table.max(1).sum() / truth.size
