"""The fixtures of the napari checks, which load this as a pytest plugin."""

import pytest

from bench.window import Window, open_viewer


@pytest.fixture(scope="session")
def viewer(qapp):
    opened = open_viewer()
    yield opened
    opened.close()


@pytest.fixture
def window(viewer, qtbot):
    """A new panel. With `qtbot`, an exception in any handler of Qt fails the test."""
    made = Window(viewer)
    yield made
    viewer.layers.clear()
    viewer.dims.ndisplay = 2
    made.close_panel()
