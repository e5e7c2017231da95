"""An installed wheel finds the packages of its extras. It runs only by name, beside that wheel."""

import os
import sys

import numpy as np
import pytest
import tifffile

import isopleth
from support import maps

FOREIGN = "Größe 图像"
BANDS = maps.land(bands=3, dtype="u1")
PIXELS = np.moveaxis(BANDS, 0, -1)


def save_map(path):
    maps.save(path, BANDS, **maps.LOSSLESS)


def save_slide(path):
    codec = {"compression": 33005, "compressionargs": {"reversible": True, "codecformat": "j2k"}}
    tifffile.imwrite(path, PIXELS, tile=(32, 32), description="Aperio", metadata=None, **codec)


def save_store(path):
    isopleth.write(path, PIXELS, channel_axis=-1)


@pytest.mark.parametrize(
    ("suffix", "save"), [(".jp2", save_map), (".svs", save_slide), (".zarr", save_store)]
)
def test_the_command_and_the_module_read_it(cli, tmp_path, suffix, save):
    save(tmp_path / f"a{suffix}")
    path = (tmp_path / f"a{suffix}").rename(tmp_path / f"{FOREIGN}{suffix}")
    right = isopleth.segment(PIXELS, k=3, channel_axis=-1).labels
    cli("segment", path.name, "-k", 3, "-o", "labels.tif")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "labels.tif"), right)
    np.testing.assert_array_equal(isopleth.segment(isopleth.read(path), k=3).labels, right)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has libraries of its own here")
@pytest.mark.parametrize(
    ("name", "save", "library"),
    [("a.jp2", save_map, "libgdal"), ("a.svs", save_slide, "libopenslide")],
)
def test_the_library_is_that_of_the_environment(cli, tmp_path, name, save, library):
    save(tmp_path / name)
    lines = cli("info", name, env={"LD_DEBUG": "files"}).stderr.splitlines()
    (loaded,) = [line for line in lines if "init:" in line and library in line]
    assert os.path.realpath(sys.prefix) in loaded
