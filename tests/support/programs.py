"""Running other programs on the checkout."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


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
