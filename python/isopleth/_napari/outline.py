"""The tab that outlines things from drawn boxes and points."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import Image, extract, measure
from .._notices import collecting
from .objects import MeasuredTab, automatic_number, measured
from .source import Source
from .tab import Result, button, plain_label, row_of
from .work import Job
from .workspace import Workspace

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Marks:
    """Those of one object, as `extract` takes them: whole numbers, with x first."""

    frame: int
    box: tuple[int, ...] | None = None
    inside: tuple[tuple[int, ...], ...] = ()
    outside: tuple[tuple[int, ...], ...] = ()

    def distance_to(self, point: tuple[int, ...]) -> float:
        if self.box is None:
            return min(math.dist(point, each) for each in self.inside)
        first, sides = np.reshape(self.box, (2, -1))
        return math.dist(point, np.clip(point, first, first + sides - 1))


def box_around(corners: NDArray[np.float64], source: Source, depth: int) -> Marks:
    """The pixels whose centers a shape spans. It is flat, so in a volume it gets a depth."""
    space = corners[:, "t" in source.axes :]
    flat = np.ptp(space, axis=0) < 1e-6
    first = np.where(flat, np.round(space[0]), np.ceil(space.min(0)))
    sides = np.where(flat, 1, np.maximum(np.floor(space.max(0)) - first + 1, 1))
    if len(sides) == 3 and flat.sum() == 1:
        spacing = np.array(source.grid.spacing or (1, 1, 1))
        sides[flat] = depth or (sides * spacing)[~flat].max() / spacing[flat] // 2 * 2 + 1
        first[flat] -= (sides[flat] - 1) // 2
    box = tuple(int(number) for number in (*first[::-1], *sides[::-1]))
    return Marks(round(corners[0, 0]) if "t" in source.axes else 0, box)


def with_points(
    boxes: list[Marks], inside: list[Any], outside: list[Any], source: Source
) -> list[Marks]:
    """Each point joins the nearest object of its time point, or else starts one."""
    found = list(boxes)
    for kind, places in ("inside", inside), ("outside", outside):
        for place in places:
            frame = round(place[0]) if "t" in source.axes else 0
            point = tuple(round(number) for number in place["t" in source.axes :][::-1])
            near = [(m.distance_to(point), i) for i, m in enumerate(found) if m.frame == frame]
            if near:
                index = min(near)[1]
                points: dict[str, Any] = {kind: (*getattr(found[index], kind), point)}
                found[index] = replace(found[index], **points)
            elif kind == "inside":
                found.append(Marks(frame, inside=(point,)))
    return found


class Outline(NamedTuple):
    box: tuple[slice, ...]
    mask: NDArray[np.bool_]
    notices: list[str]


class Outlines:
    """What each object's marks gave, so that a new mark outlines only its own object again."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.known: dict[Marks, Outline] = {}

    def labels(self, objects: list[Marks], job: Job) -> NDArray[np.uint16]:
        self.known = {marks: self.known[marks] for marks in objects if marks in self.known}
        labels = np.zeros(self.source.pixel_shape, np.uint16)
        for label, marks in enumerate(objects, 1):
            if marks not in self.known:
                self.known[marks] = self._extract(marks, job)
            box, mask, notices = self.known[marks]
            job.notices += [f"Object {label}: {notice}" for notice in notices]
            (labels[marks.frame] if "t" in self.source.axes else labels)[box][mask] = label
        return labels

    def _extract(self, marks: Marks, job: Job) -> Outline:
        image = self.source.load({"t": marks.frame} if "t" in self.source.axes else None)
        if self.source.channels:
            image = replace(image, array=image.array[..., self.source.channels], channel_names=())
        points: dict[str, Any] = {"point": list(marks.inside), "outside": list(marks.outside)}
        notices: list[str] = []
        with collecting(notices):
            found = extract(image, box=marks.box, progress=job.progress, **points)
        first, sides = np.reshape(found.box, (2, -1))[:, ::-1]
        box = tuple(map(slice, first, first + sides))
        return Outline(box, found.mask[box] != 0, notices)


class OutlineTab(MeasuredTab):
    title = "Outline"
    roles = ("outlines", "boxes", "inside", "outside")

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace,
            "Draw a box around each thing to outline, with a little room. Where an outline is "
            "wrong, add a point.",
        )
        self._outlines: Outlines | None = None
        self.controls.addLayout(
            row_of(
                button("Draw a box", partial(self._start_marking, "boxes")),
                button("Clear marks", self._clear),
            )
        )
        self.controls.addLayout(
            row_of(
                button("Point inside", partial(self._start_marking, "inside")),
                button("Point outside", partial(self._start_marking, "outside")),
            )
        )
        self.box_depth = automatic_number(
            " slices", "as its width", "Around the slice it is drawn on"
        )
        self.box_depth.valueChanged.connect(self._outline)
        self._depth_label = plain_label("Depth of a box")
        self.controls.addLayout(row_of(self._depth_label, self.box_depth))

    def on_source(self) -> None:
        super().on_source()
        source = self.workspace.source
        self._outlines = Outlines(source) if source else None
        for widget in self._depth_label, self.box_depth:
            widget.setVisible(bool(source and "z" in source.axes))

    def on_edit(self, role: str) -> None:
        if role in self.roles[1:]:
            self._outline()
        super().on_edit(role)

    def _start_marking(self, role: str) -> None:
        source = self.workspace.source
        assert source
        if (layer := self.workspace.layer(role)) is None:
            size = max(source.pixel_shape[-2:]) / 80
            state: dict[str, Any] = {"ndim": len(source.axes)}
            if role == "boxes":
                state |= {"face_color": "transparent", "edge_color": "yellow"}
                layer = self.workspace.put(role, "shapes", [], source, **state)
                layer.current_edge_width = size / 4
            else:
                state |= {"face_color": "lime" if role == "inside" else "red", "size": size}
                layer = self.workspace.put(role, "points", None, source, **state)
        self.workspace.draw_on(layer, "add_rectangle" if role == "boxes" else "add")

    def _clear(self) -> None:
        for role in self.roles[1:]:
            self.workspace.remove(role)
        self._outline()

    def _places(self, role: str, source: Source) -> list[Any]:
        """Each point, or the corners of each shape, in the source's pixels."""
        layer = self.workspace.layer(role)
        return [
            np.apply_along_axis(lambda at: source.pixel_at(layer.data_to_world(at)), -1, mark)
            for mark in ([] if layer is None else layer.data)
        ]

    def _outline(self) -> None:
        if (outlines := self._outlines) is None:
            return
        source = outlines.source
        shapes, inside, outside = (self._places(role, source) for role in self.roles[1:])
        # A box that is only begun has no extent yet.
        drawn = [corners for corners in shapes if (np.ptp(corners, axis=0) >= 1).sum() >= 2]
        boxes = [box_around(corners, source, self.box_depth.value()) for corners in drawn]
        marks = with_points(boxes, inside, outside, source)

        def find(source: Source, job: Job) -> Result:
            if not marks:
                return Result(source, "")
            labels = outlines.labels(marks, job)
            grid = Image(labels, source.pixel_axes, geometry=source.grid.geometry)
            image = source.load() if source.fits_in_memory else None
            return measured(source, labels, measure(grid, image, progress=job.progress).table)

        self.run(find)
