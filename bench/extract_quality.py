"""`extract` on PASCAL VOC's objects, the LGG set's brain tumors and MIAS's breast masses."""

import csv
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

import isopleth
from bench.extract_speed import grabcut
from bench.harness import Table, needs_data
from bench.scores import Array, Window, box_of, ellipse_in, innermost, iou, loose_window

SMALLEST_OBJECT = 1000
VOID = 255
# GrabCut is slow, and so runs on every few objects.
GRABCUT_STEP = 6
CORNERS = np.ones((3, 3))


@dataclass
class Case:
    """An image with a channel axis, one object in it, and how a user might mark that."""

    image: Array
    truth: Array
    window: Window
    counted: Array | bool = True

    def iou(self, mask: Array) -> float:
        return iou((mask > 0) & self.counted, self.truth)


def loose_box(truth: Array, room: Array) -> Window:
    """`room` is for the left, top, right and bottom side."""
    return loose_window(truth, room.reshape(2, 2).T[::-1])


def voc_cases(data: Path) -> Iterator[Case]:
    random = np.random.default_rng(0)
    for path in sorted((data / "voc/JPEGImages").glob("*.jpg")):
        image = isopleth.read(path).array
        classes = isopleth.read(data / f"voc/SegmentationClass/{path.stem}.png", labels=True).array
        for value in np.setdiff1d(classes, [0, VOID]):
            parts, count = ndimage.label(classes == value, CORNERS)
            for truth in (parts == part + 1 for part in range(count)):
                if truth.sum() >= SMALLEST_OBJECT:
                    box = loose_box(truth, random.uniform(0, 0.2, 4))
                    yield Case(np.atleast_3d(image), truth, box, classes != VOID)


def lgg_cases(data: Path) -> Iterator[Case]:
    random = np.random.default_rng(0)
    for path in sorted((data / "brain/lgg").rglob("*_mask.tif")):
        parts, _ = ndimage.label(isopleth.read(path, labels=True).array, CORNERS)
        truth = parts == np.bincount(parts.ravel())[1:].argmax() + 1
        image = isopleth.read(path.with_name(path.name.replace("_mask", ""))).array
        yield Case(np.atleast_3d(image), truth, loose_box(truth, random.uniform(0.05, 0.45, 4)))


def mias_cases(data: Path) -> Iterator[Case]:
    """The truth is a radiologist's rough circle around the mass, not its outline."""
    for row in csv.DictReader((data / "mias/truth.tsv").read_text().splitlines(), delimiter="\t"):
        if row["radius"]:
            image = isopleth.read(data / f"mias/images/{row['id']}.pgm").array
            y, x = np.indices(image.shape)
            up = len(image) - 1 - y - int(row["y_from_bottom"])
            truth = np.hypot(x - int(row["x"]), up) <= int(row["radius"])
            yield Case(np.atleast_3d(image), truth, loose_box(truth, np.full(4, 0.1)))


def from_box(case: Case, method: str | None = None) -> Array:
    return isopleth.extract(
        case.image, box=box_of(case.window), method=method, channel_axis=-1
    ).mask


def from_point(case: Case) -> Array:
    return isopleth.extract(case.image, point=innermost(case.truth), channel_axis=-1).mask


def ellipse(case: Case, size: float) -> Array:
    return ellipse_in(case.window, case.truth.shape, 1 / size)


def by_grabcut(case: Case) -> Array:
    # It needs some background, which a box may not leave.
    padded = np.pad(np.broadcast_to(case.image, (*case.truth.shape, 3)), [(0, 1), (0, 0), (0, 0)])
    return grabcut(padded, box_of(case.window))[:-1]


@needs_data
def run(data: Path) -> None:
    table = Table("set", "method", "objects", "mean IoU", "must", "aim")

    def report(
        name: str,
        cases: Sequence[Case],
        method: str,
        find: Callable[[Case], Array],
        *targets: float,
    ) -> None:
        with warnings.catch_warnings(action="ignore", category=isopleth.Notice):
            score = np.mean([case.iou(find(case)) for case in cases])
        table.row(name, method, len(cases), f"{score:.3f}", *(targets or ("", "")))

    # The ellipses have the size of the set's average object.
    for name, cases, size, box_targets, point_targets in (
        ("VOC", list(voc_cases(data)), 0.83, (0.763, 0.82), (0.46, 0.6)),
        ("LGG", list(lgg_cases(data)), 0.67, (0.783, 0.85), (0.789, 0.82)),
        ("MIAS circles", list(mias_cases(data)), 0.83, (), ()),
    ):
        report(name, cases, "box", from_box, *box_targets)
        report(name, cases, "box, makm", partial(from_box, method="makm"))
        report(name, cases, "point", from_point, *point_targets)
        if box_targets:
            report(name, cases, f"an ellipse, {size} of the box", partial(ellipse, size=size))
        if name == "VOC":
            report(name, cases[::GRABCUT_STEP], "box, on a subset", from_box)
            report(name, cases[::GRABCUT_STEP], "grabCut, on that subset", by_grabcut)
