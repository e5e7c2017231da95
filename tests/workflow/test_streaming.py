"""A streamed run must give the very bytes of the run in memory."""

import json
import os
import pty
import re
import resource
import signal
import struct
import subprocess
import sys
import time

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

from support.programs import limits_addresses

# So little that every image here streams, in several panels, with bands and spills to disk.
STREAMED = {"ISOPLETH_MEMORY": "0.1"}
# Room for whole strips and tiles, but not for the images of `scene`.
ROOMIER = {"ISOPLETH_MEMORY": "0.6"}
TILED = {"tile": (32, 48), "compression": "zlib"}
GEOTIFF = [
    (33550, "d", 3, (10.0, 10.0, 0.0)),
    (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)),
    (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32633)),
]


def scene(channels=3, dtype=np.uint8, shape=(301, 433), seed=0):
    """Noisy patches of four classes."""
    random = np.random.default_rng(seed)
    *_, y, x = np.indices(shape)
    classes = (y // 37 + x // 53 + (y + x) // 91) % 4
    values = random.uniform(30, 220, (4, channels))[classes]
    values += random.normal(0, 6, values.shape)
    if np.dtype(dtype).itemsize > 1:
        values *= 100
    return np.squeeze(values.clip(0, 255 if dtype == np.uint8 else None).astype(dtype))


def outputs(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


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
ONE_STRIP = {"rowsperstrip": 301}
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


def cut_short(path):
    """tifffile puts the directory first, so only pixels are lost."""
    os.truncate(path, path.stat().st_size * 3 // 4)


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


@pytest.mark.parametrize("blocks", [TILED, ONE_STRIP, ONE_STRIP | {"compression": "zlib"}])
def test_cut_file_leaves_nothing(cli, blocks):
    tifffile.imwrite(cli.folder / "in.tif", scene(), **blocks)
    cli("fit", "in.tif", "-o", "model.json")
    cut_short(cli.folder / "in.tif")
    done = cli("segment", "in.tif", "--model", "model.json", env=STREAMED, status=1)
    assert "in.tif" in done.stderr
    assert "truncated" in done.stderr
    assert sorted(outputs(cli.folder)) == ["in.tif", "model.json"]


def limited(kind, size):
    def set_limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(kind, (size, size))

    return {"preexec_fn": set_limit}


def test_full_disk_keeps_the_old_labels(cli):
    tifffile.imwrite(cli.folder / "in.tif", scene(), **TILED)
    (cli.folder / "in.labels.tif").write_bytes(b"old")
    no_room = limited(resource.RLIMIT_FSIZE, 1000)
    done = cli("segment", "in.tif", "--masks", "--overwrite", env=STREAMED, status=1, **no_room)
    assert "in.labels.tif: cannot be written" in done.stderr
    assert sorted(outputs(cli.folder)) == ["in.labels.tif", "in.tif"]
    assert (cli.folder / "in.labels.tif").read_bytes() == b"old"


def test_a_wide_image_in_strips_needs_little_more_disk_than_its_outputs(cli):
    # Each strip of the output waits for all the panels in which the image is read.
    shades = np.random.default_rng(0).integers(0, 3, 100).repeat(64) * 100
    image = np.broadcast_to(shades[:, None] + [0, 9, 20], (400, 6400, 3)).astype(np.uint8)
    tifffile.imwrite(cli.folder / "in.tif", image, tile=(128, 128), compression="zlib")
    cli("segment", "in.tif", "-k", 3, "--quantized", "-o", "whole/")
    files = outputs(cli.folder / "whole")
    room = limited(resource.RLIMIT_FSIZE, 5 * sum(map(len, files.values())))
    cli("segment", "in.tif", "-k", 3, "--quantized", "-o", "parts/", env=STREAMED, **room)
    assert outputs(cli.folder / "parts") == files


def write_sparse(path, side):
    """All 0 but for the first tile; the others take no room."""
    count = (-(-side // 512)) ** 2
    tiles = (None if i else np.full((512, 512), 200, np.uint8) for i in range(count))
    tifffile.imwrite(path, tiles, shape=(side, side), dtype=np.uint8, tile=(512, 512))


@limits_addresses
def test_image_larger_than_memory(cli):
    write_sparse(cli.folder / "in.tif", 20_000)
    small = limited(resource.RLIMIT_AS, 350_000_000)
    record = cli.record("segment", "in.tif", "-k", 2, "--overlay", "--threads", 2, **small)
    assert record["counts"] == [20_000**2 - 512**2, 512**2]
    with tifffile.TiffFile(cli.folder / "in.labels.tif") as labels:
        page = labels.pages[0]
        assert page.shape == (20_000, 20_000)
        strip = next(page.segments(maxworkers=1))[0]
        assert (strip[..., :512, 0] == 2).all()
        assert (strip[..., 512:, 0] == 1).all()
    overlay = Image.open(cli.folder / "in.overlay.png")
    assert overlay.size == (2000, 2000)
    assert overlay.getpixel((51, 51)) == overlay.getpixel((0, 0)) != overlay.getpixel((52, 52))

    refusal = cli("segment", "in.tif", "-o", "labels.png", status=1, **small).stderr
    assert "need 801 MB of memory" in refusal
    assert ".tif" in refusal.partition("need")[2]


@limits_addresses
@pytest.mark.parametrize(
    "words",
    ["segment --overlay", "objects", "regions", "extract --point 5,5", "malaria", "compare"],
)
def test_an_image_that_fits_without_its_outputs_is_refused_before_the_work(cli, words):
    Image.new("1", (8000, 8000)).save(cli.folder / "in.png")
    command, *options = words.split()
    done = cli(command, "in.png", *options, status=1, **limited(resource.RLIMIT_AS, 500_000_000))
    assert re.search(r"8000 x 8000 pixels need \d+ MB of memory", done.stderr)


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


@limits_addresses
@pytest.mark.parametrize("command", [["segment"], ["fit", "-o", "model.json"], ["info"]])
def test_a_batch_needs_no_more_memory_than_one_file(cli, command):
    def peak(*names):
        # A child's peak starts at its parent's, so a small process stands between.
        launch = "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], {}), 0))"
        words = [sys.executable, "-c", launch, cli.program, *command, *names, "--threads", "4"]
        said = subprocess.check_output(words, cwd=cli.folder, text=True)
        return int(re.search(r", 0, resource.*ru_maxrss=(\d+)", said)[1])

    names = ["a.tif", "b.tif", "c.tif"]
    for name in names:
        tifffile.imwrite(cli.folder / name, np.tile(scene(1, np.uint16), (18, 14)), **TILED)
    assert peak(*names) < 1.3 * peak(names[0])


def test_a_terminal_shows_progress(cli):
    write_sparse(cli.folder / "in.tif", 100_000)
    screen, terminal = pty.openpty()
    command = [cli.program, "segment", "in.tif", "-k", "2"]
    with subprocess.Popen(command, cwd=cli.folder, stderr=terminal) as process:
        os.close(terminal)
        shown, shares = b"", []
        try:
            while len(set(shares)) < 3:
                shown += os.read(screen, 1000)
                shares = [int(share) for share in re.findall(rb"\] +(\d+)%  [^\r]+ left", shown)]
        finally:
            process.kill()
            os.close(screen)
    assert shares == sorted(shares)


def test_kill_leaves_nothing(cli):
    write_sparse(cli.folder / "in.tif", 100_000)
    tifffile.imwrite(cli.folder / "small.tif", scene(1))
    cli("fit", "small.tif", "-k", 2, "-o", "model.json")
    before = sorted(outputs(cli.folder))
    command = [cli.program, "segment", "in.tif", "--model", "model.json"]
    with subprocess.Popen(command, cwd=cli.folder) as process:
        time.sleep(0.3)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert sorted(outputs(cli.folder)) == before


def test_absurd_header_is_refused_at_once(cli):
    tifffile.imwrite(cli.folder / "in.tif", scene(1)[:8, :8], compression="zlib")
    data = bytearray((cli.folder / "in.tif").read_bytes())
    with tifffile.TiffFile(cli.folder / "in.tif") as file:
        for name in "ImageWidth", "ImageLength", "RowsPerStrip":
            struct.pack_into("<I", data, file.pages[0].tags[name].valueoffset, 2_000_000)
    (cli.folder / "in.tif").write_bytes(data)
    assert "2000000 x 2000000" in cli("segment", "in.tif", status=1).stderr


def test_limit_must_be_a_number(cli):
    tifffile.imwrite(cli.folder / "in.tif", scene(), **TILED)
    done = cli("segment", "in.tif", env={"ISOPLETH_MEMORY": "1G"}, status=1)
    assert "ISOPLETH_MEMORY is '1G'" in done.stderr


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
