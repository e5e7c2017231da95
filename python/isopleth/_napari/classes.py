"""The tabs that make a model: classes that are found, and classes that are painted."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels
from qtpy.QtWidgets import QCheckBox, QFileDialog, QGridLayout, QSpinBox

from .. import Canvas, Image, Model, Segmentation, _native, segment
from .source import Source, possible_axes
from .tab import Result, Tab, ask_for_path, button, counted, narrow_choice, plain_label, row_of
from .work import Job, Work
from .workspace import Workspace, class_color, class_colormap, set_visible

PROGRAM = Path(_native.__file__).with_name("bin") / "isopleth"
POLL_SECONDS = 0.1
MOST_CLASSES = 1024
BRUSHES_IN_A_ROW = 5
BRUSH_STYLE = """
QPushButton:enabled { background: %s; color: black; border: 2px solid transparent }
QPushButton:checked { border-color: white; font-weight: bold }
"""


def result_of(source: Source, found: Segmentation) -> Result:
    table: dict[str, Any] = {"class": np.arange(1, found.k + 1)}
    classes = found.k
    # Those of a Dask array would take another pass over it.
    if isinstance(found.counts, np.ndarray):
        table |= {"percent": 100 * found.counts / found.counts.sum(), "pixels": found.counts}
        classes = int(np.count_nonzero(found.counts))
    if found.sizes is not None:
        size = "volume" if len(source.grid.spacing or ()) == 3 else "area"
        table[f"{size} {found.size_unit}".rstrip()] = found.sizes
    summary = counted(classes, "class", "classes")
    if found.runner_up:
        summary += f" ({found.runner_up} would suit almost as well)"
    return Result(source, summary, found.labels, table, found.model)


def run_on_folder(model: Model, inputs: str, outputs: str, options: list[str], job: Job) -> None:
    """The command does it, with its own names, streaming and care for existing files."""
    total = _native.count_inputs(inputs)
    with tempfile.TemporaryDirectory() as folder:
        saved, records, messages = (Path(folder, name) for name in ("model.json", "out", "err"))
        model.save(saved)
        table = Path(outputs, "classes.csv")
        words = [PROGRAM, "segment", inputs, "--model", saved, "-o", f"{outputs}/", "--csv", table]
        with (
            records.open("wb") as stdout,
            messages.open("wb") as stderr,
            records.open("rb") as written,
            _running([*words, "--json", *options], stdout=stdout, stderr=stderr) as process,
        ):
            done = 0
            while process.returncode is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
                done += written.read().count(b"\n")
                job.progress(done / total)
        good = sum("error" not in json.loads(line) for line in records.read_bytes().splitlines())
        job.notices.append(f"Labeled {good:,} of {counted(total, 'image')}, into {outputs}")
        lines = messages.read_text("utf-8", "replace").splitlines()
        job.notices += [line.removeprefix("isopleth: ") for line in lines]


@contextlib.contextmanager
def _running(words: list[Any], **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
    # The command reads Zarr through this Python.
    env = {"ISOPLETH_PYTHON": sys.executable, **os.environ}
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, env=env, **streams) as process:
        try:
            yield process
        finally:
            process.terminate()


class ModelTab(Tab):
    color_of = staticmethod(class_color)

    def __init__(self, workspace: Workspace, hint: str) -> None:
        super().__init__(workspace, hint)
        self.offer_to_save_labels()
        tip = "Label every image of a folder with these classes, and write a table of them"
        self.use_rows.addLayout(
            row_of(
                button("Save model…", self._save_model, "To label other images the same way"),
                button("Run on folder…", self._ask_for_folders, tip),
            )
        )
        self.overwrite = QCheckBox("Let a run replace edited files")
        self.overwrite.setToolTip("Otherwise a run replaces only unedited outputs of earlier runs")
        self.use_rows.addWidget(self.overwrite)
        self.batch = Work()
        self.column.addWidget(self.batch)

    def draw(self, result: Result) -> None:
        if self.is_new(result):
            style = {"colormap": class_colormap(), "opacity": 0.45}
            self.workspace.put_labels(self.roles[0], result.labels, result.source, **style)

    def measure_again(self, source: Source, data: Any) -> None:
        assert self.result
        assert self.result.model
        model = self.result.model

        def find(_: Source, job: Job) -> Result:
            labels = np.array(data).reshape(source.pixel_shape)
            image = Image(labels, source.pixel_axes, geometry=source.grid.geometry)
            # A threshold between each two numbers gives them back, with their sizes.
            between = np.arange(1, max(model.k, labels.max(), 2)) + 0.5
            found = segment(image, thresholds=between, mask=labels, progress=job.progress)
            return replace(result_of(source, found), labels=data, model=model)

        self.run(find)

    def _suits_files(self) -> bool:
        """Strokes teach what things look like at one magnification."""
        assert self.result
        assert self.result.model
        if self.result.model.method == "strokes" and self.result.source.level > 0:
            self.batch.say(["Files are labeled at full resolution, so paint at that resolution."])
            return False
        return True

    def _save_model(self) -> None:
        assert self.result
        assert self.result.model
        if not self._suits_files():
            return
        self.save("model", {"json": "Model"}, self.result.model.save)

    def _ask_for_folders(self) -> None:
        assert self.result
        assert self.result.model
        model, source = self.result.model, self.result.source
        if self.batch.busy:
            self.batch.say(["Another folder is running. Stop it, or wait for its end."])
            return
        if not self._suits_files():
            return
        options = ["--overwrite"] * self.overwrite.isChecked()
        if source.axes != possible_axes(source.layer)[0]:
            named = source.axes if "c" in source.axes else source.pixel_axes
            lengths = dict(zip(source.pixel_axes, source.pixel_shape, strict=True))
            options += ["--axes", "".join(axis for axis in named if lengths.get(axis) != 1)]

        def start(inputs: str, outputs: str) -> None:
            self.overwrite.setChecked(False)
            self.batch.say([])
            self.batch.start(partial(run_on_folder, model, inputs, outputs, options))

        def ask_for_outputs(inputs: str) -> None:
            title = "Choose a folder for the labels"
            ask_for_path(self, title, inputs, mode, partial(start, inputs)).open()

        mode, near = QFileDialog.FileMode.Directory, str(Path(source.path).parent)
        ask_for_path(self, "Choose the folder of images", near, mode, ask_for_outputs).open()


class ClassesTab(ModelTab):
    title = "Classes"
    roles = ("classes",)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Groups the pixels by brightness or color.")
        self.k = QSpinBox()
        self.k.setRange(1, MOST_CLASSES)
        self.k.setSpecialValueText("automatic")
        self.k.setKeyboardTracking(False)
        self.k.valueChanged.connect(self._find)
        self.controls.addLayout(row_of(plain_label("Number of classes"), self.k))
        self.controls.addWidget(button("Find classes", self._find))

    def _find(self) -> None:
        k = self.k.value() if self.k.value() > 1 else None

        def find(source: Source, job: Job) -> Result:
            image, keywords = (source.load(), {}) if source.fits_in_memory else source.chunked()
            found = segment(image, k, channels=source.channels, progress=job.progress, **keywords)
            return result_of(source, found)

        self.run(find)


class PaintTab(ModelTab):
    title = "Paint"
    roles = ("painted classes", "strokes")

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace,
            "Paint a stroke of 1 on the background, and another color on each kind of thing. "
            "Where the result is wrong, paint again.",
        )
        self._canvas: tuple[Source, Canvas] | None = None
        # By the label that they paint.
        self.brushes = [button("Eraser", partial(self._pick, 0))]
        self.brushes[0].setCheckable(True)
        self._palette = QGridLayout()
        self.controls.addLayout(self._palette)
        self._add_brush()
        self._add_brush()
        self.controls.addLayout(
            row_of(
                button("Add a class", lambda: self._pick(self._add_brush())),
                self.brushes[0],
                button("Undo", self._undo),
            )
        )
        self.strokes = narrow_choice()
        self.strokes.setToolTip("Any labels layer of the image's shape can hold the strokes")
        self.strokes.activated.connect(self._use_chosen_layer)
        self.controls.addLayout(row_of(plain_label("Strokes are in"), self.strokes))
        events = workspace.viewer.layers.events
        for emitter in events.inserted, events.removed, events.renamed:
            emitter.connect(self._list_layers)
        workspace.viewer.layers.selection.events.active.connect(self._show_brush)

    def on_source(self) -> None:
        super().on_source()
        self._canvas = None
        self._list_layers()
        if self._layer() is not None:
            self.on_edit("strokes")

    def on_edit(self, role: str) -> None:
        if role != "strokes":
            super().on_edit(role)
            return
        if (layer := self._layer()) is None:
            self.work.stop()
            return
        self.run(partial(self._classify, layer.data))

    def show_result(self) -> None:
        super().show_result()
        highest = self.result.model.k if self.result and self.result.model else 0
        while len(self.brushes) <= min(highest, 4 * BRUSHES_IN_A_ROW):
            self._add_brush()

    def _classify(self, painted: Any, source: Source, job: Job) -> Result:
        # A copy, since the brush goes on. If it catches half a stroke, a newer job follows.
        strokes = np.array(painted).reshape(source.pixel_shape)
        numbers = strokes[strokes != 0]
        if numbers.size == 0 or (numbers == numbers[0]).all():
            return Result(source, "Paint a second class." if numbers.size else "")
        kept = self._canvas
        if kept is None or kept[0] is not source:
            self._canvas = kept = source, Canvas(source.load(), channels=source.channels)
        return result_of(source, kept[1].segment(strokes, progress=job.progress))

    def _layer(self) -> Any:
        layer = self.workspace.layer("strokes")
        return layer if layer is not None and self._suits(layer) else None

    def _suits(self, layer: Any) -> bool:
        source = self.workspace.source
        plain = isinstance(layer, Labels) and not layer.multiscale
        return bool(source and plain and layer.data.shape == source.layer_shape)

    def _add_brush(self) -> int:
        label = len(self.brushes)
        brush = button(str(label), partial(self._pick, label), f"Paint class {label}")
        brush.setCheckable(True)
        brush.setStyleSheet(BRUSH_STYLE % class_color(label).name())
        self._palette.addWidget(brush, *divmod(label - 1, BRUSHES_IN_A_ROW))
        self.brushes.append(brush)
        return label

    def _pick(self, label: int) -> None:
        source = self.workspace.source
        assert source
        if not source.fits_in_memory:
            # It says why.
            self.work.start(lambda job: source.load())
            self._show_brush()
            return
        if (layer := self._layer()) is None:
            self.workspace.mark_edited("strokes")
            empty = np.zeros(source.layer_shape, np.uint8)
            layer = self.workspace.put_labels("strokes", empty, source, opacity=1)
            layer.colormap = class_colormap()
            layer.brush_size = max(3, min(source.pixel_shape[-2:]) // 80)
            self._list_layers()
        if label:
            layer.selected_label = label
        for emitter in layer.events.mode, layer.events.selected_label:
            emitter.connect(self._show_brush)
        self.workspace.draw_on(layer, "paint" if label else "erase")
        self._show_brush()

    def _show_brush(self) -> None:
        """napari's own controls change it too."""
        layer, held = self._layer(), None
        if layer is not None and layer is self.workspace.viewer.layers.selection.active:
            held = {"erase": 0, "pan_zoom": None}.get(layer.mode, layer.selected_label)
        for label, brush in enumerate(self.brushes):
            brush.setChecked(label == held)

    def _undo(self) -> None:
        if (layer := self._layer()) is not None:
            set_visible(layer, True)
            layer.undo()

    def _candidates(self) -> list[Any]:
        results = [self.workspace.layer(role) for role in ("classes", self.roles[0])]
        layers = self.workspace.viewer.layers
        return [None, *(each for each in layers if self._suits(each) and each not in results)]

    def _list_layers(self) -> None:
        self._listed = self._candidates()
        self.strokes.clear()
        self.strokes.addItems(["a new layer", *(each.name for each in self._listed[1:])])
        layer = self._layer()
        self.strokes.setCurrentIndex(self._listed.index(layer) if layer in self._listed else 0)
        self._show_brush()

    def _use_chosen_layer(self, index: int) -> None:
        self.workspace.adopt("strokes", self._listed[index])
        self.workspace.mark_edited("strokes")
        self._pick(1)
        self.on_edit("strokes")
