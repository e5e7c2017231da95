"""Maps that GDAL reads, and their places and areas, against rasterio and pyproj.

The command loads the system's GDAL here, and the module shares rasterio's.
"""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyproj
import pytest
import rasterio
import rasterio.shutil
from rasterio.control import GroundControlPoint
from rasterio.transform import from_origin
from rasterio.vrt import WarpedVRT
from scipy.io import netcdf_file

import isopleth
from support.maps import LOSSLESS, NO_LIBRARIES, STREAMED, UTM, land, pixels_of, save, vrt

pytestmark = pytest.mark.filterwarnings(
    "ignore::isopleth.Notice", "ignore::rasterio.errors.NotGeoreferencedWarning"
)

FORMATS = {
    "a.jp2": LOSSLESS | {"blockxsize": 256, "blockysize": 256},
    "a.dat": {"driver": "ENVI", "interleave": "bil"},
    "a.bil": {"driver": "EHdr"},
    "a.img": {"driver": "HFA"},
    "a.vrt": {"driver": "VRT"},
}


def convert(source, path, **options):
    rasterio.shutil.copy(source, path, **options)
    return path


def place_of(path):
    with rasterio.open(path) as file:
        points, system = file.gcps
        return file.crs or system, file.transform, [(p.row, p.col, p.x, p.y) for p in points]


@pytest.mark.parametrize("name", FORMATS)
def test_a_map_gives_the_labels_of_its_geotiff(cli, tmp_path, name):
    values = land(600, 1100, 2)
    values[:, :7] = 0
    source = save(tmp_path / "source.tif", values, nodata=0)
    path = convert(source, tmp_path / name, **FORMATS[name])
    (tmp_path / "out").mkdir()
    before = sorted(os.listdir(tmp_path))
    np.testing.assert_array_equal(isopleth.read(path), np.moveaxis(values, 0, -1))
    right = cli.record("segment", source, "-k", 3, "-o", "out/right.tif")
    for memory in {}, STREAMED:
        record = cli.record("segment", name, "-k", 3, "-o", "out", env=memory)
        assert all(record[key] == right[key] for key in ("centers", "sizes", "excluded"))
        labels = tmp_path / "out/a.labels.tif"
        np.testing.assert_array_equal(pixels_of(labels), pixels_of(tmp_path / "out/right.tif"))
        assert place_of(labels) == place_of(source)
    assert sorted(os.listdir(tmp_path)) == before
    message = cli("info", name, env=NO_LIBRARIES, status=1).stderr
    assert 'pip install "isopleth[maps]"' in message


