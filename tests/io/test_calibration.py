"""What files say of their pixels: sizes, scales, names, and which of them are data."""

import struct
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

import isopleth

pytestmark = pytest.mark.filterwarnings("ignore::isopleth.Notice")

BANDS = np.random.default_rng(0).integers(1, 250, (4, 32, 48), "u1")
GRAY = BANDS[0]
PRINT = {"resolution": (300, 300), "resolutionunit": "inch", "metadata": None}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_map(values, name="a.tif", driver="GTiff", **options):
    count, height, width = values.shape
    place = "EPSG:32633", rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)
    with rasterio.open(
        name, "w", driver, width, height, count, *place, values.dtype, **options
    ) as out:
        out.write(values)


def tag(number, text):
    return {"extratags": [(number, "s" if isinstance(text, str) else "B", len(text), text)]}


def nanometers(image):
    return [size * {"nm": 1, "um": 1e3, "mm": 1e6}[image.unit] for size in image.spacing]


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp", "a.tif"])
def test_a_print_resolution_is_no_pixel_size(name):
    for dots in 72, 150, 300, 2400:
        Image.fromarray(GRAY).save(name, dpi=(dots, dots))
        assert isopleth.read(name).spacing is None
    Image.fromarray(GRAY).save(name, dpi=(50800, 50800))
    assert nanometers(isopleth.read(name)) == pytest.approx([500, 500], 1e-4)


def test_nor_is_it_after_imagej_has_saved_it():
    tifffile.imwrite("a.tif", GRAY, imagej=True, resolution=(300, 300), metadata={"unit": "inch"})
    assert isopleth.read("a.tif").spacing is None


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.ome.tif"])
@pytest.mark.parametrize(("text", "mm"), [("0.1mm", 0.1), ("0.01inch", 0.254), ("5Å", 5e-7)])
def test_our_own_files_keep_their_size(name, text, mm):
    isopleth.write(name, GRAY, spacing=text)
    image = isopleth.read(name)
    unit = {"mm": 1, "inch": 25.4, "angstrom": 1e-7}[image.unit]
    assert np.multiply(image.spacing, unit) == pytest.approx([mm, mm])


JEOL = (
    "<TemReporter><Eos><EosMode>eosTEM</EosMode></Eos><ImageFormingSystem><ModeString>MAG"
    "</ModeString><SelectorValue>2000</SelectorValue></ImageFormingSystem></TemReporter>"
)
METASERIES = "<MetaData>" + "".join(
    f'<prop id="spatial-calibration-{name}" type="" value="{value}"/>'
    for name, value in {"state": "on", "x": 0.005, "y": 0.005, "units": "um"}.items()
)
MAKERS = {
    "fei": tag(34682, "[Scan]\r\nPixelWidth=5e-009\r\nPixelHeight=5e-009\r\n"),
    "zeiss": tag(34118, b"0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 0.005 \xb5m\r\n"),
    "old zeiss": tag(34118, f"0\r\n0\r\n0\r\n{5e-9 * 48 / 1024}\r\n"),
    "tescan": tag(50431, b"\0\1\0\0PixelSizeX=5.0e-9\nPixelSizeY=5.0e-9\n"),
    "hitachi": tag(40092, "Format=tif\r\nPixelSize=5.000\r\n".encode("utf-16-le")),
    "jeol": {"description": JEOL, "resolution": (2540, 2540)},
    "gatan": {"extratags": [(65003, "s", 0, "nm"), (65009, "d", 1, 5.0), (65010, "d", 1, 5.0)]},
    "metaseries": {"description": METASERIES},
}


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("layout", [{}, {"byteorder": ">", "bigtiff": True}])
def test_the_pixel_size_in_a_makers_tag(maker, layout):
    tifffile.imwrite("a.tif", GRAY, **PRINT | MAKERS[maker] | layout)
    assert nanometers(isopleth.read("a.tif")) == pytest.approx([5, 5])


