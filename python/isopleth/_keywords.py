"""Options pass to C++ as `**options`. Their names, defaults and checks are defined there."""

import inspect
from collections.abc import Callable, Mapping
from typing import TypedDict, TypeVar

Function = TypeVar("Function", bound=Callable[..., object])


class RunOptions(TypedDict, total=False):
    """The keywords of every long call."""

    threads: int | None
    progress: Callable[[float], object] | None


def with_keywords(defaults: Mapping[str, object]) -> Callable[[Function], Function]:
    """Shows the options and their defaults in a function's signature, in place of `**options`."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, _ = signature.parameters.values()
        named += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in defaults.items()
            if name not in signature.parameters
        ]
        vars(function).update(__signature__=signature.replace(parameters=named), keywords=defaults)
        return function

    return decorate
