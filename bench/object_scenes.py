"""Writes sets of generated images of objects, with their labels, for fit_objects.cpp.

python -m bench.object_scenes FOLDER
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

Array = NDArray[Any]
# From a pixel's place in an object's own frame, in half-widths, to its depth: 1 in the middle, 0 on
# the outline and negative outside.
Depth = Callable[[Array], Array]


class Chance:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)

    def of(self, share: float) -> bool:
        return bool(self.random.random() < share)

    def between(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def pattern(self, shape: tuple[int, ...], sigma: Any) -> Array:
        noise = self.random.standard_normal(shape, np.float32)
        spectrum = ndimage.fourier_gaussian(np.fft.rfftn(noise), sigma, shape[-1])
        smooth = np.fft.irfftn(spectrum, shape, range(len(shape)))
        return np.asarray((smooth - smooth.mean()) / (smooth.std() + 1e-9))


def draw_shape(chance: Chance, kind: str, aspect: float) -> tuple[Depth, float]:
    """The depth function of one object, and how far it reaches."""
    random = chance.random
    if kind == "rod":
        half, bend = aspect - 1, random.normal(0, 0.25) / aspect

        def rod(at: Array) -> Array:
            along = at[0].clip(-half, half)
            across = (at[1] - bend * along**2) ** 2 + (at[2:] ** 2).sum(0)
            return np.asarray(1 - np.sqrt((at[0] - along) ** 2 + across))

        return rod, aspect + 1
    corners = random.integers(3, 8)
    normals = (np.arange(corners) + random.normal(0, 0.1, corners)) * 2 * np.pi / corners
    waves = np.arange(2, 8)
    heights = random.normal(0, 0.3 if kind == "lobed" else chance.between(0, 0.12), 6) / waves
    if kind == "lobed":
        heights[random.integers(1, 6)] = chance.between(0, 0.35)
    phases = random.uniform(0, 7, 6)

    def compact(at: Array) -> Array:
        x, y, z_squared = at[0] / aspect, at[1], (at[2:] ** 2).sum(0)
        angle, radius = np.arctan2(y, x)[..., None], np.hypot(x, y)
        if kind == "polygon":
            radius = 1.15 * radius * np.cos(angle - normals).max(-1)
        else:
            radius = radius * np.exp((heights * np.cos(waves * angle + phases)).sum(-1))
        return np.asarray(1 - np.sqrt(radius**2 + z_squared))

    return compact, 2.2 * aspect


def place_objects(
    chance: Chance, shape: tuple[int, ...], radius: float, plain: bool = False
) -> tuple[Array, Array]:
    """Labels, and each pixel's depth in its object."""
    random, axes = chance.random, len(shape)
    kinds = ["ellipse"] * 6 + ["rod", "polygon", "rod", "polygon", "lobed"] * (axes == 2)
    kind = random.choice(kinds)
    aspect = chance.scale(2, 8) if kind == "rod" else chance.scale(1, 2)
    spread, overlap = chance.scale(0.05, 0.45), chance.scale(0.01, 0.2)
    room = np.prod(shape) / (np.pi * aspect * radius**axes)
    wanted = (
        chance.scale(1, 4) if chance.of(0.15) else np.clip(room * chance.scale(0.04, 1), 2, 200)
    )
    if plain and kind == "lobed":
        radius, wanted = chance.between(25, 45), chance.scale(1, 2)
    elif plain and kind == "rod" and radius < 5:
        aspect, wanted, overlap = chance.scale(6, 25), min(wanted, 20), 0
    elif plain and chance.of(0.4):
        spread = chance.between(0.5, 1)
    clustered, aligned = chance.between(0, 1), chance.of(0.4)
    squash = np.r_[[chance.scale(1, 2.5)] * (axes - 2), 1, 1]
    labels, depths = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    centers: list[Array] = []
    for _ in range(int(6 * wanted)):
        size = max(1.6, radius * np.exp(random.normal(0, spread / (3 if kind == "rod" else 1))))
        depth_at, reach = draw_shape(chance, kind, max(1, aspect * np.exp(random.normal(0, 0.25))))
        center = (
            random.uniform(0, shape) if wanted > 4 else random.uniform(0.25, 0.75, axes) * shape
        )
        if centers and chance.of(clustered):
            away = random.normal(size=axes)
            away *= (size + radius) * chance.between(0.85, max(1.1, aspect)) / np.linalg.norm(away)
            center = centers[random.integers(len(centers))] + away / squash
        low = (center - reach * size).clip(0, shape).astype(int)
        high = (center + reach * size + 1).clip(0, shape).astype(int)
        box = tuple(map(slice, low, high))
        turn = np.linalg.qr(random.normal(size=(axes, axes)) + 8 * aligned * np.eye(axes))[0]
        places = (np.moveaxis(np.mgrid[box], 0, -1) - center) * squash @ turn / size
        depth = depth_at(np.moveaxis(places, -1, 0))
        inside = depth > 0
        if inside.sum() < max(8, size**axes / 2) or (labels[box][inside] > 0).mean() > overlap:
            continue
        centers.append(center)
        labels[box][depth > depths[box]] = len(centers)
        depths[box] = np.maximum(depth, depths[box])
        if len(centers) >= wanted:
            break
    return labels, depths


