"""Cell counts and infections against the labels of public smears, beside the targets."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import isopleth
from bench.harness import Table, needs_data
from bench.scores import edge_distances, match_cells

METHODS = ("kmeans", "fcm")
HEALTHY = "red blood cell"
UNSURE = "difficult"
STAGES = ("ring", "trophozoite", "schizont", "gametocyte")
# Cells that the edge cuts have no box. In median box sides.
EDGE_MARGIN = 0.4


@dataclass
class Truth:
    path: Path
    kinds: list[str]
    centers: NDArray[Any]
    sides: NDArray[Any]


def iml_fields(folder: Path) -> Iterator[Truth]:
    entries = json.loads((folder / "annotations.json").read_text())
    for entry in sorted(entries, key=lambda entry: entry["image_name"]):
        boxes = np.array([[float(o["bbox"][key]) for key in "xywh"] for o in entry["objects"]])
        kinds = [each["type"] for each in entry["objects"]]
        path = folder / "images" / entry["image_name"]
        yield Truth(path, kinds, boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:])


@dataclass
class Tally:
    labeled: Counter[str] = field(default_factory=Counter)
    # By the kind of the box that they match; "" for none.
    found: Counter[str] = field(default_factory=Counter)
    flagged: Counter[str] = field(default_factory=Counter)
    count_errors: list[float] = field(default_factory=list)

    def add(self, smear: isopleth.Smear, truth: Truth) -> None:
        points = np.column_stack([smear.cells.x, smear.cells.y])
        inside = edge_distances(points, smear.labels.shape) >= EDGE_MARGIN * np.median(truth.sides)
        boxes = match_cells(points, truth.centers, truth.sides)
        kept = [i for i in range(len(points)) if i in boxes or inside[i]]
        kinds = {i: truth.kinds[boxes[i]] if i in boxes else "" for i in kept}
        self.labeled.update(truth.kinds)
        self.found.update(kinds.values())
        self.flagged.update(kind for i, kind in kinds.items() if smear.cells.infected[i])
        self.count_errors.append(abs(len(kept) / len(truth.kinds) - 1))

    def figures(self) -> list[str]:
        def infected(counts: Counter[str]) -> int:
            return sum(n for kind, n in counts.items() if kind not in ("", HEALTHY, UNSURE))

        found, hits = self.found.total(), infected(self.flagged)
        false = self.flagged[""] + self.flagged[HEALTHY]
        return [
            f"{2 * (found - self.found['']) / (found + self.labeled.total()):.3f}",
            f"{np.median(self.count_errors):.1%}",
            f"{2 * hits / (hits + false + infected(self.labeled)):.3f}",
            f"{hits} of {infected(self.labeled)}",
            f"{false} ({1000 * false / found:.1f})",
        ]


def report_fields(folder: Path) -> None:
    heading = ("cell F1", "count error", "infected F1", "found", "false flags (per 1,000 cells)")
    table = Table("fields", *heading)
    table.row("must on IML", 0.94, "5%", 0.78, "", "")
    table.row("aim", 0.97, "2%", 0.88, "", "")
    tallies: dict[str, Tally] = {}
    for number, truth in enumerate(iml_fields(folder / "iml")):
        image = isopleth.read(truth.path)
        for method in METHODS:
            smear = isopleth.malaria(image, method=method)
            tallies.setdefault(f"IML, {method}", Tally()).add(smear, truth)
            if method == "kmeans":
                # In runs of five, as neighboring fields often overlap.
                half = f"IML, kmeans, half {number // 5 % 2 + 1}"
                tallies.setdefault(half, Tally()).add(smear, truth)
    for name, tally in sorted(tallies.items()):
        table.row(name, *tally.figures())

    table = Table("IML, P. vivax", *METHODS)
    for stage in STAGES:
        both = [tallies[f"IML, {method}"] for method in METHODS]
        table.row(stage, *(f"{each.flagged[stage]} of {each.labeled[stage]}" for each in both))

    table = Table("NLM field, P. falciparum", "cells", "flagged", "infected")
    for pattern, infected in (("234*/*.jpg", 7), ("239*/*.jpg", 0)):
        for path in (folder / "nlm_fields").glob(pattern):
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
        table.row(method, f"{np.mean(flags == truth):.3f}", 0.95, 0.97, *shares, published)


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
    report_fields(data / "malaria")
    report_cropped(data / "malaria/nih_cells")
    report_steadiness(data / "malaria/iml/images")
