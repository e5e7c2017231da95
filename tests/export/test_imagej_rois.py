"""ImageJ's own decoder and masks give the labels back."""

import re
import zipfile
from pathlib import Path

import numpy as np
import roifile
from scipy import ndimage

import isopleth
from support.labels import tangle
from support.programs import run


def test_imagej_paints_the_labels(tmp_path):
    far = np.zeros((12, 140_000), "u1")
    for label, x in enumerate([100, 32_764, 40_000, 61_000, 65_532, 139_990], 1):
        far[1:9, x : x + 7] = label
        far[2, x + 3] *= label % 2
    far[10], far[11, ::2] = 7, 7
    cases = {
        "classes": tangle(numbers=(3, 7, 300)),
        "objects": ndimage.label(tangle() == 1)[0],
        "volume": tangle((3, 20, 21)),
        "movie of volumes": tangle((2, 3, 12, 13)),
        "wide": far,
        "tall": far.T,
    }
    name = "../Gewässer \\ 水 🙂"
    for case, labels in cases.items():
        isopleth.export(labels, tmp_path / f"{case}.zip", names={7: name})
    program = Path(__file__).with_name("PaintRois.java")
    options = "-Djava.awt.headless=true", "-XX:TieredStopAtLevel=1", "-cp", "/usr/share/java/ij.jar"
    run("java", *options, program, *tmp_path.glob("*.zip"))

    types = set()
    for case, labels in cases.items():
        painted = np.zeros(labels.shape, int)
        for line in (tmp_path / f"{case}.zip.txt").read_text("utf-8").splitlines():
            entry, shown, kind, position, pixels = line.split("\t")
            label = int(re.fullmatch(r"(\d+)(-z\d)?(-t\d)?\.roi", entry)[1])
            assert shown == (name if label == 7 else entry.removesuffix(".roi"))
            plane = tuple(int(each) - 1 for each in position.split() if each != "0")
            y, x = np.array(pixels.split(), int).reshape(-1, 2).T
            painted[plane][y, x] += label
            types.add(kind)
        assert np.array_equal(painted, labels), case
    assert types == {"Traced", "Composite"}


def test_an_archive_holds_more_than_65535_rois(cli, tmp_path):
    isopleth.write(tmp_path / "a.tif", np.arange(1, 70_001, dtype="u4").reshape(200, 350))
    cli("export", "a.tif", "-o", "a.zip")
    assert "No errors" in run("unzip", "-tq", tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert archive.namelist() == [f"{label}.roi" for label in range(1, 70_001)]
        last = roifile.ImagejRoi.frombytes(archive.read("70000.roi"))
    assert sorted(last.coordinates().tolist()) == [[349, 199], [349, 200], [350, 199], [350, 200]]


def test_a_large_roi_lies_between_small_ones(tmp_path):
    labels = np.tile(np.eye(2, dtype="u1") * 2, (150, 150))
    labels[0, 1], labels[1, 0] = 1, 3
    isopleth.export(labels, tmp_path / "a.zip")
    assert "No errors" in run("unzip", "-tq", tmp_path / "a.zip")
    rois = roifile.roiread(tmp_path / "a.zip")
    assert [roi.name for roi in rois] == ["1", "2", "3"]
    assert len(rois[1].coordinates(multi=True)) == 2 * 150 * 150
