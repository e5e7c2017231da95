"""Seeded pictures like stained thin blood smears, with the place and kind of everything in them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

# Optical densities in red, green and blue.
STAINS = {"pink": (0.12, 0.42, 0.24), "slate": (0.50, 0.46, 0.34), "deep": (0.35, 1.80, 0.50)}
CHROMATIN = np.array([0.45, 1.20, 0.30])
CYTOPLASM = np.array([0.30, 0.22, 0.05])
PIGMENT = np.array([0.30, 0.40, 0.55])
NUCLEUS = np.array([0.75, 1.80, 0.60])
LAMP = np.array([228, 232, 222])


@dataclass
class MadeSmear:
    image: np.ndarray
    # The (x, y) of each red cell, and "healthy", "ring" or "grown".
    centers: np.ndarray
    kinds: np.ndarray
    white_cells: np.ndarray

    @property
    def infected(self):
        return self.centers[self.kinds != "healthy"]


class Slide:
    def __init__(self, shape, radius, stain, rng):
        self.density = np.zeros((*shape, 3))
        self.radius, self.stain, self.rng = radius, np.array(STAINS[stain]), rng

    def paint(self, center, size, color, profile=lambda distance: 1, stretch=1.0):
        """An oval of `size` cell radii. `profile` weighs it from its center, 0, to its edge, 1."""
        reach = size * self.radius * stretch + 2
        rows, columns = (
            slice(max(int(at - reach), 0), min(int(at + reach) + 1, length))
            for at, length in zip(center[::-1], self.density.shape, strict=False)
        )
        if rows.start >= rows.stop or columns.start >= columns.stop:
            return
        y, x = np.mgrid[rows, columns]
        turned = (x - center[0] + 1j * (y - center[1])) * np.exp(2j * np.pi * self.rng.random())
        distance = np.hypot(turned.real / stretch, turned.imag * stretch) / (size * self.radius)
        cover = np.clip((1 - distance) * size * self.radius + 0.5, 0, 1)
        self.density[rows, columns] += (cover * profile(distance))[..., None] * color

    def near(self, center, radii):
        angle = 2 * np.pi * self.rng.random()
        return center + radii * self.radius * np.array([np.cos(angle), np.sin(angle)])

    def red_cell(self, center, kind):
        rng = self.rng
        size = 1.15 if kind == "grown" else rng.uniform(0.9, 1.06)
        pallor = rng.uniform(0.1, 0.55)
        color = self.stain * rng.uniform(0.92, 1.08)
        self.paint(
            center, size, color, lambda d: 1 - pallor * np.exp(-5 * d**2), rng.uniform(1, 1.08)
        )
        if kind == "ring":
            ring = self.near(center, rng.uniform(0, 0.4))
            self.paint(ring, 0.3, CYTOPLASM, lambda d: d**4)
            self.paint(self.near(ring, 0.25), 0.11, CHROMATIN)
        elif kind == "grown":
            self.paint(center, 0.8, CYTOPLASM / 2)
            for _ in range(40):
                self.paint(self.near(center, 0.85 * np.sqrt(rng.random())), 0.06, PIGMENT)

    def white_cell(self, center):
        self.paint(center, 1.2, CYTOPLASM / 2)
        self.paint(center, 0.9, NUCLEUS, stretch=1.1)

    def photograph(self):
        y, x = np.ogrid[-1 : 1 : len(self.density) * 1j, -1 : 1 : self.density.shape[1] * 1j]
        light = (1 - 0.08 * (x**2 + y**2) + 0.03 * x)[..., None] * LAMP * np.exp(-self.density)
        blur = self.radius / 30
        light = ndimage.gaussian_filter(light, (blur, blur, 0))
        return (light + self.rng.normal(0, 1.2, light.shape)).round().clip(0, 255).astype(np.uint8)


def scatter(rng, shape, count, radius):
    """Places that may touch but hardly overlap, and that keep whole cells in the picture."""
    places = np.empty((0, 2))
    for _ in range(300 * count):
        place = rng.uniform(1.3 * radius, np.array(shape[::-1]) - 1.3 * radius)
        if np.all(np.hypot(*(places - place).T) > 1.95 * radius):
            places = np.vstack([places, place])
        if len(places) == count:
            return places
    raise ValueError(f"{count} cells do not fit")


def smear(seed, shape=(480, 640), *, radius=22, cells=70, rings=3, grown=2, white=1, stain="pink"):
    rng = np.random.default_rng(seed)
    slide = Slide(shape, radius, stain, rng)
    platelets = cells // 15
    places = scatter(rng, shape, cells + white + platelets, radius)
    kinds = np.array(["ring"] * rings + ["grown"] * grown + ["healthy"] * (cells - rings - grown))
    for center, kind in zip(places, kinds, strict=False):
        slide.red_cell(center, kind)
    for center in places[cells : cells + white]:
        slide.white_cell(center)
    for center in places[cells + white :]:
        slide.paint(center, 0.28, CHROMATIN * 0.6, stretch=1.2)
    return MadeSmear(slide.photograph(), places[:cells], kinds, places[cells : cells + white])


def thick_smear(seed, mottling):
    """The red cells are dissolved: lobed nuclei, and many parasites and platelets."""
    rng = np.random.default_rng(seed)
    slide = Slide((480, 640), 22, "pink", rng)
    ground = ndimage.gaussian_filter(rng.normal(size=(480, 640)), 5)
    slide.density += (0.2 + mottling * ground / ground.std())[..., None] * np.array([1, 1, 0.6])
    for center in scatter(rng, (480, 640), 9, 40):
        for _ in range(3):
            slide.paint(slide.near(center, 0.35), 0.55, NUCLEUS / 2)
    for center in scatter(rng, (480, 640), 70, 8):
        slide.paint(center, rng.uniform(0.1, 0.2), CHROMATIN)
    return slide.photograph()


def single_cell(seed, kind, *, on_black=True, radius=50):
    side = int(2.6 * radius)
    slide = Slide((side, side), radius, "pink", np.random.default_rng(seed))
    slide.red_cell(np.array([side, side]) / 2, kind)
    image = slide.photograph()
    return image * (slide.density[..., 1:2] > 0.15) if on_black else image
