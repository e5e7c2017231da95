"""Files and layers of every kind. tests/python/test_napari.py runs these under Xvfb."""

import threading

import dask.array
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

import isopleth
from isopleth._napari import panel, source


def blocks(*shape):
    """Class 2 fills a corner, so that a flip or a shift of the labels shows."""
    truth = np.ones(shape, np.uint8)
    truth[..., : shape[-2] // 2, : shape[-1] // 4] = 2
    return truth * np.uint8(100), truth


def classes_of(window):
    window.press("Find classes")
    assert "Error" not in window.tab.work.messages.toPlainText()
    return window.panel.workspace.layer("classes")


def test_a_scan_opens_with_its_spacing_and_its_labels_keep_its_place(window, tmp_path):
    volume, truth = blocks(6, 20, 24)
    affine = np.array([[0, -0.5, 0, 10], [0.75, 0, 0, -20], [0, 0, 3, 5], [0, 0, 0, 1]])
    scan = nibabel.Nifti1Image(volume.T, affine)
    scan.header.set_xyzt_units("mm")
    nibabel.save(scan, tmp_path / "scan.nii.gz")
    (image,) = window.viewer.open(tmp_path / "scan.nii.gz", plugin="isopleth")
    assert (image.name, list(image.scale)) == ("scan", [3, 0.5, 0.75])
    assert str(image.units[0]) == "millimeter"
    labels = classes_of(window)
    assert window.tab.result.table["volume mm^3"][1] == (truth == 2).sum() * 3 * 0.5 * 0.75

    window.press("Save labels")
    window.answer(tmp_path / "panel")
    labels.save(str(tmp_path / "menu.labels.nii.gz"), plugin="isopleth")
    for name in "panel.nii.gz", "menu.labels.nii.gz":
        saved = nibabel.load(tmp_path / name)
        assert np.array_equal(saved.affine, affine)
        assert np.array_equal(np.asarray(saved.dataobj).T, truth)

    before = (tmp_path / "scan.nii.gz").read_bytes()
    with pytest.raises(OSError, match="the image itself"):
        labels.save(str(tmp_path / "scan.nii.gz"), plugin="isopleth")
    assert (tmp_path / "scan.nii.gz").read_bytes() == before

    (again,) = window.viewer.open(tmp_path / "menu.labels.nii.gz", plugin="isopleth")
    assert type(again) is type(labels)
    assert again.save(str(tmp_path / "menu.labels.nii.gz"), plugin="isopleth")


def test_a_model_of_one_channel_suits_the_whole_file(window, tmp_path):
    plane, truth = blocks(2, 3, 20, 24)
    stack = np.stack([plane[..., ::-1], plane], axis=2).astype(np.uint16)
    metadata = {"axes": "TZCYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2}
    metadata["Channel"] = {"Name": ["DAPI", "GFP"]}
    tifffile.imwrite(tmp_path / "cells.ome.tif", stack, metadata=metadata)
    window.press("Open")
    window.answer(tmp_path / "cells.ome.tif")
    assert [layer.name for layer in window.viewer.layers] == ["cells.ome DAPI", "cells.ome GFP"]
    assert window.panel.description.text().replace(source.TIMES, " by ") == (
        "24 by 20 by 3 pixels of 0.25 by 0.25 by 2 µm, 2 time points"
    )
    window.choose(window.panel.image, "cells.ome GFP")
    assert np.array_equal(classes_of(window).data, truth)
    file = isopleth.read(tmp_path / "cells.ome.tif")
    assert np.array_equal(window.tab.result.model.predict(file), truth)
    window.press("Use all 2")
    assert classes_of(window).data.max() == 3


def test_transparent_pixels_are_left_out(window, tmp_path):
    gray, truth = blocks(20, 24)
    rgba = np.dstack([gray, gray // 2, gray, np.full_like(gray, 255)])
    rgba[-3:, :, 3] = truth[-3:] = 0
    Image.fromarray(rgba).save(tmp_path / "photo.png")
    assert window.viewer.open(tmp_path / "photo.png", plugin="isopleth")[0].rgb
    assert np.array_equal(classes_of(window).data, truth)
    window.viewer.add_image(rgba, rgb=True)
    assert np.array_equal(classes_of(window).data, truth)


def test_results_lie_on_their_image_and_move_with_it(window, tmp_path):
    volume, _ = blocks(4, 20, 24)
    place = {"scale": (2, 500, 250), "translate": (1, 2, 3), "rotate": 30}
    image = window.viewer.add_image(volume, units=("um", "nm", "nm"), **place)
    labels = classes_of(window)
    assert np.allclose(labels.data_to_world((1, 5, 7)), image.data_to_world((1, 5, 7)))
    labels.save(str(tmp_path / "labels.tif"), plugin="isopleth")
    saved = isopleth.read(tmp_path / "labels.tif")
    assert (saved.spacing, saved.unit) == (pytest.approx((2000, 500, 250)), "nm")
    image.scale, image.affine = (1, 2, 3), np.diag([1, 1, -1, 1])
    assert np.allclose(labels.data_to_world((1, 5, 7)), image.data_to_world((1, 5, 7)))


def test_a_result_shows_with_each_channel_of_a_slider(window):
    plane, truth = blocks(3, 20, 24)
    stack = np.stack([plane * 0, plane, plane * 0, plane * 0, plane * 0], axis=1)
    image = window.viewer.add_image(stack)
    window.choose(window.panel.axes, "slices, channels")
    labels = classes_of(window)
    assert np.array_equal(labels.data[:, 0], truth)
    assert window.viewer.dims.nsteps == stack.shape
    for channel in 0, 4:
        window.viewer.dims.set_current_step(1, channel)
        assert labels.get_value((1, channel, 2, 2), world=True) == 2
    window.show_tab("Paint")
    window.press("2")
    window.drag(image, (1, 4, 10, 12))
    assert window.panel.workspace.layer("strokes").data[1, 0, 10, 12] == 2

    window.viewer.add_image(stack, axis_labels=("time", "Channel", "row", "column"))
    assert window.panel.axes.currentText() == "time, channels"
    window.viewer.add_image(np.zeros((2,) * 6))
    assert "more axes" in window.panel.description.text()


def test_a_folder_is_read_with_the_axes_that_the_user_chose(window, tmp_path):
    plane, truth = blocks(20, 24)
    tifffile.imwrite(tmp_path / "pages.tif", np.stack([plane * 0, plane]), photometric="minisblack")
    window.viewer.open(tmp_path / "pages.tif", plugin="isopleth")
    window.choose(window.panel.axes, "channels")
    classes_of(window)
    window.press("Run on folder")
    window.answer(tmp_path)
    window.answer(tmp_path)
    assert np.array_equal(tifffile.imread(tmp_path / "pages.labels.tif"), truth)


def test_objects_are_found_in_3d_view_and_beside_layers_of_another_unit(window):
    volume = np.zeros((8, 40, 60), bool)
    volume[1:4, 5:15, 5:15] = volume[4:7, 25:35, 40:50] = True
    image = window.viewer.add_image(volume, units="mm")
    tab = window.show_tab("Objects")
    window.press("Find objects")
    window.viewer.dims.ndisplay = 3
    window.viewer.reset_view()
    window.drag(image, (5, 30, 45))
    assert tab.table.record == 1

    window.viewer.dims.ndisplay = 2
    window.viewer.add_labels(np.zeros((2, 2, 2), np.uint8), scale=(1000,) * 3, units="um")
    window.click_row(0)
    assert window.viewer.dims.point[0] == pytest.approx(2000)
    assert window.viewer.scene.camera.center[1:] == pytest.approx((9500, 9500))


def test_a_pyramid_starts_at_a_level_that_is_quick(window, monkeypatch):
    small, truth = blocks(100, 120)
    levels = [dask.array.from_array(small.repeat(n, 0).repeat(n, 1)) for n in (8, 4, 2, 1)]
    monkeypatch.setattr(source, "MOST_BYTES", levels[1].nbytes)
    monkeypatch.setattr(panel, "HANDY_PIXELS", levels[2].size)
    image = window.viewer.add_image(levels, multiscale=True, contrast_limits=(0, 255))
    choice = window.panel.level
    assert (choice.itemText(0), choice.currentText()) == ("1/2", "1/4")
    window.choose(choice, "1/8")
    labels = classes_of(window)
    assert np.array_equal(labels.data, truth)
    for corner in (-0.5, -0.5), (99.5, 119.5):
        in_full = (np.array(corner) + 0.5) * 8 - 0.5
        assert np.allclose(labels.data_to_world(corner), image.data_to_world(in_full))


def test_dask_layers_are_computed_off_the_windows_thread(window, monkeypatch):
    volume, truth = blocks(4, 20, 24)
    threads = set()

    def chunk(values):
        threads.add(threading.current_thread())
        return values

    lazy = dask.array.from_array(volume, (1, 20, 24)).map_blocks(chunk, meta=volume[:0])
    with dask.config.set(scheduler="synchronous"):
        window.viewer.add_image(lazy, contrast_limits=(0, 255))
        threads.clear()
        labels = classes_of(window)
    assert np.array_equal(labels.data, truth)
    assert threads
    assert threading.main_thread() not in threads

    monkeypatch.setattr(source, "MOST_BYTES", volume.nbytes - 1)
    window.viewer.add_image(lazy, contrast_limits=(0, 255))
    labels = classes_of(window)
    assert isinstance(labels.data, dask.array.Array)
    assert np.array_equal(labels.data.compute(), truth)
    window.show_tab("Objects")
    window.press("Find objects")
    assert "not in memory" in window.tab.work.messages.toPlainText()
