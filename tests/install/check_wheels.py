"""Looks into the wheels for Linux. It runs only by name, in `./dev manylinux`."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from ports.libraries import LIBRARIES
from support.programs import ROOT, run


@pytest.fixture(params=["cp311-cp311", "cp312-abi3"])
def wheel(request, tmp_path):
    (path,) = (ROOT / "dist").glob(f"*-{request.param}-manylinux_2_28_x86_64.whl")
    shutil.unpack_archive(path, tmp_path, "zip")
    return path


def programs_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    programs = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert len(programs) == 5
    return programs


def test_it_keeps_to_its_tags(wheel):
    report = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).split())
    assert int(re.search(r'platform tag: "manylinux_2_(\d+)_x86_64"', report)[1]) <= 28
    if "abi3" in wheel.name:
        run(sys.executable, "-m", "abi3audit", "--strict", wheel)


def test_it_needs_only_the_c_library(wheel, tmp_path):
    for program in programs_in(tmp_path):
        needed = re.findall(r"Shared library: \[([\w+-]+)", run("readelf", "--dynamic", program))
        assert set(needed) <= {
            "ld-linux-x86-64",
            "libc",
            "libdl",
            "libgcc_s",
            "libm",
            "libpthread",
            "librt",
        }


def test_it_has_no_jbig_and_the_terms_of_the_rest(wheel, tmp_path):
    # A message of libtiff's JBIG codec.
    assert not any(b"JBIGDecode" in path.read_bytes() for path in programs_in(tmp_path))
    (folder,) = tmp_path.glob("*.dist-info/licenses/bundled")
    for name in *LIBRARIES, "nanobind", "gcc-12-base":
        assert "copyright" in Path(folder, f"{name}.txt").read_text().lower()
