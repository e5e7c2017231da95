"""Draws the pictures of the how-tos, from generated images and scikit-image's samples."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage import color, data, segmentation

import isopleth

Array = NDArray[Any]
FOLDER = Path(__file__).parent
SIDE = 300
COLORS = np.array([(0, 0, 0), (0, 114, 178), (230, 159, 0), (245, 245, 245), (0, 158, 115)])


def save_rows(name: str, *rows: Sequence[Array]) -> None:
    """Panels of one height, side by side."""
    strips = []
    for row in rows:
        panels = [color.gray2rgb(panel) if panel.ndim == 2 else panel for panel in row]
        spaced = [np.pad(p, ((0, 4), (0, 4), (0, 0)), constant_values=255) for p in panels]
        strips.append(np.hstack(spaced))
    sheet = np.vstack(strips)[:-4, :-4].clip(0, 255).astype(np.uint8)
    Image.fromarray(sheet).save(FOLDER / name, quality=85)


def smooth_noise(seed: int, shape: tuple[int, ...], sigma: float) -> Array:
    noise: Array = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return np.asarray(noise / noise.std())


def discs(radius: float, gap: float) -> Array:
    """Labels of slightly uneven discs whose centers are at least `gap` radii apart."""
    random = np.random.default_rng(0)
    centers: list[Array] = []
    for center in random.uniform(radius, SIDE - radius, (150, 2)):
        if all(np.linalg.norm(center - other) > gap * radius for other in centers):
            centers.append(center)
    places = np.stack(np.indices((SIDE, SIDE)), axis=-1)
    distances = np.linalg.norm(places[:, :, None] - np.array(centers), axis=-1)
    inside = distances.min(-1) < radius * (1 + 0.08 * smooth_noise(1, (SIDE, SIDE), radius))
    return np.asarray((distances.argmin(-1) + 1) * inside)


def outlined(image: Array, labels: Array, colors: Array) -> Array:
    """`colors` has a row for each label, from 0."""
    picture = color.gray2rgb(image) if image.ndim == 2 else image.copy()
    edge = segmentation.find_boundaries(labels, mode="inner")
    picture[edge] = colors[labels[edge]]
    return np.asarray(picture)


def draw_ki67() -> None:
    nuclei = discs(10, 1.9)
    brown = (nuclei > 0) & (nuclei % 4 == 0)
    grain = 1 + 0.15 * smooth_noise(2, nuclei.shape, 1.2)
    blue = ndimage.gaussian_filter(0.08 + 0.45 * ((nuclei > 0) & ~brown), 1) * grain
    dab = ndimage.gaussian_filter(0.8 * brown, 1) * grain
    density = blue[..., None] * (0.65, 0.7, 0.29) + dab[..., None] * (0.27, 0.57, 0.78)
    field = (250 * 10**-density).astype(np.uint8)
    found = isopleth.objects(field, channel_axis=-1, stains="hdab")
    colors = np.where(np.append(0, found.table["positive"])[:, None], (255, 0, 0), (0, 200, 90))
    save_rows("ki67.jpg", [field, outlined(field, found.labels, colors)])


def draw_porosity() -> None:
    shape = (24, SIDE, SIDE)
    rock = np.where(smooth_noise(3, shape, 5) > -0.7, 140.0, 30.0)
    rock[smooth_noise(4, shape, 5) > 2.2] = 225
    scan = ndimage.gaussian_filter(rock, 0.8) + 9 * smooth_noise(5, shape, 0)
    save_rows("porosity.jpg", [scan[12], COLORS[isopleth.segment(scan).labels[12]]])


def head(seed: int) -> Array:
    """Labels from 1 to 3 in folded shells, and 0 around them."""
    y, x = np.indices((SIDE, SIDE)) / SIDE - 0.5
    radius = np.hypot(y / 0.47, x / 0.4)
    folded = radius + 0.1 * smooth_noise(seed, radius.shape, 6)
    tissue = np.select(
        [np.hypot(y / 0.12, x / 0.05) < 1, folded < 0.62, folded < 0.93], [1, 3, 2], 1
    )
    return np.asarray(tissue * (radius < 1))


def scan_of(tissue: Array, noise: float) -> Array:
    values = ndimage.gaussian_filter(np.array([0.0, 50, 125, 190])[tissue], 0.7)
    return np.asarray(values + noise * smooth_noise(6, tissue.shape, 0) * (tissue > 0))


def draw_cohort() -> None:
    heads = [head(seed) for seed in range(3)]
    scans = [gain * scan_of(one, 8) for one, gain in zip(heads, (0.55, 0.85, 1.2), strict=True)]
    masks = [one > 0 for one in heads]
    model = isopleth.fit(scans, mask=masks, k=3, normalize="images")
    labels = [model.predict(scan, mask=mask) for scan, mask in zip(scans, masks, strict=True)]
    save_rows("cohort.jpg", scans, [COLORS[one] for one in labels])


def draw_tissue() -> None:
    tissue = head(0)
    scan = scan_of(tissue, 20) * np.linspace(0.6, 1.3, SIDE)
    page = data.page()[:, :SIDE]
    rows = []
    for image, mask, k, smooth in ((scan, tissue > 0, 3, True), (page, None, 2, False)):
        plain = isopleth.segment(image, k=k, mask=mask)
        clean = isopleth.segment(image, k=k, mask=mask, smooth=smooth, bias_field=True, field=True)
        assert clean.field is not None
        rows.append([image, COLORS[plain.labels], COLORS[clean.labels], 128 * clean.field])
    save_rows("tissue.jpg", *rows)


def draw_objects() -> None:
    light = np.linspace(0.4, 1, SIDE)
    lit = ndimage.gaussian_filter(40 + 170.0 * (discs(13, 1.8) > 0), 1) * light
    panels = []
    for image in (data.coins()[:SIDE], lit + 4 * smooth_noise(7, lit.shape, 0)):
        found = isopleth.objects(image)
        panels.append(outlined(image, found.labels, np.tile((255, 60, 0), (found.count + 1, 1))))
    save_rows("objects.jpg", panels)


if __name__ == "__main__":
    for draw in (draw_ki67, draw_porosity, draw_cohort, draw_tissue, draw_objects):
        draw()
