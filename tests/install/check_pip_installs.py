"""Installs with pip into new virtual environments. It builds from scratch, so it runs only by name,
in `./dev check-install`, after the wheel is made.
"""

import os
import sys

import numpy as np
import pytest

from support import dicom
from support.files import without_mark
from support.programs import ROOT, check_napari, run

USE = """
import numpy as np, isopleth
image = np.repeat(np.uint8([40, 120, 200]), 400_000).reshape(1000, 1200)
isopleth.write("scan.tif", image)
result = isopleth.segment(isopleth.read("scan.tif"))
assert result.centers.ravel().tolist() == [40, 120, 200]
assert isopleth.read("slice.dcm").array.tolist() == [[1, 2], [3, 4]]
isopleth.write("module.png", result.labels)
"""


@pytest.fixture
def wheel():
    (path,) = (ROOT / "dist").glob("*-cp311-manylinux*.whl")
    return path


def check_environment(folder, requirement):
    data = dicom.for_decoder(np.uint8([[1, 2], [3, 4]]))
    dicom.save(folder / "slice.dcm", data)
    run(sys.executable, "-m", "venv", folder / "venv")
    programs = folder / "venv/bin"
    run(programs / "pip", "install", "-q", requirement, cwd=folder)
    run(programs / "python", "-c", USE, cwd=folder)
    run(programs / "pip", "install", "-q", "opencv-python-headless", "scikit-learn")
    run(programs / "python", "-c", f"import cv2, sklearn.cluster{USE}", cwd=folder)
    run(programs / "isopleth", "segment", "scan.tif", "-o", "command.png", cwd=folder)
    run(programs / "isopleth", "segment", "slice.dcm", cwd=folder)
    assert without_mark(folder / "command.png") == (folder / "module.png").read_bytes()


def test_wheel(wheel, tmp_path):
    check_environment(tmp_path, wheel)


def test_napari_finds_the_plugin_of_the_wheel(wheel, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    run(programs / "pip", "install", "-q", f"{wheel}[napari]", "pytest-qt", "nibabel")
    check_napari(programs / "python", tmp_path, "-o", "pythonpath=. tests")


def test_the_extras_of_the_wheel(wheel, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    for_tests = "pytest", "imagecodecs", "tifffile"
    run(programs / "pip", "install", "-q", f"{wheel}[maps,slides,zarr]", *for_tests)
    checks = "-o", "pythonpath=. tests", "tests/install/check_extras.py"
    env = os.environ | {"ISOPLETH_PROGRAM": str(programs / "isopleth")}
    run(programs / "python", "-m", "pytest", *checks, cwd=ROOT, env=env)


def test_git_url(tmp_path):
    check_environment(tmp_path, f"git+file://{ROOT}")
