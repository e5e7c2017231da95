"""The tasks on the corpus: sets from many labs in one layout, scored with default options.

docs/benchmarks.md defines each measure. What isopleth refuses counts as an empty result.
"""

import csv
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from skimage import draw

import isopleth
from bench import brush, scores
from bench.scores import Array
from bench.sheets import Row, Sheet

Figures = dict[str, float]

# Their truths leave out the objects that touch the image's border.
OPEN_BORDERS = {"uhcs_spheroidite"}
# As a share of the image's range.
FAINT_NOISE = 0.002
# The most by which a side of a box is moved out, as a share of the lesion.
MOST_ROOM = 0.4
CORRECTIONS = 3
# In radii of a cell: how far a mark without a size reaches, and the edge where cells go unmarked.
MARK_REACH = 1.2
SMEAR_EDGE = 0.8


@dataclass
class Sample:
    path: Path
    image: isopleth.Image

    @property
    def name(self) -> str:
        return Path(self.path.name.removesuffix(".gz")).stem

    def partner(self, folder: str, extension: str = ".tif") -> Path:
        return self.path.parents[1] / folder / (self.name + extension)

    def truth(self) -> Array:
        return tifffile.imread(self.partner("truth"))

    def mask(self) -> Array | None:
        path = self.partner("masks")
        return tifffile.imread(path) if path.exists() else None


def samples(folder: Path) -> Iterator[Sample]:
    return (Sample(path, isopleth.read(path)) for path in sorted((folder / "images").iterdir()))