def test_olympus_sis(tmp_path):
    def save(offset):
        header = b"SIS0".ljust(58, b"\0") + struct.pack("<HhhI", 1, 1, 1, offset)
        record = struct.pack("<10xhdd", -6, 0.25, 0.5).ljust(112, b"\0")
        tifffile.imwrite("a.tif", GRAY, **PRINT | tag(33560, header + record))

    save(0)
    save((tmp_path / "a.tif").read_bytes().index(b"SIS0") + 68)
    with tifffile.TiffFile("a.tif") as file:
        meters = [file.sis_metadata[f"pixelsize{axis}"] for axis in "yx"]
    assert nanometers(isopleth.read("a.tif")) == pytest.approx(np.multiply(meters, 1e9))


@pytest.mark.parametrize(
    "bar", [tag(34682, "[Image]\nResolutionY=25"), tag(50431, "ImageStripSize=7")]
)
def test_a_data_bar_is_left_out(bar):
    tifffile.imwrite("a.tif", GRAY, **bar)
    np.testing.assert_array_equal(isopleth.read("a.tif").mask, np.indices(GRAY.shape)[0] < 25)


def test_zeiss_lsm(tmp_path):
    values = np.random.default_rng(0).integers(0, 255, (2, 3, 4, 32, 48), "u1")
    names = b"".join(struct.pack("<I", 4) + b"Ch%d\0" % c for c in range(4))
    colors = struct.pack("<6I", 24 + len(names), 4, 4, 0, 24, 0) + names

    def save(offset):
        info = np.zeros(1, tifffile.TIFF.CZ_LSMINFO)
        fields = {"DimensionY": 32, "DimensionZ": 3, "DimensionTime": 2, "VoxelSizeZ": 1e-6}
        fields |= {"VoxelSizeX": 2e-7, "VoxelSizeY": 2e-7, "OffsetChannelColors": offset}
        for name, value in fields.items():
            info[name] = value
        planes = {"photometric": "rgb", "planarconfig": "separate", "metadata": None}
        with tifffile.TiffWriter("a.lsm") as file:
            for page in values.reshape(6, 4, 32, 48):
                file.write(page, **planes, **tag(34412, info.tobytes() + colors))
                file.write(page[:3, :4, :6], subfiletype=1, **planes)

    save(0)
    save((tmp_path / "a.lsm").read_bytes().index(colors))
    image = isopleth.read("a.lsm")
    np.testing.assert_array_equal(image, np.moveaxis(values, 2, -1))
    assert nanometers(image) == pytest.approx([1000, 200, 200])
    assert image.channel_names == ("Ch0", "Ch1", "Ch2", "Ch3")


@pytest.mark.parametrize(("step", "axes"), [(2, "zyx"), (0, "tyx")])
def test_metamorph_stack(tmp_path, step, axes):
    start = 8 + BANDS.nbytes
    planes = b"".join(struct.pack("<6I", step, 1, 2450000, n, 2450000, n) for n in range(4))
    sizes = struct.pack("<3I3sx", 1, 4, 3, b"um")
    at = start + len(planes)
    settings = struct.pack("<8I", 3, 1, 4, at, 5, at, 6, at + 8)
    fields = {256: 48, 257: 32, 258: 8, 262: 1, 273: 8, 278: 32, 279: GRAY.nbytes}
    tags = [(number, 4, 1, value) for number, value in fields.items()]
    tags += [(33628, 4, 4, at + len(sizes)), (33629, 5, 4, start)]
    body = BANDS.tobytes() + planes + sizes + settings
    directory = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *t) for t in tags)
    header = b"II*\0" + struct.pack("<I", 8 + len(body))
    (tmp_path / "a.stk").write_bytes(header + body + directory + bytes(4))
    image = isopleth.read("a.stk")
    np.testing.assert_array_equal(image, tifffile.imread("a.stk"))
    assert (image.axes, image.unit) == (axes, "um")
    assert image.spacing == (2, 0.25, 0.25)[step == 0 :]


