"""What each operating system does in its own way. These run on every system that has a package."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile

import isopleth
from support import dicom
from support.files import files_in, load, save, stripes

FOREIGN = "Größe 图像 \U0001f52c"
WINDOWS = sys.platform == "win32"


@pytest.mark.parametrize("extension", [".png", ".tif", ".nii.gz", ".nrrd"])
def test_names_in_any_script(cli, tmp_path, extension):
    pixels, truth = stripes()
    (tmp_path / FOREIGN).mkdir()
    isopleth.write(tmp_path / FOREIGN / (FOREIGN + extension), pixels)
    record = cli.record("segment", FOREIGN, "-o", "Ω", "--csv", "Ω/é.csv")
    assert Path(record["input"]) == Path(FOREIGN, FOREIGN + extension)
    labels = isopleth.read(tmp_path / "Ω" / f"{FOREIGN}.labels{extension}", labels=True)
    assert np.array_equal(labels, truth)
    assert FOREIGN in (tmp_path / "Ω/é.csv").read_text("utf-8")


def test_models_and_errors_with_such_names(cli, tmp_path):
    pixels, truth = stripes()
    isopleth.fit(pixels, 3).save(tmp_path / f"{FOREIGN}.json")
    cli("segment", save(tmp_path / "a.png", pixels), "--model", f"{FOREIGN}.json")
    assert np.array_equal(load(tmp_path / "a.labels.png"), truth)
    assert f"{FOREIGN}.png" in cli("info", f"{FOREIGN}.png", status=1).stderr
    with pytest.raises(FileNotFoundError, match=FOREIGN):
        isopleth.read(tmp_path / f"{FOREIGN}.png")


def test_the_dicom_decoder_starts_from_such_a_folder(cli, tmp_path):
    # With the bytes that a stream in text mode would change or stop at.
    pixels = np.tile(np.uint8([10, 13, 26, 200]), (900, 400))
    path = dicom.save(tmp_path / f"{FOREIGN}.dcm", dicom.for_decoder(pixels))
    assert np.array_equal(isopleth.read(path), pixels)
    (tmp_path / FOREIGN).mkdir()
    for name in "isopleth", "isopleth-dicom":
        shutil.copy(cli.program.with_stem(name), tmp_path / FOREIGN)
    cli.program = tmp_path / FOREIGN / cli.program.name
    cli("segment", path, "-k", 4, "-o", "labels.png")
    assert np.array_equal(load(tmp_path / "labels.png"), np.tile([1, 2, 3, 4], (900, 400)))


@pytest.mark.parametrize("codec", ["zlib", "zstd", "lzma", "lerc", "jpeg", "webp"])
def test_libtiff_was_built_with_each_codec(tmp_path, codec):
    pixels = stripes(shape=(48, 48))[0][..., None] + np.uint8([0, 5, 10])
    tifffile.imwrite(tmp_path / "a.tif", pixels, compression=codec)
    assert np.abs(isopleth.read(tmp_path / "a.tif").array - pixels.astype(int)).max() <= 4


def test_the_module_runs_the_command(tmp_path):
    words = [sys.executable, "-m", "isopleth", "info", tmp_path / f"{FOREIGN}.png"]
    done = subprocess.run(words, cwd=Path(isopleth.__file__).parents[1], capture_output=True)
    assert (done.returncode, FOREIGN.encode() in done.stderr) == (1, True)


def test_an_input_is_known_under_another_name(cli, tmp_path):
    os.link(save(tmp_path / "a.png", stripes()[0]), tmp_path / "b.png")
    done = cli("segment", "a.png", "-o", "b.png", "--overwrite", status=1)
    assert "would overwrite an input" in done.stderr


def test_a_read_only_output_is_replaced_only_on_request(cli, tmp_path):
    cli("segment", save(tmp_path / "a.png", stripes()[0]))
    labels = tmp_path / "a.labels.png"
    labels.chmod(stat.S_IREAD)
    assert "read-only" in cli("segment", "a.png", "-k", 2, status=1).stderr
    cli("segment", "a.png", "-k", 2, "--overwrite")
    assert load(labels).max() == 2
    assert not labels.stat().st_mode & stat.S_IWRITE
    assert files_in(tmp_path) == ["a.labels.png", "a.png"]


def test_a_streamed_file_gives_the_labels_of_one_in_memory(cli, tmp_path):
    pixels, truth = stripes(noise=5, shape=(1500, 2100))
    save(tmp_path / "a.tif", pixels, compression="tiff_lzw", strip_size=2**30)
    cli("segment", "a.tif", "-k", 3, env={"ISOPLETH_MEMORY": "2"})
    assert np.array_equal(isopleth.read(tmp_path / "a.labels.tif"), truth)


def test_threads_may_end_after_a_call():
    # MinGW has had faults in freeing what is local to a thread.
    image = np.kron(np.indices((9, 9)).prod(0) % 2 * 200, np.ones((12, 12))).astype(np.uint8)
    for _ in range(10):
        with ThreadPoolExecutor(2) as pool:
            assert [each.count for each in pool.map(isopleth.objects, [image] * 2)] == [16, 16]


def test_ctrl_c_leaves_only_whole_files(cli, tmp_path):
    first = save(tmp_path / "in/first.png", stripes(noise=30, shape=(400, 400))[0])
    for index in range(500):
        os.link(first, first.with_stem(str(index)))
    # On Windows the key reaches every process of a console, so the job gets one of its own.
    press = """
        import ctypes, signal, subprocess, sys
        signal.signal(signal.SIGINT, lambda *_: None)
        if sys.platform == "win32":
            ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
        job = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
        job.stdout.read(1000)
        if sys.platform == "win32":
            ctypes.windll.kernel32.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)
        else:
            job.send_signal(signal.SIGINT)
        print(job.wait(60))
    """
    words = [cli.program, "segment", "in", "-o", "out", "--overlay"]
    status = subprocess.check_output(
        [sys.executable, "-c", textwrap.dedent(press), *words],
        cwd=tmp_path,
        creationflags=subprocess.CREATE_NO_WINDOW if WINDOWS else 0,
    )
    assert int(status) == (0xC000013A if WINDOWS else -signal.SIGINT)
    outputs = list((tmp_path / "out").iterdir())
    assert 0 < len(outputs) < 1000
    assert len(outputs) % 2 == 0
    assert all(load(path).shape[:2] == (400, 400) for path in outputs)


@pytest.mark.skipif(not WINDOWS, reason="other systems' shells expand wildcards")
def test_wildcards(cli, tmp_path):
    for name in "a.png", f"{FOREIGN}.png", "b.tif":
        save(tmp_path / name, stripes()[0])
    assert {record["input"] for record in cli.records("info", "*.png")} == {
        "a.png",
        f"{FOREIGN}.png",
    }
