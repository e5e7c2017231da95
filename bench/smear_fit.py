"""Fits the score of `malaria` and writes src/malaria/weights.hpp.

    python -m bench.smear_fit DATA

`malaria_quality` uses the same fit with one lab left out.
"""

import csv
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

import isopleth
from bench.corpus import MARK_REACH, SMEAR_EDGE
from bench.scores import edge_distances, match_cells
from bench.smear_scenes import generated_field
from isopleth import _native
from isopleth._image import as_image

Array = NDArray[Any]
SOURCE = Path(__file__).resolve().parent.parent / "src/malaria"
FEATURES = re.findall(r"^  (\w+),$", (SOURCE / "features.hpp").read_text(), re.MULTILINE)
COMPARED = FEATURES.index("stain_mass")

# What speaks for each kind, or with a minus against it. With signs fixed and features few, a fit
# cannot learn one lab's quirks.
TERMS = {
    "healthy": "",
    "ring": "dot chromatin -blot bluest reddest dot_depth -thin_rim compactness -litter",
    "compact": "stain_mass dye_dot dye_grain pigment fill -blot compactness -litter",
    "stippled": "stippling grain pigment_grain swelling pallor compactness -litter",
    "white_cell": "nucleus stain_mass darkness stain_around -pigment",
    "debris": "stain_mass stain_around grain smallness thin_rim -compactness",
}
KINDS = list(TERMS)
# A cropped cell has no field to tell its size or its shade by, and is as likely infected as not.
LONE_TERMS = {"healthy": "", "lone": "dye_dot stippling"}
GENERATED_FIELDS = 100
# In a lab of this size, each cell has the weight 1.
CELLS_PER_LAB, INFECTED_PER_LAB = 3000, 200
# Of the squared weights.
PENALTY = 1.0
# Some marks are wrong, and some parasites have none, so no cell may pull without limit.
WRONG_MARKS = 0.02
HEALTHY, WHITE, UNSURE, UNMARKED = "red cell", "white cell", "difficult", ""
RINGS = ("ring", "falciparum")


@cache
def parameter(name: str) -> float:
    return float(re.findall(rf"{name} = ([\d.]+)", (SOURCE / "parameters.hpp").read_text())[0])


class Weights(NamedTuple):
    medians: Array
    deviations: Array
    slopes: Array
    intercepts: Array


@dataclass
class Field:
    lab: str
    source: Path | Array
    kinds: Sequence[str]
    # The center and the sides of each mark; the sides of a point are 0.
    boxes: Array

    def examine(self, weights: Weights, **options: object) -> Any:
        """The parts of a `Smear`, and the places and features of all that was judged."""
        image = isopleth.read(self.source) if isinstance(self.source, Path) else self.source
        pixels = as_image(image, channel_axis=None if isinstance(self.source, Path) else -1)
        return _native.malaria_with_weights(pixels, options, *(part.tolist() for part in weights))

    def kinds_at(self, places: Array) -> list[str]:
        """What is marked at each (x, y, radius). All parts of a white cell are that."""
        radius = float(np.median(places[:, 2]))
        white = np.array([kind == WHITE for kind in self.kinds], bool)
        red = np.flatnonzero(~white)
        centers, sides = self.boxes[:, :2], self.boxes[:, 2:]
        marks = match_cells(places[:, :2], centers[red], sides[red], MARK_REACH * radius)
        offsets = (places[:, None, :2] - centers[white]) / np.maximum(sides[white] / 2, radius)
        in_white = (np.linalg.norm(offsets, axis=2) < 0.85).any(axis=1)
        others = np.where(in_white, WHITE, UNMARKED).tolist()
        return [
            self.kinds[red[marks[i]]] if i in marks else other for i, other in enumerate(others)
        ]


