"""Writes sets with one lesion or object in each image, for fit_extract.cpp.

    python -m bench.lesion_scenes FOLDER [DATA]

Six sets are generated. The folder of the public data adds its lesions and some of its objects.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import nibabel
import numpy as np
import tifffile
from scipy import ndimage

from bench import extract_quality
from bench.corpus import MOST_ROOM, samples
from bench.object_scenes import Chance
from bench.scores import Array, Window, innermost, loose_window

# An image and its truth.
Scene = tuple[Array, Array]

PLANE = (192, 192)
STACK = (36, 80, 80)
# Of a volume's slices, in pixels.
THICKNESS = 2
SMALLEST_CUT = 200
CUTS_PER_SET = 30
FEWEST_MARKS = 6


class Example(NamedTuple):
    image: Array
    # 1 on the lesion, and `VOID` where nothing counts.
    truth: Array
    window: Window
    point: Array
    spacing: Any = (THICKNESS, 1, 1)


def places(shape: tuple[int, ...]) -> Array:
    """From the image's middle, in pixels; the last axis holds the coordinates."""
    steps = (THICKNESS, 1, 1)[-len(shape) :]
    return np.asarray((np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) / 2) * steps)


def clouds(chance: Chance, shape: tuple[int, ...], size: float) -> Array:
    return chance.pattern(shape, size / np.array((THICKNESS, 1, 1)[-len(shape) :]))


def blurred(image: Array, sigma: float) -> Array:
    steps = np.array((THICKNESS, 1, 1)[-image.ndim :])
    return np.asarray(ndimage.gaussian_filter(image.astype(np.float32), sigma / steps))


def lump(chance: Chance, shape: tuple[int, ...], radius: float, at: Array | float = 0) -> Array:
    """The depth in a lobed ellipse: 1 in its middle, 0 on its outline, negative outside."""
    turn = np.linalg.qr(chance.random.normal(size=(len(shape),) * 2))[0]
    sides = radius * np.exp(chance.random.uniform(-0.3, 0.3, len(shape)))
    distance = np.linalg.norm((places(shape) - at) @ turn / sides, axis=-1)
    return np.asarray(
        1 - distance * np.exp(chance.between(0.03, 0.18) * clouds(chance, shape, radius / 2.5))
    )


def wall(chance: Chance, shape: tuple[int, ...], distance: float) -> Array:
    """What lies beyond a wavy plane at this distance from the middle."""
    normal = chance.random.normal(size=len(shape))
    heights = places(shape) @ normal / np.linalg.norm(normal)
    return np.asarray(heights + 1.5 * clouds(chance, shape, 12) > distance)


def strands(chance: Chance, shape: tuple[int, ...], width: float) -> Array:
    """Winding lines, as of vessels or hairs."""
    fields = [clouds(chance, shape, 10) for _ in shape[1:]]
    return np.asarray(np.linalg.norm(fields, axis=0) < width / 28)


def mole(chance: Chance) -> Scene:
    """Uneven brown on skin, with hairs and darker corners."""
    depth = lump(chance, PLANE, chance.between(22, 60))
    pigment = blurred(depth > 0, chance.scale(1, 5)) * chance.scale(0.25, 0.8)
    pigment *= 1 + chance.between(0, 1.2) * depth.clip(0) + 0.25 * clouds(chance, PLANE, 5)
    pigment += 0.03 * clouds(chance, PLANE, 1) + 0.04 * clouds(chance, PLANE, 15)
    shade = chance.between(0, 0.8) * (np.linalg.norm(places(PLANE), axis=-1) / 136) ** 4
    shade += blurred(strands(chance, PLANE, 1.2), 0.6) * chance.between(0, 1)
    color = (225, 180, 160) * np.exp(-pigment[..., None] * (0.6, 1, 1.2) - shade[..., None])
    return color.clip(0, 255).astype(np.uint8), depth > 0


def sonogram(chance: Chance) -> Scene:
    """A dark nodule in speckled layers, which casts a shadow or brightens what is behind it."""
    truth = lump(chance, PLANE, chance.between(12, 45)) > 0
    echo = np.exp(0.35 * chance.pattern(PLANE, (4, 22))) * np.where(
        truth, chance.scale(0.15, 0.6), 1
    )
    echo *= np.exp(chance.between(-0.6, 0.4) * truth.cumsum(0) / truth.sum(0).max())
    speckle = np.hypot(chance.pattern(PLANE, (0.7, 1.8)), chance.pattern(PLANE, (0.7, 1.8)))
    return np.log1p(4 * blurred(echo, 1.5) * speckle), truth


def ring(chance: Chance, shape: tuple[int, ...] = PLANE) -> Scene:
    """An uneven bright rim around a necrotic core, in folded tissue and edema."""
    radius = chance.between(0.12, 0.26) * shape[-1]
    depth = lump(chance, shape, radius)
    image = 1 + 0.2 * np.tanh(3 * clouds(chance, shape, 4))
    image[lump(chance, shape, 1.5 * radius) > 0] = chance.between(0.75, 1)
    image[depth > 0] = (chance.between(1.5, 2.2) + 0.15 * clouds(chance, shape, 3))[depth > 0]
    rim = chance.between(0.2, 0.55) * np.exp(0.3 * clouds(chance, shape, radius / 2))
    image[depth > rim] = chance.between(0.4, 1)
    return blurred(image, 0.8) + chance.scale(0.03, 0.15) * clouds(chance, shape, 0), depth > 0


