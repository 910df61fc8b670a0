"""The scripts, and every example in the README and the docs."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

from gridworld_env import PRESETS
from gridworld_env.cli import main
from tests.worlds import make

ROOT = Path(__file__).parents[1]  # conftest has it too, but turns the interpreter off
JAX_PAGE = ROOT / "docs/jax.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(set((ROOT / "docs").rglob("*.md")) - {JAX_PAGE})]
NEEDS_JAX = [pytest.mark.jax, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


def run_script(folder, name, *arguments):
    command = [sys.executable, ROOT / f"scripts/{name}.py", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=os.environ | {"MPLBACKEND": "agg"})
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_page(page):
    """Runs its code and its commands, and checks what follows each `# ->`, where ... stands for anything."""
    text, names = page.read_text(encoding="utf-8"), {"__name__": "example"}

    def expect(value, shown):
        assert re.fullmatch(re.escape(shown).replace(r"\.\.\.", ".*"), str(value)), f"{value} is not {shown}"

    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        checked = re.sub(
            r"^(.*?) +# -> (.*)$", lambda line: f"expect({line[1]}, {line[2]!r})", block, flags=re.MULTILINE
        )
        exec(checked, names := names | {"expect": expect})
    pyplot.close("all")
    for command in re.findall(r"^gridworld (.*?)(?: +#.*)?$", text, re.MULTILINE):
        assert main(shlex.split(command)) == 0


def marked(page):
    marks_by_name = {"jax.md": NEEDS_JAX, "gallery.md": pytest.mark.slow}
    return pytest.param(page, marks=marks_by_name.get(page.name, ()), id=page.name)


@pytest.mark.parametrize("page", [marked(page) for page in (*PAGES, JAX_PAGE)])
def test_a_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(page)
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists()


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_as_a_new_user_runs_it(page, python):
    """The tests compile every kernel, and a user's toy models do not."""
    printed = python(f"""
        import pathlib, sys
        from tests.test_examples import run_page
        assert "numba" not in sys.modules
        run_page(pathlib.Path({str(page)!r}))
        print("done")
    """)
    assert printed.endswith("done\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vi_beside_pi", "policy iteration: Solution(16 states"),
        ("discount_and_policy", "gamma 0.9999"),
        ("q_learning", "256,000 steps: regret at the start 0.0000"),
        ("approximation", "10,000 numbers"),
        ("unseen_mazes", "1000 mazes: regret"),
        ("many_models", "slip 0.3, gamma 0.999"),
    ],
)
def test_a_script(tmp_path, name, expected):
    assert expected in run_script(tmp_path, name)


@pytest.mark.slow
def test_inverse_rl_does_better_than_its_expert(tmp_path):
    expert, recovered = (float(line.split()[-1]) for line in run_script(tmp_path, "inverse_rl").splitlines())
    assert 0 <= recovered < expert / 5


@pytest.mark.slow
def test_the_assignment(tmp_path):
    lines = [line.split() for line in run_script(tmp_path, "assignment").splitlines()]
    iterations, regrets = ([float(line[-3]) for line in lines if word in line] for word in ("iterations:", "regret:"))
    assert all(1 < rounds < sweeps for sweeps, rounds in zip(iterations[::2], iterations[1::2], strict=True))
    assert (len(iterations), len(regrets)) == (8, 4)
    assert max(regrets) < 0.05
    assert (tmp_path / "assignment.png").exists()
    assert len((ROOT / "scripts/assignment.py").read_text(encoding="utf-8").splitlines()) < 60


@pytest.mark.parametrize("name", PRESETS)
def test_the_table_of_presets(name):
    env, page = make(preset=name), (ROOT / "docs/environment.md").read_text(encoding="utf-8")
    assert f"| `{name}` | {env.nS} | {' '.join(env.moves)} | {env.gamma:g} |" in page
