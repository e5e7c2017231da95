"""Running other programs on the checkout."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ISOPLETH_PROGRAM", ROOT / "build/release/bin/isopleth"))
# For forks, shell scripts, and names that Windows does not allow.
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX system")
# Sanitizers reserve terabytes of addresses.
limits_addresses = pytest.mark.skipif(
    "sanitize" in os.environ.get("ISOPLETH_PROGRAM", ""), reason="needs ulimit -v"
)


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{words}\n{done.stdout}{done.stderr}"
    return done.stdout


def install(prefix, *options):
    run("cmake", "--install", ROOT / "build/release", "--prefix", prefix, *options)


def build_against(prefix, project, build):
    run("cmake", "-GNinja", project, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    return build


def check_napari(python, home, *options):
    """Runs tests/python/window on a screen of its own, and without the user's napari settings."""
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1280x900x24"]
    checks = sorted((ROOT / "tests/python/window").glob("check_*.py"))
    plugins = ["-p", "pytestqt.plugin", "-p", "support.window", "-p", "no:cacheprovider"]
    own = {"XDG_CONFIG_HOME": home, "XDG_CACHE_HOME": home, "QT_QPA_PLATFORM": "xcb"}
    env = os.environ | own | {"QT_API": "pyqt6"}
    words = [python, "-m", "pytest", "-q", f"--basetemp={home}/tests", *plugins, *options, *checks]
    return run(*screen, *words, cwd=ROOT, env=env)
