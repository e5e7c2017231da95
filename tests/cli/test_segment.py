import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from scipy import ndimage
from skimage import color, data

from support.files import files_in, load, save, stripes


@pytest.fixture
def scan(tmp_path):
    pixels, truth = stripes(noise=5)
    save(tmp_path / "scan.png", pixels)
    return pixels, truth


def test_one_word_is_a_complete_command(cli, tmp_path, scan):
    done = cli("segment", "scan.png")
    assert "3 classes by modes" in done.stdout
    assert done.stderr == ""
    assert files_in(tmp_path) == ["scan.labels.png", "scan.png"]
    assert np.array_equal(load(tmp_path / "scan.labels.png"), scan[1])


def test_json_tells_the_truth_about_the_labels(cli, tmp_path, scan):
    pixels, truth = scan
    record = cli.record("segment", "scan.png", "-k", 3, "-o", "out/own name.tif")
    means = [pixels[truth == label].mean() for label in (1, 2, 3)]
    assert np.array_equal(tifffile.imread(tmp_path / record["output"]), truth)
    assert (record["input"], record["method"], record["k"]) == ("scan.png", "kmeans", 3)
    assert np.allclose(record["centers"], np.c_[means], rtol=1e-12)
    assert np.allclose(record["thresholds"], np.convolve(means, [0.5, 0.5], "valid"))
    assert (record["counts"], record["excluded"]) == ([960] * 3, 0)
    assert record["sse"] == pytest.approx(((pixels - np.take(means, truth - 1)) ** 2).sum())


def test_pictures_and_masks_go_beside_the_labels(cli, tmp_path):
    pixels, truth = stripes((300, 4000, 60000), dtype=np.uint16)
    save(tmp_path / "deep.png", pixels)
    cli("segment", "deep.png", "-o", "out", "--overlay", "--quantized", "--masks")
    out = tmp_path / "out"
    assert np.array_equal(load(out / "deep.labels.png"), truth)
    assert np.array_equal(load(out / "deep.quantized.png"), pixels)
    for label in (1, 2, 3):
        assert np.array_equal(load(out / f"deep.class-{label}.png"), (truth == label) * 255)
    overlay = load(out / "deep.overlay.png")
    assert overlay.shape == (*truth.shape, 3)
    assert len(np.unique(overlay.reshape(-1, 3), axis=0)) == 3


def test_new_masks_replace_the_whole_earlier_set(cli, tmp_path, scan):
    for k in (5, 2):
        cli("segment", "scan.png", "-k", k, "--masks")
    assert [path.name for path in sorted(tmp_path.glob("*class*"))] == [
        "scan.class-1.png",
        "scan.class-2.png",
    ]


def test_a_volume_keeps_its_shape_and_a_page_can_be_picked(cli, tmp_path):
    pixels, truth = stripes(shape=(5, 20, 30), dtype=np.float32)
    tifffile.imwrite(tmp_path / "stack.tif", pixels, photometric="minisblack")
    tifffile.imwrite(tmp_path / "mask.tif", (truth > 1).astype(np.uint8), photometric="minisblack")
    cli("segment", "stack.tif", "--overlay")
    assert np.array_equal(tifffile.imread(tmp_path / "stack.labels.tif"), truth)
    assert load(tmp_path / "stack.overlay.png").shape[2] == 3
    cli("segment", "stack.tif", "--page", 4, "--mask", "mask.tif", "-o", "page.png")
    assert np.array_equal(load(tmp_path / "page.png"), truth[4] - 1)
    assert "flat.png" in cli("segment", "stack.tif", "-o", "flat.png", status=1).stderr
    assert not (tmp_path / "flat.png").exists()


@pytest.mark.parametrize("way", [("--nodata", -9999), ("--mask", "mask.png")])
def test_nodata_and_masks_leave_pixels_out(cli, tmp_path, way):
    pixels, truth = stripes((-9999, 10, 20), dtype=np.int16)
    tifffile.imwrite(tmp_path / "raster.tif", pixels)
    save(tmp_path / "mask.png", truth > 1)
    record = cli.record("segment", "raster.tif", "-k", 2, *way)
    assert (record["centers"], record["excluded"]) == ([[10], [20]], 960)
    assert np.array_equal(tifffile.imread(tmp_path / record["output"]), truth - 1)


