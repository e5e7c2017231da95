"""ImageJ's own reader opens the TIFFs that we write, and finds their axes, values and sizes."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile

import isopleth
from support.programs import run

JAR = Path("/usr/share/java/ij.jar")
pytestmark = pytest.mark.skipif(not JAR.exists(), reason="needs Debian's imagej")


def write_arrays(folder):
    rng = np.random.default_rng(0)
    types = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "f4"]
    for dtype, channels, stack in itertools.product(types, range(1, 6), [(1, 1), (2, 3)]):
        values = rng.integers(-99 * (dtype in ("i2", "i4", "f4")), 99, (*stack, 6, 7, channels))
        path = folder / f"{dtype.replace('?', 'b')}-{channels}-{stack[0]}.tif"
        isopleth.write(path, values.astype(dtype), axes="tzyxc", spacing="0.5um")
    isopleth.write(folder / "large.tif", np.broadcast_to(np.arange(8200, dtype="u2"), (8200, 8200)))


def write_results(cli):
    values = np.random.default_rng(0).integers(0, 255, (2, 300, 200), "u1")
    tifffile.imwrite(cli.folder / "in.tif", values)
    sizes = {"axes": "ZYX", "PhysicalSizeX": 2, "PhysicalSizeY": 2}
    tifffile.imwrite(cli.folder / "in.ome.tif", values, metadata=sizes)
    place = "EPSG:32633", rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)
    with rasterio.open(cli.folder / "map.tif", "w", "GTiff", 200, 300, 1, *place, "uint8") as out:
        out.write(values[:1])
    options = "-k", 3, "--method", "fcm", "--quantized", "--masks"
    cli("segment", "in.tif", *options, "--memberships", "-o", "out/a.tif")
    streamed = {"ISOPLETH_MEMORY": "0.1"}
    cli("segment", "in.tif", *options, "--memberships", "-o", "out/streamed.tif", env=streamed)
    cli("segment", "in.ome.tif", "-k", 3, "-o", "out/guessed.tif")
    cli("segment", "in.ome.tif", "--page", 0, *options, "--memberships", "-o", "out/o.ome.tif")
    cli("segment", "map.tif", *options, "-o", "out/map.tif")


def test_imagej_opens_what_we_write(cli, tmp_path):
    write_results(cli)
    write_arrays(tmp_path / "out")
    paths = sorted((tmp_path / "out").glob("*.tif"))
    program = Path(__file__).with_name("OpenInImageJ.java")
    said = run(
        "java", "-Djava.awt.headless=true", "-XX:TieredStopAtLevel=1", "-cp", JAR, program, *paths
    )
    assert [path.name for path in paths if not Path(f"{path}.txt").exists()] == [], said

    for path in paths:
        lengths, size, values = Path(f"{path}.txt").read_text("utf-8").splitlines()
        image = isopleth.read(path, labels=True, axes="tzcyx")
        known = dict(zip(image.axes, image.shape, strict=True))
        ours = image.array.reshape([known.get(axis, 1) for axis in "tzyxc"])
        rows = np.moveaxis(ours[:, :, [0, -1]], -1, 2)
        assert list(map(float, values.split())) == rows.ravel().tolist(), path.name
        if ".ome" not in path.name:
            assert tuple(map(int, lengths.split())) == ours.shape[:3], path.name
        if "-" in path.name and path.name[0] in "buif":
            assert size.split()[:2] == ["0.5", "µm"], path.name
        if path.name == "guessed.tif":
            assert size.split() == ["2.0", "µm", "pixel"]
