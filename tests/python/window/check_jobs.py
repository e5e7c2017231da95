"""Each tab, worked with the mouse. tests/python/test_napari.py runs these under Xvfb."""

import threading

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import isopleth
from bench.window import wait_until
from isopleth._napari import classes
from isopleth._napari import table as tables
from isopleth._napari.table import cell_text
from support.files import read_rows
from support.scenes import iou
from support.smears import smear

CENTERS = [(25, 30), (30, 90), (75, 40), (80, 120)]
RADII = [10, 12, 14, 16]


def bands():
    """Three upright bands, each 50 pixels wide."""
    truth = np.repeat(np.uint8([1, 2, 3]), 50) * np.ones((120, 1), np.uint8)
    noise = np.random.default_rng(0).integers(0, 8, truth.shape, np.uint8)
    return truth * 60 + noise, truth


def discs():
    y, x = np.mgrid[:110, :150]
    truth = np.zeros(y.shape, np.uint8)
    for label, ((row, column), radius) in enumerate(zip(CENTERS, RADII, strict=True), 1):
        truth[np.hypot(y - row, x - column) < radius] = label
    noise = np.random.default_rng(0).integers(0, 8, truth.shape)
    return (20 + 180 * (truth > 0) + noise).astype(np.uint8), truth


def shown(tab, name):
    model = tab.table.model()
    return [model.index(row, model.names.index(name)).data() for row in range(model.rowCount())]


def said(work):
    return work.messages.toPlainText() if work.messages.isVisible() else ""


@pytest.fixture
def gate(monkeypatch):
    """Holds each call of `segment` until it is set. `gate.calls` has their k and their fate."""
    event = threading.Event()
    event.calls = []

    def held(image, k, *, progress, **options):
        event.calls.append([k, "stopped"])
        while not event.wait(0.01):
            progress(0.25)
        event.calls[-1][1] = "finished"
        return isopleth.segment(image, k, **options)

    monkeypatch.setattr(classes, "segment", held)
    yield event
    event.set()


def test_classes_are_found_and_follow_k(window):
    image, truth = bands()
    window.viewer.add_image(image, name="bands")
    window.press("Find classes")
    layer = window.viewer.layers["bands classes"]
    assert np.array_equal(layer.data, truth)
    assert window.tab.summary.text() == "3 classes"
    assert shown(window.tab, "pixels") == ["6000"] * 3

    window.tab.k.stepUp()
    window.settle()
    assert np.array_equal(layer.data, isopleth.segment(image, 2).labels)

    # A result that the user has corrected is never replaced.
    window.viewer.layers.selection.active = layer
    layer.mode, layer.selected_label = "paint", 7
    window.drag(layer, (60, 20))
    window.press("Find classes")
    assert layer.data[60, 20] == 7
    assert len(window.viewer.layers) == 3


def test_newer_work_wins_and_the_window_stays_alive(window, gate):
    window.viewer.add_image(bands()[0])
    tab = window.tab
    window.press("Find classes", wait=False)
    wait_until(lambda: tab.work.bar.isVisible() and tab.work.bar.value() == 25)
    window.press("Stop")
    assert said(tab.work) == "Stopped."

    tab.k.setValue(4)
    wait_until(lambda: len(gate.calls) == 2)
    tab.k.setValue(2)
    wait_until(lambda: len(gate.calls) == 3)
    window.viewer.layers[0].name = "renamed"
    gate.set()
    window.settle()
    assert gate.calls == [[None, "stopped"], [4, "stopped"], [2, "finished"]]
    assert window.viewer.layers["renamed classes"].data.max() == 2
    assert window.panel.image.currentText() == "renamed"


def test_layers_and_the_panel_may_go_while_work_runs(window, gate):
    layers = window.viewer.layers
    image = window.viewer.add_image(bands()[0])
    gate.set()
    window.press("Find classes")
    gate.clear()
    window.press("Find classes", wait=False)
    layers.pop()
    assert not window.tab.uses.isEnabled()
    gate.set()
    window.settle()
    assert len(layers) == 2

    gate.clear()
    window.press("Find classes", wait=False)
    layers.remove(image)
    gate.set()
    window.settle()
    assert len(layers) == 1
    assert not window.panel.tabs.isEnabled()

    gate.clear()
    gate.calls.clear()
    window.viewer.add_image(bands()[0])
    window.press("Find classes", wait=False)
    wait_until(lambda: gate.calls)
    thread = window.tab.work._thread
    window.close_panel()
    thread.submit(int).result(timeout=30)
    assert gate.calls == [[None, "stopped"]]
    window.__init__(window.viewer)
    assert len(layers) == 2


