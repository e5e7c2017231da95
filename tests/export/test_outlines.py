"""GeoJSON and GeoPackage, as shapely, GDAL and rasterio read them."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import rasterio
import shapely
import tifffile
from rasterio import features, warp
from scipy import ndimage

import isopleth
from support.files import save
from support.labels import tangle
from support.programs import run

UTM = "EPSG:32633", rasterio.Affine(10, 0, 399960, 0, -10, 5300040)
MAPS = {
    "utm": UTM,
    "drone": ("EPSG:32633", rasterio.Affine(0.01, 0, 399960, 0, -0.01, 5300040)),
    "turned and mirrored": ("EPSG:3035", rasterio.Affine(80, 60, 4e6, -60, 80, 3e6)),
    "without a code": ("+proj=aea +lat_1=20 +lat_2=60 +lon_0=10 +datum=WGS84", UTM[1]),
    "curved": ("EPSG:3413", rasterio.Affine(25e3, 0, -6e5, 0, -25e3, -1e5)),
    "antimeridian": ("EPSG:32660", rasterio.Affine(1e3, 0, 690000, 0, -1e3, 5300040)),
    "degrees past 180": ("EPSG:4326", rasterio.Affine(0.5, 0, 170, 0, -0.5, 10)),
    "world from Greenwich": ("EPSG:4326", rasterio.Affine(360 / 53, 0, 0, 0, -4.5, 90)),
    "world": ("EPSG:4326", rasterio.Affine(360 / 53, 0, -180, 0, -4.5, 90)),
}


def save_map(path, labels, system, transform, **options):
    shape = labels.shape[::-1]
    with rasterio.open(
        path, "w", "GTiff", *shape, 1, system, transform, labels.dtype, **options
    ) as file:
        file.write(labels, 1)


def features_in(path):
    return json.loads(path.read_text("utf-8"))["features"]


def through_gdal(path):
    """The features as GDAL's own tools read them."""
    options = "-f", "GeoJSON", "-lco", "COORDINATE_PRECISION=12"
    return json.loads(run("ogr2ogr", *options, "/vsistdout/", path))["features"]


def assert_valid(found):
    for feature in found:
        shape = shapely.geometry.shape(feature["geometry"])
        assert shape.is_valid, shapely.is_valid_reason(shape)
        for polygon in shapely.get_parts(shape):
            assert polygon.exterior.is_ccw
            assert not any(hole.is_ccw for hole in polygon.interiors)


def painted(found, shape, transform=rasterio.Affine.identity()):  # noqa: B008
    """Features that overlap add up."""
    pairs = [(each["geometry"], each["properties"]["label"]) for each in found]
    add = rasterio.enums.MergeAlg.add
    return features.rasterize(pairs, shape, transform=transform, dtype="i4", merge_alg=add)


@pytest.mark.parametrize("seed", range(12))
def test_outlines_are_valid_and_cover_exactly_their_pixels(tmp_path, seed):
    random = np.random.default_rng(seed)
    labels = tangle(seed=seed) if seed % 2 else (random.random((30, 31)) < 0.3 + seed / 20) * 7
    isopleth.export(labels, tmp_path / "a.geojson")
    found = features_in(tmp_path / "a.geojson")
    assert [each["properties"]["label"] for each in found] == np.unique(labels)[1:].tolist()
    assert_valid(found)
    for feature in found:
        own = labels == feature["properties"]["label"]
        y, x = np.nonzero(own)
        shape = shapely.geometry.shape(feature["geometry"])
        assert shape.equals(shapely.union_all(shapely.box(x, y, x + 1, y + 1)))
        assert shapely.get_num_geometries(shape) == ndimage.label(own)[1]


@pytest.mark.parametrize("kind", ["geojson", "gpkg"])
def test_gdal_reads_pixels_numbers_and_names(cli, tmp_path, kind):
    labels = tangle(numbers=(-4, 9, 70000), dtype="i4")
    tifffile.imwrite(tmp_path / "a.tif", labels)
    name = "\"');-- \\ <b> Gewässer 水 isopleth:"
    record = cli.record("export", "a.tif", "-o", f"a.{kind}", "--names", f"70000={name}")
    assert record == {"input": "a.tif", "output": f"a.{kind}", "count": 3}
    assert "Feature Count: 3" in run("ogrinfo", "-so", "-al", tmp_path / f"a.{kind}")
    found = through_gdal(tmp_path / f"a.{kind}")
    assert [each["properties"]["name"] for each in found] == ["Label -4", "Label 9", name]
    assert np.array_equal(painted(found, labels.shape), labels)
    assert_valid(found)


@pytest.mark.parametrize("place", MAPS)
def test_a_geopackage_is_in_the_maps_own_coordinates(cli, tmp_path, place):
    labels, (system, transform) = tangle(), MAPS[place]
    save_map(tmp_path / "a.tif", labels, system, transform)
    cli("export", "a.tif", "-o", "a.gpkg")
    found = through_gdal(tmp_path / "a.gpkg")
    assert np.array_equal(painted(found, labels.shape, transform), labels)
    assert_valid(found)
    text = run("ogrinfo", "-so", "-al", tmp_path / "a.gpkg").split("SRS WKT:")[1].split("Data")[0]
    assert rasterio.CRS.from_wkt(text).to_dict() == rasterio.CRS.from_string(system).to_dict()
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
        bounds = database.execute("SELECT min_x, min_y, max_x, max_y FROM gpkg_contents").fetchone()
    shapes = [shapely.geometry.shape(each["geometry"]) for each in found]
    assert bounds == pytest.approx(shapely.total_bounds(shapes).tolist())


