"""A streamed run must give the very bytes of the run in memory."""

import json

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

from support.streaming import ONE_STRIP, STREAMED, TILED, cut_short, outputs, scene

# Room for whole strips and tiles, but not for the images of `scene`.
ROOMIER = {"ISOPLETH_MEMORY": "0.6"}
GEOTIFF = [
    (33550, "d", 3, (10.0, 10.0, 0.0)),
    (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)),
    (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32633)),
]


def segment_both_ways(cli, *arguments, limits=(STREAMED,)):
    folder = cli.folder / "out"
    expected = cli("segment", *arguments, "-o", "out/", "--json").stdout
    files = outputs(folder)
    assert files
    for threads, env in enumerate(limits):
        for path in folder.iterdir():
            path.unlink()
        streamed = cli(
            "segment", *arguments, "-o", "out/", "--json", "--threads", 2 - threads, env=env
        )
        assert streamed.stdout == expected
        assert outputs(folder) == files
    return json.loads(expected)


def with_alpha(image):
    return np.dstack([image, np.where(scene(1, seed=5) > 150, 0, 255).astype(image.dtype)])


def gray_but_for_the_last_pixel():
    image = np.dstack([scene(1)] * 3)
    image[-1, -1] = 1, 2, 3
    return image


def with_holes(image, value):
    image[40:90, 100:300] = value
    return image


def planes(image):
    return np.moveaxis(image, -1, 0)