def test_a_guessed_slice_distance_stays_unknown(cli):
    sizes = {"axes": "ZYX", "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2}
    tifffile.imwrite("a.ome.tif", BANDS, photometric="minisblack", metadata=sizes)
    cli("segment", "a.ome.tif", "-k", 3, "-o", "b.tif")
    assert "sizes" not in cli.record("segment", "b.tif", "-k", 3)
    with tifffile.TiffFile("b.tif") as file:
        assert "spacing" not in file.imagej_metadata


@pytest.mark.parametrize(("name", "driver"), [("a.tif", "GTiff"), ("a.png", "PNG")])
def test_each_band_has_its_scale_name_and_nodata(cli, name, driver):
    save_map(BANDS[:3].astype("u2"), name, driver, **({"nodata": 7} if driver == "GTiff" else {}))
    with rasterio.open(name, "r+") as data:
        data.scales, data.offsets = [2.75e-5, 1, 2], [-0.2, 0, 1]
        data.descriptions = "red", "<near> & infrared", "µ"
    with rasterio.open(name) as data:
        values = np.moveaxis(data.read(masked=True), 0, -1)
        image = isopleth.read(name)
        np.testing.assert_array_equal(image, values.data * data.scales + data.offsets)
        assert image.channel_names == data.descriptions
        record = cli.record("info", name)
        assert tuple(record["channel_names"]) == data.descriptions
    assert record["excluded"] == np.ma.getmaskarray(values).any(-1).sum()


def test_nodata_in_any_band_leaves_a_pixel_out(cli):
    save_map(BANDS[:2], nodata=7)
    tifffile.imwrite("0.tif", BANDS[0])
    tifffile.imwrite("1.tif", BANDS[1])
    for words in ["a.tif"], ["0.tif", "1.tif", "--stack", "--nodata", 7]:
        labels = tifffile.imread(cli.record("segment", *words, "-k", 2)["output"])
        np.testing.assert_array_equal(labels == 0, (BANDS[:2] == 7).any(0))


@pytest.mark.parametrize("text", ["1.#QNAN", "-1.#IND", "nan"])
def test_old_spellings_of_nan(text):
    tifffile.imwrite("a.tif", np.float32([[1, -1, 0]]), **tag(42113, text))
    assert isopleth.read("a.tif").nodata is None


def test_gdal_packs_24_bits_from_the_highest():
    values = np.sort(BANDS[:1]).astype("u4") * 1001
    save_map(values, nbits=24)
    np.testing.assert_array_equal(isopleth.read("a.tif"), values[0])
    save_map(values, "plain.tif", nbits=24, profile="BASELINE")
    with rasterio.open("plain.tif") as data:
        sidecars = data.files[1:]
    for sidecar in sidecars:
        Path(sidecar).unlink()
    np.testing.assert_array_equal(isopleth.read("plain.tif"), values[0])


def test_a_fourth_band_is_alpha_only_if_it_looks_so():
    save_map(BANDS)
    np.testing.assert_array_equal(isopleth.read("a.tif"), np.moveaxis(BANDS, 0, -1))
    feathered = np.clip(np.arange(48) * 32 - 200, 0, 255).astype("u1") + 0 * GRAY
    save_map(np.stack([*BANDS[:3], feathered]))
    image = isopleth.read("a.tif")
    assert image.shape == (32, 48, 3)
    np.testing.assert_array_equal(image.mask, feathered > 0)


def test_a_display_palette_is_not_data():
    jumps = np.random.default_rng(0).integers(0, 256, (3, 256), "u2") << 8
    ramp = np.uint16([np.arange(256), np.arange(256) // 2, 255 - np.arange(256)]) << 8
    for options in (
        {"imagej": True, "colormap": jumps},
        {"imagej": True, "photometric": "miniswhite"},
        {"colormap": ramp},
    ):
        tifffile.imwrite("a.tif", GRAY, **options)
        np.testing.assert_array_equal(isopleth.read("a.tif"), GRAY)
    tifffile.imwrite("a.tif", GRAY, colormap=jumps)
    np.testing.assert_array_equal(isopleth.read("a.tif"), jumps.T[GRAY] >> 8)


def test_imagej_signed_values():
    values = GRAY.astype("i2") * 9 - 1000
    description = "ImageJ=1.54f\ncf=0\nc0=-32768.0\nc1=1.0\n"
    tifffile.imwrite("a.tif", values.view("u2") ^ 0x8000, description=description, metadata=None)
    np.testing.assert_array_equal(isopleth.read("a.tif").array, values, strict=True)


@pytest.mark.parametrize("order", "<>")
def test_names_of_channels(order):
    names = ["DAPI", "α-tubulin"]  # noqa: RUF001
    values = BANDS.reshape(2, 2, 32, 48)
    for labels, found in (names * 2, tuple(names)), (list("abcd"), ()):
        metadata = {"axes": "ZCYX", "Info": "text", "Labels": labels}
        tifffile.imwrite("a.tif", values, imagej=True, byteorder=order, metadata=metadata)
        assert isopleth.read("a.tif").channel_names == found
    tifffile.imwrite("a.ome.tif", values, metadata={"axes": "ZCYX", "Channel": {"Name": names}})
    assert isopleth.read("a.ome.tif").channel_names == tuple(names)
    with tifffile.TiffWriter("a.qptiff") as file:
        for name in names:
            root = "PerkinElmer-QPI-ImageDescription"
            text = f"<{root}><Name>{name}</Name></{root}>".encode()
            file.write(GRAY, description=text, metadata=None)
    assert isopleth.read("a.qptiff").channel_names == tuple(names)


@pytest.mark.parametrize("memory", ["256", "0.01"])
def test_unscanned_tiles_are_left_out(cli, memory):
    rgb = np.moveaxis(BANDS[:3, :16, :16], 0, -1)
    slide = {"description": '<DataObject ObjectType="DPUfsImport"/>', "metadata": None}
    tiles = {"shape": (32, 30, 3), "dtype": "u1", "tile": (16, 16), "compression": "zlib"}
    tifffile.imwrite("a.tif", iter([rgb, None, rgb, rgb]), **tiles, **slide)
    cli("segment", "a.tif", "-k", 2, env={"ISOPLETH_MEMORY": memory})
    left_out = tifffile.imread("a.labels.tif") == 0
    assert left_out[:16, 16:].all()
    assert left_out.sum() == 16 * 14


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_sidecars_as_windows_saves_them(cli, tmp_path, encoding):
    Image.fromarray(GRAY).save("a.png")
    (tmp_path / "a.pgw").write_text("2,5\r\n0\r\n0\r\n-2,5\r\n100\r\n200\r\n", "utf-8-sig")
    band = '<PAMRasterBand band="1"><NoDataValue>30</NoDataValue></PAMRasterBand>'
    (tmp_path / "a.png.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>", encoding)
    assert cli.record("segment", "a.png", "-k", 2)["excluded"] == (GRAY == 30).sum()
    with rasterio.open("a.labels.tif") as labels:
        assert labels.xy(1, 1) == (102.5, 197.5)
    (tmp_path / "a.png.aux.xml").write_text(f"<PAMDataset>{band}")
    assert "a.png.aux.xml is not valid XML" in cli("info", "a.png").stderr


@pytest.mark.parametrize("text", ["", "2\n0\n0\n"])
def test_a_world_file_that_was_cut_short_gets_a_notice(cli, tmp_path, text):
    Image.fromarray(GRAY).save("a.png")
    (tmp_path / "a.pgw").write_text(text)
    assert "a.pgw does not hold six numbers" in cli("info", "a.png").stderr


@pytest.mark.parametrize("channels", [425, 4096])
def test_the_bands_of_a_spectrometer(cli, channels):
    rng = np.random.default_rng(0)
    truth = np.indices((6, 12))[1] // 4
    spectra = np.sort(rng.integers(100, 9000, (3, channels)), 0)
    values = (spectra[truth] + rng.integers(0, 50, (6, 12, channels))).astype("u2")
    tifffile.imwrite("a.tif", values, photometric="minisblack", planarconfig="contig")
    cli("fit", "a.tif", "-k", 3, "-o", "model.json")
    cli("segment", "a.tif", "--model", "model.json", "--quantized")
    np.testing.assert_array_equal(tifffile.imread("a.labels.tif"), truth + 1)
    assert np.abs(isopleth.read("a.quantized.tif") - values.astype(int)).max() < 50
