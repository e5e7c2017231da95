"""Inputs for the speed suites: real photographs from Debian's wallpapers, and a noisy phantom."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

WALLPAPERS = Path("/usr/share/backgrounds")
SIDES = {"64²": 64, "1MP": 1000, "100MP": 10_000}


@cache
def large_photographs() -> list[Array]:
    names = [
        "Dragonfly_by_Bolly.jpg",
        "seeding_by_Clements_Engelhardt.jpg",
        "mate/abstract/Elephants_5640x3172.jpg",
    ]
    return [np.ascontiguousarray(cv2.imread(str(WALLPAPERS / name))[..., ::-1]) for name in names]


def photograph(width: int, height: int, index: int = 0) -> Array:
    resized: Array = cv2.resize(
        large_photographs()[index], (width, height), interpolation=cv2.INTER_AREA
    )
    return resized


def gray_photograph(side: int, index: int = 0) -> Array:
    gray: Array = cv2.cvtColor(photograph(side, side, index), cv2.COLOR_RGB2GRAY)
    return gray


@cache
def head(side: int = 256) -> Array:
    """Three noisy shells in a noisy background, as float32 from about 0 to 1."""
    z, y, x = (
        axis.astype(np.float32)
        for axis in np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j, -1 : 1 : side * 1j]
    )
    shell = np.digitize(z * z + y * y * 1.2 + x * x * 1.4, [0.25, 0.55, 0.85])
    noise = np.random.default_rng(0).standard_normal(shell.shape, np.float32)
    volume: Array = np.abs(np.array([0.8, 0.55, 0.3, 0.05], np.float32)[shell] + 0.04 * noise)
    return volume


def bands(side: int, count: int, index: int = 0) -> Array:
    """A photograph's colors mixed into noisy 12-bit bands."""
    random = np.random.default_rng(0)
    mixed = photograph(side, side, index) @ (16 * random.dirichlet([0.6] * 3, count).T).astype(
        np.float32
    )
    noisy: Array = (
        (mixed + 100 + 20 * random.standard_normal(mixed.shape, np.float32))
        .clip(0)
        .astype(np.uint16)
    )
    return noisy


@cache
def unseen_photograph(side: int, channels: int) -> Array:
    """A photograph apart from those above, with fine noise, as float32 from 0 to 1."""
    whole = cv2.imread(str(WALLPAPERS / "picosdeeuropa_by_Aitzol_Berasategi.jpg"))
    colors = cv2.resize(whole, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    random = np.random.default_rng(1)
    mix = np.eye(3) if channels == 3 else random.dirichlet([0.6] * 3, channels).T
    values: Array = colors @ (mix / 270).astype(np.float32)
    values += random.random(values.shape, np.float32) / 60
    return values


@lru_cache(maxsize=1)
def scene(side: int, channels: int, dtype: str) -> Array:
    """That photograph in any type, repeated to fill a large side."""
    values = unseen_photograph(min(side, 2500), channels)
    if dtype == "bool":
        values = values > 0.4
    elif np.dtype(dtype).kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        values = values.astype(np.float64) * min(high - low, 1e6) + max(low, -5e5)
    repeats = side // len(values)
    return np.tile(values.astype(dtype), (repeats, repeats, 1))
