"""Self-contained wheels, and the zip of the command, for Linux and Windows on x86-64."""

import os
import shutil
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from scikit_build_core.build import prepare_metadata_for_build_wheel

from .libraries import compile_in, configure, copy_terms, gather_terms, static_libraries
from .tools import CACHE, DIST, ROOT, conda_environment, emptied, output_of, run

PLATFORM_TAGS = {"manylinux": "manylinux_2_28_x86_64", "windows": "win_amd64"}
NOTICE = """\
isopleth is under the MIT license. Its programs also hold code of the libraries below. Their terms
are in this folder, and Debian keeps their source code under these versions.

None of that code is under the GPL alone. Debian's notes cover each whole source package, also the
scripts and tools that are not compiled in. Zstandard is used under its BSD license, and GCC's
runtime under the GCC Runtime Library Exception. This software is based in part on the work of the
Independent JPEG Group.

"""


@dataclass(frozen=True)
class Python:
    version: str
    #: The wheel serves all later versions too.
    stable_abi: bool

    @property
    def tag(self) -> str:
        own = "cp" + self.version.replace(".", "")
        return f"{own}-{'abi3' if self.stable_abi else own}"


# nanobind's stable ABI starts with 3.12. Its split mode starts earlier, but shares the C++ runtime
# with a second package, which ours, being linked in, cannot.
PYTHONS = Python("3.11", stable_abi=False), Python("3.12", stable_abi=True)


def linux_python(version: str) -> Path:
    return conda_environment(f"python-{version}", f"python={version}") / "bin/python"


def windows_python(version: str) -> Path:
    """Its folder."""
    return conda_environment(f"windows-python-{version}", f"python={version}", platform="win-64")


def python_settings(system: str, python: Python) -> list[str]:
    settings = [
        f"Python_EXECUTABLE={linux_python(python.version)}",
        f"nanobind_DIR={output_of(sys.executable, '-m', 'nanobind', '--cmake_dir').strip()}",
        f"SKBUILD_SABI_COMPONENT={'Development.SABIModule' if python.stable_abi else ''}",
    ]
    if system == "manylinux":
        headers = linux_python(python.version).parents[1] / f"include/python{python.version}"
        return [*settings, f"Python_INCLUDE_DIR={headers}"]
    home = windows_python(python.version)
    return [
        *settings,
        f"Python_INCLUDE_DIR={home}/include",
        f"Python_LIBRARY={home}/libs/python{python.version.replace('.', '')}.lib",
        f"Python_SABI_LIBRARY={home}/libs/python3.lib",
        # The interpreter that runs here would name the module for Linux.
        *("SKBUILD_SOABI=", "SKBUILD_SOSABI=", "NB_SUFFIX=.pyd"),
    ]


def build(system: str, python: Python) -> Path:
    if system == "manylinux":
        compiler = conda_environment("gcc", "gxx_linux-64=12", "sysroot_linux-64=2.28")
        os.environ["PATH"] += f"{os.pathsep}{compiler}/bin"
    prefix = static_libraries(system)
    # CMake's modules do not know which other libraries a static one needs.
    archives = " ".join(map(str, sorted(prefix.glob("lib/*.a"))))
    if system == "windows":
        archives += " -lrpcrt4 -lws2_32"
    folder = CACHE / system / "isopleth"
    # FindPython would keep what it knows of the last interpreter.
    (folder / "CMakeCache.txt").unlink(missing_ok=True)
    configure(
        system,
        ROOT,
        folder,
        f"CMAKE_FIND_ROOT_PATH={prefix}",
        f"CMAKE_PREFIX_PATH={prefix}",
        f"CMAKE_CXX_STANDARD_LIBRARIES=-Wl,--start-group {archives} -Wl,--end-group",
        "SKBUILD_SCRIPTS_DIR=scripts",
        *python_settings(system, python),
    )
    compile_in(folder)
    return folder


def add_licenses(system: str, folder: Path) -> None:
    lines = gather_terms(emptied(folder))
    for runtime in ["gcc-12-base"] + ["mingw-w64-common"] * (system == "windows"):
        copy_terms(runtime, Path("/usr/share/doc", runtime, "copyright"), folder)
    nanobind = metadata.distribution("nanobind")
    (folder / "nanobind.txt").write_text(nanobind.read_text("licenses/LICENSE") or "")
    lines.append(f"and, from PyPI, nanobind {nanobind.version}\n")
    (folder / "NOTICE.txt").write_text(NOTICE + "\n".join(lines))


def make_wheel(system: str, python: Python) -> Path:
    folder = build(system, python)
    root = emptied(CACHE / system / "wheel")
    output_of("cmake", "--install", folder, "--component", "python", "--strip", "--prefix", root)
    info = root / prepare_metadata_for_build_wheel(str(root))
    (root / "scripts").rename(emptied(info.with_suffix(".data")) / "scripts")
    tag = f"{python.tag}-{PLATFORM_TAGS[system]}"
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
    add_licenses(system, info / "licenses/bundled")
    DIST.mkdir(exist_ok=True)
    run(sys.executable, "-m", "wheel", "pack", root, "--dest-dir", DIST)
    return DIST / f"{info.stem}-{tag}.whl"


def make_zip(wheel: Path) -> Path:
    """Of the programs in a wheel for Windows."""
    name = "-".join([*wheel.name.split("-")[:2], "windows-x86_64"])
    scratch = emptied(CACHE / "windows/zip")
    shutil.unpack_archive(wheel, scratch / "wheel", "zip")
    for part, place in ("*.data/scripts", name), ("*.dist-info/licenses", f"{name}/licenses"):
        next(scratch.glob(f"wheel/{part}")).rename(scratch / place)
    return Path(shutil.make_archive(str(DIST / name), "zip", scratch, name))