def test_notices_and_errors_are_shown_as_plain_text(window, tmp_path):
    window.viewer.add_image(np.eye(20, dtype=np.uint8))
    window.tab.k.setValue(5)
    window.settle()
    with pytest.warns(isopleth.Notice) as notices:
        isopleth.segment(np.eye(20, dtype=np.uint8), 5)
    assert said(window.tab.work) == str(notices[0].message)

    broken = tmp_path / "<b>bold &amp; <img src=x>.png"
    broken.write_text("no picture")
    window.press("Open")
    window.answer(broken)
    assert said(window.panel.opening).startswith(f"Error: {broken}")


def test_the_result_follows_strokes_undo_and_the_eraser(window):
    pixels, _ = bands()
    image = window.viewer.add_image(pixels, name="bands", scale=(2, 2), translate=(40, -70))
    tab = window.show_tab("Paint")
    window.press("1")
    window.drag(image, (20, 25), (100, 25))
    assert tab.summary.text() == "Paint a second class."
    window.press("2")
    window.drag(image, (20, 125), (100, 125))
    strokes, result = (window.viewer.layers[f"bands {n}"] for n in ("strokes", "painted classes"))
    assert window.viewer.layers.selection.active is strokes

    def labels():
        assert np.array_equal(result.data, isopleth.segment(pixels, strokes=strokes.data).labels)
        return result.data[60, [5, 75, 145]].tolist()

    assert strokes.data[60, [25, 125]].tolist() == labels()[::2] == [1, 2]
    window.press("Add a class")
    window.drag(image, (20, 75), (100, 75))
    assert labels() == [1, 3, 2]
    window.press("Undo")
    assert 3 not in labels()
    strokes.redo()
    window.settle()
    assert labels() == [1, 3, 2]
    assert [brush.isChecked() for brush in tab.brushes] == [False, False, False, True]
    window.press("Eraser")
    strokes.brush_size = 20
    window.drag(image, (10, 75), (110, 75))
    assert 3 not in labels()

    # Quick strokes, of which the last must count.
    for label in "3", "1":
        window.press(label, wait=False)
        window.drag(image, (60, 75), wait=False)
    window.settle()
    assert labels() == [1, 1, 2]

    # Strokes of an earlier day.
    earlier = window.viewer.add_labels((3 - strokes.data) % 3, name="earlier")
    window.choose(tab.strokes, "earlier")
    assert np.array_equal(result.data, isopleth.segment(pixels, strokes=earlier.data).labels)


def test_a_model_is_saved_and_run_on_a_folder(window, tmp_path):
    image, truth = bands()
    inputs, outputs = tmp_path / "-in put", tmp_path / "out.tif"
    for folder in inputs, outputs:
        folder.mkdir()
    tifffile.imwrite(inputs / "a.tif", image)
    tifffile.imwrite(inputs / "b.tif", image[:, 50:])
    (inputs / "c.tif").write_text("broken")
    window.viewer.add_image(image)
    window.press("Find classes")
    window.press("Save model")
    window.answer(tmp_path / "tissue")
    assert np.array_equal(isopleth.Model.load(tmp_path / "tissue.json").predict(image), truth)

    def run():
        window.press("Run on folder")
        window.answer(inputs)
        window.answer(outputs)
        return said(window.tab.batch)

    report = run()
    assert report.startswith("Labeled 2 of 3 images")
    assert "c.tif" in report
    assert np.array_equal(tifffile.imread(outputs / "b.labels.tif"), truth[:, 50:])
    assert len((outputs / "classes.csv").read_text().splitlines()) == 7

    tifffile.imwrite(outputs / "a.labels.tif", truth * 0)
    assert run().startswith("Labeled 1 of 3 images")
    assert not tifffile.imread(outputs / "a.labels.tif").any()
    window.press("Let a run replace")
    assert run().startswith("Labeled 2 of 3 images")
    assert np.array_equal(tifffile.imread(outputs / "a.labels.tif"), truth)
    assert not window.tab.overwrite.isChecked()


