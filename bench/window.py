"""A napari window with the panel, worked with the mouse. The tests and the manual use it too."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

import napari
import npe2
import numpy as np
from qtpy import QtTest
from qtpy.QtCore import QEvent, QEventLoop, QPoint, Qt, QTimer
from qtpy.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLineEdit

import isopleth
from bench.harness import ROOT

# Its stubs take static methods for others.
QTest: Any = vars(QtTest)["QTest"]
LEFT = Qt.MouseButton.LeftButton
PATIENCE_SECONDS = 60


def open_viewer(width: int = 1100, height: int = 720) -> Any:
    viewer = napari.Viewer()
    viewer.window.resize(width, height)
    # A build tree has no entry point.
    if "site-packages" not in isopleth.__file__:
        manifest = npe2.PluginManifest.from_file(ROOT / "python/isopleth/_napari/napari.yaml")
        npe2.PluginManager.instance().register(manifest)
    return viewer


def wait_until(condition: Callable[[], object]) -> None:
    """It sleeps between events, and so leaves the processor and the GIL to the work."""
    tick = QTimer()
    tick.start(10)
    deadline = time.monotonic() + PATIENCE_SECONDS
    QApplication.processEvents()
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


class Window:
    def __init__(self, viewer: Any) -> None:
        self.viewer = viewer
        self._dock, self.panel = viewer.window.add_plugin_dock_widget("isopleth")
        self.canvas = viewer.window._qt_viewer.canvas.native
        QApplication.processEvents()

    @property
    def tab(self) -> Any:
        return self.panel.tabs.currentWidget()

    def close_panel(self) -> None:
        self.viewer.window.remove_dock_widget(self._dock)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def settle(self) -> None:
        works = [self.panel.opening]
        for tab in self.panel.jobs.values():
            works += [tab.work, tab.saving, getattr(tab, "batch", tab.work)]
        QApplication.processEvents()
        wait_until(lambda: not any(work.busy for work in works))

    def show_tab(self, title: str) -> Any:
        bar = self.panel.tabs.tabBar()
        QTest.mouseClick(bar, LEFT, pos=bar.tabRect(list(self.panel.jobs).index(title)).center())
        return self.tab

    def press(self, text: str, *, wait: bool = True) -> None:
        """The visible button or check box whose text starts so."""
        QApplication.processEvents()
        buttons = self.panel.findChildren(QAbstractButton)
        (found,) = (each for each in buttons if each.isVisible() and each.text().startswith(text))
        QTest.mouseClick(found, LEFT, pos=QPoint(8, found.height() // 2))
        if wait:
            self.settle()

    def choose(self, choice: Any, text: str) -> None:
        index = choice.findText(text)
        if index < 0:
            raise LookupError(text)
        while (now := choice.currentIndex()) != index:
            QTest.keyClick(choice, Qt.Key.Key_Down if now < index else Qt.Key.Key_Up)
        self.settle()

    def answer(self, path: object, *, wait: bool = True) -> None:
        """Types a path into the file dialog that is open."""
        (dialog,) = (each for each in self.panel.findChildren(QFileDialog) if each.isVisible())
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        if wait:
            self.settle()

    def drag(self, layer: Any, *places: Sequence[float], wait: bool = True) -> None:
        """Through places in a layer's data. With one, it is a click."""
        first, *rest = points = [self.on_canvas(layer, place) for place in places]
        QTest.mouseMove(self.canvas, first)
        QTest.mousePress(self.canvas, LEFT, pos=first)
        for start, end in itertools.pairwise(points):
            for point in (start + end) / 2, end:
                # napari drops moves that follow each other more closely.
                QTest.qWait(20)
                QTest.mouseMove(self.canvas, point)
        if rest:
            QTest.qWait(20)
        self.released_at = time.perf_counter()
        QTest.mouseRelease(self.canvas, LEFT, pos=points[-1])
        if wait:
            self.settle()

    def on_canvas(self, layer: Any, place: Sequence[float]) -> QPoint:
        world = np.asarray(layer.data_to_world(place))[-self.viewer.dims.ndisplay :]
        to_canvas = self.viewer.window._qt_viewer.canvas.view.scene.transform
        x, y, _, w = to_canvas.map(world[::-1])
        return QPoint(round(x / w), round(y / w))

    def click_row(self, row: int) -> None:
        table = self.tab.table
        index = table.model().index(row, 0)
        table.scrollTo(index)
        QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(index).center())

    def click_heading(self, name: str) -> None:
        table = self.tab.table
        column = table.model().names.index(name)
        table.scrollTo(table.model().index(0, column))
        header = table.horizontalHeader()
        middle = header.sectionViewportPosition(column) + header.sectionSize(column) // 2
        QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(middle, header.height() // 2))
