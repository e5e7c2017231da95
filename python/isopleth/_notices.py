import warnings
from collections.abc import Iterable


class Notice(UserWarning):
    """Something about a result that may be unexpected, such as fewer classes than asked for."""


def warn_of(notices: Iterable[str]) -> None:
    """To be called from a public function: the warnings point at its caller."""
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=3)
