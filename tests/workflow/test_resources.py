"""Runs that are long, that lack memory or disk, or that end early."""

import os
import pty
import re
import resource
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from support import smears
from support.programs import limits_addresses
from support.streaming import ONE_STRIP, STREAMED, TILED, cut_short, outputs, scene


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
    assert re.search(r"8000 x 8000 pixels need [\d.]+ [MG]B of memory", done.stderr)


@limits_addresses
def test_compare_counts_the_labels_of_each_method(cli):
    Image.new("1", (6000, 6000)).save(cli.folder / "in.png")
    done = cli("compare", "in.png", status=1, **limited(resource.RLIMIT_AS, 500_000_000))
    assert "6000 x 6000 pixels need" in done.stderr


@limits_addresses
def test_objects_counts_the_box_of_a_clump(cli):
    ring = np.pad(np.zeros((6990, 6990), np.uint8), 5, constant_values=1)
    tifffile.imwrite(cli.folder / "in.tif", np.pad(ring, 2), compression="zlib", tile=(512, 512))
    small = limited(resource.RLIMIT_AS, 500_000_000)
    words = "objects", "in.tif", "--threads", 2
    assert "left unsplit, need 637 MB" in cli(*words, status=1, **small).stderr
    assert cli.record(*words, "--no-split", **small)["count"] == 1


@limits_addresses
def test_malaria_counts_the_enlarged_cells(cli):
    field = smears.smear(0, (300, 300), radius=10, cells=90).image
    Image.fromarray(np.tile(field, (7, 7, 1))).save(cli.folder / "in.png", compress_level=1)
    small = limited(resource.RLIMIT_AS, 500_000_000)
    done = cli("malaria", "in.png", "--threads", 1, status=1, **small)
    assert re.search(r"cells, which are \d+ pixels wide, need [\d.]+ [MG]B", done.stderr)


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


def has_opened_an_output(process, folder):
    opened = (Path(os.path.realpath(link)) for link in Path(f"/proc/{process.pid}/fd").iterdir())
    return any(path.parent == folder and not path.exists() for path in opened)


def test_kill_leaves_nothing(cli):
    write_sparse(cli.folder / "in.tif", 100_000)
    tifffile.imwrite(cli.folder / "small.tif", scene(1))
    cli("fit", "small.tif", "-k", 2, "-o", "model.json")
    before = sorted(outputs(cli.folder))
    command = [cli.program, "segment", "in.tif", "--model", "model.json"]
    with subprocess.Popen(command, cwd=cli.folder) as process:
        while not has_opened_an_output(process, cli.folder):
            assert process.poll() is None
            time.sleep(0.01)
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
