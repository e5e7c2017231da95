"""Cell counts and infections in public smears, each lab's from a fit that did not include it."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

import isopleth
from bench.corpus import Cells, tally_smear
from bench.harness import Table, needs_data
from bench.smear_fit import (
    HEALTHY,
    RINGS,
    UNMARKED,
    UNSURE,
    WHITE,
    Field,
    Weights,
    fit,
    measure,
    real_fields,
)
from isopleth._malaria import CELL_FIELDS

METHODS = ("kmeans", "fcm")
# The marks of this lab name species, not stages.
WITHOUT_STAGES = "rwanda_thin"


def tally(field: Field, weights: Weights) -> Counter[str]:
    """As the corpus is scored, but that cells marked as difficult count neither way."""
    try:
        (rows, labels, _, _, white_cells, notices), *_ = field.examine(weights)
    except ValueError:
        rows = []
    kinds = np.array(field.kinds)
    sure = ~np.isin(kinds, (WHITE, UNSURE))
    marks = Cells(field.boxes[sure, :2], kinds[sure] != HEALTHY, field.boxes[sure, 2:])
    counts = Counter(f"marked {kind}" for kind in kinds) + Counter(fields=1)
    if not rows:
        return counts + Counter(
            refused=1, marked=int(sure.sum()), infected=int(marks.infected.sum())
        )
    cells = np.array(rows, CELL_FIELDS)
    places = np.column_stack([cells["x"], cells["y"], cells["radius"]])
    under = np.array(field.kinds_at(places))
    kept = under != UNSURE
    sides = np.full((kept.sum(), 2), 2 * np.median(cells["radius"]))
    counts += tally_smear(
        Cells(places[kept, :2], cells["infected"][kept], sides), marks, labels.shape[-2:]
    )
    counts.update(f"flagged {kind}" for kind in under[cells["infected"]])
    staged = cells["infected"] & ~np.isin(under, (HEALTHY, WHITE, UNSURE, UNMARKED))
    right = (cells["stage"] == "ring") == np.isin(under, RINGS)
    counts.update(staged=int(staged.sum()), right=int(right[staged].sum()))
    return counts + Counter(white=white_cells, notices=int(bool(notices)))


def report_labs(fields: Sequence[Field]) -> None:
    measured = measure(fields)
    labs: dict[str, Counter[str]] = {}
    for lab in dict.fromkeys(field.lab for field in fields):
        weights = fit([each for each in measured if each.lab != lab])
        labs[lab] = sum((tally(field, weights) for field in fields if field.lab == lab), Counter())

    table = Table(
        "lab left out",
        "fields",
        "refused",
        "with a notice",
        "cell recall",
        "infected F1",
        "found",
        "false flags (per 1,000 cells)",
        "white cells",
    )
    for lab, n in labs.items():
        table.row(
            lab,
            n["fields"],
            n["refused"],
            n["notices"],
            f"{n['matched'] / n['marked']:.3f}" if n["marked"] > n["infected"] else "",
            f"{2 * n['hits'] / (n['hits'] + n['false'] + n['infected']):.3f}"
            if n["infected"]
            else "",
            f"{n['hits']} of {n['infected']}" if n["infected"] else "",
            f"{n['false']} ({1000 * n['false'] / n['cells']:.1f})",
            n["white"],
        )

    table = Table("lab left out", "found, of those marked", "stage right")
    for lab, n in labs.items():
        kinds = sorted(
            {kind for field in fields if field.lab == lab for kind in field.kinds}
            - {HEALTHY, WHITE, UNSURE}
        )
        if kinds:
            found = ", ".join(
                f"{kind} {n[f'flagged {kind}']} of {n[f'marked {kind}']}" for kind in kinds
            )
            table.row(lab, found, "" if lab == WITHOUT_STAGES else f"{n['right']} of {n['staged']}")


def report_phone_photographs(folder: Path) -> None:
    table = Table("NLM field, P. falciparum", "cells", "flagged", "infected")
    for pattern, infected in (("234*/*.jpg", 7), ("239*/*.jpg", 0)):
        for path in folder.glob(pattern):
            smear = isopleth.malaria(isopleth.read(path))
            table.row(path.parent.name, smear.cell_count, smear.infected_count, infected)


def report_cropped(folder: Path) -> None:
    paths = sorted(folder.glob("*/*.png"))
    images = [isopleth.read(path) for path in paths]
    truth = np.array([path.parent.name == "Parasitized" for path in paths])
    table = Table("NIH cells", "accuracy", "must", "aim", "found", "false flags", "the paper's")
    for method, published in zip(METHODS, (0.7826, 0.86), strict=True):
        results = [isopleth.malaria(image, cropped=True, method=method) for image in images]
        flags = np.array([result.infected_count == 1 for result in results])
        shares = [f"{flags[part].sum()} of {part.sum()}" for part in (truth, ~truth)]
        table.row(method, f"{np.mean(flags == truth):.3f}", 0.96, 0.97, *shares, published)


def report_steadiness(folder: Path) -> None:
    def turned(angle: int, corners: str) -> Callable[[Image.Image], Any]:
        return lambda p: p.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=corners)

    def scaled(factor: float) -> Callable[[Image.Image], Any]:
        return lambda p: p.resize((int(p.width * factor), int(p.height * factor)))

    def balanced(*gains: float) -> Callable[[Image.Image], Any]:
        return lambda p: (np.asarray(p) * np.array(gains, np.float32)).clip(0, 255).astype(np.uint8)

    def counts(paths: list[Path], change: Callable[[Image.Image], Any]) -> NDArray[Any]:
        smears = (isopleth.malaria(change(Image.open(path))) for path in paths)
        return np.array([(smear.cell_count, smear.infected_count) for smear in smears])

    # Odd angles change the most, so those get every field. The others get every sixth.
    changes = {
        "turned 33°, black corners": (turned(33, "black"), 1),
        "turned 17°, white corners": (turned(17, "white"), 1),
        "turned 140°, black corners": (turned(140, "black"), 1),
        "turned 90°": (turned(90, "black"), 6),
        "scaled by 0.5": (scaled(0.5), 6),
        "scaled by 2": (scaled(2), 6),
        "blurred by 2 pixels": (lambda p: p.filter(ImageFilter.GaussianBlur(2)), 6),
        "warmer": (balanced(1.1, 1, 0.8), 6),
        "colder": (balanced(0.8, 0.9, 1.1), 6),
    }
    paths = sorted(folder.glob("*.JPG"))
    unchanged = counts(paths, np.asarray)
    table = Table("IML fields", "median change of cells", "worst", "over the must, 5%", "flagged")
    for name, (change, step) in changes.items():
        before, after = unchanged[::step], counts(paths[::step], change)
        shift = abs(after[:, 0] / before[:, 0] - 1)
        over = f"{(shift > 0.05).sum()} of {len(shift)}"
        flagged = f"{after[:, 1].sum()}, was {before[:, 1].sum()}"
        table.row(name, f"{np.median(shift):.1%}", f"{shift.max():.1%}", over, flagged)


@needs_data
def run(data: Path) -> None:
    with warnings.catch_warnings(action="ignore", category=isopleth.Notice):
        report_labs(list(real_fields(data)))
        report_phone_photographs(data / "malaria/nlm_fields")
        report_cropped(data / "malaria/nih_cells")
        report_steadiness(data / "malaria/iml/images")