def test_a_folder_shows_its_progress_and_can_be_stopped(window, tmp_path, monkeypatch):
    """In place of the command runs one that does a single file, and then waits for its end."""
    program = tmp_path / "program"
    program.write_text("#!/bin/sh\necho '{}'\nexec sleep 600\n")
    program.chmod(0o755)
    monkeypatch.setattr(classes, "PROGRAM", program)
    for name in "abcd":
        tifffile.imwrite(tmp_path / f"{name}.tif", bands()[0])
    window.viewer.add_image(bands()[0])
    window.press("Find classes")
    window.press("Run on folder")
    window.answer(tmp_path)
    window.answer(tmp_path, wait=False)
    wait_until(lambda: window.tab.batch.bar.value() == 25)
    window.press("Stop")
    window.tab.batch._thread.submit(int).result(timeout=30)
    assert said(window.tab.batch) == "Stopped."


def test_rows_and_objects_select_each_other(window, tmp_path):
    pixels, truth = discs()
    place = {"scale": (0.5, 0.5), "translate": (100, 7), "units": "um"}
    image = window.viewer.add_image(pixels, name="discs", **place)
    tab = window.show_tab("Objects")
    window.press("Find objects")
    layer = window.viewer.layers["discs objects"]
    assert np.array_equal(layer.data, truth)
    assert tab.summary.text() == "4 objects, measured in µm"
    areas = np.bincount(truth.ravel())[1:] / 4
    assert list(map(float, shown(tab, "area"))) == areas.tolist()

    window.click_heading("area")
    window.click_heading("area")
    assert shown(tab, "label") == ["4", "3", "2", "1"]
    window.drag(image, CENTERS[2])
    assert (tab.table.currentIndex().row(), layer.selected_label) == (1, 3)
    window.click_row(2)
    assert layer.selected_label == 2
    assert window.viewer.layers["discs selection"].data.tolist() == [list(CENTERS[1])]
    assert window.viewer.scene.camera.center[1:] == pytest.approx(image.data_to_world(CENTERS[1]))

    window.press("Save table")
    window.answer(tmp_path / "table")
    rows = read_rows(tmp_path / "table.csv")
    assert [(float(row["area"]), row["unit"]) for row in rows] == [(area, "um") for area in areas]

    # The table follows corrections.
    window.viewer.layers.selection.active = layer
    layer.mode, layer.selected_label = "fill", 0
    window.drag(image, CENTERS[1])
    assert shown(tab, "label") == ["4", "3", "1"]
    layer.undo()
    window.settle()
    assert shown(tab, "label") == ["4", "3", "2", "1"]
    assert len(window.viewer.layers) == 3


def test_objects_of_a_time_series_and_from_strokes(window):
    pixels, truth = discs()
    image = window.viewer.add_image(np.stack([pixels, pixels[::-1]]), name="film")
    window.choose(window.panel.axes, "time")
    tab = window.show_tab("Objects")
    window.press("Find objects")
    window.viewer.dims.set_current_step(0, 1)
    window.drag(image, (1, 109 - 25, 30))
    record = tab.table.record
    assert (tab.result.table["frame"][record], tab.result.table["centroid_x"][record]) == (1, 30)
    window.click_row(0)
    assert window.viewer.dims.current_step[0] == 0

    image = window.viewer.add_image(pixels, name="discs")
    window.choose(tab.foreground, "as painted")
    window.press("Find objects")
    assert "first paint" in said(tab.work)
    window.show_tab("Paint")
    window.viewer.reset_view()
    for label, stroke in ("1", [(5, 60), (55, 65), (100, 80)]), ("2", [(80, 108), (80, 132)]):
        window.press(label)
        window.drag(image, *stroke)
    window.show_tab("Objects")
    window.press("Find objects")
    assert tab.summary.text() == "4 objects"
    found, strokes = (window.viewer.layers[f"discs {n}"].data for n in ("objects", "strokes"))
    assert np.array_equal(found, isopleth.objects(pixels, strokes=strokes).labels)
    assert iou(found > 0, truth > 0) > 0.7


