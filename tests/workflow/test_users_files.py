"""An output replaces only an unedited, writable output of ours, and an input is never replaced."""

import collections
import gzip
import os
import random
import shutil
import signal
import subprocess
import time

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image, PngImagePlugin

import isopleth
from support.dicom import along_z, save_series
from support.files import files_in, load, save, stripes

PIXELS, TRUTH = stripes()
FORMATS = ["png", "tif", "ome.tif", "nii", "nii.gz", "nrrd"]


@pytest.fixture(autouse=True)
def image(tmp_path):
    return save(tmp_path / "x.png", PIXELS)


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


@pytest.mark.parametrize("kind", FORMATS)
def test_an_own_output_is_replaced_with_a_notice_if_it_changes(cli, tmp_path, kind):
    words = "segment", "x.png", "-o", f"out.{kind}"
    cli(*words, "-k", 2)
    assert f"replaced with different content: out.{kind}" in cli(*words, "-k", 3).stderr
    assert cli(*words, "-k", 3).stderr == ""
    # Other readers pass over the mark, and it holds no name.
    path = tmp_path / f"out.{kind}"
    labels = load(path) if kind == "png" else sitk.GetArrayFromImage(sitk.ReadImage(path))
    assert np.array_equal(labels, TRUTH)
    cli("segment", "x.png", "-k", 3, "-o", f"elsewhere/other.{kind}")
    moved = (tmp_path / f"elsewhere/other.{kind}").read_bytes()
    assert moved == path.read_bytes()


@pytest.mark.parametrize("kind", FORMATS)
def test_any_changed_byte_makes_a_file_the_users(cli, tmp_path, kind):
    words = "segment", "x.png", "-k", 3, "-o", f"out.{kind}"
    cli(*words)
    path = tmp_path / f"out.{kind}"
    original = path.read_bytes()
    for place in 0, len(original) // 3, len(original) - 1, len(original):
        edited = bytearray(original + b"\0" * (place == len(original)))
        edited[place] ^= 1
        path.write_bytes(edited)
        assert "--overwrite" in cli(*words, status=1).stderr
        assert path.read_bytes() == edited
    cli(*words, "--overwrite")
    assert path.read_bytes() == original


