"""The napari plugin. What needs Qt is in window/, and runs in another process."""

import os
import re
import sys
import tomllib
from pathlib import Path

import isopleth
from support.programs import ROOT, check_napari, run


def test_the_plugin_in_a_window(tmp_path):
    assert re.search(r"\d+ passed", check_napari(sys.executable, tmp_path))


def test_only_the_panel_loads_napari_and_qt():
    code = "import sys, isopleth._napari.files; print(*{n.split('.')[0] for n in sys.modules})"
    env = os.environ | {"PYTHONPATH": str(Path(isopleth.__file__).parents[1])}
    loaded = run(sys.executable, "-c", code, env=env).split()
    assert {"napari", "npe2", "qtpy", "PyQt6", "dask"}.isdisjoint(loaded)


def test_the_entry_point_names_a_manifest_with_every_extension():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    module, name = project["entry-points"]["napari.manifest"]["isopleth"].split(":")
    manifest = Path(isopleth.__file__).parents[1].joinpath(*module.split("."), name).read_text()
    patterns = tuple(re.findall(r'"\*(\.[\w.]+)"', manifest))
    source = (ROOT / "src/io/formats.cpp").read_text()
    table = source.split("file_formats[] = {")[1].split("};")[0]
    extensions = set(re.findall(r'"(\.[\w.]+)"', table))
    assert ".png" in extensions
    assert sorted(each for each in extensions if not each.endswith(patterns)) == []