@pytest.mark.parametrize("name", ["a.jp2", "a.dat"])
def test_a_cut_file_is_an_error(cli, tmp_path, name):
    path = convert(save(tmp_path / "a.tif", land(600, 600)), tmp_path / name, **FORMATS[name])
    os.truncate(path, path.stat().st_size * 3 // 4)
    assert name in cli("info", name, status=1).stderr
    with pytest.raises(OSError, match=name):
        isopleth.read(path)


@pytest.mark.parametrize("front", ["command", "module"])
def test_the_gdal_of_a_wheel_is_found_without_importing_it(cli, tmp_path, front):
    save(tmp_path / "a.jp2", land(), "EPSG:3857", **LOSSLESS)
    if front == "command":
        (tmp_path / "lib/python3").mkdir(parents=True)
        (tmp_path / "lib/python3/site-packages").symlink_to(Path(rasterio.__file__).parents[1])
        (tmp_path / "bin").mkdir()
        words = [shutil.copy(cli.program, tmp_path / "bin"), "info", "a.jp2"]
    else:
        script = (
            "import sys, isopleth; print(isopleth.read('a.jp2').spacing); "
            "assert 'rasterio' not in sys.modules; import rasterio; rasterio.open('a.jp2').read()"
        )
        words = [sys.executable, "-c", script]
    env = os.environ | {"LD_DEBUG": "files", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    assert "7.5" in done.stdout
    (loaded,) = [line for line in done.stderr.split("\n") if "init:" in line and "libgdal" in line]
    assert "rasterio.libs" in loaded


def test_an_envi_pair_by_either_name_or_its_folder(cli, tmp_path):
    save(tmp_path / "a.img", land(), driver="ENVI")
    np.testing.assert_array_equal(isopleth.read(tmp_path / "a.hdr"), land()[0])
    done = cli("info", ".")
    assert (done.stdout.count("a.img"), done.stderr) == (1, "")


def test_alpha_is_a_mask_unless_it_looks_measured(tmp_path):
    values = land(bands=4, dtype="u1")
    convert(save(tmp_path / "a.tif", values), tmp_path / "infrared.vrt", driver="VRT")
    assert isopleth.read(tmp_path / "infrared.vrt").array.shape == (40, 56, 4)
    values[3] = 255 * np.tri(40, 56)
    convert(save(tmp_path / "b.tif", values), tmp_path / "b.jp2", **LOSSLESS)
    np.testing.assert_array_equal(isopleth.read(tmp_path / "b.jp2").mask, values[3] > 0)


def test_a_palette_gives_colors_or_labels(tmp_path):
    classes = land(dtype="u1") // 40
    with rasterio.open(save(tmp_path / "a.tif", classes), "r+") as file:
        file.write_colormap(1, dict(enumerate(map(tuple, 255 * np.eye(3, dtype=int)))))
    path = convert(tmp_path / "a.tif", tmp_path / "a.vrt", driver="VRT")
    np.testing.assert_array_equal(isopleth.read(path), 255 * np.eye(3)[classes[0]])
    np.testing.assert_array_equal(isopleth.read(path, labels=True), classes[0])


def test_a_warped_vrt(cli, tmp_path):
    with (
        rasterio.open(save(tmp_path / "a.tif", land(600, 600), nodata=0)) as source,
        WarpedVRT(source, crs="EPSG:4326", tolerance=1e-6) as warped,
    ):
        convert(warped, tmp_path / "w.vrt", driver="VRT")
    right = pixels_of(tmp_path / "w.vrt")
    assert np.mean(isopleth.read(tmp_path / "w.vrt").array == right) > 0.99
    assert cli.record("info", "w.vrt")["excluded"] == pytest.approx((right == 0).sum(), rel=0.05)


def test_the_variables_of_a_netcdf_file(cli, tmp_path):
    with netcdf_file(tmp_path / "a.nc", "w") as file:
        for name, size, unit in ("lat", 40, "degrees_north"), ("lon", 56, "degrees_east"):
            file.createDimension(name, size)
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = np.arange(size), unit
        for seed, name in enumerate(["rain", "snow"]):
            variable = file.createVariable(name, "h", ("lat", "lon"))
            variable[:], variable.scale_factor = land(seed=seed)[0], 0.5
    assert "rain, snow" in cli("info", "a.nc", status=1).stderr
    assert "no variable hail" in cli("info", "a.nc", "--variable", "hail", status=1).stderr
    north_up = land(seed=1)[0, ::-1]
    np.testing.assert_array_equal(isopleth.read(tmp_path / "a.nc", variable="snow"), north_up / 2)
    cli("segment", "a.nc", "--variable", "snow", "-k", 3, env=STREAMED)
    np.testing.assert_array_equal(pixels_of(tmp_path / "a.labels.tif"), (north_up + 20) // 40)
    assert place_of(tmp_path / "a.labels.tif")[:2] == ("EPSG:4326", from_origin(-0.5, 39.5, 1, 1))
    assert sorted(os.listdir(tmp_path)) == ["a.labels.tif", "a.nc"]


def test_a_mask_beside_the_map(cli, tmp_path):
    shown = np.tri(40, 56, dtype=bool)
    save(tmp_path / "a.tif", land())
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(tmp_path / "a.tif", "r+") as a:
        a.write_mask(shown)
    for memory in {}, STREAMED:
        cli("segment", "a.tif", "-k", 3, env=memory)
        np.testing.assert_array_equal(pixels_of(tmp_path / "a.labels.tif") > 0, shown)
    assert "a.tif.msk needs GDAL" in cli("info", "a.tif", env=NO_LIBRARIES, status=1).stderr


ROTATED_POLE = "+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +lon_0=18 +datum=WGS84"
POINTS = [GroundControlPoint(y, x, 5e5 + 9 * x, 4e6 - 11 * y) for y, x in np.eye(3, 2) * 30]
PLACES = {
    "pole": {"crs": ROTATED_POLE, "transform": from_origin(0, 5, 0.1, 0.1)},
    "own": {"crs": "+proj=laea +lat_0=47 +lon_0=11 +ellps=GRS80"},
    "points": {"transform": None, "gcps": POINTS},
}


@pytest.mark.parametrize("libraries", [{}, NO_LIBRARIES])
@pytest.mark.parametrize("place", PLACES)
def test_a_place_in_aux_xml_reaches_the_labels(cli, tmp_path, place, libraries):
    path = save(tmp_path / "a.png", land(), driver="PNG", **PLACES[place])
    cli("segment", "a.png", "-k", 3, env=libraries)
    assert place_of(tmp_path / "a.labels.tif") == place_of(path)


def test_aux_xml_comes_before_the_tags(cli, tmp_path):
    with rasterio.open(save(tmp_path / "a.tif", land()), "r+") as file:
        file.update_tags(AREA_OR_POINT="Point")
    (tmp_path / "a.tif.aux.xml").write_text(
        f"<PAMDataset><SRS>{rasterio.CRS.from_epsg(32634).wkt}</SRS>"
        "<GeoTransform>500300,20,0,5000200,0,-20</GeoTransform></PAMDataset>"
    )
    cli("segment", "a.tif", "-k", 3, env=NO_LIBRARIES)
    assert place_of(tmp_path / "a.labels.tif") == place_of(tmp_path / "a.tif")
    assert place_of(tmp_path / "a.tif")[1].a == 20


def test_a_prj_file_names_the_system(cli, tmp_path):
    save(tmp_path / "a.png", land(), None, driver="PNG")
    (tmp_path / "a.prj").write_text(pyproj.CRS(32633).to_wkt("WKT1_ESRI"))
    assert cli.record("info", "a.png")["crs"] == "EPSG:32633"


def geodesic(crs, transform, top, left, bottom, right):
    """The area and the perimeter of a box of pixels."""
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])
    along = np.arange(0, 4, 1 / 512)
    x, y = (np.interp(along, range(5), corners[:, axis]) for axis in (0, 1))
    system = pyproj.CRS(crs)
    to_degrees = pyproj.Transformer.from_crs(system, system.geodetic_crs, always_xy=True)
    outline = to_degrees.transform(*rasterio.transform.xy(transform, y, x, offset="ul"))
    return np.abs(system.get_geod().polygon_area_perimeter(*outline))


STRETCHED = {
    "EPSG:4326": from_origin(150, 88, 0.25, 0.5),
    "EPSG:3857": from_origin(1e6, 1.2e7, 3e4, 3e4),
    "EPSG:3832": from_origin(0, -8e6, 100, 100),
    "EPSG:3031": rasterio.Affine(8e3, 6e3, -2e6, 6e3, -8e3, 5e5),
    "EPSG:32633": from_origin(1.5e6, 5e6, 1e3, 1e3),
    "+proj=eqc +R=3396190": from_origin(0, 4e6, 1e4, 1e4),
}


@pytest.mark.parametrize("crs", STRETCHED)
def test_areas_are_those_on_the_ground(cli, tmp_path, crs):
    boxes = [(5, 10, 25, 190), (100, 30, 150, 80)]
    values = np.zeros((1, 160, 200), "u1")
    for label, (top, left, bottom, right) in enumerate(boxes, 1):
        values[0, top:bottom, left:right] = label
    path = save(tmp_path / "a.tif", values, crs, STRETCHED[crs])
    right = pytest.approx([geodesic(crs, STRETCHED[crs], *box)[0] for box in boxes], rel=2e-4)
    record = cli.record("segment", "a.tif", "-k", 3)
    assert (record["sizes"][1:], record["size_unit"]) == (right, "m^2")
    assert cli.record("segment", "a.tif", "-k", 3, env=STREAMED)["sizes"] == record["sizes"]
    image = pickle.loads(pickle.dumps(isopleth.read(path)))
    assert list(isopleth.segment(image, k=3).sizes[1:]) == right
    assert list(isopleth.measure(image).table["area"]) == right
    found = [isopleth.objects(image, class_=each, k=3, no_split=True) for each in (2, 3)]
    assert [each.table["area"][0] for each in found] == right
    assert list(isopleth.measure(image, spacing=2).table["area"]) == [4 * 3600, 4 * 2500]


@pytest.mark.parametrize("row", [30, 500])
def test_a_round_lake_is_round_at_any_latitude(tmp_path, row):
    transform, radius = from_origin(0, 75, 0.1, 0.1), 150e3
    longitude, latitude = np.meshgrid(0.05 + 0.1 * np.arange(200), 74.95 - 0.1 * np.arange(560))
    center = np.full_like(longitude, 10), np.full_like(latitude, latitude[row, 0])
    lake = pyproj.Geod(ellps="WGS84").inv(*center, longitude, latitude)[2] < radius
    path = save(tmp_path / "a.tif", lake[None].astype("u1"), "EPSG:4326", transform)
    table = isopleth.measure(isopleth.read(path)).table
    found = {name: column[0] for name, column in table.items()}
    assert found["area"] == pytest.approx(np.pi * radius**2, rel=0.02)
    assert found["perimeter"] == pytest.approx(2 * np.pi * radius, rel=0.06)
    assert [found["major_axis"], found["minor_axis"]] == pytest.approx([2 * radius] * 2, rel=0.02)


def test_sizes_with_and_without_gdal(cli, tmp_path):
    save(tmp_path / "utm.tif", land())
    save(tmp_path / "grid.tif", land(), "EPSG:27700", from_origin(4e5, 3e5, 10, 10))
    save(tmp_path / "web.tif", land(), "EPSG:3857", UTM)
    assert sum(cli.record("segment", "grid.tif")["sizes"]) == 100 * 40 * 56
    utm, grid, web = cli.records("segment", "utm.tif", "grid.tif", "web.tif", env=NO_LIBRARIES)
    assert sum(utm["sizes"]) == sum(grid["sizes"]) == 100 * 40 * 56
    assert "sizes" not in web
    assert ["isopleth[maps]" in str(each) for each in (utm, grid, web)] == [False, True, True]


def test_what_a_map_depends_on_is_never_replaced(cli, tmp_path):
    save(tmp_path / "source.tif", land())
    save(tmp_path / "raw.img", land(), driver="ENVI")
    (tmp_path / "inner.vrt").write_text(vrt("source.tif"))
    (tmp_path / "a.vrt").write_text(vrt("inner.vrt"))
    (tmp_path / "b.vrt").write_text(vrt("raw.img"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert (
        "source.tif" in cli("segment", "a.vrt", "-o", "source.tif", "--overwrite", status=1).stderr
    )
    cli("segment", "b.vrt", "--csv", "raw.hdr", "--overwrite", status=2)
    cli("segment", "raw.hdr", "--csv", "raw.img", "--overwrite", status=2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    (tmp_path / "source.tif").unlink()
    assert "source.tif, which is not there" in cli("info", "a.vrt", status=1).stderr


def save_coarse(path, values, factor, **options):
    return save(path, values, transform=from_origin(5e5, 5e6, 10 * factor, 10 * factor), **options)


@pytest.mark.parametrize("memory", [{}, STREAMED])
def test_a_stack_of_nested_grids(cli, tmp_path, memory):
    names, full = [], []
    for factor in 2, 1, 6:
        band = land(-(-100 // factor), -(-131 // factor), seed=factor)
        names.append(save_coarse(tmp_path / f"b{factor}.jp2", band, factor, **LOSSLESS))
        full.append(band[0].repeat(factor, 0).repeat(factor, 1)[:100, :131])
    save(tmp_path / "full.tif", np.stack(full))
    right = cli.record("segment", "full.tif", "-k", 5)
    record = cli.record("segment", "--stack", *names, "-k", 5, "-o", "s.tif", env=memory)
    assert (record["centers"], record["sizes"]) == (right["centers"], right["sizes"])
    np.testing.assert_array_equal(
        pixels_of(tmp_path / "s.tif"), pixels_of(tmp_path / right["output"])
    )
    assert place_of(tmp_path / "s.tif")[1] == UTM
    save(tmp_path / "moved.tif", land(50, 66), transform=from_origin(500010, 5e6, 20, 20))
    refused = cli("info", "--stack", "b1.jp2", "moved.tif", env=memory, status=1)
    assert "must cover one area" in refused.stderr


@pytest.mark.parametrize("memory", [{}, STREAMED])
@pytest.mark.parametrize("factor", [1, 6])
def test_a_mask_on_a_nested_grid(cli, tmp_path, factor, memory):
    image = save_coarse(tmp_path / "a.tif", land(30, 45), 2)
    marks = np.random.default_rng(0).random((60 // factor, 90 // factor)) < 0.8
    mask = save_coarse(tmp_path / "mask.tif", marks[None].astype("u1"), factor)
    kept = marks.repeat(factor, 0).repeat(factor, 1).reshape(30, 2, 45, 2).all((1, 3))
    cli("segment", image, "-k", 3, "--mask", mask, env=memory)
    np.testing.assert_array_equal(pixels_of(tmp_path / "a.labels.tif") > 0, kept)
    labels = isopleth.segment(isopleth.read(image), k=3, mask=isopleth.read(mask)).labels
    np.testing.assert_array_equal(labels > 0, kept)