def draw_clutter(chance: Chance, labels: Array, radius: float) -> Array:
    """What is no object: light, cytoplasm, tissue, fibers, gaps and specks."""
    shape = labels.shape
    ground = chance.scale(0.02, 0.8) * chance.pattern(shape, chance.between(0.15, 0.3) * shape[-1])
    if chance.of(0.25):
        near = ndimage.gaussian_filter((labels > 0) * 1.0, radius)
        near *= np.exp(0.4 * chance.pattern(shape, radius))
        ground += chance.between(0.2, 1) * ndimage.gaussian_filter(1.0 * (near > 0.12), radius / 6)
    for _ in range(chance.random.integers(4)):
        sigmas = [min(radius, 12) * chance.scale(0.1, 2)] * len(shape)
        sigmas[-1] *= chance.scale(1, 4)
        tissue = chance.pattern(shape, sigmas)
        if chance.of(0.3):
            tissue = -4 * (tissue - chance.between(0.3, 1.5)).clip(0, 0.7)
        ground += chance.scale(0.02, 0.22) * tissue * np.where(labels > 0, 0.3, 1)
    if chance.of(0.4) and radius > 7:
        specks = chance.pattern(shape, radius * chance.between(0.08, 0.2))
        ground += chance.between(-1, 1.5) * (specks > chance.between(2.8, 3.6))
    return np.asarray(ground)


def annotate(chance: Chance, image: Array, labels: Array) -> None:
    """Writes a caption and a scale bar along an edge, as microscopes and figures have them."""
    height, width = image.shape
    ink, paper = chance.random.permutation([image.min(), 1.2 * image.max()])
    size = int(chance.between(9, 22))
    top = height - 2 * size if chance.of(0.7) else 0
    page = Image.fromarray(image)
    pen = ImageDraw.Draw(page)
    if chance.of(0.4):
        pen.rectangle((0, top, width, top + 2 * size), float(paper))
        labels[top : top + 2 * size] = 0
    left = chance.between(0, 0.6) * width
    text = "".join(chance.random.choice(list("0123456789 nmkVxSE"), chance.random.integers(3, 16)))
    stencil = Image.new("L", page.size)
    ImageDraw.Draw(stencil).text((left, top), text, 255, font_size=size, stroke_width=size / 30)
    pen.rectangle((left, top + 1.4 * size, left + 4 * size, top + 1.7 * size), float(ink))
    image[:] = np.asarray(page) + np.asarray(stencil) / 255 * (ink - np.asarray(page))


def scene(seed: int, volume: bool = False) -> tuple[Array, Array]:
    """Bright objects of about 1 over their ground, and their labels."""
    chance = Chance(seed)
    shape = (36, 72, 72) if volume else (256, 256)
    radius = chance.scale(4.5, 13) if volume else chance.scale(2.5, 40)
    labels, depths = place_objects(chance, shape, radius)
    levels = np.exp(chance.random.normal(0, chance.scale(0.05, 0.7), labels.max() + 1))
    dome = chance.between(0, 1) ** 2
    body = 1 - dome + 1.3 * dome * np.sqrt(depths * (2 - depths))
    if chance.of(0.2):
        body *= 1 - chance.between(0.2, 0.9) * (depths / chance.between(0.3, 0.6)).clip(0, 1) ** 2
    grain = chance.pattern(shape, max(0.7, radius * chance.scale(0.04, 0.3)))
    body *= np.exp(chance.scale(0.02, 0.35) * grain) * levels[labels] * (labels > 0)
    if chance.of(0.6):
        others = np.where(labels > 0, labels, labels.max() + 1)
        seams = ndimage.maximum_filter(labels, 3) > ndimage.minimum_filter(others, 3)
        body *= 1 - chance.between(0.2, 0.9) * seams
    image = body + draw_clutter(chance, labels, radius)
    if chance.of(0.35):
        image += chance.between(-0.7, 0.6) * ndimage.gaussian_filter(
            body, radius * chance.scale(0.3, 2)
        )
    image = ndimage.gaussian_filter(image, chance.scale(0.3, max(0.8, radius / 5)))
    noise = chance.pattern(shape, chance.scale(0.2, 1)) * chance.scale(0.005, 0.12 + radius / 150)
    image = (image + noise).astype(np.float32)
    if not volume and chance.of(0.2):
        annotate(chance, image, labels)
    return image, labels


def plain_scene(seed: int) -> tuple[Array, Array]:
    """Even objects of any size and brightness on a clean ground, in any light."""
    chance = Chance(seed)
    shape = (256, 256)
    labels, _ = place_objects(chance, shape, chance.scale(2, 25), plain=True)
    levels = np.exp(chance.random.normal(0, chance.scale(0.01, 0.9), labels.max() + 1))
    light = chance.pattern(shape, 80)
    image = levels[labels] * (labels > 0) * np.exp(chance.scale(0.01, 0.5) * light)
    image = ndimage.gaussian_filter(image + chance.scale(0.01, 1.2) * light, chance.scale(0.3, 1.5))
    return (image + chance.pattern(shape, 0) * chance.scale(0.01, 0.1)).astype(np.float32), labels


def main(folder: Path) -> None:
    for name, seeds, draw in [
        ("cluttered", range(150), scene),
        ("plain", range(200, 350), plain_scene),
        ("volumes", range(1000, 1024), lambda seed: scene(seed, volume=True)),
    ]:
        for seed in seeds:
            image, labels = draw(seed)
            for part, pixels in ("images", image), ("truth", labels.astype(np.uint16)):
                (folder / name / part).mkdir(parents=True, exist_ok=True)
                if labels.any():
                    tifffile.imwrite(folder / name / part / f"{seed}.tif", pixels)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
