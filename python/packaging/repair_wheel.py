"""Makes a wheel that holds its shared libraries and their licenses. For Debian.

Usage: repair_wheel.py WHEEL FOLDER
"""

import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

REQUIREMENTS = Path(__file__).resolve().parents[2] / "requirements/apt.txt"
TEST_LIBRARIES = {"libgtest-dev", "librapidcheck-dev"}
NOTICE = """\
isopleth is under the MIT license. This wheel also holds code of the Debian 12 packages below,
as shared libraries or compiled in. Their terms are in this folder, and their source code is at
https://sources.debian.org under these versions.

libjbig, which Debian's libtiff loads, is under the GNU GPL, version 2 or later. Whoever passes this
wheel on must follow the GPL for the whole. An install from source bundles no shared library.

"""


def run(*words: object) -> str:
    return subprocess.check_output([str(word) for word in words], text=True)


def package_of(library: Path) -> str:
    """The Debian package of a library that auditwheel has copied, with a hash in its name."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
    return run("dpkg-query", "--search", f"*/{name}").split(":")[0]


def add_licenses(root: Path) -> None:
    bundled = {package_of(library) for library in (root / "isopleth.libs").iterdir()}
    built_on = set(re.findall(r"^\S+-dev$", REQUIREMENTS.read_text(), re.M)) - TEST_LIBRARIES
    packages = sorted(bundled | built_on)
    folder = next(root.glob("*.dist-info")) / "licenses/bundled"
    folder.mkdir(parents=True)
    for package in packages:
        terms = Path("/usr/share/doc", package, "copyright").read_text()
        (folder / f"{package}.txt").write_text(terms)
        # Debian keeps the texts of common licenses in one place.
        for name in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", terms):
            shutil.copy(Path("/usr/share/common-licenses", name), folder)
    nanobind = metadata.distribution("nanobind")
    (folder / "nanobind.txt").write_text(nanobind.read_text("licenses/LICENSE") or "")
    versions = run("dpkg-query", "--show", *packages)
    (folder / "NOTICE.txt").write_text(f"{NOTICE}{versions}\nAnd nanobind {nanobind.version}.\n")


def main(wheel: str, destination: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "auditwheel", "repair", wheel, "--wheel-dir", scratch)
        (repaired,) = Path(scratch).glob("*.whl")
        run(sys.executable, "-m", "wheel", "unpack", repaired, "--dest", scratch)
        (root,) = Path(scratch).glob("*/")
        add_licenses(root)
        print(run(sys.executable, "-m", "wheel", "pack", root, "--dest-dir", destination), end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