def test_a_long_table_keeps_its_digits_and_reads_only_what_it_shows(window, monkeypatch):
    window.viewer.add_image(bands()[0])
    count, table = 100_012, window.tab.table
    read = []
    monkeypatch.setattr(tables, "cell_text", lambda *cell: read.append(cell) or cell_text(*cell))
    areas = np.arange(count) + 0.25
    areas[5] = np.nan
    table.fill({"label": np.arange(1, count + 1), "area": areas})
    window.click_heading("area")
    window.click_heading("area")
    window.click_row(count - 1)
    assert table.record == 5
    assert [table.model().index(0, column).data() for column in (0, 1)] == ["100012", "100011.25"]
    assert len(read) < 2000
    values = [2**63 + 1, 1234567.8, 12.3456789, 1.5e-7, np.nan]
    assert [cell_text(v, 2) for v in values] == [
        str(2**63 + 1),
        "1234567.80",
        "12.35",
        "1.5e-07",
        "",
    ]


def test_boxes_and_points_give_outlines(window):
    pixels, truth = discs()
    image = window.viewer.add_image(pixels, name="discs", scale=(3, 3), translate=(-50, 20))
    tab = window.show_tab("Outline")
    window.press("Draw a box")
    window.drag(image, (58.5, 98.5), (101.5, 141.5))
    window.drag(image, (10.5, 15.5), (40.5, 45.5))
    layer = window.viewer.layers["discs outlines"]
    assert np.array_equal(layer.data == 1, isopleth.extract(pixels, box=(99, 59, 43, 43)).mask)
    assert iou(layer.data == 2, truth == 1) > 0.9
    assert shown(tab, "label") == ["1", "2"]
    window.press("Point outside")
    window.drag(image, (80, 132))
    expected = isopleth.extract(pixels, box=(99, 59, 43, 43), outside=[(132, 80)]).mask
    assert np.array_equal(layer.data == 1, expected)
    assert layer.data[80, 132] == 0

    window.press("Clear marks")
    assert not layer.visible
    window.press("Point inside")
    window.drag(image, CENTERS[2])
    assert layer.visible
    assert iou(layer.data == 1, truth == 3) > 0.9


def test_a_box_on_one_slice_outlines_a_ball(window):
    z, y, x = np.mgrid[:20, :60, :70]
    ball = (2 * z - 16) ** 2 + (y - 25) ** 2 + (x - 40) ** 2 < 11**2
    volume = ndimage.gaussian_filter(100.0 * ball, 0.5)
    volume += np.random.default_rng(0).normal(0, 2, ball.shape)
    image = window.viewer.add_image(volume, name="scan", scale=(2, 1, 1), units="mm")
    window.viewer.dims.set_current_step(0, 8)
    tab = window.show_tab("Outline")
    window.press("Draw a box")
    window.drag(image, (8, 10.5, 25.5), (8, 39.5, 54.5))
    found = window.viewer.layers["scan outlines"].data
    expected = isopleth.extract(volume, box=(26, 11, 1, 29, 29, 15), spacing=(2, 1, 1))
    assert np.array_equal(found, expected.mask)
    assert iou(found > 0, ball) > 0.8
    assert shown(tab, "volume") == [f"{2 * found.sum()}.00"]


def test_the_count_follows_the_flags(window, tmp_path):
    made = smear(0)
    found = isopleth.malaria(made.image)
    fields = np.stack([made.image * 0, made.image])
    image = window.viewer.add_image(fields, name="smear", scale=(1, 0.1, 0.1))
    window.viewer.dims.set_current_step(0, 1)
    tab = window.show_tab("Malaria")
    window.press("Count cells")

    def check(count):
        assert tab.summary.text().startswith(
            f"{count} of {found.cell_count} cells flagged: {count / found.cell_count:.1%}"
        )
        assert (window.viewer.layers["smear cells"].border_color[:, 0] == 1).sum() == count
        assert shown(tab, "flagged").count("yes") == count

    check(found.infected_count)
    assert shown(tab, "stage") == found.cells.stage.tolist()
    assert "1 white cell" in tab.work.messages.toPlainText()
    x, y, infected = (found.cells[name][0] for name in ("x", "y", "infected"))
    corrected = found.infected_count + (-1 if infected else 1)
    window.drag(image, (1, y, x))
    check(corrected)
    window.press("Save table")
    window.answer(tmp_path / "cells.csv")
    rows = read_rows(tmp_path / "cells.csv")
    (changed,) = (row for row in rows if row["changed"] == "1")
    assert (float(changed["x"]), float(changed["y"])) == (x, y)
    assert changed["flagged"] == str(int(not infected))

    # To pan is not to click.
    window.drag(image, (1, y, x), (1, y + 30, x))
    check(corrected)
    window.press("Change the flag")
    check(found.infected_count)
