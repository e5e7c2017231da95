"""The napari panel: from the release of the mouse to the result in its layer, and on the screen."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from skimage import data as pictures
from skimage import transform

from bench.harness import ROOT, Table, number

MUST_MS = 100
SIDE = 2048
STROKES = 12


def run(data: Path | None) -> None:
    """Qt gets a process and a screen of its own."""
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1280x900x24"]
    subprocess.run([*screen, sys.executable, "-m", __name__], cwd=ROOT, check=True)


def time_strokes() -> None:
    from bench.window import Window, open_viewer

    window = Window(open_viewer())
    enlarged = transform.resize(pictures.immunohistochemistry(), (SIDE, SIDE), preserve_range=True)
    image = window.viewer.add_image(enlarged.astype(np.uint8))
    window.show_tab("Paint")
    window.press("Add a class")
    places = np.random.default_rng(0).uniform(200, SIDE - 200, (STROKES + 3, 2))

    def paint(index: int) -> None:
        window.press(str(index % 3 + 1))
        window.drag(image, places[index], places[index] + 100)

    for index in range(3):
        paint(index)
    arrivals: list[float] = []
    frames: list[float] = []
    result = window.panel.workspace.layer("painted classes")
    result.events.data.connect(lambda: arrivals.append(time.perf_counter()), position="last")
    window.canvas.frameSwapped.connect(lambda: frames.append(time.perf_counter()))
    in_layer, on_screen = [], []
    for index in range(3, len(places)):
        paint(index)
        window.canvas.repaint()
        in_layer.append(arrivals[-1] - window.released_at)
        on_screen.append(next(at for at in frames if at > arrivals[-1]) - window.released_at)

    table = Table(f"a new stroke on {SIDE}² RGB, 3 classes", "median, ms", "slowest, ms", "target")
    for name, seconds in ("in the layer", in_layer), ("drawn, without a GPU", on_screen):
        median = 1e3 * statistics.median(seconds)
        target = f"{MUST_MS} ms{' MISSED' * (median > MUST_MS)}"
        table.row(name, number(median), number(1e3 * max(seconds)), target)
    window.viewer.close()


if __name__ == "__main__":
    time_strokes()
