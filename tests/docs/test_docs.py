"""The manual's examples run as they are written, and its links lead somewhere."""

import json
import os
import re
import sys
import textwrap

import nibabel
import numpy as np
import pydicom
import pytest
import rasterio
import tifffile
from skimage import data

import isopleth
from support.dicom import along_z, save_series
from support.files import save, stripes
from support.programs import ROOT, build_against, run
from support.smears import single_cell, smear

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These install or measure. `./dev check-install` runs their like.
SET_UP = re.compile(r"(\./dev|sudo apt-get|cmake|python3 -m venv|\S*/pip install) ")


def blocks_in(page, language=r"\w*"):
    blocks = re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```$", page.read_text())
    return [textwrap.dedent(block) for block in blocks]


def commands_in(page):
    return "".join(blocks_in(page, "(?:ba)?sh")).replace("\\\n", "").splitlines()


def pages_with(language):
    pages = [page for page in PAGES if blocks_in(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def help_of_commands(cli):
    names = re.findall(r"^  ([a-z]+)  ", cli("--help").stdout, re.MULTILINE)
    assert "segment" in names
    return {name: cli(name, "--help").stdout for name in names}


def run_in_shell(cli, commands):
    path = f"{cli.program.parent}:{os.environ['PATH']}"
    for command in commands:
        run("bash", "-c", command, cwd=cli.folder, env=os.environ | {"PATH": path})


def tumor():
    """A ball with a radius of 9 mm, in voxels of 2 x 0.5 x 0.75 mm."""
    z, y, x = np.indices((24, 96, 96))
    return np.hypot(np.hypot(2 * (z - 12), 0.5 * (y - 44)), 0.75 * (x - 58)) < 9


@pytest.fixture
def examples(tmp_path):
    """The files that the manual's commands name."""
    coins = data.coins()
    save(tmp_path / "scan.png", coins)
    tifffile.imwrite(tmp_path / "scan.tif", coins)
    save(tmp_path / "cells.png", coins)
    save(tmp_path / "photo.jpg", data.astronaut())
    for name in ("mask.png", "truth.png"):
        save(tmp_path / name, (coins > 100).astype(np.uint8))
    painted = np.zeros_like(coins)
    painted[5:8, 20:300], painted[52:55, 35:55] = 1, 2
    save(tmp_path / "strokes.png", painted)
    save(tmp_path / "sample.tif", np.ones_like(stripes()[0]))
    for index in range(2):
        pixels, truth = stripes(noise=5, seed=index)
        save(tmp_path / f"slides/{index}.png", pixels)
        save(tmp_path / f"scans/{index}.png", pixels)
        save(tmp_path / f"slices/{index}.png", pixels)
        save(tmp_path / f"fields/{index}.png", data.immunohistochemistry()[index::2, ::2].copy())
        save(tmp_path / f"painted/{index}.png", (truth * (pixels % 5 == 0)).astype(np.uint8))
        save(tmp_path / f"masks/{index}.png", np.ones_like(pixels))
        save(tmp_path / f"truths/{index}.png", truth.astype(np.uint8))
    for name in ("smear.png", "smears/0.png"):
        save(tmp_path / name, smear(0).image)
    corner = rasterio.Affine(10, 0, 399960, 0, -10, 5300040)
    for band in "B02", "B03", "B04", "B08", "B11", "B12":
        step = 2 if band > "B08" else 1
        values = stripes((300, 900, 1500, 2400), 20, dtype=np.uint16)[0][::step, ::step]
        grid = *values.shape[::-1], 1, "EPSG:32633", corner @ rasterio.Affine.scale(step)
        with rasterio.open(tmp_path / f"{band}.jp2", "w", "JP2OpenJPEG", *grid, "uint16") as file:
            file.write(values, 1)
    # A line down each stripe, as drawn in QGIS.
    lines = [
        f'{4 - i},"LINESTRING({400035 + 150 * i} 5300000,{400035 + 150 * i} 5299600)"'
        for i in range(4)
    ]
    (tmp_path / "examples.csv").write_text("\n".join(["class,WKT", *lines]))
    run("ogr2ogr", "-a_srs", "EPSG:32633", "examples.gpkg", "examples.csv", cwd=tmp_path)
    volume, _ = stripes(noise=5, shape=(16, 40, 48))
    tifffile.imwrite(tmp_path / "stack.tif", volume)
    nibabel.save(nibabel.Nifti1Image(volume.T, np.diag([1, 1, 2, 1])), tmp_path / "volume.nii.gz")
    scan = np.random.default_rng(0).normal(100 + 80 * tumor(), 8).astype(np.int16)
    save_series(
        tmp_path / "series",
        scan,
        along_z(2 * np.arange(24)),
        names=[f"IM{24 - z:02}" for z in range(24)],
        StudyInstanceUID="1.2.4",
        FrameOfReferenceUID="1.2.5",
    )


def test_every_block_is_of_a_kind_that_is_run():
    for page in PAGES:
        tested = blocks_in(page, "(?:sh|bash|python|cpp|cmake|json)")
        # Converting a vendor's file needs packages and a sample that the tests lack.
        tested += [block for block in blocks_in(page, "text") if "bioio" in block]
        assert 2 * len(tested) == page.read_text().count("```"), page.name


