"""The time to count a smear, from an array and as a whole process."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import isopleth
from bench.harness import Table, command, median_ms, number
from bench.works import smear

MUST_MS = 100


def run(data: Path | None) -> None:
    table = Table("malaria", "array, ms", "on one thread", "must", "process with all outputs")
    with tempfile.TemporaryDirectory() as folder:
        generated = Path(folder, "smear.png")
        isopleth.write(generated, smear(), channel_axis=-1)
        fields = {"generated, 1280x960": (generated, f"{MUST_MS}")}
        if data is None:
            print("The real fields need --data.", file=sys.stderr)
        else:
            fields["IML, 1280x960"] = (min(data.glob("malaria/iml/images/*")), f"{MUST_MS}")
            fields["NLM, 5312x2988"] = (min(data.glob("malaria/nlm_fields/*/*.jpg")), "")
        for name, (path, must) in fields.items():
            count = partial(isopleth.malaria, isopleth.read(path))
            times = [number(median_ms(partial(count, threads=threads))) for threads in (0, 1)]
            process = median_ms(partial(command, "malaria", path, "-o", folder))
            table.row(name, *times, must, number(process))
