"""What holds for every format: the same bytes by every route, and the rule for outputs."""

import json
import pathlib
import resource
import signal

import numpy as np
import pytest
import tifffile

import isopleth
from support import dicom
from support.files import files_in, save
from support.labels import tangle
from support.programs import limits_addresses

KINDS = ["geojson", "gpkg", "zip", "seg.nrrd"]


@pytest.mark.parametrize("kind", KINDS)
def test_bytes_do_not_depend_on_streaming_threads_or_the_type(cli, tmp_path, kind):
    # More than one band, and more than one task.
    labels = np.tile(tangle((45, 52)), (8, 8)).repeat(6, 0).repeat(5, 1)
    labels += (labels > 0) * (np.arange(labels.shape[1], dtype="u2") // 100 * 3)
    tifffile.imwrite(tmp_path / "tiles.tif", labels, tile=(80, 96))
    tifffile.imwrite(tmp_path / "floats.tif", labels.astype("f4"))
    cli("export", "tiles.tif", "-o", f"a.{kind}", env={"ISOPLETH_MEMORY": "4"})
    cli("export", "floats.tif", "-o", f"b.{kind}", "--threads", 1)
    assert (tmp_path / f"a.{kind}").read_bytes() == (tmp_path / f"b.{kind}").read_bytes()


@pytest.mark.parametrize("kind", [*KINDS, "dcm"])
@pytest.mark.parametrize(
    "labels", [tangle(dtype="u1"), np.zeros((3, 5), "u1")], ids=["some", "none"]
)
def test_only_an_unedited_output_is_replaced(cli, tmp_path, kind, labels):
    save(tmp_path / "a.png", labels)
    dicom.save(tmp_path / "x.dcm", dicom.dataset(labels, StudyInstanceUID="1.2.4"))
    path, words = tmp_path / f"a.{kind}", ("export", "a.png", "-o", f"a.{kind}", "--image", "x.dcm")
    assert ("no label" in cli(*words).stderr) == (not labels.any())
    first = path.read_bytes()
    assert "replaced" not in cli(*words).stderr
    edited = bytearray(first)
    edited[1 if kind == "geojson" else len(first) // 2] ^= 1
    path.write_bytes(edited)
    assert "--overwrite" in cli(*words, status=1).stderr
    assert path.read_bytes() == edited
    cli(*words, "--overwrite")
    assert path.read_bytes() == first


@pytest.mark.parametrize("kind", KINDS)
def test_a_full_disk_leaves_the_earlier_file(cli, tmp_path, kind):
    def with_little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    save(tmp_path / "a.png", np.array([[1, 2, 3, 4, 5]], "u1"))
    (tmp_path / f"a.{kind}").write_text("earlier")
    words = "export", "a.png", "-o", f"a.{kind}", "--overwrite"
    assert "cannot be written" in cli(*words, status=1, preexec_fn=with_little_room).stderr
    assert (tmp_path / f"a.{kind}").read_text() == "earlier"
    assert files_in(tmp_path) == sorted(["a.png", f"a.{kind}"])


def test_a_folder_gives_a_file_for_each_label_map(cli, tmp_path):
    for name in "a.labels.png", "a.outlines.png", 'it\'s "b".labels.png':
        save(tmp_path / "out" / name, tangle(dtype="u1"))
    assert len(cli.records("export", "out", "--format", "zip", "-o", "rois")) == 2
    assert files_in(tmp_path / "rois") == ["a.labels.zip", 'it\'s "b".labels.zip']
    record = cli.record("export", "out/a.labels.png", "--format", "zip", "-o", "rois/")
    assert record["output"] == "rois/a.labels.zip"
    for words, cause in [
        ("out -o a.zip", "--format"),
        ("out -o a.zip --format zip", "one file"),
        ("out/a.labels.png", "name the output"),
        ("out/a.labels.png -o a.shp", ".gpkg"),
        ("out/a.labels.png -o a.zip --names a,1=b", "two names"),
    ]:
        assert cause in cli("export", *words.split(), status=2).stderr


def test_exports_in_a_folder_are_no_inputs(cli, tmp_path):
    save(tmp_path / "a.png", tangle(dtype="u1"))
    for _ in range(2):
        assert len(cli.records("segment", ".", "-k", 3)) == 1
        assert len(cli.records("export", ".", "--format", "seg.nrrd")) == 1


def test_an_empty_name_passes_over_a_label_and_unused_names_get_a_notice(cli, tmp_path):
    save(tmp_path / "a.png", np.array([[1, 2, 3]], "u1"))
    assert cli("export", "a.png", "-o", "a.geojson", "--names", "water,,town,").stderr == ""
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert [each["properties"]["name"] for each in features] == ["water", "Label 2", "town"]
    save(tmp_path / "b.png", np.array([[0, 255]], "u1"))
    assert "its first is 255" in cli("export", "b.png", "-o", "b.zip", "--names", "lesion").stderr


@limits_addresses
def test_a_label_with_no_room_for_its_outlines_is_refused(cli, tmp_path):
    def with_little_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    save(tmp_path / "a.png", np.tile(np.eye(2, dtype="u1"), (1000, 1000)))
    words = "export", "a.png", "-o", "a.gpkg", "--threads", 1
    assert "--min-pixels" in cli(*words, status=1, preexec_fn=with_little_memory).stderr
    assert files_in(tmp_path) == ["a.png"]


def test_python_takes_paths_arrays_and_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = isopleth.segment(tangle(), k=3)
    isopleth.write("a.tif", result.labels)
    files = set()
    for labels in result, result.labels.tolist(), "a.tif", isopleth.read("a.tif"):
        shares = []
        assert isopleth.export(labels, "a.seg.nrrd", spacing=(2, 3), progress=shares.append) == 3
        assert shares == sorted(shares)
        assert shares[-1] == 1
        files.add(pathlib.Path("a.seg.nrrd").read_bytes())
    assert len(files) == 1
    assert isopleth.export(result, "a.seg.nrrd", image=tangle(), names=np.array(["a", "b"])) == 3
    with pytest.raises(OSError, match="overwrite an input"):
        isopleth.export("a.seg.nrrd", "a.seg.nrrd")
    with pytest.raises(ValueError, match="whole numbers"):
        isopleth.export([[0.5]], "b.zip")
    with pytest.raises(ValueError, match="one line"):
        isopleth.export([[1]], "b.zip", names=["a\nb"])
    with pytest.raises(ValueError, match="DICOM series"):
        isopleth.export([[1]], "b.dcm")
    assert files_in(tmp_path) == ["a.seg.nrrd", "a.tif"]
