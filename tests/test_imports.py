import ast

import pytest

from tests.conftest import ROOT


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


@pytest.mark.parametrize(("package", "other"), [("planners", "gridworld_env"), ("gridworld_env", "planners")])
def test_only_the_command_line_joins_the_two_packages(package, other):
    importers = {path.parent.name for path in (ROOT / package).rglob("*.py") if other in imported_packages(path)}
    assert importers == ({"cli"} if package == "gridworld_env" else set())


def test_making_and_stepping_loads_no_heavy_library(python):
    loaded = python("""
        import sys, gymnasium as gym
        env = gym.make("gridworld_env:GridWorld-v0", slip=0.1)
        env.reset(), env.step(0), env.P
        print(*sorted({"numba", "scipy", "matplotlib", "PIL", "yaml", "planners"} & set(sys.modules)))
    """)
    assert loaded.strip() == ""
