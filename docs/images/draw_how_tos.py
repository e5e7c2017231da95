"""Draws the pictures of the how-tos, from generated images and scikit-image's samples.

After ./dev test, from the top of the checkout:

PYTHONPATH=tests:build/release/python build/venv/bin/python docs/images/draw_how_tos.py
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright
from scipy import ndimage
from skimage import color, data, segmentation

import isopleth
from support.smears import smear

Array = NDArray[Any]
FOLDER = Path(__file__).parent
SIDE = 300
COLORS = np.array([(0, 0, 0), (0, 114, 178), (230, 159, 0), (245, 245, 245), (0, 158, 115)])
# On scikit-image's tissue: glass, brown epithelium and stroma.
STROKES = [
    (1, (6, 250, 14, 370)),
    (1, (335, 100, 370, 180)),
    (2, (40, 60, 200, 200)),
    (2, (90, 300, 110, 460)),
    (2, (390, 50, 420, 240)),
    (3, (150, 285, 280, 260, 230, 470)),
    (3, (490, 100, 420, 380)),
]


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
    colors = np.where(np.append(0, found.table["positive"])[:, None], (255, 0, 0), (0, 80, 255))
    save_rows("ki67.jpg", [field, outlined(field, found.labels, colors)])


def draw_nuclei() -> None:
    truth = discs(12, 1.8)
    brightness = np.random.default_rng(8).uniform(70, 190, truth.max() + 1)[truth] * (truth > 0)
    chromatin = 1 + 0.15 * smooth_noise(9, truth.shape, 1.5)
    field = (
        12
        + ndimage.gaussian_filter(brightness * chromatin, 1)
        + 4 * smooth_noise(10, truth.shape, 0)
    )
    field = field.clip(0, 255).astype(np.uint8)
    found = isopleth.objects(field)
    yellow = np.tile((255, 255, 0), (found.count + 1, 1))
    picture = Image.fromarray(outlined(field, found.labels, yellow))
    centers = zip(found.table["centroid_x"], found.table["centroid_y"], strict=True)
    for label, center in enumerate(centers, 1):
        ImageDraw.Draw(picture).text(
            center, str(label), "white", anchor="mm", stroke_width=1, stroke_fill="black"
        )
    save_rows("nuclei.jpg", [field, np.asarray(picture)])


def draw_land_cover() -> None:
    # Reflectances in thousandths, from blue to short-wave infrared: water, forest, fields, soil.
    spectra = np.array(
        [
            (45, 55, 35, 20, 10, 5),
            (25, 45, 25, 280, 130, 55),
            (45, 90, 55, 430, 220, 110),
            (110, 145, 190, 270, 360, 300),
        ]
    )
    shape = (SIDE, SIDE)
    y, x = np.indices(shape)
    random = np.random.default_rng(11)
    plot = (y + x // 5) // 32, (x - y // 5 + 60) // 22
    cover = random.integers(2, 4, (20, 20))[plot]
    cover[smooth_noise(12, shape, 18) > 0.5] = 1
    cover[np.abs(x - 150 - 60 * np.sin(y / 45)) < 12] = 0
    gain = np.where(cover > 1, random.uniform(0.88, 1.12, (20, 20))[plot], 1)
    gain += 0.06 * smooth_noise(13, shape, 1)
    bands = ndimage.gaussian_filter(spectra[cover] * gain[..., None], (0.6, 0.6, 0))
    bands += 3 * smooth_noise(14, bands.shape, 0)
    bands[..., 4:] = bands[::2, ::2, 4:].repeat(2, 0).repeat(2, 1)
    found = isopleth.segment(bands, channel_axis=-1, k=4, method="gmm", min_pixels=25)
    natural = 255 * (bands[..., 2::-1].clip(0) / 260) ** 0.7
    legend = np.array([(0, 114, 178), (0, 95, 60), (150, 205, 90), (230, 190, 130)])
    save_rows("land-cover.jpg", [natural, legend[found.labels - 1]])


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


def draw_tumor() -> None:
    shape, spacing = (50, SIDE // 2, SIDE // 2), (3, 1, 1)
    z, y, x = (axis * step for axis, step in zip(np.indices(shape), spacing, strict=True))
    organ = np.hypot(np.hypot((z - 75) / 95, (y - 75) / 60), (x - 75) / 68) < 1
    radius = np.hypot(np.hypot(z - 75, y - 66), x - 88) / 19
    radius *= 1 + 0.07 * smooth_noise(15, shape, 5)
    tissue = np.select([radius < 0.55, radius < 1, organ], [85.0, 190, 120], 10)
    scan = ndimage.gaussian_filter(tissue, (0.3, 0.8, 0.8)) + 10 * smooth_noise(16, shape, 0)
    found = isopleth.extract(scan, point=(88, 66, 25), spacing="3,1,1mm")
    print(f"tumor.jpg: {(radius < 1).sum() * 0.003:.1f} mL, measured as {found.milliliters:.1f}")
    panels = []
    for cut, rows in (np.s_[25], 2), (np.s_[::-1, 66], 6), (np.s_[::-1, :, 88], 6):
        plane, mask = (one[cut].repeat(rows, 0).repeat(2, 1) for one in (scan, found.mask))
        panels.append(outlined(plane, mask.astype(int), np.array([(0, 0, 0), (255, 60, 0)])))
    save_rows("tumor.jpg", panels)


def draw_parasitemia() -> None:
    """The command's own picture of a field, and the top of its report."""
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        for seed in range(15):
            rings, grown = (3, 2) if seed == 0 else (seed % 2, 2 * (seed % 7 == 0))
            field = smear(seed, rings=rings, grown=grown)
            Image.fromarray(field.image).save(folder / f"field-{seed + 1}.png")
        subprocess.run([sys.executable, "-m", "isopleth", "malaria", name, "-o", name], check=True)
        outlines = Image.open(folder / "field-1.outlines.png").convert("RGB")
        outlines.save(FOLDER / "malaria.jpg", quality=85, subsampling=0)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 625})
        page.goto((folder / "malaria.html").as_uri())
        page.screenshot(path=FOLDER / "parasitemia.jpg", quality=85)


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


def draw_results() -> None:
    """The README's picture, all of real images."""
    page, coins = data.page()[:, :260], data.coins()
    tissue = data.immunohistochemistry()
    counted = isopleth.objects(coins)
    hues = 255 * color.label2rgb(counted.labels, coins, alpha=0.5, bg_label=0)

    strokes = Image.new("L", tissue.shape[:2])
    for label, line in STROKES:
        ImageDraw.Draw(strokes).line(line, label, width=7)
    painted = np.asarray(strokes)
    palette = COLORS[[0, 3, 2, 1]]
    classes = isopleth.segment(tissue, channel_axis=-1, strokes=painted).labels
    rim = ndimage.binary_dilation(painted > 0, iterations=2)
    with_strokes = np.where(rim[..., None], palette[painted], tissue)

    def scaled(panel: Array) -> Array:
        size = 240 * panel.shape[1] // panel.shape[0], 240
        return np.asarray(Image.fromarray(panel.astype(np.uint8)).resize(size))

    inputs = [page, coins, with_strokes]
    results = [COLORS[[0, 1, 3, 2, 4]][isopleth.segment(page).labels], hues, palette[classes]]
    save_rows("results.jpg", *([scaled(panel) for panel in row] for row in (inputs, results)))


if __name__ == "__main__":
    draw_nuclei()
    draw_ki67()
    draw_land_cover()
    draw_porosity()
    draw_cohort()
    draw_tumor()
    draw_parasitemia()
    draw_tissue()
    draw_objects()
    draw_results()
