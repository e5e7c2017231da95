"""Usage: python -m ports COMMAND [ARGUMENT...]. Arguments replace the files that pytest runs."""

import json
import os
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .libraries import LIBRARIES, compile_in, configure, copy_headers
from .packages import PYTHONS, linux_python, make_wheel, make_zip, windows_python
from .tools import (
    CACHE,
    DIST,
    HERE,
    JOBS,
    ROOT,
    conda_environment,
    emptied,
    run,
    source_of,
    sysroot,
)

NEWEST_PYTHON = "3.14"
SAME_RESULTS = "tests/system/test_same_results.py"
EXTRAS = "tests/install/check_extras.py"
# What must pass in each installed wheel, and in one wheel for Windows.
QUICK_TESTS = "tests/system", "tests/python/test_files.py", "tests/python/test_options.py"
WINDOWS_TESTS = (
    *("tests/system", "tests/cli", "tests/python", "tests/io/test_dicom_files.py", EXTRAS),
    # These need a browser, a screen, or peers that say nothing about the system.
    *(f"--ignore-glob=*_{name}.py" for name in ("report", "napari", "peer_agreement")),
    # Dask's scheduler waits forever for Wine's clock to tick like that of Windows.
    "--deselect=tests/python/test_dask.py::test_cluster_that_loses_a_worker_in_each_phase",
)
# The checkout's own build is not to be found.
PYTEST = "-m", "pytest", "-q", "-o", "pythonpath=. tests", "-p", "no:cacheprovider"


def add_test_packages(folder: Path, platform: str, version: str) -> None:
    """Installs pip and what the tests import, for another Python than this one."""
    target = f"--target={folder}", f"--python-platform={platform}", f"--python-version={version}"
    requirements = ROOT / "requirements/ports-test.txt"
    run("uv", "pip", "install", "-q", "--cache-dir", CACHE / "uv", *target, "-r", requirements)


def wheel() -> None:
    run(sys.executable, "-m", "build", "--no-isolation", "--sdist", "--outdir", DIST)
    for python in PYTHONS:
        make_wheel("manylinux", python)


def manylinux(*tests: str) -> None:
    exact, stable = (make_wheel("manylinux", python) for python in PYTHONS)
    run(sys.executable, *PYTEST, "tests/install/check_wheels.py")
    for version, package in ("3.11", exact), ("3.12", stable), (NEWEST_PYTHON, stable):
        home = emptied(CACHE / "manylinux/venv")
        run(linux_python(version), "-m", "venv", "--without-pip", home)
        python = home / "bin/python"
        packages = home / f"lib/python{version}/site-packages"
        add_test_packages(packages, "x86_64-manylinux_2_28", version)
        run(python, "-m", "pip", "install", "-q", "--no-index", package)
        env = {"ISOPLETH_PROGRAM": str(home / "bin/isopleth")}
        run(python, *PYTEST, *(tests or [*QUICK_TESTS, EXTRAS]), env=env)


