"""Each folder imports only from those above it in docs/internals.md, and no module imports itself by way of others."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

import planners
from tests.conftest import ROOT

ORDER = {
    "planners": [
        "runtime",
        "kernels",
        "model",
        "engine",
        "results episode",
        "algorithms",
        "analysis",
        "approximate distributed play problems",
        "learning",
    ],
    "gridworld_env": [
        "base",
        "tiles",
        "maps",
        "world",
        "drawing",
        "observations routes",
        "mixins",
        "env vector",
        "jax",
        "pictures",
        "cli",
    ],
}
ENGINE_ORDER = [
    "tuning team stopping reachability",
    "ordering end_components",
    "loops problem",
    "pose",
    "rungs",
    "solver refinement chains",
    "proof",
    "driver induction",
    "average",
]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {module_name(path): path for package in ORDER for path in (ROOT / package).rglob("*.py")}


def imported_modules(name):
    """Of the two packages, wherever in the file the import stands."""
    path = SOURCES[name]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module_name(path.with_name("__init__.py")))
            for alias in node.names:
                module = f"{source}.{alias.name}"
                yield from {module if module in SOURCES else source} & SOURCES.keys()


def parts_within(folder, name):
    """The file or folder directly in `folder` that holds the module, if there is one."""
    return name.removeprefix(f"{folder}.").split(".")[:1] if name.startswith(f"{folder}.") else []


@pytest.mark.parametrize(("folder", "order"), [*ORDER.items(), ("planners.engine", ENGINE_ORDER)])
def test_imports_go_only_upward(folder, order):
    line = {part: number for number, parts in enumerate(order) for part in parts.split()}
    assert line.keys() == {part for name in SOURCES for part in parts_within(folder, name)} - {"__main__"}
    downward = [
        (name, other)
        for name in SOURCES
        for own in set(parts_within(folder, name)) & line.keys()
        for other in imported_modules(name)
        for theirs in parts_within(folder, other)
        if line[theirs] > line[own]
    ]
    assert not downward


def test_there_is_no_cycle():
    graph = {name: set(imported_modules(name)) for name in SOURCES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(SOURCES)


def test_the_command_uses_only_public_names_of_planners():
    used = set()
    for name in (name for name in SOURCES if name.startswith("gridworld_env.cli")):
        for node in ast.walk(ast.parse(SOURCES[name].read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("planners"):
                used |= {f"{node.module}.{alias.name}".removeprefix("planners.") for alias in node.names}
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "planners":
                used.add(node.attr)
            elif isinstance(node, ast.Attribute):
                assert node.attr not in ("dynamics", "labels", "_mdp"), name
    assert used
    assert used <= set(planners.__all__)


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
        print(*sorted({"jax", "numba", "scipy", "matplotlib", "PIL", "yaml", "planners"} & set(sys.modules)))
    """)
    assert loaded.strip() == ""


def test_one_module_imports_jax():
    importers = {name for name, path in SOURCES.items() if {"jax", "flax", "gymnax"} & set(imported_packages(path))}
    assert importers == {"gridworld_env.jax"}
    assert not [name for name in SOURCES if "gridworld_env.jax" in imported_modules(name)]


@pytest.mark.parametrize("use", ["import gridworld_env.jax", "gridworld_env.jax.make()"])
def test_without_jax_the_error_names_the_extra(python, use):
    printed = python(f"""
        import sys, gridworld_env
        sys.modules["jax"] = None
        try:
            {use}
        except ImportError as error:
            print(error)
    """)
    assert "[jax]" in printed
