"""Running programs, and fetching tools and packages into a cache that later runs reuse."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
DIST = ROOT / "dist"
CACHE = Path(os.environ.get("ISOPLETH_CACHE", ROOT / "build/ports")).resolve()
JOBS = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count() or 1))


def run(*words: object, cwd: Path = ROOT, env: Mapping[str, str] | None = None) -> None:
    line = list(map(str, words))
    if subprocess.run(line, cwd=cwd, env={**os.environ, **(env or {})}).returncode != 0:
        raise SystemExit(f"This failed: {shlex.join(line)}")


def output_of(*words: object) -> str:
    return subprocess.check_output(list(map(str, words)), text=True)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


@contextmanager
def once(folder: Path, *recipe: object) -> Iterator[bool]:
    """Yields whether the folder has to be made, as it is not yet complete by this recipe."""
    stamp = folder / ".made"
    needed = not stamp.exists() or stamp.read_text() != repr(recipe)
    if needed:
        print(f"Making {emptied(folder)}", flush=True)
    yield needed
    stamp.write_text(repr(recipe))


def conda_environment(name: str, *packages: str, platform: str = "linux-64") -> Path:
    if shutil.which("micromamba") is None:
        raise SystemExit(
            "This needs micromamba in PATH, to install compilers and Pythons from conda-forge.\n"
            "It is one file: see https://mamba.readthedocs.io, or take bin/micromamba out of\n"
            "conda-forge's package micromamba."
        )
    folder = CACHE / "conda" / name
    with once(folder, packages) as needed:
        if needed:
            channel = "--override-channels", "--channel=conda-forge", f"--platform={platform}"
            run("micromamba", "create", "-qy", "--prefix", folder / "env", *channel, *packages)
    return folder / "env"


class Debian:
    """This machine's Debian archives for one architecture, apart from what it has installed."""

    def __init__(self, architecture: str) -> None:
        """The architecture may be "source"."""
        self.folder = CACHE / "debian" / architecture
        self.architecture = architecture

    def get(self, *words: object, cwd: Path = ROOT) -> None:
        settings = {
            "Dir::Etc::SourceList": self.folder / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State": self.folder,
            "Dir::State::Status": os.devnull,
            "Dir::Cache": self.folder,
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
        }
        if self.architecture != "source":
            settings["APT::Architecture"] = settings["APT::Architectures"] = self.architecture
        apt = ["apt-get", "-qqy", *(f"-o{name}={value}" for name, value in settings.items())]
        with once(self.folder) as needed:
            if needed:
                kind = "deb-src" if self.architecture == "source" else "deb"
                key = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
                wanted = "--format=$(REPO_URI) $(RELEASE)", "Origin: Debian", "Component: main"
                ours = sorted(set(output_of("apt-get", "indextargets", *wanted).splitlines()))
                lines = [f"{kind} {key} {archive} main\n" for archive in ours]
                (self.folder / "sources.list").write_text("".join(lines))
                (self.folder / "lists/partial").mkdir(parents=True)
                run(*apt, "--error-on=any", "update")
        run(*apt, *words, cwd=cwd)


def source_of(package: str) -> Path:
    """With Debian's patches, which hold its security fixes."""
    folder = CACHE / "sources" / package
    with once(folder) as needed:
        if needed:
            Debian("source").get("source", package, cwd=folder)
    (tree,) = folder.glob("*/")
    return tree


def sysroot(architecture: str, packages: list[str]) -> Path:
    """The packages and all that they depend on, unpacked."""
    folder = CACHE / architecture / "sysroot"
    with once(folder, packages) as needed:
        if needed:
            debian = Debian(architecture)
            archives = debian.folder / "archives"
            debian.get("install", "--download-only", "--no-install-recommends", *packages)
            for archive in sorted(archives.glob("*.deb")):
                run("dpkg-deb", "--extract", archive, folder)
            for link in [path for path in folder.rglob("*") if path.is_symlink()]:
                if (target := link.readlink()).is_absolute():
                    link.unlink()
                    link.symlink_to(folder / target.relative_to("/"))
    return folder
