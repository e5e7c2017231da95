"""Builds the libraries of libraries.toml for another system, and gathers their licenses."""

import re
import shutil
import tomllib
from collections.abc import Iterable
from pathlib import Path

from .tools import CACHE, HERE, JOBS, once, output_of, run, source_of

LIBRARIES: dict[str, dict[str, str]] = tomllib.loads((HERE / "libraries.toml").read_text())


def configure(system: str, source: Path, build: Path, *settings: str) -> None:
    """The system names a file in toolchains/."""
    settings = (
        f"CMAKE_TOOLCHAIN_FILE={HERE}/toolchains/{system}.cmake",
        "CMAKE_BUILD_TYPE=Release",
        "CMAKE_C_COMPILER_LAUNCHER=ccache",
        "CMAKE_CXX_COMPILER_LAUNCHER=ccache",
        *settings,
    )
    quiet = "--log-level=WARNING", "-Wno-dev", "-Wno-deprecated", "--no-warn-unused-cli"
    run("cmake", "-GNinja", source, "-B", build, *quiet, *(f"-D{each}" for each in settings))


def compile_in(build: Path, *targets: str) -> None:
    run("ninja", "-C", build, f"-j{JOBS}", "-k0", *targets)


def copy_headers(packages: Iterable[str], prefix: Path) -> None:
    """From this machine's own packages, with those CMake files that suit every system."""
    for line in output_of("dpkg-query", "--listfiles", *packages).splitlines():
        wanted = re.match(r"/usr/(include/|(share|lib)/(\w+/)?cmake/)", line)
        if wanted and Path(line).is_file():
            copy = prefix / re.sub(r"^/usr/|\w+-linux-gnu/", "", line)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(line, copy)


def build_library(system: str, package: str, build: Path, prefix: Path) -> None:
    row = LIBRARIES[package]
    source = source_of(package)
    if "prepare" in row:
        run("sh", "-c", row["prepare"], cwd=source)
    if "cmake" in row:
        own = [word.format(ports=HERE) for word in row["cmake"].split()]
    else:
        own = [f"FOLDER={source}", *(f"{key.upper()}={value}" for key, value in row.items())]
    configure(
        system,
        source if "cmake" in row else HERE / "plain",
        build,
        *(
            f"CMAKE_{place}={prefix}"
            for place in ("FIND_ROOT_PATH", "INSTALL_PREFIX", "PREFIX_PATH")
        ),
        *(f"CMAKE_{language}_FLAGS_RELEASE=-O2 -DNDEBUG -w" for language in ("C", "CXX")),
        "CMAKE_INSTALL_LIBDIR:PATH=lib",
        "CMAKE_POSITION_INDEPENDENT_CODE=ON",
        "BUILD_SHARED_LIBS=OFF",
        "BUILD_TESTING=OFF",
        *own,
    )
    compile_in(build, row.get("part", "all"))
    part = ["--component", f"{row['part']}_Development"] if "part" in row else []
    output_of("cmake", "--install", build, *part)


def static_libraries(system: str) -> Path:
    """The folder in which they are installed."""
    prefix = CACHE / system / "prefix"
    toolchain = (HERE / f"toolchains/{system}.cmake").read_text()
    copy_headers([package for package, row in LIBRARIES.items() if not row], prefix)
    for package, row in LIBRARIES.items():
        build = CACHE / system / package
        with once(build, row, toolchain) as needed:
            if needed and row:
                build_library(system, package, build, prefix)
    return prefix


def copy_terms(name: str, copyright: Path, folder: Path) -> None:
    shutil.copy(copyright, folder / f"{name}.txt")
    # Debian keeps the texts of common licenses in one place.
    for common in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", copyright.read_text()):
        shutil.copy(Path("/usr/share/common-licenses", common), folder)


def gather_terms(folder: Path) -> list[str]:
    """Gives a line for each library, with the version of its source."""
    lines = []
    for package, row in LIBRARIES.items():
        if row:
            debian = source_of(package) / "debian"
            copy_terms(package, debian / "copyright", folder)
            version = output_of("dpkg-parsechangelog", "-SVersion", "-l", debian / "changelog")
        else:
            copy_terms(package, Path("/usr/share/doc", package, "copyright"), folder)
            version = output_of("dpkg-query", "--show", "--showformat=${Version}", package)
        lines.append(f"{package} {version.strip()}")
    return lines