def real_fields(data: Path) -> Iterator[Field]:
    for path in sorted(data.glob("corpus/smears/*/images/*")):
        truth = path.parents[1] / "truth" / f"{path.stem}.csv"
        _, *rows = csv.reader(truth.read_text().splitlines())
        boxes = np.array([row[1:] for row in rows], float).reshape(-1, 4)
        yield Field(path.parents[1].name, path, [row[0] for row in rows], boxes)
    entries = json.loads((data / "malaria/iml/annotations.json").read_text())
    for entry in sorted(entries, key=lambda entry: entry["image_name"]):
        boxes = np.array([[float(o["bbox"][key]) for key in "xywh"] for o in entry["objects"]])
        boxes[:, :2] += boxes[:, 2:] / 2
        kinds = [each["type"].replace("red blood", "red") for each in entry["objects"]]
        yield Field("iml", data / "malaria/iml/images" / entry["image_name"], kinds, boxes)


@dataclass
class Measured:
    lab: str
    features: Array
    # For each object and each of KINDS, whether its mark allows that. If none, it is not used.
    allowed: Array


def kinds_allowed(lab: str, mark: str) -> list[bool]:
    if mark == UNMARKED:
        names = ["debris"] if lab == "generated" else ["healthy", "white_cell", "debris"]
    else:
        known = {HEALTHY: ["healthy"], WHITE: ["white_cell"], UNSURE: []}
        names = known.get(mark, ["ring"] if mark in RINGS else ["compact", "stippled"])
    return [kind in names for kind in KINDS]


def measure(fields: Sequence[Field]) -> list[Measured]:
    """These fields, and the generated ones."""
    count = len(FEATURES)
    any_weights = Weights(
        np.zeros(count),
        np.ones(count),
        np.zeros((len(KINDS) + 1, count)),
        -np.arange(len(KINDS) + 1),
    )
    generated = [Field("generated", *generated_field(seed)) for seed in range(GENERATED_FIELDS)]
    measured = []
    for field in [*fields, *generated]:
        try:
            (_, labels, *_), found, features = field.examine(any_weights)
        except ValueError:
            continue
        places = np.array(found)
        marks = field.kinds_at(places)
        allowed = np.array([kinds_allowed(field.lab, mark) for mark in marks])
        # Cells that the edge cuts have no mark, infected or not.
        cut = edge_distances(places[:, :2], labels.shape[-2:]) < SMEAR_EDGE * np.median(
            places[:, 2]
        )
        allowed[cut & (np.array(marks) == UNMARKED)] = False
        measured.append(Measured(field.lab, np.array(features), allowed))
    return measured


def baseline(features: Array) -> Array:
    middle = np.median(features, axis=0)
    return np.array([middle, 1.48 * np.median(abs(features - middle), axis=0)])


def standardized(features: Array, medians: Array, deviations: Array, alone: bool) -> Array:
    """As in infection.cpp."""
    own, spread = (0, 0) if alone else baseline(features)
    trust = 0 if alone else (len(features) - 1) / (len(features) - 1 + parameter("prior_cells"))
    excess = np.maximum(features - trust * own - (1 - trust) * medians, 0)[:, :COMPARED]
    z = excess / np.hypot(spread, deviations)[:COMPARED]
    return np.hstack([np.arcsinh(z / parameter("linear_z")), features[:, COMPARED:]])


def regress(kinds: dict[str, str], x: Array, allowed: Array, weights: Array) -> Array:
    """Multinomial logistic regression on marks that allow several kinds. The last column is 1."""
    terms = [(k, term) for k, listed in enumerate(kinds.values()) for term in listed.split()]
    rows = [k for k, _ in terms] + list(range(1, len(kinds)))
    columns = [FEATURES.index(term.lstrip("-")) for _, term in terms] + [-1] * (len(kinds) - 1)
    signs = np.array([-1 if term[0] == "-" else 1 for _, term in terms] + [0] * (len(kinds) - 1))

    def matrix(values: Array) -> Array:
        result = np.zeros((len(kinds), x.shape[1]))
        result[rows, columns] = values
        return result

    def loss(values: Array) -> tuple[float, Array]:
        chances = special.softmax(matrix(values) @ x.T, axis=0)
        right = (chances * allowed.T).sum(axis=0)
        pulls = chances * (right - allowed.T) * (weights / (right + WRONG_MARKS))
        slopes = values * abs(signs)
        total = PENALTY * slopes @ slopes / 2 - weights @ np.log(right + WRONG_MARKS)
        return total, (pulls @ x)[rows, columns] + PENALTY * slopes

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs]
    start = np.where(signs == 0, -6, signs / 2)
    options = {"maxcor": 30, "ftol": 1e-8}
    return matrix(optimize.minimize(loss, start, jac=True, bounds=bounds, options=options).x)


