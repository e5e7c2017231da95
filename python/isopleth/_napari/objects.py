"""The tab that finds objects, and the link between measured labels and their table."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QSpinBox

from .. import Image, measure, objects
from .source import Source
from .tab import Result, Tab, button, counted
from .work import Job
from .workspace import Workspace

if TYPE_CHECKING:
    from numpy.typing import NDArray

FOREGROUNDS = {"found automatically": "auto", "bright": "bright", "dark": "dark", "as painted": ""}
BOX_SIDES = {"z": "box_depth", "y": "box_height", "x": "box_width"}
MOST_PIXELS = 100_000


def automatic_number(suffix: str, unset: str, tip: str) -> QSpinBox:
    box = QSpinBox()
    box.setRange(0, MOST_PIXELS)
    box.setSuffix(suffix)
    box.setSpecialValueText(unset)
    box.setToolTip(tip)
    box.setKeyboardTracking(False)
    return box


def measured(source: Source, labels: NDArray[Any], table: dict[str, NDArray[Any]]) -> Result:
    count = len(table["label"])
    summary = counted(count, "object")
    if source.grid.unit:
        summary += f", measured in {source.unit}"
    unit = source.grid.unit if source.grid.spacing else "pixel"
    return Result(source, summary, labels, table | {"unit": np.full(count, unit)})


class MeasuredTab(Tab):
    """Its table follows corrections of its labels, and a row and its object select each other."""

    def __init__(self, workspace: Workspace, hint: str) -> None:
        super().__init__(workspace, hint)
        self.offer_to_save_labels()

    def draw(self, result: Result) -> None:
        if self.is_new(result):
            # With room for the numbers of objects that are added by hand.
            roomy = result.labels.astype(np.promote_types(result.labels.dtype, "u2"), copy=False)
            self.workspace.put_labels(self.roles[0], roomy, result.source, opacity=0.5)

    def measure_again(self, source: Source, data: Any) -> None:
        def find(_: Source, job: Job) -> Result:
            labels = Image(np.array(data).reshape(source.pixel_shape), source.pixel_axes)
            return measured(
                source, data, measure(labels, source.load(), progress=job.progress).table
            )

        self.run(find)

    def on_pick(self, record: int) -> None:
        self._mark(record, go_there=True)

    def on_click(self, result: Result, event: Any) -> None:
        layer = self.workspace.layer(self.roles[0])
        world = self.workspace.in_units_of(layer, event.position)
        ray = {"view_direction": event.view_direction, "dims_displayed": event.dims_displayed}
        hits = result.table["label"] == (layer.get_value(world, world=True, **ray) or 0)
        if "frame" in result.table:
            hits &= result.table["frame"] == round(result.source.pixel_at(world)[0])
        if hits.any():
            self.table.select(int(hits.argmax()))
            self._mark(int(hits.argmax()), go_there=False)

    def _mark(self, record: int, *, go_there: bool) -> None:
        assert self.result
        row = {name: column[record] for name, column in self.result.table.items()}
        sides = {axis: row.get(name, 1) for axis, name in BOX_SIDES.items()}
        center = [
            row.get("frame", 0)
            if axis == "t"
            else row.get(f"box_{axis}", 0) + (sides[axis] - 1) / 2
            for axis in self.result.source.pixel_axes
        ]
        center[:-2] = np.floor(center[:-2])
        self.workspace.layer(self.roles[0]).selected_label = int(row["label"])
        self.ring(self.result, center, math.hypot(sides["x"], sides["y"]) + 4, go_there=go_there)


class ObjectsTab(MeasuredTab):
    title = "Objects"
    roles = ("objects",)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace,
            "Counts and measures things such as nuclei. Click a row to see its object, or an "
            "object to see its row.",
        )
        self.foreground = QComboBox()
        self.foreground.addItems(FOREGROUNDS)
        self.foreground.setToolTip("As painted: by two classes of strokes from the tab Paint")
        self.painted_class = automatic_number("", "automatic", "The objects' number")
        self.painted_class.setEnabled(False)
        self.foreground.currentTextChanged.connect(
            lambda text: self.painted_class.setEnabled(not FOREGROUNDS[text])
        )
        self.diameter = automatic_number(" pixels", "automatic", "That of a typical object")
        self.split = QCheckBox("Separate objects that touch")
        self.split.setChecked(True)
        self.exclude_border = QCheckBox("Leave out objects at the edge")
        form = QFormLayout()
        form.addRow("Objects are", self.foreground)
        form.addRow("Painted class", self.painted_class)
        form.addRow("Diameter", self.diameter)
        self.controls.addLayout(form)
        for widget in self.split, self.exclude_border, button("Find objects", self._find):
            self.controls.addWidget(widget)

    def _find(self) -> None:
        foreground = FOREGROUNDS[self.foreground.currentText()]
        strokes = self.workspace.layer("strokes")
        painted = None if strokes is None else strokes.data
        painted_class = self.painted_class.value() or None
        options: dict[str, Any] = {
            "diameter": self.diameter.value() or None,
            "no_split": not self.split.isChecked(),
            "exclude_border": self.exclude_border.isChecked(),
        }

        def find(source: Source, job: Job) -> Result:
            if foreground:
                options["foreground"] = foreground
            elif painted is None or painted.shape != source.layer_shape:
                raise ValueError("first paint the objects and the background in the tab Paint")
            else:
                options["strokes"] = np.array(painted).reshape(source.pixel_shape)
                options["class_"] = painted_class
            found = objects(
                source.load(), channels=source.channels, progress=job.progress, **options
            )
            return measured(source, found.labels, found.table)

        self.run(find)
