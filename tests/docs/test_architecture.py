"""The tree is laid out as docs/architecture.md says."""

import re

from support.programs import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
FOLDERS = re.findall(r"^\| `((?:include|src)/\w+|python)` \|", PAGE, re.MULTILINE)
NAMES = [folder.split("/")[-1] for folder in FOLDERS]


def includes_in(*folders):
    for folder in folders:
        for path in (ROOT / folder).rglob("*.[ch]pp"):
            for header in re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE):
                yield path.relative_to(ROOT), header


def test_the_page_lists_every_folder():
    assert {f"src/{path.name}" for path in (ROOT / "src").iterdir()} <= set(FOLDERS)


def test_folders_use_only_those_above_them():
    for place, folder in enumerate(FOLDERS):
        below = tuple(f"{name}/" for name in NAMES[place + 1 :])
        assert [each for each in includes_in(folder) if each[1].startswith(below)] == []


def test_public_headers_include_only_the_standard_library():
    foreign = re.compile(r"(?!isopleth/).*[./]")
    assert [each for each in includes_in("include") if foreign.match(each[1])] == []


def test_the_core_does_no_input_or_output():
    core = FOLDERS[FOLDERS.index("src/image") : FOLDERS.index("src/io")]
    headers = {"cstdio", "filesystem", "fstream", "iostream", "isopleth/io.hpp"}
    headers |= {"system/file.hpp", "system/process.hpp"}
    assert [each for each in includes_in(*core) if each[1] in headers] == []


def test_only_one_folder_knows_the_operating_system():
    headers = re.compile(r"sys/|(unistd|fcntl|dlfcn|pthread|spawn|malloc|windows|io)\.h$|csignal")
    others = [folder for folder in FOLDERS if folder != "src/system"]
    assert [each for each in includes_in(*others) if headers.match(each[1])] == []


def test_eigen_comes_without_its_vector_code():
    users = {path.name for path, header in includes_in("src") if header.startswith("Eigen/")}
    assert users == {"eigen.hpp"}


def test_tests_mirror_the_folders():
    files = [*ROOT.glob("tests/*/test_*.py"), *ROOT.glob("tests/*/*_test.cpp")]
    tested = {path.parent.name for path in files}
    assert tested - set(NAMES) <= {"bench", "docs", "fuzz", "install"}
