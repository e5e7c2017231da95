import os
import pty
import signal
import subprocess

import numpy as np
import pytest

from support.files import files_in, load, save, stripes


def test_a_folder_comes_back_in_order_and_is_not_its_own_input(cli, tmp_path):
    names = [f"./{index:02}.png" for index in range(12)]
    for index, name in enumerate(names):
        save(tmp_path / name, stripes(shape=(600 if index % 4 == 0 else 8, 300))[0])
    (tmp_path / "notes.txt").write_text("not an image")
    (tmp_path / "._00.png").write_text("what macOS leaves behind")
    for _ in range(2):
        records = cli.records("segment", ".", "--overlay", "--masks", "--quantized", "--threads", 3)
        assert [record["input"] for record in records] == names


@pytest.mark.parametrize("kind", ["png", "jpg", "tif", "bmp", "webp", "pgm"])
def test_bad_files_fail_alone_and_leave_nothing(cli, tmp_path, kind):
    whole = save(tmp_path / f"in/a-whole.{kind}", stripes(noise=20)[0]).read_bytes()
    (tmp_path / f"in/b-half.{kind}").write_bytes(whole[: len(whole) // 2])
    (tmp_path / f"in/c-empty.{kind}").touch()
    (tmp_path / f"in/d-text.{kind}").write_text("hello\n" * 50)
    save(tmp_path / "in/e-dot.png", np.full((1, 1), 9, np.uint8))
    records = cli.records("segment", "in", "missing.png", "-o", "out", status=1)
    assert ["error" in record for record in records] == [False, True, True, True, False, True]
    assert all(record["input"] in record["error"] for record in records if "error" in record)
    assert [name.split(".")[0] for name in files_in(tmp_path / "out")] == ["a-whole", "e-dot"]


def test_a_folder_without_images_is_an_error(cli, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "no images" in cli.record("segment", "empty", status=1)["error"]


def test_inputs_of_one_name_get_outputs_of_their_own(cli, tmp_path):
    names = ["a/x.png", "b/x.png", "a/x.jpg", "c/a/x.png", "a-x.png", "y.png", "y.bmp", "Y.png"]
    for index, name in enumerate(names):
        save(tmp_path / name, stripes(shape=(8 + index, 48))[0])
    for inputs in (names, names[:3], names[:2] + names[4:5]):
        records = cli.records("segment", *inputs, "-o", "out")
        assert len({record["output"].lower() for record in records}) == len(inputs)
        for record in records:
            assert load(tmp_path / record["output"]).shape == load(tmp_path / record["input"]).shape


@pytest.mark.parametrize(
    "arguments",
    [
        "x.png -o x.png", "x.png -o new/../x.png", "x.png -o link.png",
        "x.png --mask x.labels.png", "x.png --mask x.overlay.png -o x.tif --overlay",
    ],
)  # fmt: skip
def test_no_input_is_overwritten(cli, tmp_path, arguments):
    inputs = [
        save(tmp_path / name, stripes()[0]) for name in ("x.png", "x.labels.png", "x.overlay.png")
    ]
    (tmp_path / "link.png").symlink_to("x.png")
    before = [path.read_bytes() for path in inputs]
    assert "overwrite an input" in cli("segment", *arguments.split(), status=1).stderr
    assert [path.read_bytes() for path in inputs] == before


def test_any_name_works_and_stays_text(cli, tmp_path):
    names = [
        "=1+1.png",
        "<b>.png",
        'a,"b".png',
        "é 图.PNG",
        "line\nbreak\x1b[2J.png",
        "{}%s.png",
        "[a,b].png",
    ]
    pixels, truth = stripes()
    for name in [*names, os.fsdecode(b"caf\xe9.png")]:
        save(tmp_path / "in" / name, pixels)
    save(tmp_path / "in/really-jpeg.png", pixels, format="JPEG", quality=100)
    records = cli.records("segment", "in", "-o", "out", "-k", 3)
    assert {f"in/{name}" for name in names} < {record["input"] for record in records}
    outputs = list((tmp_path / "out").iterdir())
    assert len(outputs) == len(names) + 2
    assert all(np.array_equal(load(path), truth) for path in outputs)
    assert "\x1b" not in cli("segment", "in", "-o", "out").stdout
    for name in ("[a,b]", "[ab]"):
        save(tmp_path / name, pixels, format="PNG")
        assert cli.record("segment", name)["input"] == name


@pytest.fixture
def long_batch(cli, tmp_path):
    save(tmp_path / "in/first.png", stripes(noise=30, shape=(400, 400))[0])
    for index in range(2000):
        os.link(tmp_path / "in/first.png", tmp_path / f"in/{index}.png")
    return [cli.program, "segment", tmp_path / "in", "-o", tmp_path / "out", "--overlay"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_a_batch_leaves_only_whole_files(tmp_path, long_batch, stop):
    def default_interrupt():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(long_batch, stdout=subprocess.PIPE, preexec_fn=default_interrupt) as job:
        job.stdout.read(1000)
        job.send_signal(stop)
        assert job.wait(30) == -stop
    outputs = list((tmp_path / "out").glob("*.png" if stop == signal.SIGKILL else "*"))
    assert 0 < len(outputs) < 4000
    assert all(load(path).shape[:2] == (400, 400) for path in outputs)


def test_a_terminal_shows_the_time_left(long_batch):
    screen, terminal = pty.openpty()
    with subprocess.Popen(long_batch, stdout=subprocess.DEVNULL, stderr=terminal) as job:
        os.close(terminal)
        shown = os.read(screen, 200)
        job.kill()
    os.close(screen)
    assert b"%" in shown
    assert b" left" in shown


def test_a_second_run_over_a_pattern_skips_the_outputs_of_the_first(cli, tmp_path):
    for name in "x.png", "y.png", "y.bmp", "alone.labels.png":
        save(tmp_path / name, stripes()[0])
    sources = files_in(tmp_path)
    cli("segment", *sources, "--overlay")
    written = files_in(tmp_path)
    done = cli("segment", *written, "--overlay")
    assert done.stderr.count("notice: skipped") == 1
    assert files_in(tmp_path) == written
    assert [record["input"] for record in cli.records("segment", *written)] == sources
    assert len(cli.records("info", *written)) == len(written)


def test_a_folder_scan_drops_no_image_without_a_word(cli, tmp_path):
    names = ["./bright.field.png", "./bright.png", "./dark.class-2.png"]
    for name in [*names, "z.heic", "y.jxl"]:
        save(tmp_path / name, stripes()[0], format="PNG")
    for _ in range(2):
        assert [record["input"] for record in cli.records("segment", ".", "--overlay")] == names
    for command in ["segment"], ["fit", "-o", "m.json"]:
        assert cli(*command, ".").stderr.count("y.jxl, z.heic") == 1


@pytest.mark.parametrize(
    "command",
    ["evaluate --csv", "compare --csv", "compare -o", "objects --csv", "malaria --csv", "fit -o"],
)
def test_no_text_replaces_an_image(cli, tmp_path, command):
    save(tmp_path / "x.png", stripes()[0])
    name, flag = command.split()
    for kept, kind in ("keep.png", "PNG"), ("keep.gif", "GIF"), ("IM0001", "PNG"):
        before = save(tmp_path / kept, stripes()[0], format=kind).read_bytes()
        assert "an image" in cli(name, "x.png", flag, kept, status=2).stderr
        assert (tmp_path / kept).read_bytes() == before
    cli(name, "x.png", flag, "r.html" if flag == "--csv" else "r.csv", status=2)
    assert files_in(tmp_path) == ["IM0001", "keep.gif", "keep.png", "x.png"]


def test_a_picture_that_is_too_long_for_a_png_is_a_tiff(cli, tmp_path):
    save(tmp_path / "line.tif", ((np.arange(1_000_050)[None] % 5000 < 1000) * 200).astype(np.uint8))
    record = cli.record("objects", "line.tif")
    assert (record["count"], record["picture"]) == (201, "line.outlines.tif")
