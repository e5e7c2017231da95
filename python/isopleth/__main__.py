"""`python -m isopleth` runs the `isopleth` command."""

import os
import sys

if __name__ == "__main__":
    program = os.path.join(os.path.dirname(__file__), "bin", "isopleth")
    # The command starts it for OME-Zarr.
    os.environ.setdefault("ISOPLETH_PYTHON", sys.executable)
    os.execv(program, ["isopleth", *sys.argv[1:]])
