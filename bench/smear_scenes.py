"""Generated smears of every stain, camera and stage, with what else lies on a slide.

The public sets hold few infected cells and mark few white cells, so these join them in each fit.
"""

import io
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
smears = import_module("support.smears")

# The optical densities of red cells in red, green and blue. A field mixes two.
HEMOGLOBINS = np.array([*smears.STAINS.values(), (0.1, 0.35, 0.4), (0.2, 0.3, 0.15), (1.5, 1.5, 1)])
BLUE = np.array([0.9, 0.8, 0.1])
CELLS = 60


class Scene:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.between = self.rng.uniform
        radius = self.between(15, 28)
        side = int(radius * self.between(22, 28))
        self.slide = smears.Slide((side, side), radius, "pink", self.rng)
        self.slide.stain = self.rng.dirichlet([0.5, 0.5]) @ self.rng.choice(HEMOGLOBINS, 2)
        self.paint, self.near = self.slide.paint, self.slide.near
        self.dye = self.between(0.5, 1.2)
        self.crenated = self.rng.choice([0, 0, 0.1, 0.5])

    def specks(self, center: Any, count: int, reach: float, size: float, color: Any) -> None:
        for _ in range(count):
            place = self.near(center, reach * np.sqrt(self.rng.random()))
            self.paint(place, size * self.between(0.7, 1.3), color * self.between(0.5, 1.2))

    def host(self, center: Any, size: float, density: float) -> None:
        color, stretch = self.slide.stain * density, self.between(1, 1.15)
        self.paint(center, size, color, lambda d: 1 - 0.2 * np.exp(-5 * d**2), stretch)

    def healthy(self, center: Any) -> None:
        self.slide.red_cell(center, "healthy")
        if self.rng.random() < self.crenated:
            self.specks(center, 12, 1, 0.14, 0.25 * self.slide.stain)

    def ring(self, center: Any) -> None:
        self.slide.red_cell(center, "healthy")
        size = self.between(0.16, 0.35)
        # P. falciparum often lies against the rim.
        middle = self.near(center, min(self.between(0, 1.2), 0.95 - size))
        self.paint(middle, size, BLUE * self.dye * self.between(0.1, 0.5), lambda d: d**4)
        chromatin = smears.CHROMATIN * self.dye * self.between(0.5, 1.2)
        for _ in range(self.rng.choice([1, 1, 1, 2])):
            self.paint(self.near(middle, 0.8 * size), self.between(0.08, 0.14), chromatin)

    def stippled(self, center: Any) -> None:
        """P. vivax and P. ovale swell their cell, bleach it and fill it with fine dots."""
        size, strength = self.between(1.05, 1.35), self.dye * self.between(0.15, 0.6)
        self.host(center, size, self.between(0.35, 0.95))
        self.paint(center, 0.7 * size, BLUE * strength * self.between(0, 0.4), stretch=1.2)
        self.specks(center, 70, 0.9 * size, 0.055, smears.CHROMATIN * strength * 0.6)
        self.specks(center, 25, 0.8 * size, 0.055, smears.PIGMENT * self.between(0.2, 1))

    def compact(self, center: Any) -> None:
        """A trophozoite, schizont or gametocyte, with its clump of pigment."""
        size = self.between(0.22, 0.75)
        self.host(center, self.between(0.9, 1.1), self.between(0.4, 1))
        middle = self.near(center, self.between(0, 0.95 - size))
        self.paint(middle, size, BLUE * self.dye * self.between(0.4, 1), stretch=1.2)
        nuclei = self.rng.choice([1, 2, 10])
        self.specks(middle, nuclei, 0.85 * size, 0.12, smears.CHROMATIN * self.dye * 0.7)
        self.specks(self.near(middle, size / 2), 7, size / 2, 0.09, smears.PIGMENT * 1.5)

    def white_cell(self, center: Any) -> None:
        size, lobes = self.between(1.1, 1.9), self.rng.choice([1, 1, 3, 4])
        nucleus = smears.NUCLEUS * self.between(0.5, 1.1) + self.slide.stain * (0.6, 0.6, 0.2)
        self.paint(center, size, smears.CYTOPLASM / 2 + self.slide.stain * self.between(0, 0.6))
        self.specks(center, 50, 0.9 * size, 0.07, smears.CHROMATIN * self.between(0, 0.2))
        if lobes == 1:
            self.paint(center, size * self.between(0.7, 0.9), nucleus, stretch=1.1)
            return
        for turn in self.rng.random() + 0.22 * np.arange(lobes):
            step = np.array([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)])
            self.paint(center + 0.5 * size * self.slide.radius * step, 0.37 * size, nucleus)

    def platelet(self, center: Any) -> None:
        size, color = self.between(0.16, 0.42), smears.CHROMATIN * self.dye
        # On a cell, it pushes some hemoglobin aside.
        under = self.slide.density[int(center[1]), int(center[0])] * self.between(0, 0.5)
        self.paint(center, 1.3 * size, -under, lambda d: 1 - d**4)
        self.paint(center, size, color * self.between(0.2, 0.6), lambda d: 1 - d**2 / 2, 1.15)
        self.specks(center, 5, 0.6 * size, 0.08, 0.2 * color)

    def precipitate(self, center: Any) -> None:
        """Grains of dye, or a clump of platelets."""
        size = self.between(0.08, 0.3)
        color = smears.CHROMATIN * self.dye * self.between(0.2, 0.6)
        self.specks(center, int(1.2 / size**1.7), self.between(0.5, 1.3), size, color)

    def shower(self, center: Any) -> None:
        """Fine precipitate, on cells and slide alike."""
        if self.rng.random() < 0.5:
            self.specks(center, 80, self.between(2, 5), 0.1, smears.CHROMATIN * self.dye * 0.7)

    def dirt(self, center: Any) -> None:
        self.paint(center, self.between(0.06, 0.25), np.full(3, self.between(-0.2, 1.2)))

    def scale_bar(self, center: Any) -> None:
        x, y = center.astype(int)
        length, width = (int(self.slide.radius * size) + 1 for size in (4, self.between(0, 0.15)))
        self.slide.density[y : y + width, x : x + length] += self.between(0.7, 5)

    def photograph(self) -> NDArray[np.uint8]:
        glare, blur = self.between(0, 0.1), self.between(0, 0.04) * self.slide.radius
        light = (1 - glare) * self.slide.photograph() + glare * smears.LAMP
        light = ndimage.gaussian_filter(light, (blur, blur, 0)) * self.between(0.75, 1.05, 3)
        light += self.rng.normal(0, self.between(0, 2), (*light.shape[:2], 1))
        file = io.BytesIO()
        quality = int(self.between(75, 98))
        Image.fromarray(light.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=quality)
        return np.asarray(Image.open(file))