BANDS = {"photometric": "minisblack", "planarconfig": "contig"}
PLANAR = {"photometric": "minisblack", "planarconfig": "separate"}
PALETTE = np.random.default_rng(1).integers(0, 256, (3, 256)).astype(np.uint16) * 257
SCALE = '<GDALMetadata><Item sample="1" role="scale">0.25</Item></GDALMetadata>'
FILES = {
    "tiles": (scene, TILED),
    "large tiles": (scene, {"tile": (256, 256)}),
    "jpeg tiles": (scene, {"tile": (64, 64), "compression": "jpeg"}),
    "strips": (scene, {"rowsperstrip": 2, "compression": "lzw"}),
    "packbits": (scene, {"rowsperstrip": 100, "compression": "packbits"}),
    "large strips": (scene, {"rowsperstrip": 77, "compression": "zstd"}),
    "one raw strip": (scene, ONE_STRIP),
    "one deflate strip": (scene, ONE_STRIP | {"compression": "zlib", "predictor": True}),
    "one jpeg strip": (scene, ONE_STRIP | {"compression": "jpeg"}),
    "one big-endian lzw strip": (
        lambda: scene(1, np.int16),
        ONE_STRIP | {"compression": "lzw", "predictor": True, "byteorder": ">"},
    ),
    "planar tiles": (lambda: planes(scene(4, np.uint16)), TILED | PLANAR),
    "planar strips": (lambda: planes(scene(5, np.uint16)), ONE_STRIP | PLANAR),
    "bits": (lambda: scene(1) > 120, {"rowsperstrip": 150, "compression": "zlib"}),
    "floats": (
        lambda: with_holes(scene(1, np.float32), np.nan),
        ONE_STRIP | {"compression": "zlib", "predictor": True},
    ),
    "alpha": (lambda: with_alpha(scene()), TILED),
    "palette": (lambda: scene(1), TILED | {"colormap": PALETTE}),
    "cmyk": (lambda: scene(4), TILED | {"photometric": "separated"}),
    "min-is-white": (lambda: scene(1), TILED | {"photometric": "miniswhite"}),
    "gray as rgb": (lambda: np.dstack([scene(1)] * 3), TILED),
    "nearly gray": (gray_but_for_the_last_pixel, TILED),
    "geotiff": (
        lambda: with_holes(scene(4, np.uint16), 7),
        TILED | BANDS | {"extratags": [*GEOTIFF, (42113, "s", 0, "7")]},
    ),
    "scaled bands": (
        lambda: with_holes(scene(2, np.uint16), 7),
        TILED | BANDS | {"extratags": [(42112, "s", 0, SCALE), (42113, "s", 0, "7")]},
    ),
    "infrared as alpha": (lambda: scene(4), TILED | {"extratags": GEOTIFF}),
    "data bar": (lambda: scene(1), TILED | {"extratags": [(50431, "s", 0, "ImageStripSize=70")]}),
    "small pages": (lambda: scene(1, np.uint16, (90, 20, 24)), {"photometric": "minisblack"}),
    "volume": (lambda: scene(3, np.uint8, (5, 120, 130)), TILED),
    "hyperstack": (
        lambda: np.moveaxis(scene(2, np.uint16, (2, 3, 90, 110)), -1, 2),
        {"imagej": True, "metadata": {"axes": "TZCYX", "spacing": 2.5, "unit": "um"}},
    ),
    "ome": (
        lambda: planes(scene(2, np.uint16, (3, 90, 110))),
        TILED | {"ome": True, "metadata": {"axes": "CZYX", "PhysicalSizeX": 0.5}},
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_any_layout(cli, kind):
    make, options = FILES[kind]
    tifffile.imwrite(cli.folder / "in.tif", make(), **options)
    segment_both_ways(cli, "in.tif", "--quantized", limits=(STREAMED, ROOMIER))
    assert cli.record("info", "in.tif", env=STREAMED) == cli.record("info", "in.tif")


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("blocks", [TILED, ONE_STRIP | {"compression": "lzw"}])
def test_orientations(cli, orientation, blocks):
    tags = [(274, "H", 1, orientation)]
    tifffile.imwrite(
        cli.folder / "in.tif", with_alpha(scene()), extratags=tags, resolution=(300, 100), **blocks
    )
    segment_both_ways(cli, "in.tif", "-k", 4, limits=(ROOMIER,))


@pytest.mark.parametrize(
    "options",
    [
        "-k 300",
        "--method makm",
        "--method akm",
        "--method ikm",
        "--method kmedoids -k 3",
        "--method fcm -k 3 --memberships --masks --overlay",
        "-k 4 --median 7 --stretch",
        "-k 4 --color-space lab",
        "--gray --nodata 9",
        "--method frfcm -k 3 --memberships",
        "--method meanshift --normalize bands",
        "--method khm -k 3 --memberships --normalize spectra",
        "-k 3 --normalize images --range 20,230 --fractions",
        "--gray --thresholds 90,150 --min-pixels 30 --fractions --csv out/classes.csv",
    ],
)
def test_methods_and_filters(cli, options):
    image = scene(1, np.uint16) // 16 if "300" in options else with_holes(scene(), 9)
    tifffile.imwrite(cli.folder / "in.tif", image, **TILED)
    segment_both_ways(cli, "in.tif", *options.split())


@pytest.mark.parametrize(
    ("channels", "shape", "options"),
    [
        (3, (301, 433), "--overlay"),
        (3, (301, 433), "-k 4 --smooth --bias-field --field --quantized --memberships"),
        (1, (301, 433), "-k 9 --smooth --median 3 --method kmeans"),
        (1, (70, 130, 140), "--smooth --bias-field"),
        (1, (70, 130, 140), "-k 3 --min-pixels 20 --fractions"),
    ],
)
def test_field_and_smoothing(cli, channels, shape, options):
    image = scene(channels, np.uint16, shape)
    gain = np.linspace(0.6, 1.2, shape[-1])
    image = image * (gain[:, None] if channels > 1 else gain)
    tifffile.imwrite(cli.folder / "in.tif", image.astype(np.uint16), **TILED)
    record = segment_both_ways(
        cli, "in.tif", *options.split(), limits=({"ISOPLETH_MEMORY": "0.5"},)
    )
    assert ("Uneven light" in record.get("basis", "")) == (options == "--overlay")


@pytest.mark.parametrize("mask", ["mask.tif", "mask.png"])
@pytest.mark.parametrize("last_type", [np.uint16, np.float32])
def test_stack_and_mask(cli, mask, last_type):
    bands = planes(scene(3, np.uint16))
    tifffile.imwrite(cli.folder / "a.tif", bands[0], **TILED)
    tifffile.imwrite(cli.folder / "b.tif", bands[1], extratags=[(42113, "s", 0, "9000")])
    tifffile.imwrite(cli.folder / "c.tif", bands[2].astype(last_type), rowsperstrip=3)
    kept = scene(1, seed=5) < 150
    Image.fromarray(kept).save(cli.folder / mask)
    record = segment_both_ways(cli, "a.tif", "b.tif", "c.tif", "--stack", "--mask", mask, "-k", 4)
    assert record["excluded"] == np.sum(~kept | (bands[1] == 9000))


def test_one_page_with_its_mask(cli):
    volume = scene(1, np.uint16, (5, 200, 210))
    tifffile.imwrite(cli.folder / "in.tif", volume, **TILED)
    tifffile.imwrite(cli.folder / "mask.tif", (volume % 3).astype(np.uint8))
    record = segment_both_ways(cli, "in.tif", "--page", 3, "--mask", "mask.tif", "-k", 3)
    assert record["excluded"] == np.sum(volume[3] % 3 == 0)


@pytest.mark.parametrize("names", ["a.tif", "a.tif b.tif", "cut.tif b.tif a.tif cut2.tif"])
def test_fit_and_apply(cli, names):
    for seed, name in enumerate(names.split()):
        image = scene(
            1 if name == "a.tif" else 3, np.uint16 if "cut" in name else np.uint8, seed=seed
        )
        tifffile.imwrite(cli.folder / name, image, **TILED)
        if "cut" in name:
            cut_short(cli.folder / name)
    fits = []
    for env in None, STREAMED:
        arguments = *names.split(), "-k", 4, "--stretch", "-o", "model.json", "--json"
        done = cli("fit", *arguments, env=env, status=int("cut" in names))
        fits.append((done.stdout, (cli.folder / "model.json").read_text()))
    assert fits[0] == fits[1]
    segment_both_ways(cli, "a.tif", "--model", "model.json")


def test_png_labels_fall_back_to_memory(cli):
    tifffile.imwrite(cli.folder / "in.tif", scene(), **TILED)
    for name in "labels.png", "labels.tif":
        cli("segment", "in.tif", "-o", name, env=STREAMED)
    assert np.array_equal(
        Image.open(cli.folder / "labels.png"), Image.open(cli.folder / "labels.tif")
    )


@pytest.mark.parametrize("blocks", [{}, {"tiled": True, "blockxsize": 48, "blockysize": 32}])
def test_internal_mask_of_gdal(cli, blocks):
    visible = scene(1, seed=5) > 150
    profile = {"height": 301, "width": 433, "count": 3, "dtype": "uint8", "compress": "deflate"}
    profile |= {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(cli.folder / "in.tif", "w", **profile, **blocks) as file,
    ):
        file.write(np.moveaxis(scene(), -1, 0))
        file.write_mask(visible)
        file.build_overviews([2, 4])
    record = segment_both_ways(cli, "in.tif", "-k", 4, limits=(STREAMED, ROOMIER))
    assert 0 < record["excluded"] < visible.size
    np.testing.assert_array_equal(tifffile.imread(cli.folder / record["output"]) > 0, visible)


@pytest.mark.parametrize("rows", [7, 301])
def test_stack_with_one_directory(cli, rows):
    stack = scene(1, np.uint16, (3, 301, 433))
    options = {"imagej": True, "byteorder": ">", "metadata": {"axes": "ZYX"}, "rowsperstrip": rows}
    tifffile.imwrite(cli.folder / "in.tif", stack, truncate=True, **options)
    tifffile.imwrite(cli.folder / "twin.tif", stack, **options)
    record = segment_both_ways(cli, "in.tif", "-k", 4, limits=(STREAMED, ROOMIER))
    assert record["centers"] == cli.record("segment", "twin.tif", "-k", 4)["centers"]


@pytest.mark.parametrize("photometric", ["palette", "miniswhite"])
def test_a_large_mask_leaves_out_its_black(cli, photometric):
    image = scene(1, shape=(1500, 1500))
    tifffile.imwrite(cli.folder / "in.tif", image, **TILED)
    black = image < 100
    options = {"photometric": photometric, "metadata": None, "software": "scanner"} | TILED
    if photometric == "palette":
        options["colormap"] = np.tile(np.uint16([65535] + [0] * 255), (3, 1))
    tifffile.imwrite(cli.folder / "mask.tif", np.uint8(black) * 255, **options)
    record = segment_both_ways(cli, "in.tif", "--mask", "mask.tif", "-k", 2)
    assert record["excluded"] == black.sum()


def test_a_streamed_image_far_off_a_model_gets_a_notice(cli, tmp_path):
    pixels = np.random.default_rng(0).integers(10, 250, (128, 128), np.uint16)
    tifffile.imwrite(tmp_path / "narrow.tif", pixels.astype(np.uint8))
    tifffile.imwrite(tmp_path / "wide.tif", pixels * 257, tile=(32, 32))
    cli("fit", "narrow.tif", "-k", 2, "-o", "model.json")
    done = cli("segment", "wide.tif", "--model", "model.json", env={"ISOPLETH_MEMORY": "0.01"})
    assert "another scale" in done.stderr
