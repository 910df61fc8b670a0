"""The examples in the docstrings run as they stand, with no names but those that they import."""

import doctest
import importlib
import inspect

import pytest
from matplotlib import pyplot

import gridworld_env
import planners
from tests.conftest import ROOT

MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("gridworld_env", "planners")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


def marks_of(name):
    if name == "gridworld_env.jax":
        return [pytest.mark.jax, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
    return [pytest.mark.mpi] if "distributed" in name else []


@pytest.mark.parametrize("name", [pytest.param(name, marks=marks_of(name)) for name in MODULES])
def test_the_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(name), globs={}, optionflags=doctest.ELLIPSIS)
    pyplot.close("all")
    assert (failed, attempted > 0) == (0, True)


PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (gridworld_env, planners, planners.problems, planners.distributed)
    for name in module.__all__
    if inspect.isfunction(getattr(module, name)) or inspect.isclass(getattr(module, name))
} | {f"MDP.{name}": method for name, method in inspect.getmembers(planners.MDP, inspect.isroutine) if name[0] != "_"}


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_explains_its_arguments_and_has_an_example(name):
    text = PUBLIC[name].__doc__
    assert ">>>" in text
    if inspect.isroutine(PUBLIC[name]) or name.endswith("Env"):
        assert [each for each in inspect.signature(PUBLIC[name]).parameters if f"{each}: " not in text] in (
            [],
            ["self"],
        )


def test_the_env_shows_its_real_arguments():
    assert inspect.signature(gridworld_env.GridWorldEnv).parameters["slip"].default == 0
