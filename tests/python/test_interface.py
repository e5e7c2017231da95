"""What holds for every public function, those added later included."""

import doctest
import importlib
import inspect
import pkgutil
import re
import typing

import numpy as np
import numpy.typing
import pytest

import isopleth

MODULES = [isopleth] + [
    importlib.import_module(f"isopleth.{module.name}")
    for module in pkgutil.iter_modules(isopleth.__path__)
    if module.name != "_native"
]
PUBLIC = [getattr(isopleth, name) for name in isopleth.__all__]
FUNCTIONS = [each for each in PUBLIC if inspect.isfunction(each)]
WITH_OPTIONS = [each for each in FUNCTIONS if "options" in each.__annotations__]


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_examples_in_docstrings(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(module, globs={"np": np, "isopleth": isopleth}).failed == 0


@pytest.mark.parametrize("function", FUNCTIONS)
def test_docstring_has_an_example_and_every_parameter(function):
    text = inspect.getdoc(function)
    assert ">>>" in text
    names = inspect.signature(function).parameters
    if "**options" in text:
        names = [name for name in function.__annotations__ if name != "return"]
    assert [name for name in names if not re.search(rf"^(\w+, )*\**{name}\b", text, re.M)] == []


@pytest.mark.parametrize("function", WITH_OPTIONS)
def test_type_checkers_and_users_see_the_options_of_cpp(function):
    hints = typing.get_type_hints(function, localns=vars(numpy.typing))
    (options,) = typing.get_args(hints.pop("options"))
    typed = typing.get_type_hints(options, localns=vars(numpy.typing))
    assert set(typed) == set(function.keywords) - set(hints)
    shown = inspect.signature(function).parameters
    for name, hint in typed.items():
        default = function.keywords[name]
        assert shown[name].default == default
        kinds = [typing.get_origin(kind) or kind for kind in typing.get_args(hint)]
        assert type(None) in kinds
        assert type(default) in kinds or isinstance(default, list)