def test_an_empty_mask_gives_no_classes_and_a_notice(cli, tmp_path, scan):
    save(tmp_path / "mask.png", np.zeros_like(scan[0]))
    done = cli("segment", "scan.png", "--mask", "mask.png", "--overlay", "--masks", "--quantized")
    assert "every pixel is left out" in done.stderr
    assert not load(tmp_path / "scan.labels.png").any()
    assert cli.record("segment", "scan.png", "--mask", "mask.png")["k"] == 0


def test_a_mask_of_another_shape_is_an_error(cli, tmp_path, scan):
    save(tmp_path / "mask.png", scan[0].T.copy())
    error = cli.record("segment", "scan.png", "--mask", "mask.png", status=1)["error"]
    assert all(part in error for part in ("scan.png", "mask.png", "48 x 60", "60 x 48"))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_lie_over_a_photograph_as_it_is_displayed(cli, tmp_path, orientation):
    pixels = np.full((32, 48), 30, np.uint8)
    pixels[:16, :16] = 220
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(tmp_path / "turned.jpg", pixels, exif=exif)
    cli("segment", path, "-k", 2)
    displayed = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    assert np.array_equal(load(tmp_path / "turned.labels.png"), 1 + (displayed > 128))


def test_stacked_files_are_the_channels_of_one_image(cli, tmp_path):
    first, truth = stripes((10, 10, 90))
    second, _ = stripes((-500, 700, 700), dtype=np.int16)
    save(tmp_path / "t1.png", first)
    tifffile.imwrite(tmp_path / "t2.tif", second)
    record = cli.record("segment", "t1.png", "t2.tif", "--stack", "-k", 3)
    assert record["centers"] == [[10, -500], [10, 700], [90, 700]]
    assert np.array_equal(load(tmp_path / "t1.labels.png"), truth)
    save(tmp_path / "small.png", first[:9])
    assert "small.png" in cli("segment", "t1.png", "small.png", "--stack", status=1).stderr


def test_lab_labels_are_the_nearest_centers_in_lab(cli, tmp_path):
    photo = data.astronaut()[::4, ::4]
    save(tmp_path / "photo.png", photo.copy())
    centers = np.array(
        cli.record("segment", "photo.png", "-k", 5, "--color-space", "lab")["centers"]
    )
    gaps = color.rgb2lab(photo)[:, :, None] - color.rgb2lab(centers / 255)
    nearest = (gaps**2).sum(-1).argmin(-1) + 1
    assert (load(tmp_path / "photo.labels.png") == nearest).mean() > 0.999
    assert np.all(np.diff(centers.mean(1)) > 0)


def test_median_filters_the_labels(cli, tmp_path):
    save(tmp_path / "noisy.png", stripes(noise=30)[0])
    cli("segment", "noisy.png", "-k", 3, "-o", "plain.png")
    record = cli.record("segment", "noisy.png", "-k", 3, "--median", 5)
    labels = load(tmp_path / "noisy.labels.png")
    assert np.array_equal(
        labels, ndimage.median_filter(load(tmp_path / "plain.png"), 5, mode="nearest")
    )
    assert record["counts"] == np.bincount(labels.ravel())[1:].tolist()


def test_memberships_add_up_to_one_and_peak_at_the_label(cli, tmp_path, scan):
    cli("segment", "scan.png", "--method", "fcm", "--memberships")
    shares = tifffile.imread(tmp_path / "scan.memberships.tif")
    assert np.allclose(shares.sum(0), 1, atol=1e-6)
    assert np.array_equal(shares.argmax(0) + 1, scan[1])


@pytest.mark.parametrize("centers", [["30,100,210"], ["30", "100", "210"], ["-30;100;210"]])
def test_centers_can_be_written_in_several_ways(cli, scan, centers):
    record = cli.record("segment", "--centers", *centers, "--quiet", "scan.png")
    assert (record["method"], record["counts"]) == ("lloyd", [960] * 3)
    assert record["starts"][1:] == [[100], [210]]


