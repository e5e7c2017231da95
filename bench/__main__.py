import argparse
import importlib
import os
import pkgutil
import platform
import re
import sys
from importlib import metadata
from pathlib import Path

import bench

PEERS = ["numpy", "opencv-python-headless", "scikit-image", "scikit-learn", "scikit-learn-intelex"]


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in PEERS)
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} cores; {versions}"


def main() -> None:
    suites = sorted(
        module.name
        for module in pkgutil.iter_modules(bench.__path__)
        if module.name.endswith(("_speed", "_quality"))
    )
    parser = argparse.ArgumentParser(
        prog="./dev bench", description="Measure isopleth beside its peers."
    )
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"part of a name: {', '.join(suites)}"
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("ISOPLETH_DATA"),
        help="folder of the public data sets; see docs/benchmarks.md",
    )
    corpus = parser.add_argument_group("corpus_quality")
    corpus.add_argument("--only", nargs="+", default=[], metavar="NAME", help="tasks or sets")
    corpus.add_argument("--record", action="store_true", help="write its figures into the docs")
    arguments = parser.parse_args()
    chosen = [name for name in suites if any(part in name for part in arguments.suites or [""])]
    if not chosen:
        parser.error(f"no such suite; choose from {', '.join(suites)}")

    if any(name.endswith("_speed") for name in chosen):
        print(describe_machine())
    for name in chosen:
        print(f"\n## {name}\n")
        options = (arguments.only, arguments.record) if name == "corpus_quality" else ()
        importlib.import_module(f"bench.{name}").run(arguments.data, *options)
        sys.stdout.flush()


main()
