"""What the tabs share: a job on the chosen image, its result, and ways to save that."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from .. import Model
from .files import refuse_to_replace, write_labels
from .source import Source
from .table import Table, write_csv
from .work import Job, Work
from .workspace import Workspace, set_visible

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

LABEL_FORMATS = {"tif": "TIFF", "ome.tif": "OME-TIFF", "png": "PNG", "nii.gz": "NIfTI"}
LABEL_FORMATS |= {"nrrd": "NRRD"}
RING_ROLE = "selection"


@dataclass
class Result:
    source: Source
    summary: str
    # Along the source's pixel axes; None if there is nothing to show yet.
    labels: Any = None
    table: dict[str, NDArray[Any]] = field(default_factory=dict)
    model: Model | None = None
    # The time point and slice, if only one was used.
    at: dict[str, int] = field(default_factory=dict)
    notices: Sequence[str] = ()


def plain_label(text: str = "") -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.clicked.connect(lambda: action())
    return made


def narrow_choice() -> QComboBox:
    """A long name in it does not widen the panel."""
    choice = QComboBox()
    choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return choice


def row_of(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def ask_for_path(
    parent: QWidget, title: str, start: str, mode: QFileDialog.FileMode, then: Callable[[str], Any]
) -> QFileDialog:
    dialog = QFileDialog(parent, title, start)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    dialog.accepted.connect(lambda: then(dialog.selectedFiles()[0]))
    return dialog


def _pixel_size(source: Source) -> object:
    return source.grid.spacing, source.grid.unit


class Tab(QWidget):
    """From the top: what to do, the controls, the result in words and as a table, and saving."""

    title: str
    # Those of the layers that it shows. The first holds the result.
    roles: tuple[str, ...]
    color_of: Callable[[int], QColor] | None = None

    def __init__(self, workspace: Workspace, hint: str) -> None:
        super().__init__()
        self.workspace = workspace
        self._results: dict[object, Result] = {}
        self.controls = QVBoxLayout()
        self.summary = plain_label()
        self.summary.setStyleSheet("font-weight: bold")
        self.table = Table()
        self.table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.table.setMinimumHeight(4 * self.fontMetrics().height())
        self.work = Work()
        self.saving = Work(must_finish=True)
        # It is enabled once there is a result.
        self.uses = QWidget()
        self.use_rows = QVBoxLayout(self.uses)
        self.use_rows.setContentsMargins(0, 0, 0, 0)
        self.save_row = row_of(button("Save table…", self._save_table))
        self.use_rows.addLayout(self.save_row)

        self.column = QVBoxLayout(self)
        self.column.addWidget(plain_label(hint))
        self.column.addLayout(self.controls)
        self.column.addWidget(self.summary)
        self.column.addWidget(self.work)
        self.column.addWidget(self.table, 1)
        for widget in self.uses, self.saving:
            self.column.addWidget(widget)
        workspace.source_changed.connect(self.on_source)
        workspace.layer_lost.connect(self._on_lost)
        workspace.layer_edited.connect(self.on_edit)
        workspace.clicked.connect(self._on_click)
        self.table.picked.connect(self.on_pick)

    @property
    def result(self) -> Result | None:
        source = self.workspace.source
        return self._results.get(source.layer.unique_id) if source else None

    @property
    def is_current(self) -> bool:
        """Its tab is selected, even if the panel is covered or minimized."""
        return not self.isHidden()

    def run(self, find: Callable[[Source, Job], Result]) -> None:
        """`find` runs on another thread, so it may touch no widget and no layer."""
        if (source := self.workspace.source) is None:
            return

        def work(job: Job) -> Result:
            result = find(source, job)
            result.notices = job.notices
            return result

        self.work.start(work, self._accept)

    def draw(self, result: Result) -> None:
        """Puts a new result into the viewer."""
        raise NotImplementedError

    def is_new(self, result: Result) -> bool:
        """It has labels, which are not those of the result's layer measured again."""
        layer = self.workspace.layer(self.roles[0])
        return result.labels is not None and (layer is None or layer.data is not result.labels)

    def on_source(self) -> None:
        self.work.stop()
        self.work.say(self.result.notices if self.result else [])
        self.show_result()
        result, source = self.result, self.workspace.source
        if result and source and _pixel_size(result.source) != _pixel_size(source):
            self.on_edit(self.roles[0])

    def on_edit(self, role: str) -> None:
        """The user changed the layer in this role, or the size of its pixels."""
        result, source, layer = self.result, self.workspace.source, self.workspace.layer(role)
        if role == self.roles[0] and result and source and isinstance(result.labels, np.ndarray):
            same_pixels = (result.source.axes, result.source.level) == (source.axes, source.level)
            self.measure_again(source if same_pixels else result.source, layer.data)

    def measure_again(self, source: Source, data: Any) -> None:
        """Makes the table fit the labels in the result's layer."""

    def on_click(self, result: Result, event: Any) -> None:
        """The user clicked in the image while this tab was shown."""

    def on_pick(self, record: int) -> None:
        """The user selected a row of the table."""

    def show_result(self) -> None:
        result = self.result
        self.summary.setText(result.summary if result else "")
        self.table.fill(result.table if result else {}, self.color_of)
        self.uses.setEnabled(bool(result and result.table))

    def ring(self, result: Result, center: ArrayLike, size: float, *, go_there: bool) -> None:
        """Marks the selected object."""
        source, place = result.source, result.source.in_layer(center)
        self.workspace.adopt(RING_ROLE, self.workspace.layer(RING_ROLE))
        style = {"face_color": "transparent", "border_color": "yellow", "border_width": 0.06}
        layer = self.workspace.put(RING_ROLE, "points", place[None], source, **style)
        layer.size, layer.editable = size, False
        set_visible(layer, True)
        if go_there:
            self.workspace.go_to(layer, place, source.axes)

    def offer_to_save_labels(self) -> None:
        self.save_row.insertWidget(0, button("Save labels…", self._save_labels))

    def save(self, what: str, formats: dict[str, str], write: Callable[[str], object]) -> None:
        """Asks for a name such as IMAGE.`what`.tif. `formats` has the names of the extensions."""
        assert self.result
        source = self.result.source
        name = os.path.basename(source.path).removesuffix(".gz") or source.layer.name
        extensions = {f"{title} (*.{extension})": extension for extension, title in formats.items()}

        def work(path: str, job: Job) -> None:
            refuse_to_replace(path, [source.path])
            write(path)
            job.notices.insert(0, f"Saved {path}")

        def start(path: str) -> None:
            self.saving.start(lambda job: work(path, job))

        folder, first = os.path.dirname(source.path), next(iter(formats))
        dialog = ask_for_path(self, f"Save the {what}", folder, QFileDialog.FileMode.AnyFile, start)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setNameFilters(extensions)
        # The dialog adds the extension itself, so that it asks before that file is replaced.
        dialog.setDefaultSuffix(first)
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(extensions[chosen]))
        dialog.selectFile(f"{os.path.splitext(name)[0].replace(os.sep, '-')}.{what}.{first}")
        dialog.open()

    def _save_table(self) -> None:
        assert self.result
        table = self.result.table
        self.save(self.roles[0], {"csv": "Table"}, lambda path: write_csv(path, table))

    def _save_labels(self) -> None:
        assert self.result
        if not isinstance(self.result.labels, np.ndarray):
            self.saving.say(["These labels are too large to save here. Use Run on folder."])
            return
        data, state, _ = self.workspace.layer(self.roles[0]).as_layer_data_tuple()
        grid = self.result.source.grid
        # Only these formats hold a place in a scanner.
        formats = {"nii.gz": ""} if grid.affine is not None else {}
        self.save("labels", formats | LABEL_FORMATS, lambda path: write_labels(path, data, state))

    def _accept(self, result: Result) -> None:
        self._results[result.source.layer.unique_id] = result
        self.saving.say([])
        if self.is_current:
            set_visible(self.workspace.layer(RING_ROLE), False)
        self.draw(result)
        shown = self.is_current and result.labels is not None
        set_visible(self.workspace.layer(self.roles[0]), shown)
        self.show_result()

    def _on_lost(self, image: object, role: str) -> None:
        source = self.workspace.source
        if role in ("", self.roles[0]):
            self._results.pop(image, None)
            if source and source.layer.unique_id == image:
                self.show_result()
        elif role in self.roles and source and source.layer.unique_id == image:
            self.on_edit(role)

    def _on_click(self, event: Any) -> None:
        if self.isVisible() and self.result and self.result.table:
            self.on_click(self.result, event)
