"""Dice of `smooth` and `bias_field` on brain images, beside k-means and the targets."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import isopleth
from bench.harness import Table, needs_data
from bench.scores import Array, numbered_dice

Case = tuple[Array, Array, tuple[float, ...] | None]

SMOOTH: dict[str, Any] = {"smooth": True}
BOTH: dict[str, Any] = {"smooth": True, "bias_field": True}
GRAY_AND_WHITE = (2, 3)


def brainweb(data: Path, pattern: str) -> Iterator[Case]:
    for path in sorted(data.glob(f"brain/brainweb/{pattern}")):
        truth = isopleth.read(path.with_name(f"truth_{path.stem.split('_')[-1]}.bmp")).array
        yield isopleth.read(path).array, np.digitize(truth, [42, 128, 213]), None


def ibsr(data: Path) -> Iterator[Case]:
    for path in sorted(data.glob("brain/ibsr18/*_seg.nii.gz")):
        image = isopleth.read(path.with_name(path.name.replace("_seg", "")))
        yield image.array.squeeze(), isopleth.read(path, labels=True).array.squeeze(), image.spacing


def under_fields(cases: Sequence[Case]) -> Iterator[Case]:
    """Each slice times a ramp, a wave and a bump, from 0.8 to 1.2 across the brain."""
    for image, truth, spacing in cases:
        y, x = np.indices(image.shape) / np.reshape(image.shape, (2, 1, 1))
        bump = np.exp(-((x - 0.3) ** 2 + (y - 0.4) ** 2) / 0.1)
        for shape in (x + y, np.sin(4 * x + 1) * np.cos(3 * y), bump):
            inside = shape[truth > 0]
            yield image * (0.8 + 0.4 * (shape - inside.min()) / np.ptp(inside)), truth, spacing


def mean_dice(case: Case, classes: Sequence[int], options: dict[str, Any]) -> float:
    image, truth, spacing = case
    labels = isopleth.segment(image, 3, mask=truth > 0, spacing=spacing, **options).labels
    return numbered_dice(labels, truth, classes)


@needs_data
def run(data: Path) -> None:
    noisy = list(brainweb(data, "t1_noisy_*"))
    tissues = (1, 2, 3)
    rows = [
        ("BrainWeb, noisy, smooth", noisy, tissues, SMOOTH, 0.945, 0.96),
        ("BrainWeb, noisy, a field, both", list(under_fields(noisy)), tissues, BOTH, 0.93, 0.95),
        ("BrainWeb, clean, smooth", list(brainweb(data, "t1_pn0_*")), tissues, SMOOTH, "", ""),
        ("IBSR, gray and white matter, both", list(ibsr(data)), GRAY_AND_WHITE, BOTH, 0.81, 0.86),
    ]
    table = Table("mean Dice", "images", "ours", "k-means", "least gain", "must", "aim")
    for name, cases, classes, options, must, aim in rows:
        ours = np.array([mean_dice(case, classes, options) for case in cases])
        plain = np.array([mean_dice(case, classes, {}) for case in cases])
        figures = f"{ours.mean():.4f}", f"{plain.mean():.4f}", f"{(ours - plain).min():+.4f}"
        table.row(name, len(cases), *figures, must, aim)
