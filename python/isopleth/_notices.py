import contextlib
import warnings
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


class Notice(UserWarning):
    """Something about a result that may be unexpected, such as fewer classes than asked for."""


def warn_of(notices: Iterable[str]) -> None:
    """To be called from a public function: the warnings point at its caller."""
    if (collected := _collected.get()) is not None:
        collected += notices
        return
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=3)


@contextlib.contextmanager
def collecting(notices: list[str]) -> Iterator[None]:
    """This thread's notices go into the list. `catch_warnings` would act on all threads."""
    token = _collected.set(notices)
    try:
        yield
    finally:
        _collected.reset(token)
