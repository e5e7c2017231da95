"""What the suites share: timing, tables and the command line."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("ISOPLETH_PROGRAM", ROOT / "build/release/bin/isopleth"))

# Idle threads of OpenMP and BLAS spin for a while, and would slow whatever is timed next.
SETTLING_SECONDS = 0.25
# A child's peak memory starts at its parent's, so a small process stands between.
LAUNCHER = """import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)"""


def median_ms(work: Callable[[], object], seconds: float = 0.5) -> float:
    """The median of warm runs that fill `seconds`; work of over a second runs only once."""
    time.sleep(SETTLING_SECONDS)
    times: list[float] = []
    while len(times) < 6 or sum(times[1:]) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        if times[0] > 1:
            return times[0] * 1e3
    return statistics.median(times[1:]) * 1e3


def command(*arguments: object) -> list[dict[str, Any]]:
    """Runs the program with --json."""
    words = [str(word) for word in (PROGRAM, *arguments, "--json", "--quiet")]
    output = subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in output.splitlines()]


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


def cost_of(*arguments: object) -> Cost:
    """Of one run of the program."""
    words = [sys.executable, "-SI", "-c", LAUNCHER, PROGRAM, *arguments, "--quiet"]
    return Cost(*map(float, subprocess.check_output([str(word) for word in words]).split()))


def needs_data(suite: Callable[..., None]) -> Callable[..., None]:
    def run(data: Path | None, *options: object) -> None:
        if data is None:
            print("Skipped: it needs --data.")
        else:
            suite(data, *options)

    return run


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def speedup(ours: float, peer: float, must: float | None) -> list[str]:
    """Cells for the columns: ours, peer, ratio, target."""
    target = "" if must is None else f"{must:g}x{' MISSED' * (peer / ours < must)}"
    return [number(ours), number(peer), f"{number(peer / ours)}x", target]


class Table:
    """Prints Markdown, a row at a time."""

    def __init__(self, *heading: str) -> None:
        print()
        self.row(*heading)
        print("|---" * len(heading) + "|")

    def row(self, *cells: object) -> None:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
