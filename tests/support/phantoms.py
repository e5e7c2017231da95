import numpy as np


def patches(shape, channels=0, dtype="uint8", noise=6, seed=0):
    """Three classes in slanted bands, with noise; channels are last."""
    rng = np.random.default_rng(seed)
    places = sum(axis * (i + 1) for i, axis in enumerate(np.ogrid[tuple(map(slice, shape))]))
    levels = np.array([[40, 60, 30], [120, 90, 150], [200, 180, 210]])
    values = levels[:, np.arange(max(channels, 1)) % 3][places // 37 % 3]
    values = (values + rng.normal(0, noise, values.shape)).clip(0, 255)
    values *= {"uint16": 257, "int8": 0.49}.get(dtype, 1)
    return (values if channels else values[..., 0]).astype(dtype)
