"""`python -m isopleth` runs the `isopleth` command."""

import os
import signal
import subprocess
import sys

if __name__ == "__main__":
    program = os.path.join(os.path.dirname(__file__), "bin", "isopleth")
    # The command starts it for OME-Zarr.
    os.environ.setdefault("ISOPLETH_PYTHON", sys.executable)
    if sys.platform == "win32":
        # There `execv` would not wait. The program gets Ctrl-C too, and ends as it should.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([program + ".exe", *sys.argv[1:]]))
    os.execv(program, ["isopleth", *sys.argv[1:]])
