"""The axes and geometry of microscope, slide and map TIFFs, against tifffile and rasterio."""

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

import isopleth

pytestmark = pytest.mark.filterwarnings("ignore::isopleth.Notice")

SERIES = np.random.default_rng(0).integers(0, 1000, (3, 5, 8, 9, 2), "u2")
PLANE = SERIES[0, 0, ..., 0]


def in_order(axes):
    return SERIES.transpose(["TZYXC".index(axis) for axis in axes])


def save_ome(path, values, **metadata):
    tifffile.imwrite(path, values, ome=True, photometric="minisblack", metadata=metadata)
    return path


def save_map(path, transform, crs="EPSG:32633", **tags):
    profile = {"height": 8, "width": 9, "count": 1, "dtype": "uint16", "nodata": 9999}
    with rasterio.open(path, "w", crs=crs, transform=transform, **profile) as target:
        target.write(np.pad(PLANE[1:-1, 1:-1], 1, constant_values=9999), 1)
        target.update_tags(**tags)


@pytest.mark.parametrize("axes", ["TZCYX", "TCZYX", "ZTCYX", "ZCTYX", "CTZYX", "CZTYX"])
@pytest.mark.parametrize("ome", [True, False])
def test_declared_axes_in_any_order(tmp_path, axes, ome):
    options = {"ome": ome, "photometric": "minisblack", "metadata": {"axes": axes}}
    tifffile.imwrite(tmp_path / "a.tif", in_order(axes), **options)
    np.testing.assert_array_equal(isopleth.read(tmp_path / "a.tif"), SERIES)


def test_ome_outputs_keep_axes_and_sizes_but_no_name(cli, tmp_path):
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2, "TimeIncrement": 30}
    stored = sizes | {"PhysicalSizeZ": 2000, "PhysicalSizeZUnit": "nm"}
    save_ome(tmp_path / "a.ome.tif", in_order("CZTYX"), axes="CZTYX", Name="Canary", **stored)
    record = cli.record("segment", "a.ome.tif", "-k", 4, "--method", "fcm", "--memberships")
    assert sum(record["sizes"]) == pytest.approx(5 * 8 * 9 * 0.25)
    assert record["size_unit"] == "um^3"
    for role, shape in ("labels", (3, 5, 8, 9)), ("memberships", (3, 5, 4, 8, 9)):
        path = tmp_path / f"a.{role}.ome.tif"
        with tifffile.TiffFile(path) as file:
            assert (file.series[0].kind, file.series[0].axes[:2]) == ("ome", "TZ")
            assert file.series[0].shape == shape
            values = file.asarray() if role == "labels" else np.moveaxis(file.asarray(), 2, -1)
            np.testing.assert_array_equal(isopleth.read(path, labels=True), values)
            pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert {name: pixels[name] for name in sizes} == pytest.approx(sizes)
        assert b"Canary" not in path.read_bytes()


def test_no_volume_is_given_without_a_slice_distance(cli, tmp_path):
    values = SERIES[0, ..., 0]
    save_ome(tmp_path / "a.ome.tif", values, axes="ZYX", PhysicalSizeX=2, PhysicalSizeY=2)
    assert "sizes" not in cli.record("segment", "a.ome.tif")
    assert b"PhysicalSizeZ" not in (tmp_path / "a.labels.ome.tif").read_bytes()
    assert cli.record("segment", "a.ome.tif", "--page", 2)["size_unit"] == "um^2"


def test_of_several_ome_images_one_is_read(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for values in SERIES[..., 0]:
            file.write(values, metadata={"axes": "ZYX"})
    image = isopleth.read(tmp_path / "a.ome.tif")
    np.testing.assert_array_equal(image, SERIES[0, ..., 0])
    assert "3 OME images" in image.notices[0]


def test_an_ome_image_over_several_files(tmp_path):
    blocks = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="5"><UUID>urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
    )
    for c in range(2):
        xml = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{c}">'
            '<Image><Pixels DimensionOrder="XYZCT" SizeX="9" SizeY="8" SizeZ="5" SizeC="2" '
            f'SizeT="1">{blocks}</Pixels></Image></OME>'
        )
        tifffile.imwrite(tmp_path / "a.tif", SERIES[0, ..., c], description=xml, metadata=None)
        image = isopleth.read(tmp_path / "a.tif")
        np.testing.assert_array_equal(image, SERIES[0, ..., c])
        assert "1 of 2 channels" in image.notices[0]