def test_numbers_are_decimal(cli, scan):
    assert cli.record("segment", "scan.png", "-k", "010")["k"] == 10


@pytest.mark.parametrize(
    "options",
    [
        "-k 0", "-k 2.5", "-k 0x10", "-k 1025", "-k 99999999999", "-k", "--fuzziness nan",
        "--method fcm --fuzziness 0.8", "--alpha 0", "--method otsu", "--method ikm -k 3",
        "--method makm -k 3", "--method fcm --init ikm -k 3", "--method kmeans --init random",
        "--median 4", "--seed -1", "--threads -2", "--page -1", "--channels 0,0", "--channels a",
        "--color-space hsv", "--memberships", "--centers 1,nan", "--unknown",
        "-k 2 --seed 1", "--method lloyd --centers 1,9 --seed 1", "--method kmeans --fuzziness 3",
        "--method fcm --alpha 5", "--init random --alpha 5", "--axes q", "--spacing 1parsec",
        "--stack --volume", "scan.png -o two.png", "-k 2 --centers 1,2,3", "-k 3 --centers 1 2",
    ],
)  # fmt: skip
def test_wrong_usage_exits_with_2_and_writes_nothing(cli, tmp_path, scan, options):
    done = cli("segment", "scan.png", *options.split(), status=2)
    assert "error" in done.stderr
    assert done.stdout == ""
    assert files_in(tmp_path) == ["scan.png"]


@pytest.mark.parametrize("name", ["labels.jpg", "labels.xyz"])
def test_a_format_that_cannot_hold_labels_is_refused(cli, tmp_path, scan, name):
    status = 2 if name.endswith(".xyz") else 1
    assert name in cli("segment", "scan.png", "-o", name, status=status).stderr
    assert files_in(tmp_path) == ["scan.png"]


def test_files_are_the_same_bytes_on_any_threads_and_instruction_set(cli, tmp_path):
    ramp = np.linspace(0, 4, 512) + np.random.default_rng(0).normal(0, 1, (512, 512))
    tifffile.imwrite(tmp_path / "ramp.tif", ramp.astype(np.float32))
    results = set()
    for threads, target in [(1, "baseline"), (2, "sse4"), (7, "avx2"), (2, "avx512")]:
        arguments = ["ramp.tif", "-k", 4, "--threads", threads, "--json", "--overlay"]
        printed = cli("segment", *arguments, env={"ISOPLETH_SIMD": target}).stdout
        written = [(tmp_path / name).read_bytes() for name in files_in(tmp_path)]
        results.add((printed, *written))
    assert len(results) == 1


def test_a_full_disk_leaves_the_earlier_outputs(cli, tmp_path, scan):
    cli("segment", "scan.png", "-k", 2, "--overlay")
    before = {name: (tmp_path / name).read_bytes() for name in files_in(tmp_path)}

    resource = pytest.importorskip("resource")

    def room_for_labels_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    done = cli("segment", "scan.png", "--overlay", status=1, preexec_fn=room_for_labels_only)
    assert "scan.overlay.png" in done.stderr
    assert {name: (tmp_path / name).read_bytes() for name in files_in(tmp_path)} == before


def test_info_tells_what_is_read(cli, tmp_path):
    pixels = np.zeros((2, 5, 6, 3), np.float32) + np.arange(3, dtype=np.float32)
    pixels[0, 0, 0, 1] = np.nan
    tifffile.imwrite(tmp_path / "bands.tif", pixels, photometric="rgb")
    record = cli.record("info", "bands.tif")
    assert (record["shape"], record["axes"]) == ([2, 5, 6, 3], "zyxc")
    assert (record["type"], record["excluded"], record["nodata"]) == ("float32", 1, None)
    assert "2 x 5 x 6 x 3" in cli("info", "bands.tif").stdout


def test_every_command_has_help_with_examples(cli):
    overview = cli("--help").stdout
    commands = [
        line.split()[0]
        for line in overview.split("Subcommands:\n")[1].split("\n\n")[0].splitlines()
    ]
    assert "segment" in commands
    for command in commands:
        assert f"Examples:\n  isopleth {command}" in cli(command, "--help").stdout
    assert "not a command" in cli("segmnet", status=2).stderr