@pytest.mark.parametrize("place", MAPS)
def test_geojson_of_a_map_holds_each_pixels_longitude_and_latitude(cli, tmp_path, place):
    labels, (system, transform) = tangle(), MAPS[place]
    labels[:2], labels[-3:] = 1, 5
    save_map(tmp_path / "a.tif", labels, system, transform)
    cli("export", "a.tif", "-o", "a.geojson")
    found = features_in(tmp_path / "a.geojson")
    assert_valid(found)
    shapes = [shapely.geometry.shape(each["geometry"]) for each in found]
    assert np.abs(shapely.total_bounds(shapes)).max() <= 180
    y, x = np.indices(labels.shape).reshape(2, -1)
    for inset in 0.05, 0.5, 0.95:
        east, north = np.array(
            warp.transform(system, "EPSG:4326", *(transform @ (x + inset, y + inset)))
        )
        inside = [shapely.intersects_xy(shape, (east + 180) % 360 - 180, north) for shape in shapes]
        assert np.array_equal(np.dot([1, 2, 3, 5], inside), labels.ravel())
    if place == "utm":
        found = through_gdal(tmp_path / "a.geojson")
        for each in found:
            each["geometry"] = warp.transform_geom("EPSG:4326", system, each["geometry"])
        assert np.array_equal(painted(found, labels.shape, transform), labels)


def test_what_has_no_longitude_is_refused(cli, tmp_path):
    around_the_pole = rasterio.Affine(1e3, 0, -4500, 0, -1e3, 4500)
    save_map(tmp_path / "pole.tif", np.ones((9, 9), "u1"), "EPSG:3413", around_the_pole)
    save_map(tmp_path / "local.tif", tangle(), None, UTM[1])
    for name in "pole.tif", "local.tif":
        assert ".gpkg" in cli("export", name, "-o", "a.geojson", status=1).stderr
        assert not (tmp_path / "a.geojson").exists()
        cli("export", name, "-o", "a.gpkg")


def test_the_image_gives_its_place_and_its_grid(cli, tmp_path):
    labels = tangle(dtype="u1")
    save_map(tmp_path / "image.tif", labels * 50, *UTM)
    save(tmp_path / "plain.png", labels)
    upward = UTM[1] @ rasterio.Affine(1, 0, 0, 0, -1, len(labels))
    save_map(tmp_path / "flipped.tif", labels[::-1], UTM[0], upward)
    image = isopleth.read(tmp_path / "image.tif")
    isopleth.export(labels, tmp_path / "expected.gpkg", image=image)
    assert np.array_equal(
        painted(through_gdal(tmp_path / "expected.gpkg"), (40, 53), UTM[1]), labels
    )
    flipped = isopleth.read(tmp_path / "flipped.tif", labels=True)
    for source in labels, flipped, tmp_path / "plain.png", tmp_path / "flipped.tif":
        for given in image, tmp_path / "image.tif":
            isopleth.export(source, tmp_path / "a.gpkg", image=given)
            assert (tmp_path / "a.gpkg").read_bytes() == (tmp_path / "expected.gpkg").read_bytes()
            with pytest.raises(ValueError, match="shape"):
                isopleth.export(labels[1:], tmp_path / "a.gpkg", image=given)


def test_zero_is_a_label_only_beside_another_nodata_value(cli, tmp_path):
    def exported(*options, nodata=None):
        save_map(tmp_path / "a.tif", tangle(numbers=(1, 255), dtype="u1"), *UTM, nodata=nodata)
        record = cli.record("export", "a.tif", "-o", "a.gpkg", *options)
        found = through_gdal(tmp_path / "a.gpkg")
        return [each["properties"]["label"] for each in found], "0 is taken" in str(record)

    assert exported() == exported(nodata=0) == ([1, 255], False)
    assert exported(nodata=255) == ([0, 1], True)
    assert exported("--nodata", 255) == ([0, 1], False)
    assert exported("--nodata", -1) == ([0, 1, 255], False)
    assert exported("--nodata", 0, nodata=255) == ([1], False)


def test_qupath_gets_classes_as_annotations_and_objects_as_detections(tmp_path):
    isopleth.export([[1, 2]], tmp_path / "a.geojson", names=["tumor"])
    tumor, other = (each["properties"] for each in features_in(tmp_path / "a.geojson"))
    assert tumor == {
        "label": 1,
        "name": "tumor",
        "objectType": "annotation",
        "classification": {"name": "tumor", "color": [38, 84, 180]},
    }
    assert other["classification"]["name"] == "Label 2"
    isopleth.export(np.arange(100).reshape(10, 10), tmp_path / "a.geojson")
    found = [each["properties"] for each in features_in(tmp_path / "a.geojson")]
    kinds = {(each["objectType"], each["classification"]["name"]) for each in found}
    assert kinds == {("detection", "Object")}


@pytest.mark.parametrize("kind", ["geojson", "gpkg"])
def test_each_plane_has_its_own_features(tmp_path, kind):
    labels = tangle((2, 3, 12, 13))
    assert isopleth.export(labels, tmp_path / f"a.{kind}") == 6
    found = (features_in if kind == "geojson" else through_gdal)(tmp_path / f"a.{kind}")
    for t, z in np.ndindex(2, 3):
        own = [f for f in found if (f["properties"]["frame"], f["properties"]["slice"]) == (t, z)]
        assert np.array_equal(painted(own, (12, 13)), labels[t, z])
        if kind == "geojson":
            assert own[0]["geometry"]["plane"] == {"c": -1, "z": z, "t": t}