def liver(chance: Chance) -> Scene:
    """CT: a faint lesion among vessels, often near the organ's surface."""
    radius = chance.between(7, 18)
    truth = lump(chance, STACK, radius) > 0
    image = 100 + 70.0 * strands(chance, STACK, 5)
    beyond = wall(chance, STACK, radius * chance.between(1, 2.5))
    image[beyond] = chance.random.choice([-800, -100, 50])
    image[truth] = 100 + chance.random.choice([-1, -1, 1]) * chance.between(25, 65)
    return blurred(image, 1) + chance.between(8, 20) * clouds(chance, STACK, 0.5), truth


def nodule(chance: Chance) -> Scene:
    """CT: a solid or hazy nodule in the lung, with vessels, and often on the chest wall."""
    radius = chance.between(4, 14)
    truth = lump(chance, STACK, radius) > 0
    image = np.where(strands(chance, STACK, 4), -100.0, -850)
    image[truth] = chance.random.choice([30, 30, -500])
    chest = wall(chance, STACK, radius * chance.between(0.7, 3))
    image[chest] = 50
    return blurred(image, 0.8) + 30 * clouds(chance, STACK, 0.5), truth & ~chest


GENERATED: dict[str, tuple[Callable[[Chance], Scene], int]] = {
    "moles": (mole, 30),
    "sonograms": (sonogram, 30),
    "rings": (ring, 30),
    "rings_3d": (lambda chance: ring(chance, STACK), 10),
    "livers_3d": (liver, 14),
    "nodules_3d": (nodule, 14),
}


def cut_objects(folder: Path) -> Iterator[Scene]:
    """A few objects of each image, with what lies around them."""
    random = np.random.default_rng(0)
    images = list(samples(folder))
    for sample in images:
        labels = sample.truth()
        large = np.flatnonzero(np.bincount(labels.ravel())[1:] >= SMALLEST_CUT) + 1
        for label in random.permutation(large)[: -(-CUTS_PER_SET // len(images))]:
            around = loose_window(labels == label, 3)
            yield sample.image.array[around], labels[around] == label


def marked(scenes: Iterable[Scene]) -> Iterator[Example]:
    """With a box that has up to 40% of room on each side, and a point in the inner third."""
    random = np.random.default_rng(1)
    for image, truth in scenes:
        window = loose_window(truth, random.uniform(0, MOST_ROOM, (truth.ndim, 2)))
        tight = loose_window(truth)
        depth = ndimage.distance_transform_edt(np.pad(truth[tight], 1))
        place = random.choice(np.argwhere(depth >= 2 / 3 * depth.max()))
        yield Example(image, truth, window, place - 1 + [s.start for s in tight])


def as_benchmarked(cases: Iterable[extract_quality.Case]) -> Iterator[Example]:
    for case in cases:
        truth = np.where(case.counted, case.truth, extract_quality.VOID)
        yield Example(case.image.squeeze(), truth, case.window, innermost(case.truth)[::-1])


def lesions(folder: Path) -> Iterator[Example]:
    found = list(samples(folder))
    # A few lesions are marked several times.
    found *= -(-FEWEST_MARKS // len(found))
    examples = marked((sample.image.array, sample.truth() > 0) for sample in found)
    for sample, example in zip(found, examples, strict=True):
        yield example._replace(spacing=sample.image.spacing)


def public_sets(data: Path) -> Iterator[tuple[str, Iterable[Example]]]:
    yield "voc", as_benchmarked(extract_quality.voc_cases(data))
    yield "lgg", as_benchmarked(extract_quality.lgg_cases(data))
    for folder in sorted((data / "corpus/lesions").iterdir()):
        yield folder.name, lesions(folder)
    for name in ("emps_particles", "yeast_bf", "bacteria_phase", "cpm15_he"):
        yield name, marked(islice(cut_objects(data / "corpus/objects" / name), CUTS_PER_SET))


def save(folder: Path, examples: Iterable[Example]) -> None:
    for part in ("images", "truth", "marks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for index, (image, truth, window, point, spacing) in enumerate(examples):
        pixels = image.astype(np.float32) if image.dtype == float else image
        if truth.ndim == 3:
            volume = nibabel.Nifti1Image(pixels.T, np.diag([*spacing[::-1], 1]))  # type: ignore[no-untyped-call]
            nibabel.save(volume, folder / f"images/{index:03}.nii")
        else:
            tifffile.imwrite(folder / f"images/{index:03}.tif", pixels)
        labels = truth.astype(np.uint8)
        tifffile.imwrite(folder / f"truth/{index:03}.tif", labels, photometric="minisblack")
        # Rows of (z, y, x): both ends of the truth's bounds and of the box, and then the point.
        boxes = [
            np.transpose([(s.start, s.stop) for s in w])
            for w in (loose_window(labels == 1), window)
        ]
        marks = np.vstack([*boxes, point])
        if truth.ndim == 2:
            marks = np.column_stack([(0, 1, 0, 1, 0), marks])
        np.savetxt(folder / f"marks/{index:03}.txt", marks, "%d")


def main(folder: Path, data: Path | None = None) -> None:
    for first, (name, (draw, count)) in enumerate(GENERATED.items()):
        save(folder / name, marked(draw(Chance(100 * first + seed)) for seed in range(count)))
    for name, examples in public_sets(data) if data else ():
        save(folder / name, examples)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
