"""Threads, signals, forks and progress."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import isopleth
from support.phantoms import patches
from support.programs import posix_only

# Days of work, in no memory.
ENDLESS = "np.broadcast_to(np.arange(2**20, dtype=np.float32), (2**26, 2**20))"


def run_script(code):
    done = subprocess.run(
        [sys.executable, "-c", "import numpy as np, isopleth\n" + textwrap.dedent(code)],
        cwd=Path(isopleth.__file__).parent.parent,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_ctrl_c_stops_a_long_call():
    # The timer's thread can send the signal only if the call has released the GIL.
    output = run_script(f"""
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.1, signal.raise_signal, (signal.SIGINT,)).start()
        try:
            isopleth.fit({ENDLESS}, 3)
        except KeyboardInterrupt:
            print("stopped, then", isopleth.segment([1, 2], 2).k)
    """)
    assert output == "stopped, then 2\n"


@pytest.mark.parametrize(
    ("step", "call"),
    [("read", "read(folder + '/a.nii')"), ("stage", "write(folder + '/b.nii', big)")],
)
def test_ctrl_c_does_not_wait_for_a_file(tmp_path, step, call):
    output = run_script(f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        folder, big = {str(tmp_path)!r}, np.zeros((4096, 4096), np.uint8)
        isopleth.write(folder + "/a.nii", big)
        stopped, done, real = threading.Event(), threading.Event(), isopleth._native.{step}
        def late(*arguments):
            signal.raise_signal(signal.SIGINT)
            stopped.wait()
            real(*arguments)
            done.set()
        isopleth._native.{step} = late
        try:
            isopleth.{call}
        except KeyboardInterrupt:
            stopped.set()
            print(done.wait(30), os.listdir(folder))
    """)
    assert output == "True ['a.nii']\n"


def test_exit_while_a_daemon_thread_is_in_a_call():
    output = run_script(f"""
        import threading, time
        class SlowExit:
            # On Windows, time.sleep fails this late.
            def __del__(self, lock=threading.Lock()):
                lock.acquire()
                lock.acquire(timeout=0.2)
        held = SlowExit()
        threading.Thread(target=isopleth.fit, args=({ENDLESS}, 3), daemon=True).start()
        time.sleep(0.05)
        print("done")
    """)
    assert output == "done\n"


@posix_only
def test_use_fork_and_use_again():
    output = run_script("""
        import os
        image = np.random.default_rng(0).integers(0, 256, (1000, 1000), np.uint8)
        for _ in range(5):
            expected = isopleth.segment(image, 4, threads=2).labels
            if (child := os.fork()) == 0:
                os._exit(int((isopleth.segment(image, 4, threads=2).labels != expected).any()))
            print(os.waitpid(child, 0)[1], end="")
    """)
    assert output == "00000"


def test_import_loads_no_optional_package():
    assert (
        run_script("import sys; print({'dask', 'PIL', 'numpy.ma'} & {*sys.modules})") == "set()\n"
    )


def test_calls_from_several_threads():
    images = [patches((300, 400), 3, seed=seed) for seed in range(4)]

    def labels(image):
        return isopleth.segment(image, 4, channel_axis=-1).labels

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(labels, images)), list(map(labels, images)))


@pytest.mark.parametrize("verb", [isopleth.segment, isopleth.fit])
def test_progress_rises_to_one(verb):
    shares = []
    verb(patches((300, 400)), progress=shares.append)
    assert shares == sorted(set(shares))
    assert (shares[0], shares[-1]) == (0, 1)


def test_progress_can_stop_a_call():
    def stop(share):
        if share > 0:
            raise TimeoutError("enough")

    with pytest.raises(TimeoutError, match="enough"):
        isopleth.fit(eval(ENDLESS), 3, progress=stop, threads=2)
