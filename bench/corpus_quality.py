"""Other labs' images. The benchmarks page holds the figures, and the tests read them there."""

import re
from collections.abc import Collection
from pathlib import Path

from bench.corpus import TASKS, Figures, means
from bench.harness import ROOT, needs_data

PAGE = ROOT / "docs/benchmarks.md"
README = ROOT / "README.md"
SHEETS = ROOT / "build/sheets"


def cell(value: float) -> str:
    return f"{value:.3f}".removesuffix(".000")


def table_text(task: str, sets: dict[str, Figures]) -> str:
    mean = means(sets.values())
    rows = [[f"`{task}`", *mean]]
    for name, figures in (sets | {"**mean**": mean}).items():
        rows.append([name, *(cell(figures[each]) if each in figures else "" for each in mean)])
    heading, *lines = (f"| {' | '.join(row)} |\n" for row in rows)
    return heading + "|---" * len(rows[0]) + "|\n" + "".join(lines)


def recorded_table(task: str) -> str:
    (table,) = re.findall(
        rf"^\| `{task}` \|.*\n\|---.*\n(?:\|.*\n)+", PAGE.read_text(), re.MULTILINE
    )
    return str(table)


def recorded_means(task: str) -> Figures:
    heading, *_, mean = (line.split("|")[2:-1] for line in recorded_table(task).splitlines())
    return {name.strip(): float(text) for name, text in zip(heading, mean, strict=True)}


def recorded_range(task: str, sets: Collection[str]) -> str:
    """Of the table's first figure."""
    first = dict(re.findall(r"^\| (\w+) \| ([\d.]+) ", recorded_table(task), re.MULTILINE))
    ends = (f"{end(float(first[name]) for name in sets):.2f}" for end in (min, max))
    return " to ".join(dict.fromkeys(ends))


def current_readme() -> str:
    """A row that links to a task's table ends with the first of its means.

    A link whose title names sets shows their range instead.
    """

    def ranged(link: re.Match[str]) -> str:
        return f"[{recorded_range(link[2], link[3].split())}]{link[1]}"

    def filled(row: re.Match[str]) -> str:
        return f"{row[1]} {next(iter(recorded_means(row[2]).values())):.2f} |"

    rows = rf"^(\|.*benchmarks\.md#({'|'.join(TASKS)})\).*\|)[^|]*\|$"
    links = r'\[[^]]*\](\(docs/benchmarks\.md#(\w+) "([^"]+)"\))'
    return re.sub(links, ranged, re.sub(rows, filled, README.read_text(), flags=re.MULTILINE))


@needs_data
def run(data: Path, only: Collection[str] = (), record: bool = False) -> None:
    """`only` names tasks, sets or both."""
    wanted_sets = set(only) - set(TASKS)
    known = {folder.name for task in TASKS.values() for folder in task.sets(data)}
    if wanted_sets - known:
        raise SystemExit(f"--only takes: {', '.join([*TASKS, *sorted(known)])}")
    if wanted_sets and record:
        raise SystemExit("--record needs all the sets of a task")
    for name in [name for name in TASKS if name in only] or TASKS:
        sets = {}
        for folder in TASKS[name].sets(data):
            if not wanted_sets or folder.name in wanted_sets:
                sets[folder.name], sheet = TASKS[name].run(folder)
                sheet.save(SHEETS / name / f"{folder.name}.png")
        if sets:
            print(table_text(name, sets), flush=True)
        if record:
            PAGE.write_text(PAGE.read_text().replace(recorded_table(name), table_text(name, sets)))
            README.write_text(current_readme())
    print(f"The worst results of each set are in {SHEETS}")
