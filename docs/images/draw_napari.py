"""Makes the pictures of docs/napari.md. After ./dev test, from the top of the checkout:

PYTHONPATH=.:tests:build/release/python xvfb-run -s "-screen 0 1280x900x24" \
    build/venv/bin/python docs/images/draw_napari.py
"""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data

from bench.window import QTest, Window, open_viewer
from support.smears import scatter, smear

window = Window(open_viewer(1180, 700))
viewer = window.viewer


def start(tab, pixels, **state):
    viewer.layers.clear()
    layer = viewer.add_image(pixels, **state)
    window.show_tab(tab)
    QTest.qWait(300)
    viewer.reset_view()
    return layer


def keep(name, *, whole=False):
    QTest.qWait(500)
    picture = Image.fromarray(viewer.window.screenshot(flash=False)).convert("RGB")
    left = 0 if whole else window.canvas.mapTo(window.canvas.window(), window.canvas.pos()).x()
    picture = picture.crop((left, 0, *picture.size))
    picture.save(Path(__file__).with_name(f"napari-{name}.jpg"), quality=78, optimize=True)


def nuclei():
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:400, :400]
    glow = np.zeros(y.shape)
    for column, row in scatter(rng, glow.shape, 60, 13):
        inside = np.hypot((y - row) * rng.uniform(0.85, 1.15), x - column) < rng.uniform(10, 14)
        glow[inside] = rng.uniform(90, 200)
    return rng.poisson(ndimage.gaussian_filter(glow, 1.2) + 10).astype(np.uint16)


image = start("Paint", data.immunohistochemistry(), name="colon")
window.press("Add a class")
for label, strokes in {
    "1": [[(40, 30), (110, 20), (170, 50)], [(30, 180), (90, 200)]],
    "2": [[(330, 380), (400, 440), (470, 440)], [(120, 440), (200, 470)]],
    "3": [[(290, 260), (350, 270), (420, 240)]],
}.items():
    window.press(label)
    for stroke in strokes:
        window.drag(image, *stroke)
keep("paint", whole=True)

image = start("Objects", nuclei(), name="nuclei", scale=(0.65, 0.65), units="um")
window.press("Find objects")
table = window.tab.result.table
window.drag(image, (table["centroid_y"][27] / 0.65, table["centroid_x"][27] / 0.65))
keep("objects")

start("Malaria", smear(0, (560, 560)).image, name="smear")
window.press("Count cells")
keep("malaria")
viewer.close()