@pages_with("(?:ba)?sh")
def test_commands_run(cli, tmp_path, examples, page):
    (tmp_path / "build/venv/bin").mkdir(parents=True)
    (tmp_path / "build/release").symlink_to(ROOT / "build/release")
    python = tmp_path / "build/venv/bin/python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    run_in_shell(cli, [command for command in commands_in(page) if not SET_UP.match(command)])


def test_the_land_cover_follows_the_examples(cli, tmp_path, examples):
    run_in_shell(cli, commands_in(ROOT / "docs/land-cover.md"))
    with rasterio.open(tmp_path / "cover.tif") as cover:
        assert (cover.crs.to_epsg(), cover.res) == (32633, (10, 10))
        assert cover.read(1)[24, 7::15].tolist() == [4, 3, 2, 1]


def test_the_tumor_is_outlined_and_exported(cli, tmp_path, examples):
    run_in_shell(cli, commands_in(ROOT / "docs/tumor.md"))
    mask = np.asarray(nibabel.load(tmp_path / "series.labels.nii.gz").dataobj).T > 0
    assert (mask & tumor()).sum() > 0.9 * (mask | tumor()).sum()
    assert pydicom.dcmread(tmp_path / "tumor.dcm").pixel_array.sum() == mask.sum()


def test_examples_in_the_help_run(cli, tmp_path, examples):
    save(tmp_path / "cells/0.png", single_cell(0, "healthy"))
    helps = help_of_commands(cli)
    # Later commands read the model and the labels of these.
    for name in ["fit", "segment", *sorted(set(helps) - {"fit", "segment"})]:
        commands = re.findall(r"^  (isopleth .*)", helps[name], re.MULTILINE)
        assert commands, name
        run_in_shell(cli, commands)


@pages_with("python")
def test_python_examples_run(tmp_path, examples, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(compile("\n".join(blocks_in(page, "python")), page.name, "exec"), names)
    assert "isopleth" in names


@pages_with("(?:cpp|cmake)")
def test_cpp_examples_run(tmp_path, examples, prefix, page):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(manual CXX)\n"
        + "".join(blocks_in(page, "cmake"))
    )
    body = "".join(f"{{\n{block}}}\n" for block in blocks_in(page, "cpp"))
    (tmp_path / "main.cpp").write_text(f"#include <isopleth/isopleth.hpp>\nint main() {{{body}}}")
    run(build_against(prefix, tmp_path, tmp_path / "build") / "my_program", cwd=tmp_path)
    assert tifffile.imread(tmp_path / "labels.tif").shape == data.coins().shape


@pages_with("json")
def test_model_files_load(cli, tmp_path, examples, page):
    for block in blocks_in(page, "json"):
        (tmp_path / "model.json").write_text(block)
        record = cli.record("segment", "scan.png", "--model", "model.json")
        assert record["centers"] == json.loads(block)["centers"]


def test_the_manual_and_the_help_name_the_same_options(cli):
    def flags_in(text):
        return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))

    manual = "\n".join(page.read_text() for page in PAGES)
    for_other_programs = {"--build", "--component", "--install", "--prefix", "--preset"}
    for_other_programs |= {"--data", "--only", "--record"}
    # The manual uses -o.
    in_help = flags_in("".join(help_of_commands(cli).values())) - {"--output"}
    assert flags_in(manual) - for_other_programs == in_help


def test_every_method_is_described(cli):
    listed = cli("segment", "--help").stdout.split("Methods:")[1].split("Examples:")[0]
    names = re.findall(r"^  (\S+)", listed, re.MULTILINE)
    assert "kmeans" in names
    for name in names:
        assert f"`{name}`" in (ROOT / "docs/methods.md").read_text()
        assert f'"{name}"' in isopleth.segment.__doc__


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_dev_commands_and_benchmarks_exist(page):
    usage = run(ROOT / "dev", "--help")
    suites = [path.stem for path in (ROOT / "bench").glob("*.py")]
    for command, words in re.findall(r"\./dev ([a-z\d-]+)((?: [a-z_]+)*)", page.read_text()):
        assert re.search(rf"^  {command} ", usage, re.MULTILINE), command
        for word in words.split() if command == "bench" else ():
            assert any(word in suite for suite in suites), word


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [
        page for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme
    ] == []


def test_every_picture_is_shown():
    manual = "".join(page.read_text() for page in PAGES)
    pictures = [path.name for path in (ROOT / "docs/images").glob("*.jpg")]
    assert [name for name in pictures if f"images/{name})" not in manual] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)[ )]", page.read_text()):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            slugs = [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
            assert anchor in slugs, target
