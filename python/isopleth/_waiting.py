"""Waiting for C++ in a way that Ctrl-C can end, where it reports no progress."""

import threading
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def interruptibly(work: Callable[[], Result]) -> Result:
    """After Ctrl-C the work runs on to its end, and its result is dropped."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    from concurrent.futures import Future, wait

    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    # Python's exit would wait for the thread of an executor.
    threading.Thread(target=run, daemon=True).start()
    # On Windows, Ctrl-C is seen only between two waits.
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()