def means(rows: Collection[Figures]) -> Figures:
    """Of each measure, over the rows that have it."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: float(np.mean([row[name] for row in rows if name in row])) for name in names}


def unless_refused(sample: Sample, command: Callable[..., Any], **options: Any) -> Array:
    try:
        return np.asarray(command(sample.image, **options).labels)
    except (TypeError, ValueError):
        return np.zeros(sample.image.pixel_shape, np.uint8)


def objects(folder: Path, sheet: Sheet) -> Figures:
    counts, empty = [], 0
    for sample in samples(folder):
        labels, truth = isopleth.objects(sample.image).labels, sample.truth()
        empty += not labels.any()
        if folder.name in OPEN_BORDERS:
            labels, truth = map(scores.without_border_objects, (labels, truth))
        right, found, true = scores.object_counts(labels, truth)
        counts.append((right, found, true))
        panels = {f"{true} true": truth, f"{found} found": labels}
        sheet.add(Row(2 * right / (found + true), sample.name, sample.image, panels))
    rights, founds, trues = np.transpose(counts)
    return {
        "F1": 2 * rights.sum() / (founds + trues).sum(),
        "count error": np.median(abs(founds / trues - 1)),
        "empty": empty,
    }


def classes(folder: Path, sheet: Sheet) -> Figures:
    rows = []
    for sample in samples(folder):
        truth, mask = sample.truth(), sample.mask()
        k = len(np.setdiff1d(truth, 0))
        result = isopleth.segment(sample.image, mask=mask)
        row = {"Dice": scores.matched_dice(result.labels, truth), "right k": result.k == k}
        for method in "kmeans", "gmm":
            labels = unless_refused(sample, isopleth.segment, k=k, method=method, mask=mask)
            row[f"{method}, k given"] = scores.matched_dice(labels, truth)
        rows.append(row)
        panels = {f"{k} true": truth, f"{result.k} found": result.labels}
        sheet.add(Row(row["Dice"], sample.name, sample.image, panels))
    return means(rows)


def with_faint_noise(values: Array, random: np.random.Generator) -> Array:
    low, high = float(values.min()), float(values.max())
    noisy = (values + random.normal(0, FAINT_NOISE * (high - low), values.shape)).clip(low, high)
    return np.asarray(noisy if values.dtype.kind == "f" else np.rint(noisy), values.dtype)


def stability(folder: Path, sheet: Sheet) -> Figures:
    rows: list[Figures] = []
    random = np.random.default_rng(0)
    for sample in samples(folder):
        values = np.atleast_3d(sample.image.array)
        copies = values[:, ::-1], values.swapaxes(0, 1), values[1:, 1:]
        first, *others = (
            isopleth.segment(each, channel_axis=-1)
            for each in (values, *copies, with_faint_noise(values, random))
        )
        changes = [abs(other.k - first.k) for other in others]
        rows.append(
            {"turned": any(changes[:2]), "disturbed": any(changes[2:]), "jumps": max(changes) > 1}
        )
        mirrored, transposed, cropped, noisy = (other.labels for other in others)
        restored = {
            "mirrored": mirrored[:, ::-1],
            "transposed": transposed.T,
            "cropped": np.pad(cropped, (1, 0)),
            "noisy": noisy,
        }
        worst = int(np.argmax(changes))
        title, labels = list(restored.items())[worst]
        panels = {f"k = {first.k}": first.labels, f"{title}: k = {others[worst].k}": labels}
        sheet.add(Row(-changes[worst], sample.name, sample.image, panels))
    return means(rows)


def strokes(folder: Path, sheet: Sheet) -> Figures:
    rows = []
    for seed, sample in enumerate(samples(folder)):
        truth = sample.truth()
        painted = brush.paint(truth, seed)
        labels = isopleth.segment(sample.image, strokes=painted, mask=sample.mask()).labels
        rows.append({"Dice": scores.numbered_dice(labels, truth, np.setdiff1d(truth, 0))})
        panels = {"truth": truth, "strokes": painted, "found": labels}
        sheet.add(Row(rows[-1]["Dice"], sample.name, sample.image, panels))
    return means(rows)


def texture(folder: Path, sheet: Sheet) -> Figures:
    rows = []
    for sample in samples(folder):
        truth = sample.truth()
        k = len(np.setdiff1d(truth, 0))
        labels = isopleth.segment(sample.image, k, texture=True, mask=sample.mask()).labels
        rows.append({"Dice": scores.matched_dice(labels, truth)})
        panels = {"truth": truth, "found": labels}
        sheet.add(Row(rows[-1]["Dice"], sample.name, sample.image, panels))
    return means(rows)


def corrected(sample: Sample, truth: Array, mask: Array, **first: Any) -> Array:
    marks: dict[str, Any] = {"point": [], "outside": []} | first
    for _ in range(CORRECTIONS):
        if (mask != truth).any():
            keyword, click = scores.next_click(mask, truth)
            marks[keyword].append(click)
            mask = unless_refused(sample, isopleth.extract, **marks) > 0
    return mask


def lesions(folder: Path, sheet: Sheet) -> Figures:
    rows = []
    random = np.random.default_rng(0)
    for sample in samples(folder):
        truth = sample.truth() > 0
        window = scores.loose_window(truth, random.uniform(0, MOST_ROOM, (truth.ndim, 2)))
        box, point = scores.box_of(window), scores.innermost(truth)
        masks = {
            "box": unless_refused(sample, isopleth.extract, box=box) > 0,
            "point": unless_refused(sample, isopleth.extract, point=point) > 0,
        }
        masks["box, 3 clicks"] = corrected(sample, truth, masks["box"], box=box)
        masks["point, 3 clicks"] = corrected(sample, truth, masks["point"], point=[point])
        blind = scores.ellipse_in(window, truth.shape, 1 + MOST_ROOM)
        row = {name: scores.iou(mask, truth) for name, mask in (masks | {"blind": blind}).items()}
        rows.append(row)
        panels, around = {"truth": truth} | masks, scores.loose_window(truth, 1)
        sheet.add(Row((row["box"] + row["point"]) / 2, sample.name, sample.image, panels, around))
    return means(rows)


@dataclass
class Cells:
    centers: Array
    infected: Array
    # Of their boxes; 0 for a mark that is a point.
    sides: Array

    def picture(self, shape: tuple[int, ...]) -> Array:
        """A dot for each cell: a large one of label 1 if it is infected, else a small one of 2."""
        labels = np.zeros(shape, np.uint8)
        for (x, y), infected in zip(self.centers, self.infected, strict=True):
            radius = max(shape) / (50 if infected else 100)
            labels[draw.disk((y, x), radius, shape=shape)] = 1 if infected else 2
        return labels


def marked_cells(sample: Sample) -> Cells:
    _, *rows = csv.reader(sample.partner("truth", ".csv").read_text().splitlines())
    rows = [row for row in rows if row[0] != "white cell"]
    boxes = np.array([row[1:] for row in rows], float).reshape(-1, 4)
    return Cells(boxes[:, :2], np.array([row[0] != "red cell" for row in rows], bool), boxes[:, 2:])


def found_cells(sample: Sample) -> Cells | None:
    try:
        cells = isopleth.malaria(sample.image).cells
    except ValueError:
        return None
    radius = np.median(cells.radius)
    centers = np.column_stack([cells.x, cells.y])
    return Cells(centers, np.asarray(cells.infected, bool), np.full(centers.shape, 2 * radius))


def tally_smear(found: Cells, marks: Cells, shape: tuple[int, ...]) -> Counter[str]:
    radius = found.sides.max(initial=0) / 2
    pairs = scores.match_cells(found.centers, marks.centers, marks.sides, MARK_REACH * radius)
    matched, partners = list(pairs), list(pairs.values())
    cells = scores.edge_distances(found.centers, shape) >= SMEAR_EDGE * radius
    marked = scores.edge_distances(marks.centers, shape) >= SMEAR_EDGE * radius
    # A second parasite in a matched cell is no miss.
    distances = np.linalg.norm(marks.centers[:, None] - found.centers[matched], axis=2)
    marked &= (marks.sides[:, 0] > 0) | (distances >= radius).all(axis=1)
    cells[matched] = marked[partners] = True
    hits = int((found.infected[matched] & marks.infected[partners]).sum())
    return Counter(
        cells=int(cells.sum()),
        marked=int(marked.sum()),
        matched=len(pairs),
        infected=int(marks.infected[marked].sum()),
        hits=hits,
        false=int(found.infected[cells].sum()) - hits,
    )


def smears(folder: Path, sheet: Sheet) -> Figures:
    total: Counter[str] = Counter()
    for sample in samples(folder):
        shape, marks, found = sample.image.pixel_shape, marked_cells(sample), found_cells(sample)
        if found is None:
            total["refused"] += 1
            found = Cells(np.empty((0, 2)), np.empty(0, bool), np.empty((0, 2)))
        tally = tally_smear(found, marks, shape)
        total += tally
        errors = tally["false"] + tally["infected"] - tally["hits"]
        panels = {"marked": marks.picture(shape), "found": found.picture(shape)}
        sheet.add(Row(-errors, sample.name, sample.image, panels))
    figures: Figures = {}
    if total["infected"]:
        figures["F1"] = 2 * total["hits"] / (total["hits"] + total["false"] + total["infected"])
        figures["recall"] = total["hits"] / total["infected"]
    if total["marked"] > total["infected"]:
        figures["cell recall"] = total["matched"] / total["marked"]
    false_flags = 1000 * total["false"] / max(total["cells"], 1)
    return figures | {"false flags": false_flags, "refused": total["refused"]}


@dataclass
class Task:
    score: Callable[[Path, Sheet], Figures]
    # The folder of its sets.
    kind: str
    # The measures of which less is better.
    faults: Collection[str] = ()

    def sets(self, data: Path) -> list[Path]:
        return sorted((data / "corpus" / self.kind).iterdir())

    def run(self, folder: Path) -> tuple[Figures, Sheet]:
        sheet = Sheet()
        with warnings.catch_warnings(action="ignore"):
            return self.score(folder, sheet), sheet


TASKS = {
    "objects": Task(objects, "objects", {"count error", "empty"}),
    "classes": Task(classes, "classes"),
    "stability": Task(stability, "classes", {"turned", "disturbed", "jumps"}),
    "strokes": Task(strokes, "classes"),
    "texture": Task(texture, "classes"),
    "lesions": Task(lesions, "lesions"),
    "smears": Task(smears, "smears", {"false flags", "refused"}),
}