def in_wine(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def wine(*words: object, env: dict[str, str]) -> None:
    # Python does not start under Wine if its output is a plain file, such as a log.
    piped = 'set -o pipefail; wine "$@" </dev/null 2>&1 | cat'
    run("bash", "-c", piped, "wine", *words, env=env)


def windows(*tests: str) -> None:
    exact, stable = (make_wheel("windows", python) for python in PYTHONS)
    unzipped = emptied(CACHE / "windows/unzipped")
    shutil.unpack_archive(make_zip(stable), unzipped)
    os.environ |= {
        "WINEPREFIX": str(CACHE / "wine"),
        "WINEDEBUG": "-all",
        # NumPy needs functions that Wine's own C runtime lacks. Nothing needs .NET or a browser,
        # and the debugger would wait forever after a crash.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winedbg.exe=",
        "LC_ALL": "C.UTF-8",
    }
    run("wine", "winecfg", "-v", "win10")
    for version, package in ("3.11", exact), (NEWEST_PYTHON, stable):
        home = windows_python(version)
        # Wine 8 aborts in this module's queries, and Python does without it.
        (home / "DLLs/_wmi.pyd").unlink(missing_ok=True)
        add_test_packages(home / "Lib/site-packages", "x86_64-pc-windows-msvc", version)
        program = home / "Scripts/isopleth.exe"
        if package == stable:
            (program,) = unzipped.glob("*/isopleth.exe")
        env = {
            "PYTHONUTF8": "1",
            "WINEPATH": in_wine(home / "Library/bin"),
            "ISOPLETH_PROGRAM": in_wine(program),
        }
        python = home / "python.exe"
        anew = "--no-index", "--no-deps", "--force-reinstall"
        wine(python, "-m", "pip", "install", "-q", *anew, in_wine(package), env=env)
        usual = WINDOWS_TESTS if package == exact else QUICK_TESTS
        wine(python, *PYTEST, *(tests or usual), env=env)


def aarch64(*tests: str) -> None:
    listed = (ROOT / "requirements/apt.txt").read_text().splitlines()
    root = sysroot("arm64", [name for name in listed if name.endswith("-dev")])
    folder = CACHE / "arm64/isopleth"
    configure("aarch64", ROOT, folder, f"CMAKE_SYSROOT={root}", "ISOPLETH_BUILD_TESTS=ON")
    kernels = sorted({path.parent.name for path in ROOT.glob("tests/*/*_test.cpp")} - {"report"})
    compile_in(folder, "isopleth_cli", *(f"{name}_tests" for name in kernels))
    program = folder / "emulated"
    words = shlex.join(["qemu-aarch64", "-L", str(root), str(folder / "bin/isopleth")])
    program.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    program.chmod(0o755)
    run(sys.executable, *PYTEST, *(tests or [SAME_RESULTS]), env={"ISOPLETH_PROGRAM": str(program)})
    chosen = f"^({'|'.join(kernels)})$"
    run("ctest", "--test-dir", folder, f"-j{JOBS}", "--output-on-failure", "-R", chosen)


def macos() -> None:
    """Compiles this machine's own list of files, with its flags, for macOS. Nothing is linked."""
    folder = CACHE / "macos"
    copy_headers(LIBRARIES, folder / "prefix")
    settings = "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", f"-DPython_EXECUTABLE={sys.executable}"
    run("cmake", "-GNinja", ROOT, "-B", folder / "isopleth", "--log-level=WARNING", *settings)
    clang = sys.executable, "-m", "ziglang", "c++", "-target", "aarch64-macos.11.0"
    headers = "-isystem", folder / "prefix/include"
    python_headers = "-isystem", linux_python("3.12").parents[1] / "include/python3.12"

    def compile_one(entry: dict[str, str]) -> None:
        _, *words = shlex.split(entry["command"])
        flags = [word for word in words if not word.startswith(("-mtls", "-O"))]
        Path(entry["directory"], words[words.index("-o") + 1]).parent.mkdir(
            exist_ok=True, parents=True
        )
        env = {
            "ZIG_GLOBAL_CACHE_DIR": str(folder / "zig"),
            "ZIG_LOCAL_CACHE_DIR": str(folder / "zig"),
        }
        plain = "-O0", "-g0", "-fno-sanitize=undefined"
        run(
            *clang, *headers, *python_headers, *flags, *plain, cwd=Path(entry["directory"]), env=env
        )

    entries = json.loads((folder / "isopleth/compile_commands.json").read_text())
    with ThreadPoolExecutor(JOBS) as pool:
        results = [pool.submit(compile_one, entry) for entry in entries]
    if failures := [result for result in results if result.exception()]:
        raise SystemExit(f"{len(failures)} of {len(entries)} units do not compile for macOS.")
    print(f"All {len(entries)} units compile for macOS on ARM.")


def conda() -> None:
    program = conda_environment("rattler-build", "rattler-build") / "bin/rattler-build"
    output = CACHE / "conda-build"
    words = "build", "--recipe", HERE / "conda", "--output-dir", output, "-c", "conda-forge"
    run(program, *words, env={"GDCM_SOURCE": str(source_of("libgdcm-dev"))})
    DIST.mkdir(exist_ok=True)
    for package in output.glob("*/isopleth-*.conda"):
        shutil.move(package, DIST / package.name)


def workflow() -> None:
    run(conda_environment("actionlint", "actionlint") / "bin/actionlint")
    print("actionlint found nothing.")


if __name__ == "__main__":
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    commands = wheel, manylinux, windows, aarch64, macos, conda, workflow
    {command.__name__: command for command in commands}[sys.argv[1]](*sys.argv[2:])