def is_infected(allowed: Array) -> Array:
    return np.asarray(allowed[:, KINDS.index("ring") : KINDS.index("white_cell")].any(axis=1))


def weights_in_lab(allowed: Array) -> Array:
    """A lab counts by the root of its size, so that neither a large nor a tiny one decides."""
    infected = is_infected(allowed)
    shares = np.where(
        infected, INFECTED_PER_LAB / max(infected.sum(), 1), CELLS_PER_LAB / len(allowed)
    )
    return np.asarray(np.sqrt(shares))


def fit(measured: Sequence[Measured]) -> Weights:
    labs = [
        [each for each in measured if each.lab == lab]
        for lab in sorted({each.lab for each in measured})
    ]
    usual = [np.median([baseline(each.features) for each in lab], axis=0) for lab in labs]
    medians, deviations = np.median(usual, axis=0)
    marks = [np.vstack([each.allowed for each in lab]) for lab in labs]
    allowed = np.vstack(marks)
    weights = np.concatenate([weights_in_lab(each) for each in marks])
    x, lone_x = (
        np.vstack(
            [
                standardized(each.features, medians, deviations, alone)
                for lab in labs
                for each in lab
            ]
        )
        for alone in (False, True)
    )
    # On one scale, the penalty treats all features alike. Shares run from 0 to 1 only.
    center = np.median(x, axis=0)
    scale = np.where(np.arange(len(FEATURES)) < COMPARED, 1.4, np.where(x.max(axis=0) <= 1, 4, 1))

    def solve(kinds: dict[str, str], x: Array, allowed: Array, weights: Array) -> Array:
        used = allowed.any(axis=1)
        design = np.column_stack([(x - center) * scale, np.ones(len(x))])
        return regress(kinds, design[used], allowed[used], weights[used])

    either = np.column_stack([allowed[:, 0] & (allowed.sum(axis=1) == 1), is_infected(allowed)])
    balanced = either @ (either.sum(axis=0).min() / either.sum(axis=0))
    matrix = np.vstack(
        [solve(TERMS, x, allowed, weights), solve(LONE_TERMS, lone_x, either, balanced)[1]]
    )
    slopes = matrix[:, :-1] * scale
    return Weights(medians, deviations, slopes, matrix[:, -1] - slopes @ center)


def write_header(weights: Weights) -> None:
    def listed(values: Array) -> str:
        return "{" + ", ".join(f"{value:#.4g}F" if value else "0" for value in values) + "}"

    slopes = "".join(
        f"// {kind}\n{listed(row)},\n"
        for kind, row in zip([*KINDS, "lone"], weights.slopes, strict=True)
    )
    path = SOURCE / "weights.hpp"
    path.write_text(
        "#pragma once\n\n"
        "// Written by bench/smear_fit.py. Columns are in the order of `Feature`.\n\n"
        '#include "malaria/infection.hpp"\n\nnamespace isopleth::smear {\n\n'
        f"inline constexpr Weights fitted_weights{{\n.medians = {listed(weights.medians)},\n"
        f".deviations = {listed(weights.deviations)},\n.slopes = {{{{\n{slopes}}}}},\n"
        f".intercepts = {listed(weights.intercepts)}}};\n\n}}  // namespace isopleth::smear\n"
    )
    subprocess.run(["clang-format-14", "-i", path], check=True)


if __name__ == "__main__":
    write_header(fit(measure(list(real_fields(Path(sys.argv[1]))))))