def test_imagej_hyperstack(cli, tmp_path):
    metadata = {"axes": "TZCYX", "spacing": 3, "unit": "um", "finterval": 0.5}
    options = {"imagej": True, "resolution": (4, 2), "metadata": metadata}
    tifffile.imwrite(tmp_path / "a.tif", in_order("TZCYX"), **options)
    np.testing.assert_array_equal(isopleth.read(tmp_path / "a.tif"), SERIES)
    cli("segment", "a.tif", "-k", 2)
    with tifffile.TiffFile(tmp_path / "a.labels.tif") as file:
        assert (file.series[0].axes, file.pages[0].resolution) == ("TZYX", (4, 2))
        assert all(file.imagej_metadata[key] == metadata[key] for key in metadata.keys() - {"axes"})


def test_slide_gives_its_pixel_size_and_nothing_else(cli, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.svs") as file:
        for values in PLANE, PLANE[::2, ::2]:
            file.write(values, description="Aperio\n|User = Canary|MPP = 0.25", metadata=None)
    assert cli("segment", "a.svs", "-k", 2).stderr == ""
    labels = isopleth.read(tmp_path / "a.labels.tif")
    assert (labels.spacing, labels.unit) == ((0.25, 0.25), "um")
    assert b"Canary" not in (tmp_path / "a.labels.tif").read_bytes()


def test_rotated_map_with_a_nodata_border(cli, tmp_path):
    transform = rasterio.Affine(8, 6, 500000, 6, -8, 4000000)
    save_map(tmp_path / "a.tif", transform)
    record = cli.record("segment", "a.tif", "-k", 3)
    assert (sum(record["sizes"]), record["size_unit"]) == (6 * 7 * 100, "m^2")
    with rasterio.open(tmp_path / "a.labels.tif") as labels:
        assert (labels.crs.to_epsg(), labels.transform, labels.nodata) == (32633, transform, 0)
        assert (labels.read_masks(1) > 0).sum() == 6 * 7


def test_a_mask_on_another_map_grid_is_an_error(cli, tmp_path):
    transform = rasterio.Affine(10, 0, 500000, 0, -10, 4000000)
    save_map(tmp_path / "a.tif", transform)
    save_map(tmp_path / "points.tif", transform, AREA_OR_POINT="Point")
    save_map(tmp_path / "moved.tif", rasterio.Affine(10, 0, 500030, 0, -10, 4000000))
    save_map(tmp_path / "zone.tif", transform, "EPSG:32634")
    cli("info", "a.tif", "--mask", "points.tif")
    assert "3.0 pixels apart" in cli("info", "a.tif", "--mask", "moved.tif", status=1).stderr
    assert "EPSG:32634" in cli("info", "a.tif", "--mask", "zone.tif", status=1).stderr


def test_real_ome_files(data):
    paths = sorted((data / "formats/tiff/ome").glob("*.tif"))
    assert paths
    for path in paths:
        image = isopleth.read(path)
        with tifffile.TiffFile(path) as file:
            order = [file.series[0].axes.index(axis) for axis in image.axes.upper()]
            np.testing.assert_array_equal(image, file.asarray().transpose(order))


def test_real_maps(cli, data, tmp_path):
    for record in cli.records("segment", data / "formats/geotiff", "-k", 2):
        with rasterio.open(record["input"]) as a, rasterio.open(tmp_path / record["output"]) as b:
            assert (a.crs, a.transform, a.shape) == (b.crs, b.transform, b.shape)


@pytest.mark.parametrize("beside", [{"tfw": "YES"}, {}])
def test_a_place_in_files_beside_the_map(cli, tmp_path, beside):
    transform = rasterio.Affine(8, 6, 500000, 6, -8, 4000000)
    profile = {"height": 8, "width": 9, "count": 1, "dtype": "uint16", "nodata": PLANE[0, 0]}
    profile |= {"crs": "EPSG:32633", "transform": transform, "profile": "BASELINE"}
    with rasterio.open(tmp_path / "a.tif", "w", **profile, **beside) as target:
        target.write(PLANE, 1)
    if beside:
        (tmp_path / "a.tif.aux.xml").unlink()
    record = cli.record("segment", "a.tif", "-k", 2)
    with (
        rasterio.open(tmp_path / "a.tif") as image,
        rasterio.open(tmp_path / "a.labels.tif") as labels,
    ):
        assert labels.transform == transform
        assert labels.crs == image.crs
        assert record["excluded"] == (image.read_masks(1) == 0).sum() == 1


@pytest.mark.parametrize("text", ["-3.40282e+38", "-3.402823e+38", "-3.40282346639e+038"])
def test_the_lowest_float_as_nodata_with_few_digits(cli, tmp_path, text):
    values = np.pad(PLANE.astype("f4"), ((1, 0), (0, 0)), constant_values=np.finfo("f4").min)
    tifffile.imwrite(tmp_path / "a.tif", values, extratags=[(42113, "s", 0, text)])
    assert cli.record("segment", "a.tif", "-k", 2)["excluded"] == 9


def test_a_utm_zone_is_in_meters_without_saying_so(cli, tmp_path):
    keys = (34735, "H", 12, (1, 1, 1, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633))
    place = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))]
    tifffile.imwrite(tmp_path / "a.tif", PLANE, extratags=[*place, keys])
    assert sum(cli.record("segment", "a.tif")["sizes"]) == 100 * PLANE.size


