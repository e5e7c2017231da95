"""Folders whose images lie further down."""

import numpy as np
import pytest

import isopleth
from support.dicom import along_z, save_series
from support.files import save, stripes

VOLUME = stripes(shape=(3, 30, 36), dtype=np.int16)[0]


def add_series(folder, uid, volume=VOLUME):
    folder.mkdir(parents=True, exist_ok=True)
    names = [f"{uid}-{z}" for z in range(3)]
    save_series(folder, volume, along_z(range(3)), names=names, SeriesInstanceUID=uid)


def test_each_series_below_a_folder_is_an_input(cli, tmp_path):
    add_series(tmp_path / "disk/patient/first/SE1", "1.1")
    add_series(tmp_path / "disk/patient/second/SE1", "1.2", VOLUME + 5)
    add_series(tmp_path / "disk/.trash/SE1", "1.3")
    save(tmp_path / "disk/viewer/logo.png", stripes()[0])
    (tmp_path / "disk/patient/loop").symlink_to(tmp_path / "disk")
    first, second = cli.records("segment", "disk")
    assert (first["output"], first["centers"][0]) == ("first-SE1.labels.nii.gz", [40])
    assert (second["output"], second["centers"][0]) == ("second-SE1.labels.nii.gz", [45])
    assert cli.record("info", "disk", "--series", "1.2")["input"] == "disk/patient/second/SE1"

    with pytest.raises(OSError, match=r"read one of .*first/SE1 or .*second/SE1"):
        isopleth.read(tmp_path / "disk")
    assert np.array_equal(isopleth.read(tmp_path / "disk", series="1.2"), VOLUME + 5)
    assert np.array_equal(isopleth.read(tmp_path / "disk/patient/first"), VOLUME)


def test_folders_of_other_images_are_named(cli, tmp_path):
    save(tmp_path / "set/train/images/a.png", stripes()[0])
    error = cli.record("segment", "set", status=1)["error"]
    assert error.endswith("name those that hold some: set/train/images")


@pytest.mark.parametrize("command", ["segment", "objects", "regions", "extract --box 2,2,20,20"])
def test_a_series_is_all_that_a_folder_gives(cli, tmp_path, command):
    add_series(tmp_path / "mixed", "1.1")
    save(tmp_path / "mixed/screenshot.png", stripes()[0])
    assert cli.record(*command.split(), "mixed", "--series", "1.1", "--page", 0)["input"] == "mixed"


def test_images_that_a_folder_does_not_give_are_named(cli, tmp_path):
    for name in "a.png", "a.labels.png", "a_mask.png", "corrected.png", "IM0001":
        save(tmp_path / name, stripes()[0], format="PNG")
    assert "extension: IM0001;" in cli("info", ".").stderr
    assert cli("evaluate", ".", "--truth", "a_mask.png").stderr.endswith(": corrected.png\n")
