"""Installs the release build. `./dev check-install` does the same from scratch, with pip."""

import os
import re
import sys

import numpy as np
import pytest

import isopleth
from support import dicom
from support.files import without_mark
from support.programs import ROOT, build_against, install, run


@pytest.fixture
def scan(tmp_path):
    isopleth.write(tmp_path / "scan.png", np.repeat(np.uint8([40, 120, 200]), 300).reshape(30, 30))
    return tmp_path / "scan.png"


@pytest.fixture(scope="module")
def examples(prefix):
    return build_against(prefix, ROOT / "examples/cpp", prefix.parent / "examples")


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A folder laid out as pip lays out a virtual environment."""
    folder = tmp_path_factory.mktemp("an environment")
    packages = folder / "lib/python{}.{}/site-packages".format(*sys.version_info)
    install(packages, "--component", "python")
    (packages / "bin").rename(folder / "bin")
    return folder, packages


def test_cpp_examples_give_the_bytes_of_the_installed_command(prefix, examples, scan):
    assert run(examples / "segment_pixels").split() == list("112233")
    assert run(examples / "segment_file", scan, scan.with_name("a.png")) == "3 classes\n"
    run(prefix / "bin/isopleth", "segment", scan, "-o", scan.with_name("b.png"))
    assert scan.with_name("a.png").read_bytes() == without_mark(scan.with_name("b.png"))


def test_core_alone_looks_for_no_file_format(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\n"
        "find_package(isopleth 0.2 REQUIRED COMPONENTS core)\n"
        "get_target_property(type isopleth::core TYPE)\n"
    )
    run("cmake", "-GNinja", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "TIFF" not in (tmp_path / "build/CMakeCache.txt").read_text()


def test_one_header_includes_all():
    folder = ROOT / "include/isopleth"
    text = (folder / "isopleth.hpp").read_text()
    names = {header.name for header in folder.iterdir()} - {"isopleth.hpp"}
    assert [name for name in names if f'"isopleth/{name}"' not in text] == []


def test_python_package_and_its_command(environment, scan):
    folder, packages = environment
    link = scan.with_name("linked")
    link.symlink_to(folder / "bin/isopleth")
    options = {"cwd": scan.parent, "env": os.environ | {"PYTHONPATH": str(packages)}}
    for command in [folder / "bin/isopleth"], [link], [sys.executable, "-m", "isopleth"]:
        assert "3 classes" in run(*command, "segment", scan, **options)
    code = "import isopleth as i; print(i.__file__, i.segment(i.read('scan.png')).k)"
    assert run(sys.executable, "-c", code, **options) == f"{packages}/isopleth/__init__.py 3\n"
    assert (packages / "isopleth/py.typed").exists()


def test_each_install_finds_the_dicom_decoder(prefix, examples, environment, scan):
    data = dicom.for_decoder(isopleth.read(scan).array)
    path = dicom.save(scan.with_suffix(".dcm"), data)
    folder, packages = environment
    options = {"cwd": scan.parent, "env": os.environ | {"PYTHONPATH": str(packages)}}
    assert run(examples / "segment_file", path, scan.with_name("a.nii")) == "3 classes\n"
    for place in prefix, folder:
        assert "3 classes" in run(place / "bin/isopleth", "segment", path, **options)
    code = "import isopleth; print(isopleth.read('scan.dcm').shape)"
    assert run(sys.executable, "-c", code, **options) == "(30, 30)\n"


def test_the_library_takes_no_function_whose_last_bit_varies(prefix):
    names = "exp exp2 exp10 expm1 log log2 log10 log1p pow cbrt hypot erfc? [lt]gamma sincos"
    varying = re.compile(rf"({names.replace(' ', '|')}|a?(sin|cos|tan)h?|atan2)[fl]?")
    archives = list(prefix.glob("lib*/libisopleth_*.a"))
    taken = [line.split() for line in run("nm", "-Au", *archives).splitlines()]
    assert any(words[-1:] == ["memcpy"] for words in taken)
    assert [words for words in taken if words and varying.fullmatch(words[-1])] == []


def test_other_systems_get_every_library():
    def names(path, pattern):
        return set(re.findall(pattern, (ROOT / path).read_text(), re.MULTILINE))

    needed = names("requirements/apt.txt", r"^\S+-dev$") - {"libgtest-dev", "librapidcheck-dev"}
    # libjpeg-dev only names the distribution's choice.
    assert needed - names("ports/libraries.toml", r"^\S+-dev") == {"libjpeg-dev"}
