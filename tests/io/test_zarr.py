"""OME-Zarr against ngff-zarr, which has a Zarr implementation of its own."""

import json
import os
import signal
import subprocess
import sys
import time

import ngff_zarr
import numcodecs
import numpy as np
import pytest
import tifffile
import zarr

import isopleth

VOLUME = np.random.default_rng(0).choice(np.uint16([10, 100, 120]), (5, 30, 40))
LABELS = np.searchsorted([10, 100, 120], VOLUME).astype(np.uint8) + 1
SCALE = {"z": 2.0, "y": 0.5, "x": 0.25}
SHIFT = {"z": 7.0, "y": -8.0, "x": 9.0}


@pytest.fixture(autouse=True)
def _python_for_the_command(monkeypatch):
    monkeypatch.setenv("ISOPLETH_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(isopleth.__path__[0]), prepend=os.pathsep)


def save(path, values=VOLUME, axes="zyx", version="0.5", chunks=16):
    space = [axis for axis in axes if axis in "zyx"]
    image = ngff_zarr.to_ngff_image(
        values,
        dims=list(axes),
        scale={axis: SCALE[axis] for axis in space},
        translation={axis: SHIFT[axis] for axis in space},
        axes_units=dict.fromkeys(space, "micrometer"),
    )
    levels = ngff_zarr.to_multiscales(image, scale_factors=[], chunks=chunks)
    ngff_zarr.to_ngff_zarr(str(path), levels, version=version)
    return path


def load(path):
    return ngff_zarr.from_ngff_zarr(str(path), validate=True).images


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def edit(path, change):
    metadata = json.loads((path / "zarr.json").read_text())
    change(metadata["attributes"]["ome"])
    (path / "zarr.json").write_text(json.dumps(metadata))


@pytest.mark.parametrize("version", ["0.4", "0.5"])
@pytest.mark.parametrize(("axes", "dtype"), [("yx", "u1"), ("cyx", "i2"), ("tczyx", "f4")])
def test_axes_and_place_pass_both_ways(tmp_path, monkeypatch, version, axes, dtype):
    values = np.random.default_rng(1).integers(0, 99, (2, 3, 2, 18, 20)[-len(axes) :]).astype(dtype)
    image = isopleth.read(save(tmp_path / "a.ome.zarr", values, axes, version))
    expected = np.moveaxis(values, axes.index("c"), -1) if "c" in axes else values
    np.testing.assert_array_equal(image.array, expected, strict=True)
    assert (image.spacing[-2:], image.unit) == ((0.5, 0.25), "um")

    monkeypatch.setenv("ISOPLETH_OME_ZARR", version)
    isopleth.write(tmp_path / "b.zarr", image)
    assert (tmp_path / "b.zarr/zarr.json").exists() == (version == "0.5")
    (found,) = load(tmp_path / "b.zarr")
    np.testing.assert_array_equal(found.data.compute(), values, strict=True)
    assert "".join(found.dims) == axes
    for axis in set(axes) & set(SCALE):
        place = found.scale[axis], found.translation[axis], found.axes_units[axis]
        assert place == (SCALE[axis], SHIFT[axis], "micrometer")


def test_labels_get_a_pyramid_and_the_finest_level_is_read(tmp_path):
    values = np.random.default_rng(2).choice(np.uint8([5, 200]), (601, 1100))
    labels = isopleth.segment(values, k=2).labels
    isopleth.write(tmp_path / "a.ome.zarr", labels, spacing="3nm")
    assert "image-label" in zarr.open_group(tmp_path / "a.ome.zarr").attrs["ome"]
    levels = load(tmp_path / "a.ome.zarr")
    assert [level.scale["x"] for level in levels] == [3, 6, 12, 24]
    for i, level in enumerate(levels):
        np.testing.assert_array_equal(level.data.compute(), labels[:: 2**i, :: 2**i])
    np.testing.assert_array_equal(isopleth.read(tmp_path / "a.ome.zarr").array, labels)


def test_metadata_of_other_writers(tmp_path):
    def change(ome):
        image = ome["multiscales"][0]
        image["axes"][1]["unit"] = "millimeter"
        image["coordinateTransformations"] = [{"type": "scale", "scale": [1, 1, 10, 10]}]
        ome["omero"] = {"channels": [{"label": "DAPI"}, {"label": "GFP"}]}

    root = zarr.create_group(tmp_path / "a.zarr")
    root.attrs["ome"] = {"bioformats2raw.layout": 3}
    edit(save(tmp_path / "a.zarr/0", np.stack([VOLUME, LABELS]), "czyx"), change)
    image = isopleth.read(tmp_path / "a.zarr")
    assert (image.spacing, image.channel_names) == ((2000, 5, 2.5), ("DAPI", "GFP"))
    assert image.affine[:3, 3].tolist() == [-90, 80, 7000]


def test_bad_stores_are_errors(tmp_path):
    path = save(tmp_path / "a.zarr")
    chunk = next(p for p in path.rglob("c/**/*") if p.is_file())
    chunk.write_bytes(chunk.read_bytes()[:-9])
    with pytest.raises(OSError, match=r"a\.zarr: the store is corrupt"):
        isopleth.read(path)
    with pytest.raises(OSError, match="plain Zarr array"):
        isopleth.read(next(path.rglob("c")).parent)
    edit(path, lambda ome: ome["multiscales"][0]["datasets"][0].update(path="../b"))
    with pytest.raises(OSError, match="path"):
        isopleth.read(path)

    (path / "zarr.json").write_text("{")
    with pytest.raises(OSError, match="metadata is no JSON"):
        isopleth.read(path)

    path = save(tmp_path / "b.zarr", version="0.4")
    array = next(path.rglob(".zarray"))
    for name in path.rglob(".zmetadata"):
        name.unlink()
    original = json.loads(array.read_text())
    for change, cause in [
        ({"compressor": numcodecs.Pickle().get_config()}, "pickle"),
        ({"shape": [10**6] * 3}, "memory"),
        ({"chunks": [10**6] * 3}, "memory"),
    ]:
        array.write_text(json.dumps(original | change))
        with pytest.raises((OSError, MemoryError), match=cause):
            isopleth.read(path)


def test_python_replaces_only_its_unedited_stores(tmp_path):
    before = contents(save(tmp_path / "theirs.zarr"))
    with pytest.raises(OSError, match="not an unedited output"):
        isopleth.write(tmp_path / "theirs.zarr", LABELS)
    assert contents(tmp_path / "theirs.zarr") == before
    for values in VOLUME, LABELS:
        isopleth.write(tmp_path / "ours.zarr", values)
    np.testing.assert_array_equal(isopleth.read(tmp_path / "ours.zarr").array, LABELS, strict=True)
    assert sorted(os.listdir(tmp_path)) == ["ours.zarr", "theirs.zarr"]


def test_the_command_takes_stores_as_it_takes_files(cli, tmp_path):
    save(tmp_path / "in/a.ome.zarr")
    isopleth.write(tmp_path / "mask.zarr", VOLUME > 10)
    for argument in "in", "in/a.ome.zarr/":
        assert cli("segment", argument, "-k", 3).stderr == ""
    (found,) = load(tmp_path / "a.labels.ome.zarr")
    np.testing.assert_array_equal(found.data.compute(), LABELS, strict=True)
    assert (found.scale, found.translation) == (SCALE, SHIFT)
    done = cli("segment", "in", "-k", 2, "--mask", "mask.zarr")
    assert "replaced with different content" in done.stderr
    np.testing.assert_array_equal(load(tmp_path / "a.labels.ome.zarr")[0].data, LABELS - 1)


def test_the_command_spares_folders(cli, tmp_path):
    isopleth.write(tmp_path / "a.tif", VOLUME)
    isopleth.write(tmp_path / "mine.zarr", VOLUME)
    save(tmp_path / "mine.zarr/labels/cells")
    isopleth.write(tmp_path / "library.zarr", VOLUME)
    (tmp_path / "notes.zarr").mkdir()
    (tmp_path / "notes.zarr/notes.txt").write_text("keep")
    cli("segment", "a.tif", "-o", "edited.zarr")
    zarr.open_array(tmp_path / "edited.zarr/0")[0, 0, 0] = 9
    before = contents(tmp_path)
    for cause, *words in [
        ("not an unedited", "a.tif", "-o", "library.zarr"),
        ("was edited", "a.tif", "-o", "edited.zarr"),
        ("no Zarr store", "a.tif", "-o", "notes.zarr", "--overwrite"),
        ("an input", "mine.zarr", "-o", "mine.zarr/", "--overwrite"),
        ("an input", "mine.zarr", "-o", "mine.zarr/0/new/x.tif", "--overwrite"),
        ("an input", "mine.zarr/labels/cells", "-o", "mine.zarr", "--overwrite"),
    ]:
        assert cause in cli("segment", *words, status=1).stderr
    assert contents(tmp_path) == before
    cli("segment", "a.tif", "-k", 3, "-o", "mine.zarr", "--overwrite")
    np.testing.assert_array_equal(isopleth.read(tmp_path / "mine.zarr").array, LABELS)
    assert not (tmp_path / "mine.zarr/labels").exists()


@pytest.mark.parametrize(("shape", "name"), [((3, 530, 700), "a.zarr"), ((1100, 600), "a.tif")])
def test_streaming_gives_the_same_store(cli, tmp_path, shape, name):
    values = np.random.default_rng(3).normal(100, 30, shape).astype(np.float32)
    if name == "a.tif":
        tifffile.imwrite(tmp_path / name, values, rowsperstrip=7)
    else:
        save(tmp_path / name, values, chunks=(2, 200, 300))
    for folder, megabytes in ("parts", "1000"), ("parts", "2"), ("whole", "1000"):
        options = "-k", 3, "--quantized", "-o", f"{folder}/a.zarr"
        cli("segment", name, *options, env={"ISOPLETH_MEMORY": megabytes})
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")
    found = load(tmp_path / "parts/a.zarr")[0].data
    np.testing.assert_array_equal(found, isopleth.segment(values, k=3).labels)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_command_leaves_no_store(cli, tmp_path, stop):
    tifffile.imwrite(tmp_path / "a.tif", np.tile(VOLUME[0].astype(np.uint8), (150, 100)))
    words = [cli.program, "segment", "a.tif", "-k", "3", "-o", "l.zarr"]
    with subprocess.Popen(words, cwd=tmp_path) as command:
        while not any(tmp_path.glob(".isopleth-*/zarr.json")):
            assert command.poll() is None
            time.sleep(0.005)
        command.send_signal(stop)
    deadline = time.monotonic() + 30
    while os.listdir(tmp_path) != ["a.tif"] and time.monotonic() < deadline:
        time.sleep(0.05)
    assert os.listdir(tmp_path) == ["a.tif"]


def test_without_the_package_the_error_names_it(cli, tmp_path, monkeypatch):
    path = save(tmp_path / "a.zarr")
    done = cli("info", path, status=1, env={"ISOPLETH_PYTHON": str(tmp_path / "absent")})
    assert "pip install 'isopleth[zarr]'" in done.stderr
    monkeypatch.setitem(sys.modules, "zarr", None)
    with pytest.raises(OSError, match=r"pip install 'isopleth\[zarr\]'"):
        isopleth.write(tmp_path / "b.zarr", VOLUME)
    assert os.listdir(tmp_path) == ["a.zarr"]


def test_objects_stream_into_a_store_that_exists(cli, tmp_path):
    rows, columns = np.indices((600, 700)) % 50 - 25
    isopleth.write(tmp_path / "a.zarr", np.uint8(200) * (np.hypot(rows, columns) < 9))
    stores = []
    for megabytes in "1000", "0.5":
        cli("objects", "a.zarr", env={"ISOPLETH_MEMORY": megabytes})
        stores.append(contents(tmp_path / "a.labels.ome.zarr"))
    assert stores[0] == stores[1]
    assert np.max(load(tmp_path / "a.labels.ome.zarr")[0].data) == 12 * 14