def generated_field(seed: int) -> tuple[NDArray[np.uint8], list[str], NDArray[Any]]:
    """A picture, and the kind and the box (center and sides) of each cell in it."""
    scene = Scene(seed)
    radius, shape = scene.slide.radius, scene.slide.density.shape[:2]
    places = smears.scatter(scene.rng, shape, CELLS, radius * scene.between(0.8, 1.1))
    painters = [("ring", scene.ring)] * 2 + [("trophozoite", scene.stippled)]
    painters += [("trophozoite", scene.compact), ("white cell", scene.white_cell)]
    # A white cell pushes its neighbors aside.
    gaps = np.hypot(*(places - places[len(painters) - 1]).T)
    places = places[(gaps > 2.5 * radius) | (np.arange(CELLS) < len(painters))]
    painters += [("red cell", scene.healthy)] * (len(places) - len(painters))
    for place, (_, paint) in zip(places, painters, strict=True):
        paint(place)
    litter = {
        scene.platelet: 12,
        scene.precipitate: 4,
        scene.dirt: 8,
        scene.scale_bar: 2,
        scene.shower: 2,
    }
    for paint, most in litter.items():
        for _ in range(scene.rng.integers(most)):
            paint(scene.between(2 * radius, shape[0] - 2 * radius, 2))
    kinds = [kind for kind, _ in painters]
    sides = [[(3 if kind == "white cell" else 2) * radius] * 2 for kind in kinds]
    return scene.photograph(), kinds, np.hstack([places, sides])
