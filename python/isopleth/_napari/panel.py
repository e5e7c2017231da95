"""The panel: which image to work on and how to read it, above a tab for each job."""

from __future__ import annotations

import math
from typing import Any

from napari.layers import Image, Layer
from qtpy.QtCore import QEvent, QObject, QSize
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from .classes import ClassesTab, PaintTab
from .files import LayerData, read_layers
from .malaria import MalariaTab
from .objects import ObjectsTab
from .outline import OutlineTab
from .source import (
    AXIS_NAMES,
    HANDY_PIXELS,
    Source,
    fellow_channels,
    origin_of,
    possible_axes,
    usable_levels,
)
from .tab import Tab, ask_for_path, button, narrow_choice, plain_label, row_of
from .work import Work
from .workspace import Workspace, set_visible

MOVES = ("scale", "translate", "rotate", "shear", "affine", "units")


class Panel(QWidget):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        # Layers are known by their identity, which napari's proxies for plugins would hide.
        self.viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.workspace = Workspace(self.viewer, self)
        self._images: list[Any] = []
        self._layer: Any = None
        self._fellows: list[Any] = []
        # For each image, what its axes, level and channels were last set to.
        self._settings: dict[object, tuple[str, int, bool]] = {}

        self.image, self.axes, self.level = narrow_choice(), narrow_choice(), narrow_choice()
        self.together = QCheckBox()
        self.description = plain_label()
        self.opening = Work(must_finish=True)
        self.image.activated.connect(self._choose_and_show)
        for changed in self.axes.activated, self.level.activated, self.together.clicked:
            changed.connect(self._apply_settings)
        chooser = row_of(self.image, button("Open…", self._ask_for_file))
        chooser.setStretch(0, 1)
        self._form = QFormLayout()
        self._form.addRow("Image", chooser)
        self._form.addRow("Sliders are", self.axes)
        self._form.addRow("Resolution", self.level)

        kinds = ClassesTab, PaintTab, ObjectsTab, OutlineTab, MalariaTab
        self.jobs: dict[str, Tab] = {kind.title: kind(self.workspace) for kind in kinds}
        self.tabs = QTabWidget()
        self.tabs.setUsesScrollButtons(False)
        for title, tab in self.jobs.items():
            self.tabs.addTab(tab, title)
        self.tabs.currentChanged.connect(self._show_layers_of_tab)

        column = QVBoxLayout(self)
        column.addLayout(self._form)
        for widget in self.together, self.description, self.opening:
            column.addWidget(widget)
        column.addWidget(self.tabs, 1)

        events = self.viewer.layers.events
        events.inserted.connect(self._on_inserted)
        events.removing.connect(self._select_gl_context)
        for emitter in events.removed, events.renamed, events.reordered:
            emitter.connect(self._list_images)
        for layer in self.viewer.layers:
            self._watch(layer)
        active = self.viewer.layers.selection.active
        self._choose(active if isinstance(active, Image) else None)

    def sizeHint(self) -> QSize:
        """Narrow, to leave the image room, and tall, for the tables."""
        return QSize(self.minimumSizeHint().width(), 50 * self.fontMetrics().height())

    def changeEvent(self, event: QEvent | None) -> None:
        """napari closes a panel by taking it out of the window. Its work must end with that."""
        super().changeEvent(event)
        if event and event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.deleteLater()

    def _select_gl_context(self) -> None:
        """napari 0.10 runs OpenGL commands as it removes a layer, in whatever context is current.

        Once a widget such as a progress bar has been painted that is another, and it crashes.
        """
        top: QObject = self
        while parent := top.parent():
            top = parent
        if canvas := top.findChild(QOpenGLWidget):
            canvas.makeCurrent()

    def _watch(self, layer: Any) -> None:
        if isinstance(layer, Image):
            layer.events.data.connect(self._on_new_pixels)
            for name in MOVES:
                getattr(layer.events, name).connect(self._on_moved)

    def _on_inserted(self, event: Any) -> None:
        layer = event.value
        if not isinstance(layer, Image):
            return
        self._watch(layer)
        origin = origin_of(layer)
        if any(tab.work.busy for tab in self.jobs.values()) or (origin and origin.channel):
            self._list_images()
        else:
            self._choose(layer)

    def _on_new_pixels(self, event: Any) -> None:
        self.workspace.forget(event.source)
        if event.source in self._fellows:
            self._choose(self._layer)

    def _on_moved(self, event: Any) -> None:
        if event.source is self._layer:
            self._choose(self._layer)

    def _list_images(self) -> None:
        """It keeps the choice, and so the work on it, if it can."""
        self._images = [layer for layer in self.viewer.layers if isinstance(layer, Image)]
        if self._layer not in self._images and (self._layer is not None or self._images):
            self._choose(self._images[-1] if self._images else None)
            return
        self.image.clear()
        self.image.addItems([layer.name for layer in self._images])
        if self._layer is not None:
            self.image.setCurrentIndex(self._images.index(self._layer))
            fellows = fellow_channels(self._layer, self._images)
            changed, self._fellows = set(fellows) != set(self._fellows), fellows
            self._offer_channels()
            if changed and self.together.isChecked():
                self._apply_settings()

    def _choose_and_show(self, index: int) -> None:
        """Strokes would otherwise be painted on one image by the look of another."""
        layer = self._images[index]
        set_visible(layer, True)
        for above in self._images[index + 1 :]:
            if above.blending != "additive" and above.opacity == 1:
                set_visible(above, False)
        self._choose(layer)

    def _choose(self, layer: Any) -> None:
        self._layer = layer
        self.together.setChecked(False)
        self._list_images()
        layer = self._layer
        self.axes.clear()
        self.level.clear()
        if layer is not None:
            for axes in possible_axes(layer):
                names = [AXIS_NAMES[axis] for axis in axes if axis in AXIS_NAMES]
                self.axes.addItem(", ".join(names), axes)
            levels, shapes = usable_levels(layer), layer.level_shapes
            for level in levels:
                shrunk = round(shapes[0][-1] / shapes[level][-1])
                self.level.addItem(f"1/{shrunk}" if level else "full", level)
            handy = [level for level in levels if math.prod(shapes[level]) <= HANDY_PIXELS]
            defaults = "", [*handy, levels[-1]][0], False
            axes, level, together = self._settings.get(layer.unique_id, defaults)
            self.axes.setCurrentIndex(max(self.axes.findData(axes), 0))
            self.level.setCurrentIndex(max(self.level.findData(level), 0))
            self.together.setChecked(together)
        self._show_row(self.axes, self.axes.count() > 1)
        self._show_row(self.level, layer is not None and layer.multiscale)
        self._apply_settings()
        self._show_layers_of_tab()
        source = self.workspace.source
        self.opening.say(source.file.notices if source and source.file else [])

    def _show_row(self, choice: QComboBox, shown: bool) -> None:
        label: Any = self._form.labelForField(choice)
        label.setVisible(shown)
        choice.setVisible(shown)

    def _offer_channels(self) -> bool:
        axes = self.axes.currentData() or ""
        offered = self._layer is not None and len(self._fellows) > 1 and "c" not in axes
        self.together.setText(f"Use all {len(self._fellows)} channel layers together")
        self.together.setVisible(offered)
        return offered

    def _apply_settings(self) -> None:
        layer, source = self._layer, None
        together = self._offer_channels() and self.together.isChecked()
        text = "Open an image, or drop one into the window."
        if layer is not None and self.axes.count() == 0:
            text = "This image has more axes than time, channels, slices, rows and columns."
        elif layer is not None:
            axes, level = self.axes.currentData(), self.level.currentData()
            self._settings[layer.unique_id] = axes, level, together
            try:
                source = Source(layer, axes, level, self._fellows if together else [layer])
                text = source.describe()
            except ValueError as error:
                text = f"Error: {error}"
        self.description.setText(text)
        self.tabs.setEnabled(source is not None)
        self.workspace.choose(source)

    def _show_layers_of_tab(self) -> None:
        tab = list(self.jobs.values())[self.tabs.currentIndex()]
        empty = tab.result is None or tab.result.labels is None
        self.workspace.show_only(tab.roles[empty:])

    def _ask_for_file(self) -> None:
        def start(path: str) -> None:
            self.opening.start(lambda job: read_layers(path), self._add)

        ask_for_path(self, "Open an image", "", QFileDialog.FileMode.ExistingFile, start).open()

    def _add(self, layers: list[LayerData]) -> None:
        for each in layers:
            self.viewer.add_layer(Layer.create(*each))
