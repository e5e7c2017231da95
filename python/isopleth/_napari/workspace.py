"""The chosen image, and the layers that the panel keeps on it. Names of layers play no part."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import CyclicLabelColormap, label_colormap
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtGui import QColor

from .source import Source

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# Okabe and Ito's, which most color-blind people tell apart.
FIRST_CLASS_COLORS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00")
# A press that moves by more pixels of the screen pans the view, and is no click.
CLICK_SLACK = 4


@functools.cache
def _class_colors() -> NDArray[Any]:
    colors: NDArray[Any] = label_colormap().colors.copy()
    colors[1 : len(FIRST_CLASS_COLORS) + 1] = [QColor(c).getRgbF() for c in FIRST_CLASS_COLORS]
    return colors


def class_colormap() -> Any:
    return CyclicLabelColormap(colors=_class_colors())


def class_color(label: int) -> QColor:
    colors = _class_colors()
    return QColor.fromRgbF(*colors[(label - 1) % (len(colors) - 1) + 1].tolist())


def set_visible(layer: Any, visible: bool) -> None:
    """Shown a second time, a layer of napari would lose its mode, such as the brush."""
    if layer is not None and layer.visible != visible:
        layer.visible = visible


@dataclass
class Kept:
    layer: Any
    source: Source
    # The user changed it, so no later result may replace it.
    edited: bool = False


class Workspace(QObject):
    """Each image has at most one layer in each role, such as "classes" or "strokes"."""

    source_changed = Signal()
    # With the role of a layer on the chosen image.
    layer_edited = Signal(str)
    # With the `unique_id` of an image, and the role; an empty one stands for the image's pixels.
    layer_lost = Signal(object, str)
    clicked = Signal(object)

    def __init__(self, viewer: Any, parent: QObject) -> None:
        super().__init__(parent)
        self.viewer = viewer
        self.source: Source | None = None
        self._kept: dict[tuple[object, str], Kept] = {}
        self._edited_roles: set[str] = set()
        # napari announces some edits before it makes them, and others several times.
        self._after_edits = QTimer(self)
        self._after_edits.setSingleShot(True)
        self._after_edits.timeout.connect(self._announce_edits)
        self._view = self._current_view()
        viewer.layers.events.removed.connect(self._on_removed)
        viewer.dims.events.connect(self._on_view, position="last")
        on_mouse, callbacks = self._on_mouse, viewer.mouse_drag_callbacks
        callbacks.append(on_mouse)
        parent.destroyed.connect(lambda: callbacks.remove(on_mouse))

    def choose(self, source: Source | None) -> None:
        if self.source:
            self.source.unload()
        self.source = source
        for kept in self._kept.values():
            if source and kept.source.layer is source.layer:
                _place(kept.layer, kept.source)
        self.source_changed.emit()

    def forget(self, image: Any) -> None:
        """For an image that is gone or has new pixels. Its layers stay in the viewer."""
        for key, kept in list(self._kept.items()):
            gone = image not in self.viewer.layers or kept.layer.ndim != image.ndim
            if kept.source.layer is image and gone:
                del self._kept[key]
        self.layer_lost.emit(image.unique_id, "")

    def layer(self, role: str) -> Any:
        kept = self._find(role)
        return kept.layer if kept else None

    def mark_edited(self, role: str) -> None:
        if kept := self._find(role):
            kept.edited = True

    def put(self, role: str, kind: str, data: Any, source: Source, **state: Any) -> Any:
        """Shows a result in the role's layer, or else in a new one, which takes `state`."""
        kept = self._find(role)
        if kept and not kept.edited and kept.source.layer_shape == source.layer_shape:
            if kept.source is not source:
                kept.source = source
                kept.layer.metadata["isopleth"] = source.origin_of_results()
                _place(kept.layer, source)
            with kept.layer.events.data.blocker(self._on_edit):
                kept.layer.data = data
            return kept.layer
        if kept:
            set_visible(kept.layer, False)
        state |= {"name": f"{source.layer.name} {role}", **source.placement()}
        state["metadata"] = {"isopleth": source.origin_of_results()}
        layer = Layer.create(data, state, kind)
        # What is being painted stays selected, and on top.
        layers = self.viewer.layers
        selected, active = set(layers.selection), layers.selection.active
        drawing = active is not None and active.mode != "pan_zoom" and kind == "labels"
        above_image = drawing and layers.index(active) > layers.index(source.layer)
        layers.insert(layers.index(active) if above_image else len(layers), layer)
        layers.selection = selected
        self.adopt(role, layer)
        return layer

    def put_labels(self, role: str, labels: Any, source: Source, **state: Any) -> Any:
        return self.put(role, "labels", labels.reshape(source.layer_shape), source, **state)

    def adopt(self, role: str, layer: Any) -> None:
        """Gives the role to a layer, or with None to no layer."""
        assert self.source
        key = (self.source.layer.unique_id, role)
        self._kept.pop(key, None)
        if layer is None:
            return
        self._kept[key] = Kept(layer, self.source)
        _place(layer, self.source)
        layer.events.data.connect(self._on_edit)
        if "paint" in layer.events:
            layer.events.paint.connect(self._on_edit)
            layer.events.set_data.connect(self._on_redraw)

    def remove(self, role: str) -> None:
        if (layer := self.layer(role)) is not None:
            self.adopt(role, None)
            self.viewer.layers.remove(layer)

    def show_only(self, roles: Sequence[str]) -> None:
        """Results of other tabs and images would cover those of this one."""
        for (_, role), kept in self._kept.items():
            set_visible(kept.layer, role in roles and kept is self._find(role))

    def draw_on(self, layer: Any, mode: str) -> None:
        self.viewer.dims.ndisplay = 2
        set_visible(layer, True)
        self.viewer.layers.selection.active = layer
        layer.mode = mode

    def in_units_of(self, layer: Any, world: ArrayLike) -> NDArray[np.float64]:
        """A place in the viewer's world, whose units may be those of another layer."""
        return np.asarray(np.asarray(world)[-layer.ndim :] / self._unit_sizes(layer), float)

    def go_to(self, layer: Any, place: ArrayLike, axes: str) -> None:
        """Moves the sliders and the camera to a place in a layer's data."""
        dims = self.viewer.dims
        world = np.array(dims.point)
        own = np.asarray(layer.data_to_world(place)) * self._unit_sizes(layer)
        world[-layer.ndim :] = np.where([axis == "c" for axis in axes], world[-layer.ndim :], own)
        dims.point = tuple(world)
        self.viewer.scene.camera.center = tuple(world[list(dims.displayed)])

    def _unit_sizes(self, layer: Any) -> NDArray[np.float64]:
        shown = (self.viewer.dims.units or layer.units)[-layer.ndim :]
        pairs = zip(layer.units, shown, strict=True)
        return np.array([(1 * own).m_as(unit) for own, unit in pairs], float)

    def _find(self, role: str) -> Kept | None:
        return self._kept.get((self.source.layer.unique_id, role)) if self.source else None

    def _on_removed(self, event: Any) -> None:
        for key, kept in list(self._kept.items()):
            if kept.layer is event.value:
                del self._kept[key]
                self.layer_lost.emit(*key)
        self.forget(event.value)

    def _current_view(self) -> tuple[Any, ...]:
        dims = self.viewer.dims
        return dims.point, dims.order, dims.ndisplay

    def _on_view(self, event: Any) -> None:
        self._view = self._current_view()

    def _on_redraw(self, event: Any) -> None:
        """Undo and redo have no event but this, which napari also sends for each new slice."""
        if self._view == self._current_view():
            self._note_change(event.source, lambda kept: kept.edited)

    def _on_edit(self, event: Any) -> None:
        self._note_change(event.source, lambda kept: True)

    def _note_change(self, layer: Any, counts: Callable[[Kept], bool]) -> None:
        for (_, role), kept in self._kept.items():
            if kept.layer is layer and counts(kept):
                kept.edited = True
                if kept is self._find(role):
                    self._edited_roles.add(role)
                    self._after_edits.start()

    def _announce_edits(self) -> None:
        while self._edited_roles:
            self.layer_edited.emit(self._edited_roles.pop())

    def _on_mouse(self, viewer: Any, event: Any) -> Iterator[None]:
        active = viewer.layers.selection.active
        if event.button != 1 or (active is not None and active.mode != "pan_zoom"):
            return
        start = np.array(event.pos)
        yield
        while event.type == "mouse_move":
            if np.abs(event.pos - start).max() > CLICK_SLACK:
                return
            yield
        self.clicked.emit(event)


def _place(layer: Any, source: Source) -> None:
    for name, value in source.placement().items():
        now = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if not (now == value if isinstance(value, tuple) else np.array_equal(now, value)):
            setattr(layer, name, value)
