"""A format that cannot say where labels lie gets a notice."""

import warnings

import nibabel
import numpy as np
import pytest
import rasterio

import isopleth
from support.files import save, stripes

PIXELS = stripes()[0]


@pytest.fixture(autouse=True)
def _inputs(tmp_path):
    save(tmp_path / "plain.png", PIXELS, dpi=(254, 254))
    nibabel.save(nibabel.Nifti1Image(PIXELS.T, np.diag([-1, 2, 1, 1])), tmp_path / "scan.nii")
    profile = {"height": 48, "width": 60, "count": 1, "dtype": "uint8", "crs": "EPSG:32633"}
    transform = rasterio.Affine(30, 0, 500000, 0, -30, 4000000)
    with rasterio.open(tmp_path / "map.tif", "w", transform=transform, **profile) as target:
        target.write(PIXELS, 1)


@pytest.mark.parametrize(
    ("name", "keeping"),
    [("map.tif", ".tif"), ("scan.nii", ".nii.gz .nrrd"), ("plain.png", ".png .tif .nii.gz .nrrd")],
)
@pytest.mark.parametrize("extension", [".png", ".tif", ".nii.gz", ".nrrd"])
def test_notice_exactly_when_the_place_is_lost(cli, tmp_path, name, keeping, extension):
    notices = cli.record("segment", name, "-o", f"out{extension}").get("notices", [])
    assert len(notices) == (extension not in keeping)
    with warnings.catch_warnings(record=True, action="always") as warned:
        isopleth.write(tmp_path / f"out{extension}", PIXELS, like=isopleth.read(tmp_path / name))
    assert len(warned) == len(notices)


@pytest.mark.parametrize("command", ["objects", "regions", "extract --box 2,2,20,20"])
def test_other_commands_give_the_notice(cli, command):
    assert "write .tif to keep it" in cli(*command.split(), "map.tif", "-o", "out.png").stderr