def test_an_editor_that_copies_the_mark_does_not_renew_it(cli, tmp_path):
    cli("segment", "x.png", "-o", "out.nii")
    volume = nibabel.load(tmp_path / "out.nii", mmap=False)
    edited = nibabel.Nifti1Image(np.asarray(volume.dataobj) // 2, volume.affine, volume.header)
    nibabel.save(edited, tmp_path / "out.nii")
    assert "was edited" in cli("segment", "x.png", "-o", "out.nii", status=1).stderr

    cli("segment", "x.png", "-o", "out.png")
    with Image.open(tmp_path / "out.png") as picture:
        picture.load()
        kept = PngImagePlugin.PngInfo()
        kept.add(*picture.private_chunks[0])
        picture.putpixel((0, 0), 3)
        picture.save(tmp_path / "out.png", pnginfo=kept)
    assert "was edited" in cli("segment", "x.png", "-o", "out.png", status=1).stderr


def test_a_marked_gzip_file_is_one_plain_member(cli, tmp_path):
    cli("segment", "x.png", "-o", "out.nii.gz")
    packed = (tmp_path / "out.nii.gz").read_bytes()
    assert len(gzip.decompress(packed)) == int.from_bytes(packed[-4:], "little")


def test_what_the_library_writes_is_the_users(cli, tmp_path):
    cli("segment", "x.png")
    isopleth.write(tmp_path / "x.labels.png", TRUTH.astype(np.uint8)[:, ::-1])
    assert "--overwrite" in cli("segment", "x.png", status=1).stderr
    assert np.array_equal(load(tmp_path / "x.labels.png"), TRUTH[:, ::-1])


@pytest.mark.parametrize(
    ("command", "name", "status"),
    [
        ("segment", "x.labels.png", 1),
        ("segment --overlay", "x.overlay.png", 1),
        ("segment --quantized", "x.quantized.png", 1),
        ("segment --masks", "x.class-2.png", 1),
        ("segment --method fcm --memberships", "x.memberships.tif", 1),
        ("objects", "x.objects.csv", 1),
        ("objects", "x.outlines.png", 1),
        ("objects --csv t.csv", "t.csv", 2),
        ("regions", "x.labels.png", 1),
        ("extract --box 5,5,30,30", "x.outlines.png", 1),
        ("fit -o m.json", "m.json", 2),
        ("evaluate --truth x.png --csv t.csv", "t.csv", 2),
        ("compare --methods kmeans --csv t.csv", "t.csv", 2),
        ("compare --methods kmeans -o r.html", "r.html", 2),
    ],
)
def test_one_rule_holds_for_every_output(cli, tmp_path, command, name, status):
    verb, *options = command.split()
    words = verb, "x.png", *options
    path = tmp_path / name
    path.write_text("input,notes\r\n")
    before = contents(tmp_path)
    refusal = cli(*words, status=status).stderr
    assert name in refusal
    assert "--overwrite" in refusal
    assert contents(tmp_path) == before
    assert name in cli(*words, "--overwrite").stderr
    cli(*words)
    path.chmod(0o444)
    assert "read-only" in cli(*words, status=status).stderr


def test_a_table_with_a_users_column_and_an_edited_report_stay(cli, tmp_path):
    cli("objects", "x.png")
    table = tmp_path / "x.objects.csv"
    table.write_bytes(table.read_bytes().replace(b"\r\n", b",checked\r\n"))
    assert "--overwrite" in cli("objects", "x.png", status=1).stderr
    words = "compare", "x.png", "--methods", "kmeans", "-o", "r.html"
    cli(*words)
    report = tmp_path / "r.html"
    report.write_bytes(report.read_bytes().replace(b"<main>", b"<main>My notes"))
    assert "was edited" in cli(*words, status=2).stderr


def test_no_option_replaces_an_input_its_data_or_its_sidecars(cli, tmp_path):
    save(tmp_path / "x.labels.png", PIXELS)
    save(tmp_path / "masks/x.png", PIXELS)
    (tmp_path / "x.pgw").write_text("30\n0\n0\n-30\n500015\n4100015\n")
    (tmp_path / "x.png.aux.xml").write_text("<PAMDataset/>")
    for data in "raw", "nii":
        (tmp_path / f"data.{data}").write_bytes(PIXELS.tobytes())
        header = "NRRD0004\ntype: uint8\ndimension: 2\nsizes: 60 48\nencoding: raw\n"
        (tmp_path / f"{data}.nhdr").write_text(f"{header}data file: data.{data}\n")
    (tmp_path / "series").mkdir()
    volume = stripes(shape=(3, 30, 36), dtype=np.int16)[0]
    save_series(tmp_path / "series", volume, along_z(range(3)))
    (tmp_path / "slice.nii").symlink_to(next((tmp_path / "series").iterdir()))
    cli("fit", "x.png", "-k", 3, "-o", "model")
    before = contents(tmp_path)
    for command, status in {
        "segment x.png -o x.png": 1,
        "segment x.png --mask masks -o masks/x.png": 1,
        "segment nii.nhdr -o data.nii": 1,
        "segment series -o slice.nii": 1,
        "objects raw.nhdr --csv data.raw": 2,
        "objects x.png --csv x.pgw": 2,
        "objects x.png --csv x.png.aux.xml": 2,
        "objects x.png --class 3 --model model --csv model": 2,
    }.items():
        assert "overwrite an input" in cli(*command.split(), "--overwrite", status=status).stderr
        assert contents(tmp_path) == before


def test_labels_that_are_named_as_an_input_are_one(cli, tmp_path):
    drawn = save(tmp_path / "x.labels.png", PIXELS).read_bytes()
    first, second = cli.records("segment", "x.png", "x.labels.png", "--overwrite", status=1)
    assert "overwrite an input" in first["error"]
    assert second["output"] == "x.labels.labels.png"
    assert (tmp_path / "x.labels.png").read_bytes() == drawn


def test_two_outputs_cannot_share_a_name(cli):
    words = "compare", "x.png", "-o", "both", "--csv", "./both"
    assert "different names" in cli(*words, status=2).stderr


def test_a_table_that_cannot_be_written_is_refused_before_the_work(cli, tmp_path):
    assert cli("objects", "x.png", "--csv", "t" * 300 + ".csv", status=2).stdout == ""
    assert files_in(tmp_path) == ["x.png"]


def test_only_unedited_masks_of_an_earlier_run_are_removed(cli, tmp_path):
    save(tmp_path / "x.png", stripes(levels=(20, 70, 120, 170, 220))[0])
    cli("segment", "x.png", "-k", 5, "--masks")
    drawn = save(tmp_path / "x.class-4.png", PIXELS).read_bytes()
    notices = cli.record("segment", "x.png", "-k", 2, "--masks", "--overwrite")["notices"]
    assert notices[1:] == [
        "removed, as left over from an earlier run: x.class-3.png, x.class-5.png",
        "not from this run, and left in place: x.class-4.png",
    ]
    assert [name[8] for name in files_in(tmp_path) if "class" in name] == ["1", "2", "4"]
    assert (tmp_path / "x.class-4.png").read_bytes() == drawn


def test_a_folder_names_what_it_skips_and_keeps_an_image_named_like_an_output(cli, tmp_path):
    save(tmp_path / "x.field.png", PIXELS)
    cli("segment", "x.png", "--overlay")
    done = cli("segment", ".", "-o", "out")
    assert done.stderr.endswith(": x.labels.png, x.overlay.png\n")
    assert files_in(tmp_path / "out") == ["x.field.labels.png", "x.labels.png"]


def test_outputs_without_a_mark_are_replaced_with_one_overwrite(cli, tmp_path):
    for name in "x.labels.png", "x.overlay.png":
        save(tmp_path / name, PIXELS)
    cli("segment", ".", "--overlay", status=1)
    cli("segment", ".", "--overlay", "--overwrite")
    cli("segment", ".", "--overlay")
    assert files_in(tmp_path) == ["x.labels.png", "x.overlay.png", "x.png"]


def with_default_signals():
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE])
@pytest.mark.parametrize("k", [3, 150])
def test_a_signal_leaves_whole_sets_and_no_temporary_file(cli, tmp_path, stop, k):
    # With 150 classes, files wait under temporary names for want of descriptors.
    first = save(tmp_path / "in/0.png", np.arange(256, dtype=np.uint8).reshape(16, 16))
    for index in range(1, 1000):
        os.link(first, tmp_path / f"in/{index}.png")
    pauses = random.Random(0)
    out = tmp_path / "out"
    words = [cli.program, "segment", tmp_path / "in", "-o", out, "-k", str(k), "--masks"]
    for _ in range(3):
        with subprocess.Popen(
            words, stdout=subprocess.PIPE, preexec_fn=with_default_signals
        ) as job:
            job.stdout.readline()
            time.sleep(pauses.uniform(0, 0.01))
            if stop == signal.SIGPIPE:
                job.stdout.close()
            else:
                job.send_signal(stop)
            assert job.wait(30) == -stop
        sets = collections.Counter(name.split(".")[0] for name in os.listdir(out))
        assert set(sets.values()) == {k + 1}
        assert "" not in sets
        shutil.rmtree(out)


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs /proc to see the work begin")
@pytest.mark.parametrize("change", ["rewrite", "truncate"])
@pytest.mark.parametrize("rows", [16, 1500])
def test_a_file_that_changes_while_it_is_read_fails_alone(cli, tmp_path, change, rows):
    path = tmp_path / "big.tif"
    noise = np.random.default_rng(0).integers(0, 900, (1500, 2000), np.uint16)
    tifffile.imwrite(
        path, noise, rowsperstrip=rows, compression="zlib", compressionargs={"level": 1}
    )
    with subprocess.Popen(
        [cli.program, "segment", "big.tif", "x.png", "-k", "3", "--threads", "1"],
        cwd=tmp_path,
        env=os.environ | {"ISOPLETH_MEMORY": "2"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as job:
        # One long strip is mapped, and short ones are read.
        def has_begun():
            with open(f"/proc/{job.pid}/maps") as maps, open(f"/proc/{job.pid}/io") as counts:
                return "big.tif" in maps.read() or int(counts.readline().split()[1]) > 1e6

        while not has_begun():
            assert job.poll() is None
        job.send_signal(signal.SIGSTOP)
        path.write_bytes(path.read_bytes() if change == "rewrite" else b"")
        job.send_signal(signal.SIGCONT)
        assert "big.tif: it changed while it was being read" in job.stderr.read()
        assert job.wait() == 1
    assert files_in(tmp_path) == ["big.tif", "x.labels.png", "x.png"]
