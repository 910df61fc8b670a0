"""The examples in the docstrings run as they stand, with no names but those that they import."""

import doctest
import importlib

import pytest
from matplotlib import pyplot

from tests.conftest import ROOT

MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("gridworld_env", "planners")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(name), globs={}, optionflags=doctest.ELLIPSIS)
    pyplot.close("all")
    assert (failed, attempted > 0) == (0, True)