def test_imagej_axes_with_units_of_their_own(cli, tmp_path):
    metadata = {"axes": "ZYX", "unit": "um", "yunit": "mm", "zunit": "nm", "spacing": 300}
    options = {"imagej": True, "resolution": (5, 2000), "metadata": metadata}
    tifffile.imwrite(tmp_path / "a.tif", SERIES[0, ..., 0], **options)
    assert cli.record("info", "a.tif")["spacing"] == pytest.approx([0.3, 0.5, 0.2])


@pytest.mark.parametrize("imagej", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_a_stack_with_one_directory(tmp_path, imagej, order):
    path = tmp_path / "a.tif"
    options = {"imagej": imagej, "byteorder": order, "metadata": {"axes": "TZCYX"}}
    tifffile.imwrite(path, in_order("TZCYX"), truncate=True, photometric="minisblack", **options)
    np.testing.assert_array_equal(isopleth.read(path), SERIES)
    np.testing.assert_array_equal(isopleth.read(path, page=3), SERIES[0, 1, ..., 1])
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(OSError, match=r"truncated|does not hold them all"):
        isopleth.read(path)


@pytest.mark.parametrize("samples", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("blocks", [{"tile": (16, 16)}, {"rowsperstrip": 3}])
def test_the_predictor_of_short_values(tmp_path, samples, order, blocks):
    values = np.random.default_rng(0).integers(-(2**15), 2**15, (20, 21, samples), "i2").squeeze()
    options = {"compression": "zlib", "predictor": True, "byteorder": order, **blocks}
    options |= {"photometric": "minisblack", "planarconfig": "contig" if samples > 1 else None}
    tifffile.imwrite(tmp_path / "a.tif", values, **options)
    np.testing.assert_array_equal(isopleth.read(tmp_path / "a.tif"), values)


def test_nodata_beside_the_map(cli, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.pad(PLANE, ((1, 0), (0, 0)), constant_values=9999))
    band = '<PAMRasterBand band="1"><NoDataValue>9.999E+03</NoDataValue></PAMRasterBand>'
    (tmp_path / "a.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    assert cli.record("info", "a.tif")["excluded"] == 9


@pytest.mark.parametrize(
    ("name", "world"), [("a.jpg", "a.jgw"), ("a.PNG", "a.PGW"), ("a.bmp", "a.wld")]
)
def test_a_picture_with_a_world_file_gives_a_map(cli, tmp_path, name, world):
    Image.fromarray(PLANE.astype("u1")).save(tmp_path / name)
    (tmp_path / world).write_bytes(b"2.0\r\n0.5\r\n0.25\r\n-2.0\r\n  500001\r\n4e6\r\n")
    assert cli.record("segment", name, "-k", 2, "--overlay")["output"] == "a.labels.tif"
    with (
        rasterio.open(tmp_path / name) as image,
        rasterio.open(tmp_path / "a.labels.tif") as labels,
    ):
        assert labels.transform == image.transform
        assert labels.xy(0, 0) == (500001, 4e6)
